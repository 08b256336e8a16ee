//! Programs, debug information and sources from debuginfod servers. The variables and the cache are
//! those of elfutils, so gdb and perf share what is fetched.

use std::env;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pmuscope_shared::perfdata::BuildId;
use pmuscope_shared::text::bytes;

use crate::{client, terminal};

/// How long a server gets to start an answer, unless `DEBUGINFOD_TIMEOUT` has other seconds.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(90);
/// How long a download may take, unless `DEBUGINFOD_MAXTIME` has other seconds.
const DEFAULT_MAX_TIME: Duration = Duration::from_secs(1800);
/// The largest download, unless `DEBUGINFOD_MAXSIZE` has other bytes.
const DEFAULT_MAX_SIZE: u64 = 16 << 30;
/// How long the cache remembers that no server had a file.
const MISS_TIME: Duration = Duration::from_secs(600);
/// How long a server that has failed is left alone, so that each module does not wait for it again.
const REST_TIME: Duration = Duration::from_secs(600);
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

/// The servers that have failed, and when.
static FAILED: Mutex<Vec<(String, Instant)>> = Mutex::new(Vec::new());

#[derive(Clone, Copy)]
pub enum Wanted<'a> {
    Executable,
    DebugInfo,
    /// By its absolute path in the debug information.
    Source(&'a str),
}

impl Wanted<'_> {
    fn route(self) -> String {
        match self {
            Wanted::Executable => "executable".into(),
            Wanted::DebugInfo => "debuginfo".into(),
            Wanted::Source(path) => format!("source{}", utf8_percent_encode(path, ESCAPED)),
        }
    }

    fn name_in_cache(self) -> String {
        match self {
            Wanted::Source(path) => format!("source{}", path.replace('#', "#_").replace('/', "##")),
            _ => self.route(),
        }
    }
}

#[derive(Clone)]
pub struct Debuginfod {
    urls: Arc<[String]>,
    cache: PathBuf,
}

fn number_in(variable: &str) -> Option<u64> {
    env::var(variable)
        .ok()?
        .trim()
        .parse()
        .ok()
        .filter(|&number| number > 0)
}

impl Debuginfod {
    /// `None` unless `DEBUGINFOD_URLS` names a server.
    pub fn from_env() -> Option<Self> {
        let urls = env::var("DEBUGINFOD_URLS").ok()?;
        // The list may also hold elfutils' policies for signatures, such as `ima:enforcing`.
        let urls = urls
            .split_whitespace()
            .filter(|url| !url.starts_with("ima:"));
        let urls: Arc<[String]> = urls.map(|url| url.trim_end_matches('/').into()).collect();
        let cache = match env::var_os("DEBUGINFOD_CACHE_PATH") {
            Some(path) => path.into(),
            None => dirs::cache_dir()?.join("debuginfod_client"),
        };
        (!urls.is_empty()).then_some(Debuginfod { urls, cache })
    }

    /// The file in the cache, if it is there or a server has it. A failure gets a warning.
    pub fn get(&self, id: &BuildId, wanted: Wanted) -> Option<PathBuf> {
        if matches!(wanted, Wanted::Source(path) if !path.starts_with('/')) {
            return None;
        }
        // perf pads a shorter id with zeros.
        let is_padded = id.significant().len() <= 16 && id.bytes().len() == BuildId::RECORDED_SIZE;
        let size = if is_padded {
            id.significant().len().next_multiple_of(8)
        } else {
            id.bytes().len()
        };
        let id = hex::encode(&id.bytes()[..size]);

        let path = self.cache.join(&id).join(wanted.name_in_cache());
        if let Ok(cached) = path.metadata() {
            let age = cached.modified().ok().and_then(|time| time.elapsed().ok());
            match cached.len() {
                0 if age.is_some_and(|age| age > MISS_TIME) => {}
                0 => return None,
                _ => return Some(path),
            }
        }

        let mut all_answered = true;
        for server in self.urls.iter() {
            if has_failed(server) {
                all_answered = false;
                continue;
            }
            match download(&format!("{server}/buildid/{id}/{}", wanted.route()), &path) {
                Ok(true) => return Some(path),
                Ok(false) => {}
                Err(error) => {
                    terminal::warn(format_args!(
                        "debuginfod: {server} is not asked again: {error:#}"
                    ));
                    let mut failed = FAILED.lock().unwrap_or_else(PoisonError::into_inner);
                    failed.push((server.clone(), Instant::now()));
                    all_answered = false;
                }
            }
        }
        if all_answered {
            // Without this mark the servers are only asked again sooner.
            let _ = fs::create_dir_all(self.cache.join(&id)).and_then(|()| File::create(&path));
        }
        None
    }
}

fn has_failed(server: &str) -> bool {
    let mut failed = FAILED.lock().unwrap_or_else(PoisonError::into_inner);
    failed.retain(|(_, time)| time.elapsed() < REST_TIME);
    failed.iter().any(|(url, _)| url == server)
}

/// Gives whether the server has the file. It appears at `path` only once it is whole.
fn download(url: &str, path: &Path) -> Result<bool> {
    let seconds = |variable| number_in(variable).map(Duration::from_secs);
    let timeout = seconds("DEBUGINFOD_TIMEOUT").unwrap_or(DEFAULT_TIMEOUT);
    let config = client::http_config()
        .timeout_connect(Some(timeout))
        .timeout_recv_response(Some(timeout))
        .timeout_recv_body(Some(
            seconds("DEBUGINFOD_MAXTIME").unwrap_or(DEFAULT_MAX_TIME),
        ));
    let response = config.build().new_agent().get(url).call()?;
    if response.status() == 404 {
        return Ok(false);
    }
    ensure!(response.status() == 200, "it answers {}", response.status());

    let size = response.body().content_length();
    terminal::note(format_args!(
        "downloading {url}{}",
        size.map_or(String::new(), |size| format!(" ({})", bytes(size)))
    ));
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let bar = size
        .map_or_else(ProgressBar::hidden, ProgressBar::new)
        .with_style(style);

    let folder = path.parent().context("the cache has no folder")?;
    fs::create_dir_all(folder).with_context(|| format!("can't make {}", folder.display()))?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    let limit = number_in("DEBUGINFOD_MAXSIZE").unwrap_or(DEFAULT_MAX_SIZE);
    let body = response
        .into_body()
        .into_reader()
        .take(limit.saturating_add(1));
    let copied = io::copy(&mut bar.wrap_read(body), &mut file);
    bar.finish_and_clear();
    ensure!(copied? <= limit, "the file is larger than {}", bytes(limit));
    file.persist(path)?;
    Ok(true)
}
