//! `pmuscope eval --against`

use std::io::Write;

use anyhow::{Result, bail};
use pmuscope_shared::metric::{Side, mismatch, side_by_side};
use pmuscope_shared::text;
use serde_json::json;

use super::runs::Evaluated;
use crate::commands::Format;
use crate::terminal::{self, Table};

pub fn print(before: &Evaluated, after: &Evaluated, format: Format) -> Result<()> {
    let sides = [before, after].map(|run| {
        Some(Side {
            analysis: &run.analysis,
            metrics: &run.metrics,
            row: run.counts.rows.first()?,
        })
    });
    let [Some(left), Some(right)] = sides else {
        bail!("one of the runs has no counts")
    };

    let pairs = side_by_side(&left, &right);
    if let Some(why) = mismatch(left.analysis, right.analysis) {
        terminal::warn(why);
    }
    terminal::note(
        "--against has no idea of the noise. `pmuscope compare OLD NEW` gives intervals, and the \
         times and counts too",
    );

    if format == Format::Json {
        let metrics = pairs.iter().map(|pair| {
            json!({
                "pmu": pair.pmu, "name": pair.name, "unit": pair.unit,
                "before": pair.before.value, "after": pair.after.value, "estimate": pair.is_estimate(),
                "difference": pair.difference(), "change": pair.change(),
            })
        });
        return Ok(terminal::print_json(
            &json!({"metrics": metrics.collect::<Vec<_>>()}),
        )?);
    }

    let mut table = Table::new(&[
        "METRIC",
        ">BEFORE",
        ">AFTER",
        ">DIFFERENCE",
        "UNIT",
        ">CHANGE",
    ]);
    for pair in &pairs {
        let [before, after] =
            [pair.before, pair.after].map(|side| text::measured(side.value, side.estimate));
        let difference = text::measured_as(pair.difference(), pair.is_estimate(), text::signed);
        let change = text::measured_as(pair.change(), pair.is_estimate(), text::signed_percent);
        table.row([
            pair.label.clone(),
            before,
            after,
            difference,
            pair.unit.clone(),
            change,
        ]);
    }

    let mut out = terminal::stdout();
    table.write(&mut out)?;
    Ok(out.flush()?)
}
