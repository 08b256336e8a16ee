//! The flags that `report` and `branches` share: which recordings to read, and which of their
//! samples.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use pmuscope_shared::Explorer;
use pmuscope_shared::address::ModuleId;
use pmuscope_shared::profile::{PassOptions, Profile};
use pmuscope_shared::report::{DEFAULT_COLD, Reader, name_notes};
use pmuscope_shared::run::api::Kind;
use pmuscope_shared::session::{Filter, TimeRange};
use pmuscope_shared::text;

use super::input;
use super::symbols::SymbolArgs;
use crate::commands::stored::{Source, StoredArgs, StoredFiles, describe};
use crate::terminal;

/// The rows of a table for people, unless `-n` is given.
const DEFAULT_ROWS: usize = 20;

#[derive(clap::Args)]
pub struct ProfileArgs {
    /// A recording, as perf takes it
    #[arg(short, long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// Only this module: its path, file name or build id, or a part of its path
    #[arg(long, visible_alias = "dso", value_name = "M")]
    module: Option<String>,
    /// Show this function's callers, callees and instructions, or its graph: a name, a part of one,
    /// or an offset
    #[arg(
        long,
        visible_alias = "symbol",
        value_name = "NAME",
        conflicts_with = "show"
    )]
    pub function: Option<String>,
    /// In a control-flow graph, fold the blocks that ran less than this percentage as often as the
    /// hottest
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_COLD * 100.0, value_parser = percentage)]
    pub fold: f64,
    /// A recording to compare the shares with; may be repeated. `compare` compares weights, with
    /// intervals
    #[arg(long, value_name = "FILE")]
    pub baseline: Vec<PathBuf>,
    /// The most rows of each table; 0 for all [default: 20; in JSON, all]
    #[arg(short = 'n', long, value_name = "N")]
    pub limit: Option<usize>,
    /// Don't count the addresses at which samples were taken
    #[arg(long)]
    pub no_ip: bool,
    #[command(flatten, next_help_heading = "Symbols")]
    pub symbols: SymbolArgs,
    #[command(flatten, next_help_heading = "Filters")]
    filter: FilterArgs,
    #[command(flatten)]
    stored: StoredArgs,
    /// Without --server, the data directory that has them, if not the default one of `serve`
    #[arg(
        long,
        value_name = "DIR",
        conflicts_with = "server",
        help_heading = "Stored runs"
    )]
    data: Option<PathBuf>,
}

#[derive(clap::Args, Default, PartialEq)]
struct FilterArgs {
    /// Only these processes
    #[arg(long, value_delimiter = ',')]
    pid: Vec<u32>,
    /// Only these threads
    #[arg(long, value_delimiter = ',')]
    tid: Vec<u32>,
    /// Only processes with these names, with all their threads. Unlike perf, this does not match a
    /// thread's own name
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    comms: Vec<String>,
    /// Only the samples that were taken on these CPUs, as in 0-3,8
    #[arg(short = 'C', long, value_name = "LIST", value_parser = cpu_list)]
    cpu: Option<CpuList>,
    /// Only the samples of this event; may be repeated [default: shares are of the first]
    #[arg(short, long)]
    event: Vec<String>,
    /// Only this time, in seconds from each recording's first sample
    #[arg(long, value_name = "START,END")]
    time: Option<TimeRange>,
}

/// A type of its own, since clap takes a `Vec` for a flag that is repeated.
#[derive(Clone, PartialEq)]
pub struct CpuList(pub Vec<u32>);

pub fn cpu_list(text: &str) -> Result<CpuList, &'static str> {
    let cpus = pmuscope_shared::counters::cpu_list(text)
        .ok()
        .filter(|cpus| !cpus.is_empty());
    cpus.map(CpuList)
        .ok_or("give CPUs and ranges of them, as in 0-3,8")
}

pub fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text::typed_number(text.trim_end_matches('%'));
    number
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("give a number from 0 to 100")
}

/// The recordings that a command is to read.
#[derive(Default)]
pub struct Inputs {
    pub paths: Vec<PathBuf>,
    /// The sum of a server's recordings, which it has made from their summaries.
    summed: Option<Profile>,
    _downloads: StoredFiles,
}

impl Inputs {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && self.summed.is_none()
    }
}

/// Recordings that have been read and given their symbols.
pub struct Opened {
    pub explorer: Explorer,
    /// That of `--module`.
    pub module: Option<ModuleId>,
}

impl Opened {
    /// Tells what share of the weight has no name, and why. It goes below the tables.
    pub fn note_missing_names(&self) {
        for note in name_notes(self.explorer.symbolized(), Reader::CommandLine) {
            terminal::note(note);
        }
    }

