//! Reading recordings from files or standard input, on all cores.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use pmuscope_shared::branch::{Filter, Pass, Profile};
use pmuscope_shared::perfdata::Access;

const CHUNK: usize = 512 << 10;
const CHUNKS_AHEAD: usize = 8;
/// A bar that would only flash is not shown.
const QUIET_TIME: Duration = Duration::from_millis(200);

/// The sum of the recordings at `paths`, where `-` is standard input.
pub fn read(paths: &[PathBuf], filter: &Filter, sampled_addresses: bool) -> Result<Profile> {
    let size = |path: &PathBuf| path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
    let (bar, template) = match paths.iter().map(size).sum() {
        Some(total) => (ProgressBar::new(total), "{wide_bar} {bytes} of {total_bytes}, {eta} left"),
        None => (ProgressBar::no_length(), "{bytes} read, at {bytes_per_sec}"),
    };
    let bar = bar.with_style(ProgressStyle::with_template(template)?);
    let read_share = |share: &[PathBuf]| {
        let mut sum = Profile::default();
        for path in share {
            let pass = |access| Pass::new(access, filter.clone(), sampled_addresses);
            let mut profile = read_one(path, pass, &bar).with_context(|| name(path))?;
            if paths.len() > 1 {
                profile.summary.warnings.iter_mut().for_each(|warning| *warning = format!("{}: {warning}", name(path)));
            }
            sum.merge(profile);
        }
        anyhow::Ok(sum)
    };
    // Each thread takes neighbours in the list, so that the sum does not depend on which one ends first.
    let shares = paths.chunks(paths.len().div_ceil(std::thread::available_parallelism()?.get()));
    let sum = std::thread::scope(|scope| {
        let threads: Vec<_> = shares.map(|share| scope.spawn(move || read_share(share))).collect();
        let mut sum = Profile::default();
        for thread in threads {
            sum.merge(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(sum)
    });
    bar.finish_and_clear();
    sum
}

fn name(path: &Path) -> String {
    if path == "-" { "standard input".into() } else { path.display().to_string() }
}

fn read_one(path: &Path, pass: impl Fn(Access) -> Pass, bar: &ProgressBar) -> Result<Profile> {
    let file = if path == "-" { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
    let kind = file.metadata()?.file_type();
    ensure!(
        !kind.is_dir(),
        "this is a folder. If `perf record --threads` made it, join its parts with `perf inject -i FOLDER -o perf.data`"
    );
    let access = if kind.is_file() { Access::Random } else { Access::Sequential };
    let (mut pass, mut unshown) = (pass(access), 0);
    while let Some(mut at) = pass.wanted() {
        let (chunks, spent) = read_ahead(file.try_clone()?, access, at);
        for chunk in chunks {
            let (buffer, size) = chunk?;
            pass.feed(at, &buffer[..size])?;
            (at, unshown) = (at + size as u64, unshown + size as u64);
            if pass.wanted().is_none_or(|wanted| access == Access::Random && (wanted != at || size == 0)) {
                break;
            }
            spent.send(buffer)?;
            if bar.elapsed() > QUIET_TIME {
                bar.inc(std::mem::take(&mut unshown));
            }
        }
    }
    Ok(pass.finish()?)
}

/// A buffer, and how much of it was filled.
type Chunk = io::Result<(Vec<u8>, usize)>;

/// Reads on from `at` in another thread, since the kernel's copy takes about as long as the analysis.
/// The thread fills each buffer that is sent back to it, and ends when the channels are dropped.
fn read_ahead(mut file: File, access: Access, mut at: u64) -> (Receiver<Chunk>, Sender<Vec<u8>>) {
    let ((filled, chunks), (spent, empty)) = (channel(), channel());
    std::thread::spawn(move || {
        for mut buffer in std::iter::repeat_with(|| vec![0; CHUNK]).take(CHUNKS_AHEAD).chain(empty) {
            let size = if access == Access::Random { file.read_at(&mut buffer, at) } else { file.read(&mut buffer) };
            at += *size.as_ref().unwrap_or(&0) as u64;
            if filled.send(size.map(|size| (buffer, size))).is_err() {
                break;
            }
        }
    });
    (chunks, spent)
}
