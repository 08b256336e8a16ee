//! `pmuscope eval --explain`

use std::io::Write;

use anyhow::Result;
use pmuscope_shared::counters::Row;
use pmuscope_shared::metric::{Explanation, Graph, Piece, Report};
use pmuscope_shared::text;
use serde_json::{Value, json};

use super::eval::Evaluated;
use crate::commands::Format;
use crate::terminal::{self, Table};

pub fn print(runs: &[Evaluated], format: Format) -> Result<()> {
    let (mut out, mut rows) = (terminal::stdout(), Vec::new());
    for (number, run) in runs.iter().enumerate() {
        for row in &run.counts.rows {
            let (graph, values) = (run.analysis.graph(), run.analysis.evaluate(row));
            let explained = run
                .metrics
                .iter()
                .map(|&id| (run.analysis.report(id, row, &values), run.analysis.explain(id, row, &values)));
            if format == Format::Json {
                let metrics: Vec<Value> =
                    explained.map(|(report, explanation)| to_json(graph, &report, &explanation)).collect();
                rows.push(json!({"run": number, "time": row.time, "scope": row.scope, "metrics": metrics}));
            } else {
                explained
                    .into_iter()
                    .try_for_each(|(report, explanation)| write(&mut out, run, row, &report, &explanation))?;
            }
        }
    }
    out.flush()?;
    if format == Format::Json {
        terminal::print_json(&json!({"rows": rows}))?;
    }
    Ok(())
}

fn write(out: &mut impl Write, run: &Evaluated, row: &Row, report: &Report, explanation: &Explanation) -> Result<()> {
    let graph = run.analysis.graph();
    let metric = &graph[explanation.steps[0].metric];
    writeln!(out, "{}\n", text::printable(&run.heading(row)))?;
    terminal::paragraph(
        out,
        "",
        &format!("{} is {} {}", metric.qualified_name(), text::measured(report.value, report.estimate), report.unit),
    )?;
    terminal::paragraph(out, "  ", &metric.description)?;
    for note in report.flags.iter().map(ToString::to_string).chain(report.missing.iter().map(ToString::to_string)) {
        terminal::paragraph(out, "  ", &format!("! {note}"))?;
    }
    let mut equation = |name: &str, pieces: &[Piece], result: String| {
        terminal::paragraph(out, "\n", name)?;
        let filled_in = Piece::filled_in(pieces);
        let lines = [Some(Piece::written(pieces)), (filled_in != result).then_some(filled_in), Some(result)];
        lines.into_iter().flatten().try_for_each(|line| terminal::paragraph(out, "  ", &format!("= {line}")))
    };
    for step in &explanation.steps {
        equation(&graph[step.metric].name, &step.pieces, step.value.map_or("unknown".into(), text::precise))?;
    }
    if !explanation.threshold.is_empty() {
        equation(
            "Threshold",
            &explanation.threshold,
            report.over_threshold.map_or("unknown", |over| if over { "over" } else { "not over" }).into(),
        )?;
    }
    let mut table = Table::new(&["EVENT", ">VALUE", ">RAN", ""]);
    for source in &explanation.sources {
        let [value, running] = [source.value.map(text::precise), source.count.running().map(text::percent)];
        table.row([
            &source.event,
            value.as_deref().unwrap_or(text::UNKNOWN),
            running.as_deref().unwrap_or_default(),
            &source.origin(),
        ]);
    }
    writeln!(out)?;
    table.write(out)?;
    Ok(writeln!(out)?)
}

fn to_json(graph: &Graph, report: &Report, explanation: &Explanation) -> Value {
    let steps = explanation.steps.iter().map(|step| {
        let (formula, filled_in) = (Piece::written(&step.pieces), Piece::filled_in(&step.pieces));
        json!({"name": graph[step.metric].name, "formula": formula, "filled_in": filled_in, "value": step.value})
    });
    let counts = explanation
        .sources
        .iter()
        .map(|it| json!({"event": it.event, "value": it.value, "running": it.count.running()}));
    let mut value = json!(report);
    (value["steps"], value["counts"]) = (steps.collect(), counts.collect());
    value
}
