//! The flags that several of these commands share.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io;
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{Selection, cpu_list};
use pmuscope_shared::text::shell_word;

use crate::commands::CatalogArgs;
use crate::counting::Grouping;
use crate::machine::{Machine, Topology};
use crate::target::{Cgroup, Target, Watch, check_program};
use crate::{assets, event_data};

/// The catalog in force, or `None` if there is none at all. Generic and sysfs events need none.
pub fn optional_catalog(args: &CatalogArgs) -> Result<Option<Catalog>> {
    let exists = event_data::catalog_file(args.catalog.as_deref()).is_some()
        || assets::site_file(assets::CATALOG_FILE).is_some();
    exists.then(|| args.open()).transpose()
}

#[derive(clap::Args)]
pub struct SelectionArgs {
    /// Events to count, with commas between: names, pmu/terms/, raw codes (r1a8) and {groups}, with
    /// :modifiers
    #[arg(short, long = "event", value_name = "EVENTS")]
    events: Vec<String>,
    /// Metrics or groups of them to count, with commas between, as in tma_retiring or
    /// cpu_core:TopdownL2
    #[arg(short = 'M', long, value_name = "NAMES", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    metrics: Vec<String>,
    /// Count the top-down tree, down to this level
    #[arg(long, value_name = "LEVEL", num_args = 0..=1, require_equals = true, default_missing_value = "1", value_parser = clap::value_parser!(u8).range(1..))]
    topdown: Option<u8>,
    /// Leave out the events that only the metrics' thresholds need
    #[arg(long)]
    metric_no_threshold: bool,
    /// Count the first- and last-level data caches too. -dd adds the instruction cache and the
    /// TLBs, and -ddd prefetches
    #[arg(short, long, action = clap::ArgAction::Count)]
    detailed: u8,
}

impl SelectionArgs {
    /// Whether `-e` is left out.
    pub fn has_no_events(&self) -> bool {
        self.events.is_empty()
    }

    /// The events to count, on `whole_cpus` or else on threads.
    pub fn selection(&self, whole_cpus: bool) -> Selection {
        let mut selection = Selection {
            events: self.events.clone(),
            metrics: self.metrics.clone(),
            topdown: self.topdown,
            no_thresholds: self.metric_no_threshold,
        };
        selection.add_details(self.detailed.into(), whole_cpus);
        selection
    }
}

#[derive(clap::Args, Default)]
#[command(next_help_heading = "What to measure")]
pub struct TargetArgs {
    /// Processes that already run, with all their threads
    #[arg(short, long = "pid", value_name = "PID", value_delimiter = ',', conflicts_with_all = ["all_cpus", "cpus", "cgroups"])]
    pids: Vec<i32>,
    /// Threads that already run
    #[arg(short, long = "tid", value_name = "TID", value_delimiter = ',', conflicts_with_all = ["pids", "all_cpus", "cpus", "cgroups"])]
    tids: Vec<i32>,
    /// The whole machine [default without a command]
    #[arg(short, long)]
    all_cpus: bool,
    /// All that runs on these CPUs, such as 0,2-5
    #[arg(short = 'C', long, value_name = "LIST")]
    cpus: Option<String>,
    /// The tasks of these cgroups, by their paths below the cgroup root
    #[arg(
        short = 'G',
        long = "cgroup",
        alias = "for-each-cgroup",
        value_name = "NAME",
        value_delimiter = ','
    )]
    cgroups: Vec<String>,
    /// Stop after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    pub duration: Option<Duration>,
    /// The command to measure. With -p, -t, -a, -C or -G it only sets how long to measure
    #[arg(trailing_var_arg = true)]
    pub command: Vec<OsString>,
}

pub fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text
        .trim()
        .trim_end_matches('s')
        .parse()
        .ok()
        .filter(|&seconds| seconds > 0.0);
    seconds
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("give a number of seconds above 0, such as 2.5")
}

/// Parses such as `30d` or `90s`.
pub fn time_span(text: &str) -> Result<Duration, &'static str> {
    let span = humantime::parse_duration(text.trim()).ok();
    span.filter(|span| !span.is_zero())
        .ok_or("give a time with its unit, such as 30d, 12h, 5m or 90s")
}

/// Parses such as `50G`, in units of 1,024. A bare number would too easily be meant as gigabytes.
pub fn byte_size(text: &str) -> Result<u64, &'static str> {
    let has_unit = text.trim().ends_with(char::is_alphabetic);
    let size = parse_size::Config::new()
        .with_binary()
        .parse_size(text.trim());
    size.ok()
        .filter(|&size| has_unit && size > 0)
        .ok_or("give a size with its unit, such as 500M or 50G")
}

