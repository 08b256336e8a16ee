//! `pmuscope eval` as it is without `--explain` or `--against`: the metrics of each row.

use std::io::{self, Write};

use anyhow::Result;
use pmuscope_shared::counters::Row;
use pmuscope_shared::metric::Facts;
use pmuscope_shared::text;
use serde::Serialize;

use super::runs::Evaluated;
use crate::commands::{Format, MetricReport};
use crate::terminal;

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
        runs.filter(|run| !run.metrics.is_empty())
            .enumerate()
            .try_for_each(|(at, run)| write(&mut out, &run, at == 0))?;
    }
    Ok(out.flush()?)
}

fn write(out: &mut impl Write, run: &Evaluated, is_first: bool) -> io::Result<()> {
    let (rows, facts) = (&run.counts.rows, Facts::of(&run.counts));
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
        for row in &run.counts.rows {
            let (comma, time, scope) = (
                std::mem::replace(&mut comma, ","),
                json(row.time),
                json(&row.scope),
            );
            write!(
                out,
                "{comma}\n{{\"run\":{number},\"time\":{time},\"scope\":{scope},\"metrics\":"
            )?;
            metrics(out, &run, row)?;
            write!(out, "}}")?;
        }
    }
    writeln!(out, "\n]}}")
}

fn json(value: impl Serialize) -> serde_json::Value {
    serde_json::json!(value)
}