    /// A failure if no sample was left to count.
    pub fn status(&self) -> ExitCode {
        let summary = &self.explorer.symbolized().profile().summary;
        if summary.samples_used() == 0 {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        }
    }
}

impl ProfileArgs {
    /// The recordings that are named, by `files` or by a flag. `needs_samples` tells that sums will
    /// not do. From here on the server, if there is one, is asked for binaries too.
    pub fn inputs(&mut self, files: &[PathBuf], needs_samples: bool) -> Result<Inputs> {
        let mut inputs = Inputs {
            paths: [files, &self.input].concat(),
            ..Inputs::default()
        };
        if !self.stored.are_given() {
            ensure!(
                self.data.is_none(),
                "--data goes with --label, --host, --since or --until"
            );
            return Ok(inputs);
        }

        let query = self.stored.query(Some(Kind::Recording));
        let source = self.stored.source(self.data.as_deref())?;
        let none_found = || format!("no recording is stored{}", describe(&query));
        if let Source::Server(server) = &source {
            self.symbols.server = Some(server.clone());
            let has_filter = self.filter != FilterArgs::default() || self.no_ip;
            if !needs_samples && !has_filter && inputs.paths.is_empty() {
                let mut newest = query.clone();
                newest.filter.limit = Some(1);
                ensure!(!server.list(&newest)?.is_empty(), none_found());
                inputs.summed = server.merged(&query, None)?.pop();
                return Ok(inputs);
            }
            terminal::note(
                "these flags need more than the server's summaries, so each recording is \
                 downloaded",
            );
        }

        let stored = source.files(&query)?;
        ensure!(!stored.paths.is_empty(), none_found());
        inputs.paths.extend_from_slice(&stored.paths);
        Ok(Inputs {
            _downloads: stored,
            ..inputs
        })
    }

    /// A pass with the filters, which sums no call stacks.
    pub fn options(&self) -> PassOptions {
        let FilterArgs {
            pid,
            tid,
            comms,
            cpu,
            event,
            time,
        } = &self.filter;
        let mut options = PassOptions::new(Filter {
            pids: pid.clone(),
            commands: comms.clone(),
            events: event.clone(),
            time: *time,
        });
        options.tids = tid.clone();
        options.cpus = cpu.clone().map(|CpuList(cpus)| cpus).unwrap_or_default();
        options.addresses = !self.no_ip;
        options.stacks = false;
        options
    }

    pub fn open(&self, mut inputs: Inputs, options: &PassOptions) -> Result<Opened> {
        ensure!(
            !self.symbols.maps_sources(),
            "no table shows source text, so --source-map goes with `report --open` or `pack \
             --source`"
        );
        let paths = &inputs.paths[..];
        let profile = match inputs.summed.take() {
            Some(summed) => {
                for warning in &summed.summary.warnings {
                    terminal::warn(warning);
                }
                summed
            }
            None => self.read(paths, options)?,
        };
        let mut explorer = Explorer::of(profile);
        if !self.baseline.is_empty() {
            let baseline = self.read(&self.baseline, &self.options())?;
            let is_filtered = baseline.summary.dropped.filtered_samples > 0;
            let why = if is_filtered {
                ": the filters apply to it too"
            } else {
                ""
            };
            ensure!(
                baseline.summary.samples_used() > 0,
                "the baseline has no samples to compare with{why}"
            );
            explorer.compare_with(baseline);
            terminal::note(
                "--baseline compares shares, so twice the work can look the same. `pmuscope \
                 compare OLD NEW` compares weights, and tells a change from noise",
            );
        }

        // With no sample left there are no modules either, and the notes tell the real cause.
        let profile = explorer.symbolized().profile();
        if profile.summary.samples_used() == 0 {
            return Ok(Opened {
                explorer,
                module: None,
            });
        }
        let module = self
            .module
            .as_deref()
            .map(|name| profile.find_module(name))
            .transpose()?;
        self.symbols
            .attach(&mut explorer, &[paths, &self.baseline].concat(), module)?;
        Ok(Opened { explorer, module })
    }

    fn read(&self, paths: &[PathBuf], options: &PassOptions) -> Result<Profile> {
        let profile = input::read(paths, options, &self.symbols)?;
        for warning in &profile.summary.warnings {
            terminal::warn(warning);
        }
        Ok(profile)
    }

    /// The most rows of a table.
    pub fn row_limit(&self, is_json: bool) -> usize {
        match self.limit {
            Some(0) => usize::MAX,
            Some(limit) => limit,
            None if is_json => usize::MAX,
            None => DEFAULT_ROWS,
        }
    }
}
