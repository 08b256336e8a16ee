//! The two sides, from files, folders or a server's store.

use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use pmuscope_shared::compare::{Measurement, Side, compare_counts, compare_profiles};
use pmuscope_shared::run::{self, Run};
use pmuscope_shared::text::{self, counted};
use pmuscope_shared::{perfdata, perfstat};

use super::formulas::Formulas;
use super::recordings::{Digester, Recordings};
use super::stored::StoredSides;
use super::{Args, Format, Outcome};
use crate::commands::events::tell_remarks;
use crate::commands::stored::StoredFiles;
use crate::{input, terminal};

#[derive(clap::Args)]
// clap leaves the group of a struct empty if another is flattened into it.
#[group(conflicts_with = "RaceArgs", args = ["files", "before", "after", "scope", "before_label", "after_label", "split", "data"], multiple = true)]
pub struct FileArgs {
    /// Before, and then after. Each is a saved run, the output of `perf stat`, a perf.data, or a
    /// folder of such. One file alone must hold two runs
    #[arg(value_name = "FILE", conflicts_with_all = ["before", "after", "before_label", "after_label", "split", "server", "labels", "host", "since", "until"])]
    files: Vec<PathBuf>,
    /// Several files that are repeats of the side before
    #[arg(long, value_name = "FILE", num_args = 1..)]
    before: Vec<PathBuf>,
    /// Those of the side after
    #[arg(long, value_name = "FILE", num_args = 1..)]
    after: Vec<PathBuf>,
    /// Compare only this CPU, core, socket or cgroup of both sides' counts, such as CPU3
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
    #[command(flatten)]
    stored: StoredSides,
}

/// The files of one side, by kind.
#[derive(Default)]
pub struct Files {
    pub name: String,
    pub counts: Vec<PathBuf>,
    pub recordings: Vec<Recordings>,
    /// What the user should be told of how they were chosen.
    pub notes: Vec<String>,
    /// It keeps the downloaded ones from being removed.
    pub downloads: Vec<StoredFiles>,
}

impl Files {
    fn named(paths: &[PathBuf]) -> Result<Self> {
        let mut all = Vec::new();
        for path in paths {
            if path.is_dir() {
                all.extend(files_in(path).with_context(|| path.display().to_string())?);
            } else {
                all.push(path.clone());
            }
        }
        let name = match paths {
            [only] => only.display().to_string(),
            _ => format!(
                "{} and {}",
                paths[0].display(),
                counted(paths.len() - 1, "other")
            ),
        };
        Files::sorted(name, all)
    }

    pub fn sorted(name: String, paths: Vec<PathBuf>) -> Result<Self> {
        let mut seen = std::collections::HashSet::new();
        for path in &paths {
            ensure!(
                seen.insert(path.canonicalize().unwrap_or(path.clone())),
                "{} is given twice for one side, and would pass for a repeat of itself",
                path.display()
            );
        }
        let (recordings, counts): (Vec<_>, _) =
            paths.into_iter().partition(|path| is_recording(path));
        Ok(Files {
            name,
            counts,
            recordings: recordings.into_iter().map(Recordings::File).collect(),
            ..Files::default()
        })
    }
}

fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let is_hidden = path
            .file_name()
            .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        if path.is_dir() {
            terminal::note(format_args!(
                "{} is a folder within a folder, and is left out",
                path.display()
            ));
        } else if !is_hidden {
            paths.push(path);
        }
    }
    ensure!(!paths.is_empty(), "the folder has no files");
    paths.sort();
    Ok(paths)
}

/// A pipe can be read only once, so it is taken for counts.
fn is_recording(path: &Path) -> bool {
    let mut start = [0; 8];
    let mut read_start = || File::open(path)?.read_exact(&mut start);
    path.is_file() && read_start().is_ok() && perfdata::is_recording(&start)
}

impl FileArgs {
    pub fn check(&self) -> Result<()> {
        self.stored.check()
    }

    /// `needs_samples` tells that a server's summaries will not do.
    fn sides(&self, needs_samples: bool) -> Result<[Files; 2]> {
        let side = |paths: &[PathBuf], stored: Option<Files>, flag: &str| match stored {
            Some(stored) => Ok(stored),
            None if paths.is_empty() => bail!(
                "the side {flag} is missing: give two files, or --{flag} FILE, or --{flag}-label \
                 KEY=VALUE, or --split TIME, or --command twice"
            ),
            None => Files::named(paths),
        };
        match &self.files[..] {
            [] => {
                let [before, after] = self.stored.sides(needs_samples)?;
                Ok([
                    side(&self.before, before, "before")?,
                    side(&self.after, after, "after")?,
                ])
            }
            [_, _] => Ok([
                Files::named(&self.files[..1])?,
                Files::named(&self.files[1..])?,
            ]),
            _ => bail!("give two files. For several a side, give --before FILE... --after FILE..."),
        }
    }

