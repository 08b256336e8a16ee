//! `pmuscope eval` as it is without `--explain` or `--against`: the metrics of each row.

use std::io::{self, Write};

use anyhow::Result;
use pmuscope_shared::counters::{Row, Spread};
use pmuscope_shared::metric::Facts;
use pmuscope_shared::text;
use serde::Serialize;

use super::runs::Evaluated;
use crate::commands::{Format, MetricReport};
use crate::terminal::{self, Table};

pub fn print<'a>(runs: impl Iterator<Item = Evaluated<'a>>, format: Format) -> Result<()> {
    let mut out = terminal::stdout();
    if format == Format::Json {
        write_json(&mut out, runs, |out, run, row| {
            serde_json::to_writer(
                out,
                &run.analysis
                    .reports(&run.metrics, row, &run.analysis.evaluate(row)),
            )
        })?;
    } else {
        runs.filter(|run| !run.metrics.is_empty() || run.spread.is_some())
            .enumerate()
            .try_for_each(|(at, run)| write(&mut out, &run, at == 0))?;
    }
    Ok(out.flush()?)
}

fn write(out: &mut impl Write, run: &Evaluated, is_first: bool) -> io::Result<()> {
    let rows = &run.counts.rows;
    let facts = Facts::of(&run.counts);
    let report = MetricReport {
        analysis: &run.analysis,
        metrics: &run.metrics,
        facts,
        sheet: run.sheet,
    };
    for (at, row) in rows.iter().enumerate() {
        writeln!(
            out,
            "{}{}",
            if is_first && at == 0 { "" } else { "\n" },
            text::printable(&run.heading(row))
        )?;
        if let Some(spread) = &run.spread {
            write_means(out, run, at, spread)?;
        }
        report.write(out, row, rows.len() == 1)?;
    }
    if rows.len() > 1 {
        writeln!(
            out,
            "\nWith --total, these rows are summed and the bottleneck is described."
        )?;
    }
    Ok(())
}

/// One of the means of repeated counts.
#[derive(Serialize)]
struct Mean<'a> {
    event: &'a str,
    value: f64,
    unit: &'a str,
    spread: Option<f64>,
    #[serde(skip)]
    is_estimate: bool,
}

/// The elapsed time and the counts of the row at this `index`.
fn means<'a>(run: &'a Evaluated, index: usize, spread: &Spread) -> Vec<Mean<'a>> {
    let row = &run.counts.rows[index];
    let events = &run.counts.events;
    let has_clock = events.iter().any(|event| event.name == "duration_time");
    let elapsed = row.duration.filter(|_| !has_clock).map(|seconds| Mean {
        event: "duration_time",
        value: seconds * 1e9,
        unit: "ns",
        spread: spread.duration,
        is_estimate: false,
    });
    let counts =
        events
            .iter()
            .zip(&row.counts)
            .enumerate()
            .filter_map(|(column, (event, count))| {
                Some(Mean {
                    event: &event.name,
                    value: count.value()?,
                    unit: &event.unit,
                    spread: spread.of(index, column),
                    is_estimate: count.is_estimate(),
                })
            });
    elapsed.into_iter().chain(counts).collect()
}

fn write_means(
    out: &mut impl Write,
    run: &Evaluated,
    index: usize,
    spread: &Spread,
) -> io::Result<()> {
    let mut table = Table::new(&[">MEAN", "", "EVENT", ">SPREAD"]);
    for mean in means(run, index, spread) {
        let value = text::measured(Some(mean.value), mean.is_estimate);
        table.row([
            &value,
            mean.unit,
            mean.event,
            &mean.spread.map(text::spread).unwrap_or_default(),
        ]);
    }
    writeln!(out, "\n{}", spread.heading())?;
    table.write(out)
}

/// Writes `{cpu, rows}` as it goes, a row to a line. `metrics` writes the list of a row.
pub fn write_json<'a, W: Write>(
    out: &mut W,
    runs: impl Iterator<Item = Evaluated<'a>>,
    metrics: impl Fn(&mut W, &Evaluated, &Row) -> serde_json::Result<()>,
) -> io::Result<()> {
    let mut runs = runs.peekable();
    write!(
        out,
        r#"{{"cpu":{},"rows":["#,
        json(runs.peek().and_then(|run| Some(&run.model?.id)))
    )?;

    let mut comma = "";
    for (number, run) in runs.enumerate() {
        for (index, row) in run.counts.rows.iter().enumerate() {
            let comma = std::mem::replace(&mut comma, ",");
            let time = json(row.time);
            let scope = json(&row.scope);
            write!(
                out,
                "{comma}\n{{\"run\":{number},\"time\":{time},\"scope\":{scope},\"metrics\":"
            )?;
            metrics(out, &run, row)?;
            if let Some(spread) = &run.spread {
                write!(
                    out,
                    ",\"repeats\":{},\"means\":{}",
                    json(spread.repeats),
                    json(means(&run, index, spread))
                )?;
            }
            write!(out, "}}")?;
        }
    }

    writeln!(out, "\n]}}")
}

fn json(value: impl Serialize) -> serde_json::Value {
    serde_json::json!(value)
}
