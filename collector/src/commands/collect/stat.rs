//! `stat`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{CatalogTable, cpu_list};
use pmuscope_shared::metric::Graph;
use pmuscope_shared::run::Run;

use super::flags::{GroupingArgs, SelectionArgs, TargetArgs, exit_code, optional_catalog};
use super::plan;
use super::repeated::Repeated;
use super::report::Report;
use super::stat_output::OutputArgs;
use super::upload::{SendArgs, deliver};
use crate::commands::repeats::HookArgs;
use crate::commands::{CatalogArgs, SheetArgs};
use crate::counting::{Counting, Grouping, Job, now_ms};
use crate::machine::{Machine, Topology};
use crate::target::Target;
use crate::{store, terminal};

const MAX_MILLISECONDS: u64 = 86_400_000;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Print the counts of each interval of this many milliseconds
    #[arg(short = 'I', long, alias = "interval-print", value_name = "MS", value_parser = clap::value_parser!(u64).range(1..=MAX_MILLISECONDS))]
    interval: Option<u64>,
    /// Run the command N times, keep each repeat, and print the means with their spread. 0 repeats
    /// until Ctrl-C
    #[arg(short, long, value_name = "N", requires = "command", conflicts_with_all = ["interval", "per_thread"], value_parser = clap::value_parser!(u64).range(..=Run::MAX_REPEATS as u64))]
    repeat: Option<u64>,
    /// Leave out the first MS milliseconds, such as a program's start-up
    #[arg(short = 'D', long, value_name = "MS", default_value_t = 0, hide_default_value = true, value_parser = clap::value_parser!(u64).range(..=MAX_MILLISECONDS))]
    delay: u64,
    /// Run the command as often as it takes for every event to be counted all of the time
    #[arg(long, requires = "command", conflicts_with = "interval")]
    no_multiplex: bool,
    /// With -p or -t, keep each thread apart. A thread that starts later counts for its parent
    #[arg(long, conflicts_with_all = ["GroupingArgs", "no_multiplex"])]
    per_thread: bool,
    /// Show the groups, their counters and their expected running shares, and count nothing
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, the CPU model to plan for. A list such as 0-3 means -C, as in perf
    #[arg(long)]
    cpu: Option<String>,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    sheet: SheetArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    grouping: GroupingArgs,
    #[command(flatten)]
    hooks: HookArgs,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    send: SendArgs,
    /// Send the run to the server with this URL
    #[arg(long, value_name = "URL")]
    upload: Option<String>,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        if let Some(list) = self.cpu.take_if(|cpu| cpu_list(cpu).is_ok()) {
            self.target.choose_cpus(list)?;
        }
        if let Some(cpu) = &self.cpu {
            return self.plan_for(cpu);
        }
        let grouping = self.grouping()?;
        ensure!(
            !self.hooks.are_given()
                || self.repeat.is_some()
                || (!self.target.command.is_empty() && self.interval.is_none() && !self.per_thread),
            "--warmup, --prepare, --post and --cleanup need a command, and go with neither -I nor \
             --per-thread"
        );
        if self.dry_run && grouping == Grouping::All {
            self.target.assume_command();
        }

        let machine = Machine::this();
        let catalog = optional_catalog(&self.catalog)?;
        let topology = Topology::read(&machine.sys)?;
        let selection = self.selection.selection(self.target.wants_cpus());
        let job = Job {
            target: &self.target.target(&machine, &topology)?,
            grouping,
            selection: &selection,
            catalog: catalog.as_ref(),
            sheet: self.sheet_graph(&machine, catalog.as_ref())?,
        };
        let mut counting = Counting::select(&machine, &topology, job)?;
        if self.no_multiplex {
            counting.fit_passes();
        }

        // As in perf, `-e` gives just the events that it names.
        let counts_whole_command = matches!(counting.target, Target::Command) && self.delay == 0;
        if self.repeat.is_some() && counts_whole_command && self.selection.has_no_events() {
            counting.add_usage();
        }

        if self.dry_run {
            for note in &counting.header.notes {
                terminal::warn(note);
            }
            plan::print(&counting.plan, self.output.format)?;
            return Ok(ExitCode::SUCCESS);
        }
        let is_tree_only = selection.topdown.is_some() && selection.events.is_empty();
        self.count(&machine, counting, is_tree_only)
    }

    fn grouping(&self) -> Result<Grouping> {
        if self.per_thread {
            ensure!(
                self.target.attaches(),
                "--per-thread needs threads that already run: give -p or -t"
            );
            return Ok(Grouping::Thread);
        }
        let grouping = self.grouping.grouping();
        ensure!(
            grouping == Grouping::All || self.target.wants_cpus(),
            "counts by CPU, core, die, socket or node need -a, -C or -G"
        );
        Ok(grouping)
    }

    /// Counts, and prints, saves and sends the run.
    fn count(
        &self,
        machine: &Machine,
        mut counting: Counting,
        is_tree_only: bool,
    ) -> Result<ExitCode> {
        let destination = self
            .upload
            .as_ref()
            .map(|url| self.send.destination(url))
            .transpose()?;
        let description = self.send.description()?;
        counting.header.name = description.name;
        counting.header.labels = description.labels;
        counting.header.command = self.target.command_line();
        counting.header.interval_ms = self.interval;
        counting.delay = Duration::from_millis(self.delay);
        self.target.check_command()?;

        // From here on a signal ends the run, and not the collector.
        let mut watch = self.target.watch(self.output.needs_stdout())?;
        let unsent = (destination.is_some() && self.output.run_path().is_none())
            .then(unsent_path)
            .transpose()?;
        let path = self.output.run_path().or(unsent.as_deref());
        // A path that can't be written must show before the command runs.
        if let Some(path) = path {
            let opened = File::options().create(true).append(true).open(path);
            opened.with_context(|| format!("can't write {}", path.display()))?;
        }
        let sheet = self.sheet.sheet.as_deref();
        let printer = self.output.printer(&counting, is_tree_only, sheet)?;
        let mut report = Report::new(path, printer, self.target.is_endless());

        let ending = if self.repeat.is_some() || self.hooks.are_given() {
            let repeated = Repeated {
                count: self.repeat.unwrap_or(1) as usize,
                hooks: &self.hooks,
                in_passes: self.no_multiplex,
            };
            repeated.run(&mut counting, &mut watch, &mut report)
        } else if self.no_multiplex {
            counting.run_in_passes(&mut watch, &mut report)
        } else {
            counting.run(&mut watch, &mut report)
        };
        if let Err(error) = &ending {
            if !terminal::is_closed_pipe(error) {
                watch.spare_command(machine, counting.target, error);
            }
            match &unsent {
                Some(path) if report.is_empty() => fs::remove_file(path)?,
                Some(path) => {
                    terminal::note(format_args!("the run so far is in {}", path.display()))
                }
                None => {}
            }
        }
        let ending = ending?;
        let printed = report.finish(&ending)?;
        drop(watch);

        if let Some((destination, path)) = destination.as_ref().zip(path) {
            deliver(destination, path, &Default::default())?;
            unsent.as_ref().map(fs::remove_file).transpose()?;
        }
        exit_code(ending.exit_status, printed)
    }

    /// The formulas of `--sheet`, if it is given.
    fn sheet_graph(
        &self,
        machine: &Machine,
        catalog: Option<&Catalog>,
    ) -> Result<Option<Arc<Graph>>> {
        if self.sheet.sheet.is_none() {
            return Ok(None);
        }
        let catalog = catalog.context(
            "a sheet's events are looked up in the catalog: `pmuscope catalog update` gets one",
        )?;
        self.sheet
            .graph(
                catalog,
                catalog.model_for_id(&machine.host(None).cpu_id).ok(),
            )
            .map(Some)
    }

    /// Plans for a CPU that is not at hand.
    fn plan_for(&self, cpu: &str) -> Result<ExitCode> {
        ensure!(
            self.dry_run,
            "only this machine's CPU can count: add --dry-run to see the plan for {cpu}"
        );
        let catalog = self.catalog.open()?;
        let model = Some(catalog.model(cpu)?);
        let table = CatalogTable::new(Some(&catalog), model);
        let graph = self.sheet.graph(&catalog, model)?;
        let selection = self.selection.selection(false);
        let stand_in = graph
            .trees()
            .iter()
            .find_map(|tree| tree.stand_in)
            .filter(|_| selection.topdown.is_some());
        if let Some(warning) = selection.lacks_tree(&graph).or(stand_in) {
            terminal::warn(warning);
        }
        let wants = selection.assumed_wants(&table, &graph)?;
        for (name, reason) in &wants.missing {
            terminal::warn(format_args!("can't count {name}: {reason}"));
        }
        terminal::note(
            "the plan assumes that the NMI watchdog holds a counter, and that SMT is on",
        );
        plan::print(&wants.plan(), self.output.format)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Where a run waits until a server has it.
fn unsent_path() -> Result<PathBuf> {
    let folder = store::user_file("unsent")
        .context("there is no home folder to keep the run in: add -o FILE")?;
    fs::create_dir_all(&folder).with_context(|| {
        format!(
            "can't make {} (-o FILE keeps the run elsewhere)",
            folder.display()
        )
    })?;
    Ok(folder.join(format!("{}-{}.pmurun", now_ms(), std::process::id())))
}
