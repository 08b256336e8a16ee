//! `pmuscope eval`

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use pmuscope_shared::catalog::{Catalog, Model};
use pmuscope_shared::counters::{Counts, Row};
use pmuscope_shared::metric::{Analysis, Facts, MetricId, Parameter, Report, counting_commands, fitting_models};
use pmuscope_shared::perfstat::{self, StatRun};
use pmuscope_shared::{run, text};
use serde::Serialize;

use super::{compare, explain};
use crate::commands::{CatalogArgs, CpuArgs, Format, MetricReport, SheetArgs};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// The output of `perf stat` (text, -x or -j), or a run that `pmuscope stat` saved; - for standard input
    file: PathBuf,
    /// The CPU that the counts are from: a model or a CPU id [default: that of the run, else the one that fits the events]
    #[arg(long)]
    cpu: Option<String>,
    /// Metrics or groups, separated by commas, as in tma_retiring or cpu_core:TopdownL2 [default: all that the counts allow]
    #[arg(short = 'M', long, value_name = "NAMES")]
    metrics: Vec<String>,
    /// Give a formula's constant, as in smt_on=1 or source_count=4
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, f64)>,
    /// One row for the whole time and all scopes
    #[arg(long)]
    total: bool,
    /// Show how a metric's value comes from the counts
    #[arg(long, value_name = "NAME", conflicts_with_all = ["metrics", "against"])]
    explain: Option<String>,
    /// Put the totals beside those of these earlier counts, with the differences
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    sheet: SheetArgs,
}

fn setting(text: &str) -> Result<(String, f64), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let value = text::typed_number(value).ok_or("the value is not a plain number such as 1, 0.5 or 2.1e9")?;
    Ok((name.trim().trim_start_matches('#').to_ascii_lowercase(), value))
}

/// One run with its formulas.
pub(super) struct Evaluated {
    pub subject: Option<String>,
    pub counts: Counts,
    pub model: Option<Model>,
    pub analysis: Analysis,
    pub metrics: Vec<MetricId>,
}

pub fn run(args: Args) -> Result<()> {
    let catalog = args.catalog.open()?;
    let runs = args.read(&args.file, &catalog)?;
    if let Some(earlier) = &args.against {
        return compare::print(&args.read(earlier, &catalog)?, &runs, args.format);
    }
    if args.explain.is_some() {
        return explain::print(&runs, args.format);
    }
    let sheet = args.sheet.sheet.as_ref().map(|path| path.to_string_lossy());
    let mut out = terminal::stdout();
    if args.format == Format::Json {
        write!(out, "{{\"cpu\":{},\"rows\":[", serde_json::json!(runs[0].model.as_ref().map(|model| &model.id)))?;
    }
    for (number, run) in runs.iter().enumerate() {
        let report = MetricReport {
            analysis: &run.analysis,
            metrics: &run.metrics,
            facts: Facts::of(&run.counts),
            sheet: sheet.as_deref(),
        };
        for (at, row) in run.counts.rows.iter().enumerate() {
            if args.format == Format::Json {
                out.write_all(if number + at == 0 { b"\n" } else { b",\n" })?;
                let row =
                    JsonRow { run: number, time: row.time, scope: row.scope.as_deref(), metrics: report.json(row) };
                serde_json::to_writer(&mut out, &row).map_err(std::io::Error::from)?;
            } else if !run.metrics.is_empty() {
                writeln!(out, "{}{}", if number + at == 0 { "" } else { "\n" }, text::printable(&run.heading(row)))?;
                report.write(&mut out, row, run.counts.rows.len() == 1)?;
            }
        }
        if args.format == Format::Table && run.counts.rows.len() > 1 && !run.metrics.is_empty() {
            writeln!(out, "\nWith --total, these rows are summed and the bottleneck is described.")?;
        }
    }
    if args.format == Format::Json {
        writeln!(out, "\n]}}")?;
    }
    Ok(out.flush()?)
}

#[derive(Serialize)]
struct JsonRow<'a> {
    /// Which of the file's runs it belongs to, from 0.
    run: usize,
    time: Option<f64>,
    scope: Option<&'a str>,
    metrics: Vec<Report<'a>>,
}

