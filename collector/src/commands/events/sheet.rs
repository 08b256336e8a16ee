//! `pmuscope sheet`

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use pmuscope_shared::metric::{Sheet, SheetCpu, SheetMetrics};
use pmuscope_shared::text;
use serde::Serialize;
use serde_json::json;

use crate::commands::CatalogArgs;
use crate::commands::metric_source::LayoutArgs;
use crate::terminal::{self, Table};

#[derive(clap::Args)]
pub struct Args {
    /// A TMA_Metrics sheet, saved as CSV
    file: PathBuf,
    /// The sheet's CPUs to show, such as SPR or ADL [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    cpu: Vec<String>,
    /// CPUs to leave out
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Only the top-down tree, from the first to the last of these levels, as in 1-3
    #[arg(long, value_name = "A-B", value_parser = levels)]
    levels: Option<RangeInclusive<u8>>,
    /// The catalog's model to look the events up in [default: each CPU's own]
    #[arg(long, value_name = "CPU")]
    model: Option<String>,
    /// Say on standard error where each part of the sheet was found
    #[arg(long, short)]
    verbose: bool,
    #[command(flatten)]
    layout: LayoutArgs,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[arg(long, value_enum, default_value = "tree")]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// For people
    Tree,
    /// For programs
    Json,
    /// For Graphviz
    Dot,
}

fn levels(text: &str) -> Result<RangeInclusive<u8>, &'static str> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let last = if last.is_empty() {
        Some(u8::MAX)
    } else {
        last.trim().parse().ok()
    };
    let ends = first
        .trim()
        .parse()
        .ok()
        .zip(last)
        .filter(|(first, last)| (1..=*last).contains(first));
    ends.map(|(first, last)| first..=last)
        .ok_or("expected a first and a last level, such as 1-3")
}

pub fn run(args: Args) -> Result<()> {
    let sheet = args.layout.read(&args.file)?;
    let catalog = args.catalog.open()?;
    let model = args
        .model
        .as_ref()
        .map(|name| catalog.model(name))
        .transpose()?;
    let cpus = chosen(&sheet, &args)?;
    if args.verbose {
        note_layout(&sheet);
    }
    for problem in &sheet.problems {
        terminal::warn(problem);
    }

    // Every CPU may inherit every cell, so only one CPU's metrics are in memory at a time.
    let metrics_of = |cpu: &SheetCpu| -> Result<SheetMetrics> {
        let mut metrics = sheet.metrics(cpu, &catalog, model)?;
        if let Some(levels) = &args.levels {
            metrics.keep_levels(levels);
        }
        Ok(metrics)
    };
    let reported = cpus.iter().map(|cpu| {
        let metrics = metrics_of(cpu)?;
        report_problems(&metrics, &args);
        Ok::<_, anyhow::Error>(metrics)
    });

    let mut out = terminal::stdout();
    match args.format {
        Format::Tree => {
            for cpu in reported {
                write_tree(&mut out, &sheet, &cpu?)?;
                // The next CPU's warnings must not land in the middle of this table.
                out.flush()?;
            }
        }
        Format::Dot => {
            out.write_all(SheetMetrics::DOT_START.as_bytes())?;
            for (number, cpu) in reported.enumerate() {
                out.write_all(cpu?.dot_cluster(number).as_bytes())?;
            }
            out.write_all(SheetMetrics::DOT_END.as_bytes())?;
        }
        Format::Json => {
            // The two lists are written in two passes, since either may be too large to keep.
            let summaries = reported.map(|cpu| {
                let cpu = cpu?;
                Ok([json!({"name": cpu.cpu, "model": cpu.model, "problems": cpu.problems})])
            });
            write!(out, r#"{{"cpus":"#)?;
            write_json_list(&mut out, summaries)?;

            let metrics = cpus.iter().map(|cpu| Ok(metrics_of(cpu)?.metrics));
            write!(out, r#","metrics":"#)?;
            write_json_list(&mut out, metrics)?;

            write!(out, r#","problems":"#)?;
            write_json_list(&mut out, [Ok(&sheet.problems)].into_iter())?;
            writeln!(out, r#","version":{}}}"#, json!(sheet.version))?;
        }
    }
    Ok(out.flush()?)
}

/// Writes the items of all `batches` as one JSON array.
fn write_json_list<B: IntoIterator<Item: Serialize>>(
    out: &mut impl Write,
    batches: impl Iterator<Item = Result<B>>,
) -> Result<()> {
    write!(out, "[")?;
    let mut separator = "";
    for batch in batches {
        for item in batch? {
            write!(out, "{separator}")?;
            // As an I/O error, a closed pipe is known for what it is.
            serde_json::to_writer(&mut *out, &item).map_err(io::Error::from)?;
            separator = ",";
        }
    }
    Ok(write!(out, "]")?)
}

fn note_layout(sheet: &Sheet) {
    let found = sheet
        .layout
        .facts()
        .into_iter()
        .map(|(what, place)| format!("\n  {what}: {place}"));
    let kind =
        |cpu: &SheetCpu| format!("{}{}", cpu.name, if cpu.server { " (server)" } else { "" });
    let names: Vec<String> = sheet.cpus.iter().map(kind).collect();
    let version = sheet.version.as_deref().unwrap_or("not found");
    terminal::note(format_args!(
        "in the sheet\n  Version: {version}{}\n  Their names: {}",
        found.collect::<String>(),
        names.join(", ")
    ));
}

fn report_problems(cpu: &SheetMetrics, args: &Args) {
    if cpu.metrics.is_empty() {
        let levels = if args.levels.is_some() {
            " at those levels"
        } else {
            ""
        };
        terminal::note(format_args!(
            "the sheet has no metrics for {}{levels}",
            cpu.cpu
        ));
    }
    for problem in &cpu.problems {
        terminal::warn(format_args!("{}: {problem}", cpu.cpu));
    }
}

fn chosen<'a>(sheet: &'a Sheet, args: &Args) -> Result<Vec<&'a SheetCpu>> {
    let named = |names: &[String]| {
        names
            .iter()
            .map(|name| sheet.cpu(name))
            .collect::<Result<Vec<_>, _>>()
    };
    let mut cpus = named(&args.cpu)?;
    let excluded = named(&args.exclude)?;
    if cpus.is_empty() {
        cpus.extend(&sheet.cpus);
    }
    cpus.retain(|cpu| !excluded.contains(cpu));
    ensure!(!cpus.is_empty(), "--exclude leaves no CPU");
    Ok(cpus)
}

fn write_tree(out: &mut impl Write, sheet: &Sheet, cpu: &SheetMetrics) -> Result<()> {
    let events = cpu
        .model
        .as_ref()
        .map_or("no model in the catalog".into(), |model| {
            format!("events of {model}")
        });
    let heading = format!(
        "{} in TMA {} ({events})",
        cpu.cpu,
        sheet.version.as_deref().unwrap_or("of unknown version")
    );
    writeln!(out, "{}\n", text::printable(&heading))?;

    let mut table = Table::new(&["METRIC", "CELL", "FORMULA"]).wrap_terminal();
    let mut section = "";
    for metric in &cpu.metrics {
        let key = if metric.level.is_some() {
            "Top-down"
        } else {
            &metric.key
        };
        if key != section {
            table.row([key]);
            section = key;
        }

        let indent = "  ".repeat(metric.level.map_or(1, usize::from));
        let name = format!("{indent}{}", metric.name);
        table.row([&name, &metric.cell, &metric.formula]);
    }

    table.write(out)?;
    Ok(writeln!(out)?)
}
