//! `agent`.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::counters::Selection;
use pmuscope_shared::run::api;

use super::flags::{SelectionArgs, byte_size, optional_catalog, seconds, time_span};
use super::upload::TokenArgs;
use crate::agent::{Agent, OWN_LABELS, Plan, Sampling, Scope, Spool, Stop};
use crate::client::Client;
use crate::commands::CatalogArgs;
use crate::commands::stored::PatienceArgs;
use crate::machine::Machine;
use crate::recorder::{CallGraph, frequency};
use crate::target::{Target, Watch};
use crate::{kernel, store, terminal};

const MIN_PERIOD: Duration = Duration::from_secs(1);
/// A period's intervals are held in memory until it is over.
const MAX_INTERVALS: u128 = 10_000;

#[derive(clap::Args)]
pub struct Args {
    /// The server to send to. Give it again for others that share its store
    #[arg(long = "server", value_name = "URL", required = true)]
    servers: Vec<String>,
    /// A label for all that is sent. Give it again for more
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = api::label)]
    labels: Vec<(String, String)>,
    #[command(flatten)]
    token: TokenArgs,
    #[command(flatten)]
    patience: PatienceArgs,
    /// Where runs wait while the server is away [default: ~/.local/share/pmuscope/spool]
    #[arg(long, value_name = "DIR")]
    spool: Option<PathBuf>,
    /// The most that may wait there. Past it, the oldest runs are dropped
    #[arg(long, value_name = "SIZE", default_value = "1G", value_parser = byte_size)]
    spool_size: u64,
    /// Each period gives a run of counts and one recording
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = time_span)]
    period: Duration,
    /// Stop after this many seconds
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    #[command(flatten)]
    catalog: CatalogArgs,

    /// Measure each of these cgroups apart, in place of the whole machine. They may have wildcards,
    /// as in 'system.slice/docker-*'
    #[arg(
        short = 'G',
        long = "cgroup",
        value_name = "PATTERN",
        value_delimiter = ',',
        help_heading = "What to measure"
    )]
    cgroups: Vec<String>,
    /// Measure this process, until it ends
    #[arg(
        short,
        long,
        conflicts_with = "cgroups",
        help_heading = "What to measure"
    )]
    pid: Option<i32>,

    #[command(flatten, next_help_heading = "Counting")]
    selection: SelectionArgs,
    /// Milliseconds between readings
    #[arg(short = 'I', long, value_name = "MS", default_value_t = 10_000, value_parser = clap::value_parser!(u64).range(100..=3_600_000))]
    interval: u64,
    #[command(flatten, next_help_heading = "Recording")]
    recording: RecordingArgs,
}

#[derive(clap::Args)]
struct RecordingArgs {
    /// How long a recording is [default: 10s, or half of a shorter period]
    #[arg(long, value_name = "TIME", value_parser = time_span)]
    record_for: Option<Duration>,
    /// The event to sample [default: cycles, or without a PMU a timer]
    #[arg(long, value_name = "EVENT")]
    sample: Option<String>,
    /// Samples a second, on each CPU
    #[arg(short = 'F', long, value_name = "HZ", default_value_t = 99, value_parser = frequency)]
    freq: u64,
    /// How to get call stacks, as in `record`
    #[arg(long, value_name = "fp|dwarf[,SIZE]|lbr", default_value = "fp")]
    call_graph: CallGraph,
    /// Record no branch stacks, even where the hardware has them
    #[arg(long)]
    no_branches: bool,
    /// Get branch stacks without the hardware, as `record --step` does. This slows the process
    /// while it is recorded
    #[arg(long, requires = "pid", conflicts_with_all = ["sample", "freq", "call_graph", "no_branches"])]
    step: bool,
    /// Send no programs, libraries or kernel symbols. The server then has no names for functions
    #[arg(long)]
    no_binaries: bool,
    /// Only count
    #[arg(long, conflicts_with_all = ["record_for", "sample", "freq", "call_graph", "step"])]
    no_record: bool,
}

impl RecordingArgs {
    fn sampling(&self, period: Duration) -> Result<Option<Sampling>> {
        let length = self
            .record_for
            .unwrap_or(Duration::from_secs(10).min(period / 2));
        ensure!(
            length <= period,
            "--record-for must be no longer than --period"
        );
        Ok((!self.no_record).then(|| Sampling {
            length,
            event: self.sample.clone(),
            frequency: self.freq,
            call_graph: self.call_graph,
            branches: !self.no_branches,
            step: self.step,
            sends_binaries: !self.no_binaries,
        }))
    }
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let plan = self.plan()?;
        let servers = self.clients()?;
        let folder = self.spool.clone().or_else(|| store::user_file("spool"));
        let folder =
            folder.context("there is no home folder for the spool: name one with --spool")?;
        let spool = Spool::open(&folder, self.spool_size)?;
        kernel::raise_descriptor_limit()?;

        // A watch with no limit at all would also end when nobody reads the output.
        let mut watch = Watch::with_signals(None, Some(self.duration.unwrap_or(Duration::MAX)))?;
        watch.start()?;
        let stop = Arc::<Stop>::default();
        let stopper = stop.clone();
        std::thread::spawn(move || {
            // If waiting fails, no signal could end the agent, so it stops then too.
            let _ = watch.wait(&Machine::this(), &Target::Command, None, &[]);
            stopper.ask();
        });

        let addresses = Vec::from_iter(servers.iter().map(Client::address));
        terminal::note(format_args!(
            "sending to {} every {}",
            addresses.join(" or "),
            humantime::format_duration(self.period)
        ));
        Agent::new(optional_catalog(&self.catalog)?, plan, spool, stop).run(servers)?;
        Ok(ExitCode::SUCCESS)
    }

    fn clients(&self) -> Result<Vec<Client>> {
        let token = self.token.token()?;
        let client = |url: &String| {
            let mut client = Client::new(url, token.clone())?;
            client.patience = self.patience.patience();
            Ok(client)
        };
        self.servers.iter().map(client).collect()
    }

    fn plan(&self) -> Result<Plan> {
        ensure!(self.period >= MIN_PERIOD, "--period must be at least 1s");
        ensure!(
            self.period.as_millis() <= MAX_INTERVALS * u128::from(self.interval),
            "a period may have {MAX_INTERVALS} readings: give a shorter --period, or a longer -I"
        );
        let own = OWN_LABELS.map(|key| (key.to_string(), String::new()));
        api::check_labels(&own.into_iter().chain(self.labels.iter().cloned()).collect())
            .with_context(|| format!("the agent adds {} labels of its own", OWN_LABELS.len()))?;

        let scope = match self.pid {
            Some(pid) => Scope::Process(pid),
            None if self.cgroups.is_empty() => Scope::Machine,
            None => Scope::Cgroups(self.cgroups.clone()),
        };
        Ok(Plan {
            selection: self.selection(&scope),
            scope,
            labels: self.labels.iter().cloned().collect(),
            period: self.period,
            interval_ms: self.interval,
            sampling: self.recording.sampling(self.period)?,
        })
    }

    /// The user's events, or else the usual ones and, with a PMU, the top of the top-down tree.
    fn selection(&self, scope: &Scope) -> Selection {
        let whole_cpus = !matches!(scope, Scope::Process(_));
        let mut selection = self.selection.selection(whole_cpus);
        if selection.is_empty() {
            selection.events = match scope {
                Scope::Machine => Selection::machine_load_events(),
                _ => vec![Selection::default_events(whole_cpus)],
            };
            selection.topdown = Machine::this().has_core_pmu().then_some(1);
        }
        selection
    }
}
