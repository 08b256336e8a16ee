//! `stat`.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{CatalogTable, cpu_list};
use pmuscope_shared::metric::Graph;

use super::counts::{Printer, Style};
use super::flags::{GroupingArgs, SelectionArgs, TargetArgs, exit_code, optional_catalog};
use super::plan;
use super::report::Report;
use super::upload::{SendArgs, deliver};
use crate::commands::{CatalogArgs, Format, SheetArgs};
use crate::counting::{Counting, Grouping, Job, now_ms};
use crate::machine::{Machine, Topology};
use crate::{store, terminal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: SelectionArgs,
    /// Print the counts of each interval of this many milliseconds
    #[arg(short = 'I', long, alias = "interval-print", value_name = "MS", value_parser = clap::value_parser!(u64).range(1..=86_400_000))]
    interval: Option<u64>,
    /// Run the command as often as it takes for every event to be counted all of the time
    #[arg(long, requires = "command", conflicts_with = "interval")]
    no_multiplex: bool,
    /// Show the groups, their counters and their expected running shares, and count nothing
    #[arg(long)]
    dry_run: bool,
    /// With --dry-run, the CPU model to plan for. A list such as 0-3 means -C, as in perf
    #[arg(long)]
    cpu: Option<String>,
    /// How to print the counts. With json, the command's own output goes to standard error
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Print the metrics without the counts [default with --topdown and no -e]
    #[arg(long)]
    metric_only: bool,
    /// Print no results
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[command(flatten)]
    sheet: SheetArgs,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    grouping: GroupingArgs,
    #[command(flatten)]
    send: SendArgs,
    /// Save the run, which the web app, `eval` and `upload` take
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Send the run to the server with this URL
    #[arg(long, value_name = "URL")]
    upload: Option<String>,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        if let Some(list) = self.cpu.take_if(|cpu| cpu_list(cpu).is_ok()) {
            self.target.cpus = Some(list);
        }
        if let Some(cpu) = &self.cpu {
            return self.plan_for(cpu);
        }
        let grouping = self.grouping.grouping();
        if self.dry_run && grouping == Grouping::All {
            self.target.assume_command();
        }
        ensure!(
            grouping == Grouping::All || self.target.wants_cpus(),
            "counts by CPU, core, die or socket need -a, -C or -G"
        );
        let (machine, catalog) = (Machine::this(), optional_catalog(&self.catalog)?);
        let topology = Topology::read(&machine.sys)?;
        let (target, selection) = (
            &self.target.target(&machine, &topology)?,
            &self.selection.selection(),
        );
        let sheet = self.sheet_graph(&machine, catalog.as_ref())?;
        let counting = Counting::select(
            &machine,
            &topology,
            Job {
                target,
                grouping,
                selection,
                catalog: catalog.as_ref(),
                sheet,
            },
        )?;
        if self.dry_run {
            counting.header.notes.iter().for_each(terminal::warn);
            plan::print(&counting.plan, self.format)?;
            return Ok(ExitCode::SUCCESS);
        }
        let style = Style {
            format: self.format,
            counts: !(self.metric_only
                || (selection.topdown.is_some() && selection.events.is_empty())),
            sheet: self
                .sheet
                .sheet
                .as_ref()
                .map(|path| path.to_string_lossy().into_owned()),
        };
        self.count(counting, style)
    }

    /// Counts, and prints, saves and sends the run.
    fn count(&self, mut counting: Counting, style: Style) -> Result<ExitCode> {
        let destination = self
            .upload
            .as_ref()
            .map(|url| self.send.destination(url))
            .transpose()?;
        let (header, description) = (&mut counting.header, self.send.description()?);
        (header.name, header.labels) = (description.name, description.labels);
        (header.command, header.interval_ms) = (self.target.command_line(), self.interval);
        self.target.check_command()?;

        let unsent = (destination.is_some() && self.output.is_none())
            .then(unsent_path)
            .transpose()?;
        let path = self.output.as_deref().or(unsent.as_deref());
        // A path that can't be written must show before the command runs.
        if let Some(path) = path {
            let opened = File::options().create(true).append(true).open(path);
            opened.with_context(|| format!("can't write {}", path.display()))?;
        }
        let printer = (!self.quiet).then(|| Printer::new(&counting, style));
        let mut report = Report::new(path, printer, self.target.is_endless());
        let mut watch = self.target.watch(self.format == Format::Json)?;
        let ending = match self.no_multiplex {
            true => counting.run_in_passes(&mut watch, &mut report),
            false => counting.run(&mut watch, &mut report),
        };
        drop(watch);
        match &unsent {
            Some(path) if ending.is_err() && report.is_empty() => fs::remove_file(path)?,
            Some(path) if ending.is_err() => {
                terminal::note(format_args!("the run so far is in {}", path.display()))
            }
            _ => {}
        }
        let ending = ending?;
        let printed = report.finish(&ending)?;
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
        let (table, graph) = (
            CatalogTable::new(Some(&catalog), model),
            self.sheet.graph(&catalog, model)?,
        );
        let selection = self.selection.selection();
        let stand_in = graph
            .trees()
            .iter()
            .find_map(|tree| tree.stand_in)
            .filter(|_| selection.topdown.is_some());
        selection
            .lacks_tree(&graph)
            .or(stand_in)
            .into_iter()
            .for_each(terminal::warn);
        let wants = selection.assumed_wants(&table, &graph)?;
        wants.missing.iter().for_each(|(name, reason)| {
            terminal::warn(format_args!("can't count {name}: {reason}"))
        });
        terminal::note(
            "the plan assumes that the NMI watchdog holds a counter, and that SMT is on",
        );
        plan::print(&wants.plan(), self.format)?;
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
