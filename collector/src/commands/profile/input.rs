//! Reading recordings from files or standard input, on all cores.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use memmap2::MmapOptions;
use pmuscope_shared::perfdata::Access;
use pmuscope_shared::profile::{Merger, Pass, PassOptions, Profile};

use super::symbols::SymbolArgs;

/// How much of a file is mapped at a time. A copy by the kernel would take as long as the analysis
/// does.
const WINDOW: u64 = 4 << 20;
const PIPE_CHUNK: usize = 256 << 10;
/// A bar that would only flash is not shown.
const QUIET_TIME: Duration = Duration::from_millis(200);

/// The sum of the recordings at `paths`, where `-` is standard input. `symbols` finds the
/// files that their stacks are unwound by.
pub fn read(paths: &[PathBuf], options: &PassOptions, symbols: &SymbolArgs) -> Result<Profile> {
    let size = |path: &PathBuf| {
        path.metadata()
            .ok()
            .filter(|it| it.is_file())
            .map(|it| it.len())
    };
    // A pipe has no size, so then the bar has no end.
    let (bar, template) = match paths.iter().map(size).sum() {
        Some(total) => (
            ProgressBar::new(total),
            "{wide_bar} {bytes} of {total_bytes}, {eta} left",
        ),
        None => (ProgressBar::no_length(), "{bytes} read, at {bytes_per_sec}"),
    };
    let bar = bar.with_style(ProgressStyle::with_template(template)?);

    let read_share = |share: &[PathBuf]| {
        let mut sum = Merger::default();
        let mut unshown = 0;
        let mut progress = |bytes: usize| {
            unshown += bytes as u64;
            if bar.elapsed() > QUIET_TIME {
                bar.inc(std::mem::take(&mut unshown));
            }
        };
        for path in share {
            let pass = |access| Pass::new(access, options.clone(), symbols.finder(path));
            let mut profile = read_one(path, pass, &mut progress).with_context(|| name(path))?;
            if paths.len() > 1 {
                profile.summary.name_warnings(&name(path));
            }
            sum.add(profile)?;
        }
        anyhow::Ok(sum.finish())
    };

    let shares = crate::threads::share_out(paths, read_share);
    bar.finish_and_clear();

    let mut sum = Merger::default();
    for share in shares {
        sum.add(share?)?;
    }
    Ok(sum.finish())
}

fn name(path: &Path) -> String {
    if path == "-" {
        "standard input".into()
    } else {
        path.display().to_string()
    }
}

fn read_one(
    path: &Path,
    pass: impl Fn(Access) -> Pass,
    progress: impl FnMut(usize),
) -> Result<Profile> {
    let file = if path == "-" {
        io::stdin().as_fd().try_clone_to_owned()?.into()
    } else {
        File::open(path)?
    };
    let kind = file.metadata()?.file_type();
    ensure!(
        !kind.is_dir(),
        "this is a folder. If `perf record --threads` made it, join its parts with `perf inject \
         -i FOLDER -o perf.data`"
    );
    if kind.is_file() {
        read_file(&file, pass(Access::Random), progress)
    } else {
        read_pipe(file, pass(Access::Sequential), progress)
    }
}

fn read_file(file: &File, mut pass: Pass, mut progress: impl FnMut(usize)) -> Result<Profile> {
    while let Some(at) = pass.wanted() {
        let size = file
            .metadata()?
            .len()
            .saturating_sub(at)
            .min(WINDOW - at % WINDOW) as usize;
        if size == 0 {
            pass.feed(at, &[])?;
            continue;
        }
        // SAFETY: the bytes are only read. A file that is cut short meanwhile ends the process, as
        // it does perf's.
        let window = unsafe {
            MmapOptions::new()
                .offset(at)
                .len(size)
                .map_copy_read_only(file)
        }?;
        pass.feed(at, &window)?;
        progress(size);
    }
    Ok(pass.finish()?)
}

fn read_pipe(mut pipe: File, mut pass: Pass, mut progress: impl FnMut(usize)) -> Result<Profile> {
    let mut chunk = vec![0; PIPE_CHUNK];
    let mut at = 0;
    while pass.wanted().is_some() {
        let size = pipe.read(&mut chunk)?;
        pass.feed(at, &chunk[..size])?;
        at += size as u64;
        progress(size);
    }
    Ok(pass.finish()?)
}
