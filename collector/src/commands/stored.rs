//! The flags that choose stored runs, in a server or in a data directory.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use pmuscope_shared::run::api::{Entry, Filter, Kind, RunQuery, is_run_id};
use tempfile::TempDir;

use super::collect::TokenArgs;
use crate::client::{Client, DEFAULT_PATIENCE};
use crate::{moments, store};

#[derive(clap::Args, Default)]
pub struct PatienceArgs {
    /// Give up on a server that reads and sends nothing for this long [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: Option<u64>,
}

impl PatienceArgs {
    pub fn patience(&self) -> Duration {
        self.timeout.map_or(DEFAULT_PATIENCE, Duration::from_secs)
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Stored runs")]
pub struct StoredArgs {
    /// Take runs from the server with this URL
    #[arg(long, value_name = "URL")]
    server: Option<String>,
    /// The runs that have this label, or with KEY alone any value of it; may be repeated
    #[arg(long = "label", value_name = "KEY=VALUE")]
    labels: Vec<String>,
    /// The runs of this host
    #[arg(long, value_name = "NAME")]
    host: Option<String>,
    /// Those measured since then: an age such as 7d or 12h, or in UTC 2026-03-14 or
    /// 2026-03-14T09:30
    #[arg(long, value_name = "TIME", value_parser = moments::parse)]
    since: Option<u64>,
    /// Those measured before then
    #[arg(long, value_name = "TIME", value_parser = moments::parse)]
    until: Option<u64>,
    #[command(flatten)]
    token: TokenArgs,
    #[command(flatten)]
    patience: PatienceArgs,
}

/// Where stored runs are.
pub enum Source {
    Server(Client),
    /// A data directory, or with `None` the user's own.
    Directory(Option<PathBuf>),
}

impl StoredArgs {
    pub fn has_filter(&self) -> bool {
        !self.labels.is_empty() || self.host.is_some() || self.since.or(self.until).is_some()
    }

    /// Whether any stored run is asked for.
    pub fn are_given(&self) -> bool {
        self.has_filter() || self.server.is_some()
    }

    pub fn client(&self) -> Result<Option<Client>> {
        let Some(url) = &self.server else {
            return Ok(None);
        };
        let mut client = Client::new(url, self.token.token()?)?;
        client.patience = self.patience.patience();
        Ok(Some(client))
    }

    pub fn source(&self, data: Option<&Path>) -> Result<Source> {
        let directory = || Source::Directory(data.map(PathBuf::from));
        Ok(self.client()?.map_or_else(directory, Source::Server))
    }

    pub fn query(&self, kind: Option<Kind>) -> RunQuery {
        let mut query = RunQuery::new(Filter {
            label: self.labels.join(","),
            host: self.host.clone().unwrap_or_default(),
            kind,
            ..Filter::default()
        });
        query.since_ms = self.since;
        query.until_ms = self.until;
        query
    }
}

/// What a query asks for, as it would follow "a run". It is empty if that is any run.
pub fn describe(query: &RunQuery) -> String {
    let Filter { label, host, .. } = &query.filter;
    let parts = [
        (!label.is_empty()).then(|| format!(" with the label {label}")),
        (!host.is_empty()).then(|| format!(" of the host {host}")),
        (query.since_ms).map(|since| format!(" since {}", moments::text(since))),
        (query.until_ms).map(|until| format!(" before {}", moments::text(until))),
    ];
    parts.into_iter().flatten().collect()
}

/// Files of stored runs. Those that were downloaded are removed when this is dropped.
#[derive(Default)]
pub struct StoredFiles {
    /// Oldest first.
    pub paths: Vec<PathBuf>,
    _folder: Option<TempDir>,
}

impl Source {
    pub fn files(&self, query: &RunQuery) -> Result<StoredFiles> {
        match self {
            Source::Directory(data) => Ok(StoredFiles {
                paths: store::find(data.as_deref(), query)?,
                _folder: None,
            }),
            Source::Server(client) => {
                let runs = client.list(query)?.into_iter().rev();
                download(client, &Vec::from_iter(runs.map(|run| run.entry)))
            }
        }
    }
}

pub fn download(client: &Client, runs: &[Entry]) -> Result<StoredFiles> {
    let folder = TempDir::new().context("can't make a temporary folder")?;
    let bar = ProgressBar::new(runs.len() as u64);
    let mut paths = Vec::new();
    for run in runs {
        paths.push(folder.path().join(file_name(run)?));
        client.download(run, &mut std::fs::File::create(&paths[paths.len() - 1])?)?;
        bar.inc(1);
    }
    bar.finish_and_clear();
    Ok(StoredFiles {
        paths,
        _folder: Some(folder),
    })
}

/// The name to save a run under. It has the whole id, since among many runs the starts of two
/// agree.
pub fn file_name(run: &Entry) -> Result<String> {
    ensure!(
        is_run_id(&run.id),
        "the server lists `{}`, which is not the id of a run",
        run.id
    );
    let short = run.file_name();
    let (stem, extension) = short.rsplit_once('.').unwrap_or((&short, ""));
    Ok(format!(
        "{stem}{}.{extension}",
        run.id.get(8..).unwrap_or_default()
    ))
}