impl TargetArgs {
    /// For one process, or else for a command.
    pub fn of(pid: Option<i32>, command: Vec<OsString>, duration: Option<Duration>) -> Self {
        TargetArgs {
            pids: pid.into_iter().collect(),
            command,
            duration,
            ..TargetArgs::default()
        }
    }

    /// Refuses a command that can't be run, or can't be measured.
    pub fn check_command(&self) -> Result<()> {
        let measured = !self.attaches() && !self.wants_cpus();
        self.command
            .first()
            .map_or(Ok(()), |program| check_program(program, measured))
    }

    pub fn target(&self, machine: &Machine, topology: &Topology) -> Result<Target> {
        if !self.pids.is_empty() {
            return Target::processes(machine, &self.pids);
        }
        if !self.tids.is_empty() {
            return Target::threads(machine, &self.tids);
        }
        if !self.wants_cpus() {
            return Ok(Target::Command);
        }
        let cpus = self.cpus.as_deref().map(cpu_list).transpose()?;
        if cpus.as_ref().is_some_and(Vec::is_empty) {
            bail!("-C needs at least one CPU");
        }
        // perf's users name a cgroup once for each event.
        let mut seen = HashSet::new();
        let names = self
            .cgroups
            .iter()
            .filter(|name| seen.insert(name.trim_matches('/')));
        let cgroups = names
            .map(|name| Cgroup::open(machine, name))
            .collect::<Result<_>>()?;
        Target::cpus(topology, cpus, cgroups)
    }

    /// Whether whole CPUs are measured.
    pub fn wants_cpus(&self) -> bool {
        self.all_cpus
            || self.cpus.is_some()
            || !self.cgroups.is_empty()
            || (self.command.is_empty() && !self.attaches())
    }

    /// Whether processes or threads that already run are measured.
    pub fn attaches(&self) -> bool {
        !self.pids.is_empty() || !self.tids.is_empty()
    }

    /// Takes a list of CPUs from perf's `--cpu`, which is its long form of `-C`.
    pub fn choose_cpus(&mut self, list: String) -> Result<()> {
        ensure!(!self.attaches(), "a list of CPUs does not go with -p or -t");
        self.cpus = Some(list);
        Ok(())
    }

    /// Makes the target a command, unless a flag names another.
    pub fn assume_command(&mut self) {
        self.command
            .resize(self.command.len().max(1), "COMMAND".into());
    }

    /// Whether the measurement goes on until the user ends it.
    pub fn is_endless(&self) -> bool {
        self.command.is_empty() && self.duration.is_none()
    }

    /// The command, quoted for a shell.
    pub fn command_line(&self) -> Option<String> {
        let words: Vec<_> = self
            .command
            .iter()
            .map(|word| shell_word(&word.to_string_lossy()).into_owned())
            .collect();
        (!words.is_empty()).then(|| words.join(" "))
    }

    /// Watches for the end. With `own_stdout`, the command's output goes to standard error.
    pub fn watch(&self, own_stdout: bool) -> Result<Watch> {
        let command = self.command.split_first().map(|(program, arguments)| {
            let mut command = Command::new(program);
            command.args(arguments);
            if own_stdout {
                command.stdout(io::stderr());
            }
            command
        });
        Ok(Watch::with_signals(command, self.duration)?)
    }
}

/// The status to exit with: the command's, if it had one. A reader that left before all was
/// `printed` does not change it.
pub fn exit_code(status: Option<u8>, printed: io::Result<()>) -> Result<ExitCode> {
    match printed {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(ExitCode::from(status.unwrap_or(0))),
    }
}

#[derive(clap::Args)]
#[group(multiple = false)]
#[command(next_help_heading = "Counts of whole CPUs")]
pub struct GroupingArgs {
    /// Keep each CPU apart
    #[arg(short = 'A', long, visible_alias = "per-cpu")]
    no_aggr: bool,
    /// Sum by core
    #[arg(long)]
    per_core: bool,
    /// Sum by die
    #[arg(long)]
    per_die: bool,
    /// Sum by socket
    #[arg(long)]
    per_socket: bool,
    /// Sum by NUMA node
    #[arg(long)]
    per_node: bool,
}

impl GroupingArgs {
    pub fn grouping(&self) -> Grouping {
        let flags = [
            (self.no_aggr, Grouping::Cpu),
            (self.per_core, Grouping::Core),
            (self.per_die, Grouping::Die),
            (self.per_socket, Grouping::Socket),
            (self.per_node, Grouping::Node),
        ];
        flags
            .into_iter()
            .find(|(given, _)| *given)
            .map_or(Grouping::All, |(_, grouping)| grouping)
    }
}
