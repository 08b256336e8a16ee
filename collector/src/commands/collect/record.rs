//! `record`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use pmuscope_shared::counters::Rate;
use pmuscope_shared::perfdata::layout::branch;
use pmuscope_shared::run::api::{self, Description};
use pmuscope_shared::text;
use serde_json::json;

use super::flags::{TargetArgs, exit_code, optional_catalog};
use super::upload::{SendArgs, deliver};
use crate::commands::profile::{browse, pack};
use crate::commands::{CatalogArgs, Format};
use crate::machine::{Machine, Topology};
use crate::recorder::{
    CallGraph, MAX_FREQUENCY, OffCpu, Options, Recorder, Summary, branch_filter, frequency,
    ring_pages,
};
use crate::{step, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Events to sample, as `stat` takes them [default: cycles or a timer; with -b, taken branches]
    #[arg(short, long = "event", value_name = "EVENTS")]
    events: Vec<String>,
    /// Sample the events of these metrics, so that `report -M` can give them for each function
    #[arg(short = 'M', long, value_name = "NAMES", conflicts_with = "step")]
    metrics: Vec<String>,
    /// Record each thread's waits too, with their stacks. It implies --call-graph dwarf
    #[arg(long, conflicts_with = "step")]
    off_cpu: bool,
    /// Take a sample every N events
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..1 << 63))]
    count: Option<u64>,
    /// Take this many samples a second, or max for the kernel's limit [default: 4000; with --step,
    /// 41]
    #[arg(short = 'F', long, value_name = "HZ", conflicts_with = "count", value_parser = frequency)]
    freq: Option<u64>,
    /// Record call chains, by frame pointers
    #[arg(short = 'g')]
    call_chains: bool,
    /// Record call stacks: fp; dwarf, for code without frame pointers, with SIZE bytes of each
    /// stack [default: 8192]; or lbr
    #[arg(long, value_name = "fp|dwarf[,SIZE]|lbr")]
    call_graph: Option<CallGraph>,
    /// Record the last taken branches with each sample (LBR, BRBE or AMD branch sampling)
    #[arg(short, long)]
    branch_any: bool,
    /// Record only some branches: any_call, any_ret, ind_call, cond, stack, u, k and more, as in
    /// perf
    #[arg(short = 'j', long, value_name = "FILTER", conflicts_with = "branch_any", value_parser = branch_filter)]
    branch_filter: Option<u64>,
    /// Get branch stacks without the hardware, by interpreting a thread's next instructions on a
    /// timer
    #[arg(long, conflicts_with_all = ["events", "count", "branch_filter", "data", "mmap_pages"])]
    step: bool,
    /// Record data addresses, the mappings that they fall in, and where the data came from
    #[arg(short, long)]
    data: bool,
    /// The size of each CPU's ring buffer: a number of pages, or such as 16M [default: 512K]
    #[arg(short, long, value_name = "SIZE", value_parser = ring_pages)]
    mmap_pages: Option<usize>,
    /// The same as -C
    #[arg(long, value_name = "LIST", conflicts_with = "cpus")]
    cpu: Option<String>,
    /// How to print the summary. With json, the command's own output goes to standard error
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    send: SendArgs,
    /// Where to write the recording. A file that is there already gets .old added to its name
    #[arg(short, long, value_name = "FILE", default_value = "perf.data")]
    output: PathBuf,
    /// Put the programs that ran, and their source files, inside the recording, as `pack --source`
    /// does
    #[arg(long)]
    pack: bool,
    /// Then open the recording in the browser, as `report --open` does
    #[arg(long, conflicts_with = "format")]
    open: bool,
    /// Send the recording to the server with this URL
    #[arg(long, value_name = "URL")]
    upload: Option<String>,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        if let Some(list) = self.cpu.take() {
            self.target.choose_cpus(list)?;
        }
        ensure!(
            !(self.step && self.freq == Some(MAX_FREQUENCY)),
            "--step has no highest rate: give -F a number"
        );

        // Check the destination first, so that a typing error does not cost a whole recording.
        let destination = self
            .upload
            .as_ref()
            .map(|url| self.send.destination(url))
            .transpose()?;
        let Description { name, labels, .. } = self.send.description()?;
        ensure!(
            destination.is_some() || (name.is_none() && labels.is_empty()),
            "a perf.data has no place for --name or --label: give them with --upload, or later to \
             `pmuscope upload`"
        );
        self.check_call_graph()?;
        self.target.check_command()?;

        let machine = Machine::this();
        let catalog = optional_catalog(&self.catalog)?;
        let topology = Topology::read(&machine.sys)?;
        let target = self.target.target(&machine, &topology)?;
        let start = || {
            let watch = self.target.watch(self.format == Format::Json);
            if self.target.is_endless() {
                terminal::note(format_args!(
                    "recording {} until Ctrl-C",
                    target.describe(&machine, &topology)
                ));
            }
            watch
        };

        let mut paths = None;
        let (events, (summary, status)) = if self.step {
            let job = step::Job {
                target: &target,
                frequency: self.freq,
                call_chains: self.call_graph().is_some(),
                path: &self.output,
                command: self.command_line(),
            };
            let period = job.period();
            let outcome = step::record(&machine, &mut start()?, job)?;
            let branches = text::thousands(outcome.tally.branches());
            paths = Some(outcome.tally.to_json(period));
            (
                format!("stepped branches, {branches} in all,"),
                (outcome.summary, outcome.status),
            )
        } else {
            let recorder = Recorder::open(&machine, &target, catalog.as_ref(), &self.options())?;
            for note in &recorder.notes {
                terminal::warn(note);
            }
            (
                recorder.event_names().join(", "),
                recorder.record(&mut start()?, &self.output, self.command_line())?,
            )
        };

        for note in &summary.notes {
            terminal::warn(note);
        }
        let path = self.output.display().to_string();
        let samples = text::counted(summary.samples as usize, "sample");
        terminal::note(format_args!(
            "wrote {samples} of {events} to {path} ({})",
            text::bytes(summary.bytes)
        ));

        if self.pack {
            pack(&self.output, &Default::default(), None, true)?;
        }
        if let Some(destination) = destination {
            let catalog = catalog
                .as_ref()
                .and_then(|catalog| catalog.kernel_version())
                .map(String::from);
            let name = name.or(self
                .target
                .command_line()
                .is_none()
                .then(|| api::shortened(&target.describe(&machine, &topology))));
            deliver(
                &destination,
                &self.output,
                &Description {
                    name,
                    labels,
                    catalog,
                },
            )?;
        }

        if self.open {
            return browse(std::slice::from_ref(&self.output), &Default::default());
        }

        let Summary {
            samples,
            lost,
            bytes,
            ..
        } = summary;
        let mut result = json!({
            "file": path,
            "samples": samples,
            "lost": lost,
            "bytes": bytes,
            "exit_status": status,
        });
        if let Some(paths) = paths {
            result["paths"] = paths;
        }
        let printed = if self.format == Format::Json {
            terminal::print_json(&result)
        } else {
            Ok(())
        };
        exit_code(status, printed)
    }

    fn call_graph(&self) -> Option<CallGraph> {
        self.call_graph
            .or(self.call_chains.then_some(CallGraph::FramePointers))
            .or(self.off_cpu.then(CallGraph::best))
    }

    fn check_call_graph(&self) -> Result<()> {
        ensure!(
            !self.step || matches!(self.call_graph, None | Some(CallGraph::FramePointers)),
            "--step records call stacks only by frame pointers: give -g"
        );
        ensure!(
            self.call_graph != Some(CallGraph::Lbr) || self.options().branches.is_none(),
            "the CPU has one set of branch records, so --call-graph lbr does not go with -b or -j"
        );
        Ok(())
    }

    fn options(&self) -> Options {
        Options {
            events: self.events.clone(),
            rate: self
                .count
                .map(Rate::Period)
                .or(self.freq.map(Rate::Frequency)),
            branches: self
                .branch_filter
                .or(self.branch_any.then_some(branch::ANY)),
            call_graph: self.call_graph(),
            data: self.data,
            pages: self.mmap_pages,
            metrics: self.metrics.clone(),
            off_cpu: self.off_cpu.then_some(OffCpu::Exact),
        }
    }

    /// This command line, for the recording's header. A URL's token must not travel with the file.
    fn command_line(&self) -> Vec<String> {
        let hide = |word: String| match &self.upload {
            Some(url) => word.replace(url, url.split('?').next().unwrap_or_default()),
            None => word,
        };
        std::env::args_os()
            .map(|word| hide(word.to_string_lossy().into_owned()))
            .collect()
    }
}
