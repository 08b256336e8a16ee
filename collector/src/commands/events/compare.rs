//! `pmuscope eval --against`

use std::io::Write;

use anyhow::{Result, bail};
use pmuscope_shared::metric::{Side, side_by_side};
use pmuscope_shared::text;
use serde_json::json;

use super::eval::Evaluated;
use crate::commands::Format;
use crate::terminal::{self, Table};

pub fn print(before: &[Evaluated], after: &[Evaluated], format: Format) -> Result<()> {
    let ([before], [after]) = (before, after) else { bail!("to be compared, each file must hold one run") };
    let sides = [before, after]
        .map(|run| Some(Side { analysis: &run.analysis, metrics: &run.metrics, row: run.counts.rows.first()? }));
    let [Some(left), Some(right)] = sides else { bail!("one of the runs has no counts") };
    let pairs = side_by_side(&left, &right);
    if format == Format::Json {
        let metrics = pairs.iter().map(|pair| {
            json!({
                "pmu": pair.pmu, "name": pair.name, "unit": pair.unit,
                "before": pair.before.value, "after": pair.after.value, "estimate": pair.is_estimate(),
                "difference": pair.difference(), "change": pair.change(),
            })
        });
        return Ok(terminal::print_json(&json!({"metrics": metrics.collect::<Vec<_>>()}))?);
    }
    let mut table = Table::new(&["METRIC", ">BEFORE", ">AFTER", ">DIFFERENCE", "UNIT", ">CHANGE"]);
    for pair in &pairs {
        let [before, after] = [pair.before, pair.after].map(|side| text::measured(side.value, side.estimate));
        let [difference, change] = [pair.difference().map(text::signed), pair.change().map(text::signed_percent)];
        let or_unknown = |text: Option<String>| text.unwrap_or(text::UNKNOWN.into());
        table.row([pair.label.clone(), before, after, or_unknown(difference), pair.unit.clone(), or_unknown(change)]);
    }
    let mut out = terminal::stdout();
    table.write(&mut out)?;
    Ok(out.flush()?)
}
