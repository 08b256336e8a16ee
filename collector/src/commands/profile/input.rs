//! Reading recordings from files or standard input, on all cores.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use pmuscope_shared::branch::{Filter, Pass, Profile};
use pmuscope_shared::perfdata::Access;

/// Small enough to stay in a core's own cache between the kernel's copy and ours.
const CHUNK: usize = 128 << 10;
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
    let mut file = if path == "-" { io::stdin().as_fd().try_clone_to_owned()?.into() } else { File::open(path)? };
    let kind = file.metadata()?.file_type();
    ensure!(
        !kind.is_dir(),
        "this is a folder. If `perf record --threads` made it, join its parts with `perf inject -i FOLDER -o perf.data`"
    );
    let mut pass = pass(if kind.is_file() { Access::Random } else { Access::Sequential });
    let (mut chunk, mut at, mut unshown) = (vec![0; CHUNK], 0, 0);
    while let Some(wanted) = pass.wanted() {
        if kind.is_file() && wanted != at {
            at = file.seek(SeekFrom::Start(wanted.min(file.metadata()?.len())))?;
        }
        let size = file.read(&mut chunk)?;
        pass.feed(at, &chunk[..size])?;
        (at, unshown) = (at + size as u64, unshown + size as u64);
        if bar.elapsed() > QUIET_TIME {
            bar.inc(std::mem::take(&mut unshown));
        }
    }
    Ok(pass.finish()?)
}