impl Args {
    fn read(&self, path: &std::path::Path, catalog: &Catalog) -> Result<Vec<Evaluated>> {
        let bytes = terminal::read_input(path, perfstat::MOST_BYTES)?;
        let total = self.total || self.against.is_some();
        let runs = if run::is_run(&bytes) {
            let run = run::Run::parse(bytes).with_context(|| path.display().to_string())?;
            vec![StatRun {
                subject: Some(run.header.target.clone()),
                counts: run.counts(if total { run::View::TOTAL } else { run::View::STORED }),
            }]
        } else {
            let runs = perfstat::parse(&bytes).with_context(|| path.display().to_string())?;
            runs.into_iter()
                .map(|run| if total { StatRun { counts: run.counts.total(), ..run } } else { run })
                .collect()
        };
        runs.into_iter().map(|run| self.evaluate(run, catalog)).collect()
    }

    fn evaluate(&self, StatRun { subject, mut counts }: StatRun, catalog: &Catalog) -> Result<Evaluated> {
        counts.constants.extend(self.set.iter().cloned());
        if let Some(id) = self.cpu.as_ref().filter(|id| catalog.model_for_id(id).is_ok()) {
            counts.cpu_id = Some(id.clone());
        }
        let model = self.model(catalog, &counts)?;
        let graph = self.sheet.graph(catalog, model)?;
        let analysis = Analysis::new(graph.clone(), &counts);
        let names = self.explain.clone().unwrap_or(self.metrics.join(","));
        let metrics = if names.is_empty() { analysis.covered() } else { graph.select(&names)? };

        if analysis.is_user_only() {
            terminal::note("these counts are of user mode only");
        }
        for parameter in analysis.open_parameters(&metrics) {
            let flag =
                if let Parameter::Number(name) = &parameter { format!("--set {name}=N") } else { "--cpu ID".into() };
            terminal::note(format_args!("some metrics need {flag}: {}", parameter.help()));
        }
        let lacking: Vec<MetricId> = metrics.iter().copied().filter(|&id| !analysis.covers(id)).collect();
        if metrics.is_empty() {
            let cpu = model.map_or("any CPU", |model| &model.id);
            terminal::note(format_args!(
                "no metric of {cpu} has all of its events among these counts; try `perf stat -M TopdownL1`"
            ));
        } else if (1..=12).contains(&lacking.len()) {
            let sheet = self.sheet.sheet.as_ref().map(|path| path.to_string_lossy());
            let commands = counting_commands(&graph, &lacking, &Facts::of(&counts), sheet.as_deref());
            terminal::note(format_args!(
                "the counts lack events. Either of these measures them:\n  {}\n  {}",
                commands.pmuscope, commands.perf
            ));
        }
        Ok(Evaluated { subject, counts, model: model.cloned(), analysis, metrics })
    }

    fn model<'a>(&self, catalog: &'a Catalog, counts: &Counts) -> Result<Option<&'a Model>> {
        if let Some(cpu) = &self.cpu {
            return Ok(Some(catalog.model(cpu)?));
        }
        if let Some(id) = &counts.cpu_id {
            return Ok(catalog.model_for_id(id).inspect_err(|error| terminal::warn(error)).ok());
        }
        if self.sheet.sheet_cpu.is_some() {
            return Ok(None);
        }
        let (fitting, own) = (fitting_models(catalog, counts)?, CpuArgs::default().model(catalog).ok());
        let (model, why) = match (&fitting[..], own) {
            ([], own) => return Ok(own),
            ([only], _) => (*only, "the only CPU with these events"),
            (several, Some(own)) if several.contains(&own) => (own, "this machine's CPU"),
            (several, _) => {
                let ids: Vec<&str> = several.iter().map(|model| model.id.as_str()).collect();
                bail!(
                    "the counts do not say which CPU they are from. Give --cpu with one of those that have these events:\n  {}",
                    ids.join("\n  ")
                );
            }
        };
        terminal::note(format_args!("taking the formulas of {}, {why}; --cpu names another", model.id));
        Ok(Some(model))
    }
}

impl Evaluated {
    pub fn heading(&self, row: &Row) -> String {
        let parts = [
            self.model.as_ref().map(Model::title),
            self.subject.clone(),
            row.time.map(|time| format!("at {time:.3} s")),
            row.scope.clone(),
        ];
        let heading = parts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        if heading.is_empty() { "Counts".into() } else { heading }
    }
}
