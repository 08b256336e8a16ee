//! Reading each recording with the binaries of its own side.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use pmuscope_shared::Explorer;
use pmuscope_shared::compare::{Comparison, Digest};
use pmuscope_shared::profile::{PassOptions, Profile};
use pmuscope_shared::report::{Reader, name_notes, stack_notes};
use pmuscope_shared::session::{Filter, TimeRange};

use crate::client::Client;
use crate::commands::profile::{CpuList, SymbolArgs, cpu_list, read_recordings};

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Recordings")]
pub struct RecordingArgs {
    /// Only processes with these names, on both sides
    #[arg(long, value_name = "NAMES", value_delimiter = ',')]
    comms: Vec<String>,
    /// Only the samples that were taken on these CPUs, as in 0-3,8
    #[arg(short = 'C', long, value_name = "LIST", value_parser = cpu_list)]
    cpus: Option<CpuList>,
    /// Only this time, in seconds from each recording's first sample
    #[arg(long, value_name = "START,END")]
    time: Option<TimeRange>,
    /// Count inlined code for the function that it is in
    #[arg(long)]
    no_inline: bool,
    /// A program, library or debug file of the side before; may be repeated
    #[arg(long, value_name = "FILE")]
    before_binary: Vec<PathBuf>,
    /// One of the side after
    #[arg(long, value_name = "FILE")]
    after_binary: Vec<PathBuf>,
    /// Look for the recorded paths of the side before below this folder
    #[arg(long, value_name = "DIR")]
    before_symfs: Option<PathBuf>,
    /// The same for the side after
    #[arg(long, value_name = "DIR")]
    after_symfs: Option<PathBuf>,
}

impl RecordingArgs {
    pub fn are_given(&self) -> bool {
        *self != RecordingArgs::default()
    }

    pub fn has_filter(&self) -> bool {
        !self.comms.is_empty() || self.cpus.is_some() || self.time.is_some()
    }
}

/// One repeat of a side.
pub enum Recordings {
    File(PathBuf),
    /// The sum that a server has made of some recordings.
    Batch(Box<Profile>),
}

impl Recordings {
    pub fn count(&self) -> usize {
        match self {
            Recordings::File(_) => 1,
            Recordings::Batch(profile) => profile.summary.recordings as usize,
        }
    }
}

pub struct Digester {
    options: PassOptions,
    symbols: [SymbolArgs; 2],
    shows_inlined: bool,
    /// That of the first recording, which the others show too if they have it.
    event: Option<String>,
    warnings: BTreeSet<String>,
    /// For each side, what its first recording lacks names for.
    name_notes: [Option<Vec<String>>; 2],
}

impl Digester {
    pub fn new(args: &RecordingArgs, events: Vec<String>) -> Self {
        let mut options = Digest::pass_options(Filter {
            commands: args.comms.clone(),
            events,
            time: args.time,
            ..Filter::default()
        });
        options.cpus = args
            .cpus
            .clone()
            .map(|CpuList(cpus)| cpus)
            .unwrap_or_default();
        Digester {
            options,
            symbols: [
                SymbolArgs::of_files(&args.before_binary, &args.before_symfs),
                SymbolArgs::of_files(&args.after_binary, &args.after_symfs),
            ],
            shows_inlined: !args.no_inline,
            event: None,
            warnings: BTreeSet::new(),
            name_notes: Default::default(),
        }
    }

    /// Has binaries looked for in this server too.
    pub fn set_server(&mut self, server: Option<Client>) {
        for symbols in &mut self.symbols {
            symbols.server.clone_from(&server);
        }
    }

    pub fn digest_any(&mut self, side: usize, recordings: Recordings) -> Result<Digest> {
        match recordings {
            Recordings::File(path) => self.digest(side, &path),
            Recordings::Batch(profile) => self.digest_profile(side, *profile, &[]),
        }
    }

    /// `side` is 0 for before.
    pub fn digest(&mut self, side: usize, path: &Path) -> Result<Digest> {
        let paths = [path.to_owned()];
        let profile = read_recordings(&paths, &self.options, &self.symbols[side])?;
        self.digest_profile(side, profile, &paths)
    }

    /// `paths` has the file that the profile is of, unless a server has summed it.
    fn digest_profile(
        &mut self,
        side: usize,
        profile: Profile,
        paths: &[PathBuf],
    ) -> Result<Digest> {
        let symbols = &self.symbols[side];
        let mut explorer = Explorer::showing(profile, self.event.as_deref());
        explorer.show_inlined(self.shows_inlined);
        if explorer.symbolized().whole().samples > 0 {
            self.warnings
                .extend(symbols.attach_quietly(&mut explorer, paths, None)?);
        }

        let symbolized = explorer.symbolized();
        let digest = Digest::of(symbolized).with_context(|| {
            format!(
                "{} has no samples to compare. {}",
                paths
                    .first()
                    .map_or("a batch of stored recordings".into(), |path| path
                        .to_string_lossy()),
                stack_notes(symbolized).join(" ")
            )
        })?;
        self.event.get_or_insert_with(|| digest.event().into());
        self.name_notes[side].get_or_insert_with(|| name_notes(symbolized, Reader::CommandLine));
        Ok(digest)
    }

    /// Adds what was wrong with the binaries.
    pub fn add_remarks(self, comparison: &mut Comparison) {
        comparison.warnings.extend(self.warnings);
        if let Some(profile) = &mut comparison.profile {
            for (side, notes) in ["before", "after"].into_iter().zip(self.name_notes) {
                for note in notes.into_iter().flatten() {
                    // Here each side has flags of its own.
                    let note = note
                        .replace("--binary", &format!("--{side}-binary"))
                        .replace("--symfs", &format!("--{side}-symfs"));
                    profile.notes.push(format!("On the side {side}: {note}"));
                }
            }
        }
    }
}
