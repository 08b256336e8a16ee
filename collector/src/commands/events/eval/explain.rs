//! `pmuscope eval --explain`

use std::io::Write;

use anyhow::Result;
use pmuscope_shared::counters::Row;
use pmuscope_shared::metric::{Explanation, Graph, Piece, Report};
use pmuscope_shared::text;
use serde_json::{Value, json};

use super::rows;
use super::runs::Evaluated;
use crate::commands::Format;
use crate::terminal::{self, Table};

pub fn print<'a>(runs: impl Iterator<Item = Evaluated<'a>>, format: Format) -> Result<()> {
    let mut out = terminal::stdout();
    if format == Format::Json {
        rows::write_json(&mut out, runs, |out, run, row| {
            let metrics =
                explained(run, row).map(|(report, it)| to_json(run.analysis.graph(), &report, &it));
            serde_json::to_writer(out, &metrics.collect::<Vec<_>>())
        })?;
    } else {
        for run in runs {
            for row in &run.counts.rows {
                explained(&run, row)
                    .try_for_each(|(report, it)| write(&mut out, &run, row, &report, &it))?;
            }
        }
    }
    Ok(out.flush()?)
}

fn explained<'a>(
    run: &'a Evaluated,
    row: &'a Row,
) -> impl Iterator<Item = (Report<'a>, Explanation)> {
    let values = run.analysis.evaluate(row);
    let reports = run.analysis.reports(&run.metrics, row, &values);
    let explanations = run
        .metrics
        .iter()
        .map(move |&id| run.analysis.explain(id, row, &values));
    reports.into_iter().zip(explanations)
}

fn write(
    out: &mut impl Write,
    run: &Evaluated,
    row: &Row,
    report: &Report,
    explanation: &Explanation,
) -> Result<()> {
    let graph = run.analysis.graph();
    let metric = &graph[explanation.steps[0].metric];

    writeln!(out, "{}\n", text::printable(&run.heading(row)))?;
    terminal::paragraph(
        out,
        "",
        &format!(
            "{} is {} {}",
            metric.qualified_name(),
            text::measured(report.value, report.estimate),
            report.unit
        ),
    )?;
    terminal::paragraph(out, "  ", &metric.description)?;
    for flag in &report.flags {
        terminal::paragraph(out, "  ", &format!("! {flag}"))?;
    }
    for missing in &report.missing {
        terminal::paragraph(out, "  ", &format!("! {missing}"))?;
    }

    // An equation shows the formula as written, then with its values filled in, then the result.
    let mut equation = |name: &str, pieces: &[Piece], result: String| {
        terminal::paragraph(out, "\n", name)?;
        terminal::paragraph(out, "  ", &format!("= {}", Piece::written(pieces)))?;
        let filled_in = Piece::filled_in(pieces);
        if filled_in != result {
            terminal::paragraph(out, "  ", &format!("= {filled_in}"))?;
        }
        terminal::paragraph(out, "  ", &format!("= {result}"))
    };

    for step in &explanation.steps {
        equation(
            &graph[step.metric].name,
            &step.pieces,
            step.value.map_or("unknown".into(), text::precise),
        )?;
    }
    if !explanation.threshold.is_empty() {
        equation(
            "Threshold",
            &explanation.threshold,
            report
                .over_threshold
                .map_or("unknown", |over| if over { "over" } else { "not over" })
                .into(),
        )?;
    }

    let mut table = Table::new(&["EVENT", ">VALUE", ">RAN", ""]);
    for source in &explanation.sources {
        let value = source.value.map(text::precise);
        let running = source.count.running().map(text::percent);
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
        json!({
            "name": graph[step.metric].name,
            "formula": Piece::written(&step.pieces),
            "filled_in": Piece::filled_in(&step.pieces),
            "value": step.value,
        })
    });
    let counts = explanation
        .sources
        .iter()
        .map(|it| json!({"event": it.event, "value": it.value, "running": it.count.running()}));
    let mut value = json!(report);
    value["steps"] = steps.collect();
    value["counts"] = counts.collect();
    value
}