    fn measurements(&self, paths: &[PathBuf]) -> Result<Vec<Measurement>> {
        let scope = self.scope.as_deref();
        let read = |path: &Path, bytes: Vec<u8>| {
            if run::is_run(&bytes) {
                return Ok(vec![Measurement::of_run(&Run::parse(bytes)?, scope)?]);
            }
            let paste = perfstat::read(&text::decode(&bytes))?;
            tell_remarks(path, &paste.remarks);
            anyhow::Ok(Measurement::of_paste(&paste, scope)?)
        };

        let mut all = Vec::new();
        for path in paths {
            let bytes = input::read(path, perfstat::MAX_BYTES)?;
            all.extend(read(path, bytes).with_context(|| path.display().to_string())?);
        }
        Ok(all)
    }

    /// The two runs of one file.
    fn two_runs(&self, path: &Path) -> Result<Counted> {
        ensure!(
            !is_recording(path) && !path.is_dir(),
            "give a second file, for the side after"
        );
        let runs = self.measurements(&[path.into()])?;
        let runs = <[_; 2]>::try_from(runs).map_err(|runs| {
            anyhow::anyhow!(
                "{} holds {}: give two files, or one with two runs",
                path.display(),
                counted(runs.len(), "run")
            )
        })?;
        let [first, second] = runs;
        let side =
            |word: &str, run| Side::new(format!("the {word} run of {}", path.display()), vec![run]);
        Ok([side("first", first), side("second", second)])
    }
}

pub fn compare(args: &Args) -> Result<Outcome> {
    let files = &args.files;
    let selection = args.selection.selection(false);
    let needs_samples = args.recordings.has_filter() || !selection.events.is_empty();
    let mut notes = Vec::new();
    let (counts, recordings) = match &files.files[..] {
        [only] => (Some(files.two_runs(only)?), None),
        _ => {
            let mut sides = files.sides(needs_samples)?;
            notes.extend(sides.iter_mut().flat_map(|side| side.notes.drain(..)));
            read_sides(files, sides)?
        }
    };

    ensure!(
        selection.metrics.is_empty()
            && selection.topdown.is_none()
            && (selection.events.is_empty() || recordings.is_some()),
        "-e, -M, -d and --topdown choose what --command counts. Of files, all that both sides \
         have is compared"
    );
    ensure!(
        selection.events.len() <= 1,
        "recordings are compared by one event at a time"
    );
    ensure!(
        counts.is_some() || files.scope.is_none(),
        "--scope is for counts. For recordings, give --comms or -C"
    );
    ensure!(
        recordings.is_some() || !(args.format == Format::Svg || args.recordings.are_given()),
        "--format svg and the flags for recordings need a perf.data on each side"
    );

    let mut has_failed_command = false;
    let mut comparison = None;
    if let Some(mut sides) = counts {
        has_failed_command = sides
            .iter()
            .flat_map(|side| &side.inputs)
            .any(Measurement::has_failed);
        let catalog = args.formulas.catalog()?;
        let mut formulas = Formulas::new(&args.formulas, catalog.as_ref())?;
        for input in sides.iter_mut().flat_map(|side| &mut side.inputs) {
            formulas.complete(&mut input.counts);
        }
        let mut of_counts = compare_counts(&sides[0], &sides[1], args.basis(), |counts| {
            formulas.graph(counts)
        });
        of_counts.notes.extend(formulas.notes);
        comparison = Some(of_counts);
    }

    if let Some([before, after]) = recordings {
        let mut digester = Digester::new(&args.recordings, selection.events);
        digester.set_server(files.stored.client()?);
        let mut digested = |side: usize, files: Files| {
            let digests = files
                .recordings
                .into_iter()
                .map(|it| digester.digest_any(side, it));
            anyhow::Ok(Side::new(files.name, digests.collect::<Result<_>>()?))
        };
        let before = digested(0, before)?;
        let after = digested(1, after)?;
        let mut of_profiles = compare_profiles(&before, &after, args.basis(), false);
        digester.add_remarks(&mut of_profiles);
        match &mut comparison {
            Some(comparison) => comparison.add_profiles(of_profiles),
            None => comparison = Some(of_profiles),
        }
    }

    let mut comparison =
        comparison.context("one side has only counts, and the other only recordings")?;
    comparison.notes.extend(notes);
    Ok(Outcome {
        comparison,
        has_failed_command,
        was_stopped: false,
    })
}

type Counted = [Side<Measurement>; 2];

/// The counts and the recordings, each if both sides have any.
fn read_sides(
    files: &FileArgs,
    sides: [Files; 2],
) -> Result<(Option<Counted>, Option<[Files; 2]>)> {
    let has_counts = sides.iter().all(|side| !side.counts.is_empty());
    let has_recordings = sides.iter().all(|side| !side.recordings.is_empty());
    for side in &sides {
        let unused = if has_counts {
            side.recordings.iter().map(Recordings::count).sum()
        } else {
            side.counts.len()
        };
        if has_counts != has_recordings && unused > 0 {
            terminal::warn(format_args!(
                "left out {} of {}: the other side has none of that kind",
                counted(unused, "file"),
                side.name
            ));
        }
    }

    let measured =
        |side: &Files| anyhow::Ok(Side::new(&side.name, files.measurements(&side.counts)?));
    let counts = [measured(&sides[0])?, measured(&sides[1])?];

    Ok((
        has_counts.then_some(counts),
        has_recordings.then_some(sides),
    ))
}
