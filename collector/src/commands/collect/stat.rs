//! `stat`.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::counters::{CatalogTable, Counts, Encoder, cpu_list};
use pmuscope_shared::run::{Ending, Header, Interval, Scopes, Writer};
use pmuscope_shared::text;
use serde_json::json;

use super::flags::{GroupingArgs, SelectionArgs, TargetArgs, exit_code, optional_catalog};
use super::upload::{SendArgs, deliver};
use super::{counts, plan};
use crate::commands::{CatalogArgs, Format};
use crate::counting::{Counting, Grouping, Sink, now_ms};
use crate::machine::{Machine, Topology};
use crate::terminal;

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
    /// Print no counts
    #[arg(short, long)]
    quiet: bool,
    #[command(flatten)]
    catalog: CatalogArgs,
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
        let (grouping, description) = (self.grouping.grouping(), self.send.description());
        ensure!(
            grouping == Grouping::All || self.target.wants_cpus(),
            "counts by CPU, core, die or socket need -a, -C or -G"
        );
        let destination = self.upload.as_ref().map(|url| self.send.destination(url)).transpose()?;
        let (machine, catalog) = (Machine::this(), optional_catalog(&self.catalog)?);
        let topology = Topology::read(&machine.sys)?;
        let target = self.target.target(&machine, &topology)?;
        let mut counting =
            Counting::select(&machine, &topology, (&target, grouping), catalog.as_ref(), &self.selection.selection()?)?;
        if self.dry_run {
            counting.header.notes.iter().for_each(terminal::warn);
            plan::print(&counting.plan, self.format)?;
            return Ok(ExitCode::SUCCESS);
        }
        let header = &mut counting.header;
        (header.name, header.labels) = (description.name.clone(), description.labels.clone());
        (header.command, header.interval_ms) = (self.target.command_line(), self.interval);

        let unsent = (destination.is_some() && self.output.is_none()).then(unsent_path).transpose()?;
        let path = self.output.as_deref().or(unsent.as_deref());
        // A path that can't be written must show before the command runs.
        if let Some(path) = path {
            File::options()
                .create(true)
                .append(true)
                .open(path)
                .with_context(|| format!("can't write {}", path.display()))?;
        }
        let mut report = Report { args: &self, path, file: None, counts: Counts::default(), end: 0, unprinted: None };
        let mut watch = self.target.watch(self.format == Format::Json)?;
        let ending = match self.no_multiplex {
            true => counting.run_in_passes(&mut watch, &mut report),
            false => counting.run(&mut watch, &mut report),
        };
        drop(watch);
        let ending = ending.inspect_err(|_| drop(unsent.as_ref().filter(|_| report.end == 0).map(fs::remove_file)))?;
        let printed = report.finish(&ending)?;
        if let Some((destination, path)) = destination.as_ref().zip(path) {
            deliver(destination, path, &Default::default())?;
            unsent.as_ref().map(fs::remove_file).transpose()?;
        }
        printed?;
        Ok(exit_code(ending.exit_status))
    }

    /// Plans for a CPU that is not at hand.
    fn plan_for(&self, cpu: &str) -> Result<ExitCode> {
        ensure!(self.dry_run, "only this machine's CPU can count: add --dry-run to see the plan for {cpu}");
        let catalog = self.catalog.open()?;
        let table = CatalogTable::new(Some(&catalog), Some(catalog.model(cpu)?));
        let wants = self.selection.selection()?.wants(&Encoder::assumed(&table), false, true)?;
        wants.missing.iter().for_each(|(name, reason)| terminal::warn(format_args!("can't count {name}: {reason}")));
        terminal::note("the plan assumes that the NMI watchdog holds a counter, and that SMT is on");
        plan::print(&wants.plan(), self.format)?;
        Ok(ExitCode::SUCCESS)
    }
}

/// Where a run waits until a server has it.
fn unsent_path() -> Result<PathBuf> {
    let folder =
        dirs::data_dir().context("there is no home folder to keep the run in: add -o FILE")?.join("pmuscope/unsent");
    fs::create_dir_all(&folder)
        .with_context(|| format!("can't make {} (-o FILE keeps the run elsewhere)", folder.display()))?;
    Ok(folder.join(format!("{}-{}.pmurun", now_ms(), std::process::id())))
}

/// Saves and prints each interval as it comes.
struct Report<'a> {
    args: &'a Args,
    path: Option<&'a Path>,
    file: Option<Writer<File>>,
    /// The last interval.
    counts: Counts,
    end: u64,
    /// Why printing stopped. A run that is being saved goes on without it.
    unprinted: Option<std::io::Error>,
}

impl Sink for Report<'_> {
    fn begin(&mut self, header: &Header) -> Result<()> {
        header.notes.iter().for_each(terminal::warn);
        if self.args.target.is_endless() {
            terminal::note(format_args!("counting {} until Ctrl-C", header.target));
        }
        self.counts = header.counts();
        let create = |path| Writer::new(File::create(path)?, header);
        self.file = self.path.map(create).transpose().context("can't save the run")?;
        Ok(())
    }

    fn interval(&mut self, header: &Header, interval: &Interval) -> Result<()> {
        self.file.as_mut().map(|file| file.interval(interval)).transpose().context("can't save the run")?;
        let start = std::mem::replace(&mut self.end, interval.end);
        if !self.args.quiet && self.unprinted.is_none() {
            self.counts.rows = header.rows(start, interval, Scopes::Each);
            self.unprinted = self.print(start == 0).err();
        }
        self.unprinted.take_if(|_| self.file.is_none()).map_or(Ok(()), |error| Err(error.into()))
    }
}

impl Report<'_> {
    fn print(&self, first: bool) -> std::io::Result<()> {
        let mut out = terminal::stdout();
        if self.args.format == Format::Json {
            for (at, row) in self.counts.rows.iter().enumerate() {
                out.write_all(if first && at == 0 { b"{\"rows\":[\n" } else { b",\n" })?;
                let counts = counts::cells(&self.counts, row);
                serde_json::to_writer(
                    &mut out,
                    &json!({"time": row.time, "scope": row.scope, "duration": row.duration, "counts": counts, "metrics": []}),
                )?;
            }
        } else {
            writeln!(out)?;
            counts::write_table(&mut out, &self.counts)?;
        }
        out.flush()
    }

    /// Completes the file, and then the output. The inner error is the output's.
    fn finish(mut self, ending: &Ending) -> Result<std::io::Result<()>> {
        self.file.as_mut().map(|file| file.finish(ending)).transpose().context("can't save the run")?;
        let seconds = self.end as f64 / 1e9;
        Ok(match (self.unprinted, self.args.format) {
            (Some(error), _) => Err(error),
            _ if self.args.quiet => Ok(()),
            (None, Format::Json) => {
                writeln!(std::io::stdout(), "\n],\"seconds\":{seconds},\"exit_status\":{}}}", json!(ending.exit_status))
            }
            (None, Format::Table) => writeln!(std::io::stdout(), "\n{} seconds elapsed", text::number(seconds)),
        })
    }
}
