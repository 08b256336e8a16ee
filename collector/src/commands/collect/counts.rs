//! Prints the counts of `stat`.

use std::io::{self, Write};

use pmuscope_shared::counters::{Count, Counts, Row};
use pmuscope_shared::text;
use serde::Serialize;

use crate::terminal::Table;

/// A cell of `counts` in the JSON.
#[derive(Serialize)]
pub struct Cell<'a> {
    event: &'a str,
    value: Option<f64>,
    running: Option<f64>,
    unit: &'a str,
    group: Option<u32>,
}

/// The counts of `row`, less those of events that don't apply to it.
pub fn cells<'a>(counts: &'a Counts, row: &'a Row) -> Vec<Cell<'a>> {
    let present = counts.events.iter().zip(&row.counts).filter(|(_, count)| **count != Count::Absent);
    present
        .map(|(event, count)| Cell {
            event: &event.name,
            value: count.value(),
            running: count.running(),
            unit: &event.unit,
            group: event.group,
        })
        .collect()
}

/// Writes the rows of one interval, or of the whole run.
pub fn write_table(out: &mut impl Write, counts: &Counts) -> io::Result<()> {
    let has = |part: fn(&Row) -> bool| counts.rows.iter().any(part);
    let (timed, scoped) = (has(|row| row.time.is_some()), has(|row| row.scope.is_some()));
    let shown = [timed, scoped, true, true, true, true, true];
    let titles = [">Time", "Scope", ">Count", "Unit", "Event", ">Per second", ">Running"];
    let titles: Vec<_> = titles.into_iter().zip(shown).filter_map(|(title, shown)| shown.then_some(title)).collect();
    let mut table = Table::new(&titles);
    for row in &counts.rows {
        for (event, &count) in counts.events.iter().zip(&row.counts) {
            let value = match count {
                Count::Absent => continue,
                Count::NotSupported => "<not supported>".into(),
                Count::NotCounted => "<not counted>".into(),
                Count::Counted { value, running } => {
                    format!("{}{}", if running < 1.0 { "~" } else { "" }, text::number(value))
                }
            };
            let rate = count.value().zip(row.duration).map(|(value, seconds)| match event.unit.as_str() {
                "msec" => format!("{} CPUs", text::number(value / 1e3 / seconds)),
                "ns" => String::new(),
                _ => text::number(value / seconds),
            });
            let time = row.time.map(|time| format!("{time:.3}"));
            let cells = [
                time,
                row.scope.clone(),
                Some(value),
                Some(event.unit.clone()),
                Some(event.name.clone()),
                rate,
                count.running().map(text::percent),
            ];
            table.row(cells.into_iter().zip(shown).filter_map(|(cell, shown)| shown.then(|| cell.unwrap_or_default())));
        }
    }
    table.write(out)
}
