//! Prints the counts and metrics of `stat`, as a table or as JSON.

use std::io::{self, Write};

use pmuscope_shared::counters::{Count, Counts, Row, Spread};
use pmuscope_shared::metric::{Facts, Report};
use pmuscope_shared::run::{Column, Ending, Header, Interval};
use pmuscope_shared::text;
use serde::Serialize;

use super::report::Printer;
use crate::commands::{Format, MetricReport};
use crate::counting::{Counting, Formulas};
use crate::terminal::{self, Table};

pub struct Style {
    pub format: Format,
    /// Whether a table shows the counts too.
    pub counts: bool,
    /// The sheet that the formulas came from.
    pub sheet: Option<String>,
}

pub struct OwnFormats {
    style: Style,
    formulas: Formulas,
    /// With the rows of the last interval.
    counts: Counts,
    spread: Option<Spread>,
}

#[derive(Serialize)]
struct JsonRow<'a> {
    time: Option<f64>,
    scope: Option<&'a str>,
    duration: Option<f64>,
    counts: Vec<JsonCount<'a>>,
    metrics: Vec<Report<'a>>,
}

#[derive(Serialize)]
struct JsonCount<'a> {
    event: &'a str,
    value: Option<f64>,
    running: Option<f64>,
    unit: &'a str,
    group: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    spread: Option<f64>,
}

impl OwnFormats {
    pub fn new(counting: &Counting, style: Style) -> Self {
        OwnFormats {
            style,
            formulas: counting.formulas.clone(),
            counts: counting.header.counts(),
            spread: None,
        }
    }
}

impl Printer for OwnFormats {
    fn print(
        &mut self,
        header: &Header,
        _: &Interval,
        rows: Vec<Row>,
        spread: Option<Spread>,
    ) -> io::Result<()> {
        self.spread = spread;
        let spread = self.spread.as_ref();
        let first = std::mem::replace(&mut self.counts.rows, rows).is_empty();
        let counts = &self.counts;

        let mut out = terminal::stdout();
        let Formulas {
            analysis,
            metrics,
            only_generic,
        } = &self.formulas;
        let report = MetricReport {
            analysis,
            metrics,
            facts: Facts::of(counts),
            sheet: self.style.sheet.as_deref(),
        };

        if self.style.format == Format::Json {
            for (at, row) in counts.rows.iter().enumerate() {
                out.write_all(if first && at == 0 {
                    b"{\"rows\":[\n"
                } else {
                    b",\n"
                })?;
                let Row { time, duration, .. } = *row;
                let scope = row.scope.as_deref();
                let metrics = report.json(row);
                serde_json::to_writer(
                    &mut out,
                    &JsonRow {
                        time,
                        scope,
                        duration,
                        counts: json_counts(counts, at, spread),
                        metrics,
                    },
                )?;
            }
            return out.flush();
        }

        if self.style.counts {
            writeln!(out)?;
            if let Some(spread) = spread {
                writeln!(out, "{}", spread.heading())?;
            }
            write_table(&mut out, &header.columns, &counts.rows, spread)?;
        }

        for row in counts.rows.iter().filter(|_| !metrics.is_empty()) {
            // The table of counts has the time already, unless a scope's heading must repeat it.
            let needs_time = !self.style.counts || row.scope.is_some();
            let time = row.time.filter(|_| needs_time);
            let mut heading = Vec::from_iter(row.scope.clone());
            heading.extend(time.map(|time| format!("at {time:.3} s")));
            if !heading.is_empty() {
                write!(out, "\n{}", text::printable(&heading.join(" ")))?;
            }

            if *only_generic {
                write_plainly(&mut out, &report.json(row))?;
            } else {
                report.write(&mut out, row, row.time.is_none() && counts.rows.len() == 1)?;
            }
        }
        out.flush()
    }

    fn finish(&mut self, seconds: f64, ending: &Ending) -> io::Result<()> {
        let status = serde_json::json!(ending.exit_status);
        let repeats = self
            .spread
            .as_ref()
            .and_then(|spread| spread.repeats.zip(spread.duration));
        match (self.style.format, repeats) {
            (Format::Json, _) => {
                let more = repeats.map(|(count, spread)| {
                    format!(",\"repeats\":{count},\"seconds_spread\":{spread}")
                });
                let more = more.unwrap_or_default();
                writeln!(
                    io::stdout(),
                    "\n],\"seconds\":{seconds},\"exit_status\":{status}{more}}}"
                )
            }
            (Format::Table, None) => {
                writeln!(io::stdout(), "\n{} seconds elapsed", text::number(seconds))
            }
            (Format::Table, Some((_, spread))) => writeln!(
                io::stdout(),
                "\n{} seconds elapsed  {}",
                text::precise(seconds),
                text::spread(spread)
            ),
        }
    }
}

/// The counts of the row at this `index`, less those of events that don't apply to it.
fn json_counts<'a>(
    counts: &'a Counts,
    index: usize,
    spread: Option<&Spread>,
) -> Vec<JsonCount<'a>> {
    let cells = counts
        .events
        .iter()
        .zip(&counts.rows[index].counts)
        .enumerate();
    cells
        .filter(|(_, (_, count))| **count != Count::Absent)
        .map(|(column, (event, count))| JsonCount {
            event: &event.name,
            value: count.value(),
            running: count.running(),
            unit: &event.unit,
            group: event.group,
            spread: spread.and_then(|spread| spread.of(index, column)),
        })
        .collect()
}

/// Writes generic metrics without passing them off as the CPU's nearest to a top-down tree.
fn write_plainly(out: &mut impl Write, metrics: &[Report]) -> io::Result<()> {
    let mut table = Table::new(&["METRIC", ">VALUE", ""]);
    for metric in metrics.iter() {
        table.row([
            metric.name,
            &text::measured(metric.value, metric.estimate),
            metric.unit,
        ])
    }
    writeln!(out)?;
    table.write(out)
}

fn write_table(
    out: &mut impl Write,
    columns: &[Column],
    rows: &[Row],
    spread: Option<&Spread>,
) -> io::Result<()> {
    let mut titles = Vec::new();
    if rows.iter().any(|row| row.time.is_some()) {
        titles.push(">TIME");
    }
    if rows.iter().any(|row| row.scope.is_some()) {
        titles.push("SCOPE");
    }
    titles.extend([">COUNT", "", "EVENT", ">PER SECOND", ">RAN"]);
    if spread.is_some() {
        titles.push(">SPREAD");
    }
    let mut table = Table::new(&titles);

    for (row_index, row) in rows.iter().enumerate() {
        // The last interval may be far shorter than a millisecond, and `eval` tells the intervals
        // apart by their times.
        let time = row.time.map(|time| format!("{time:.6}"));
        for (index, (column, &count)) in columns.iter().zip(&row.counts).enumerate() {
            let is_estimate = count.is_estimate();
            let value = match count {
                Count::Absent => continue,
                Count::NotSupported => "<not supported>".into(),
                Count::NotCounted => "<not counted>".into(),
                // Three digits of a mean could be coarser than its spread.
                Count::Counted { value, .. } if spread.is_some() => {
                    text::measured_as(Some(value), is_estimate, text::precise)
                }
                Count::Counted { value, .. } => text::measured(Some(value), is_estimate),
            };
            let unit = if column.is_time() { " CPUs" } else { "" };
            let rate = column.rate(count, row).map_or(String::new(), |rate| {
                text::measured(Some(rate), is_estimate) + unit
            });
            let ran = count.running().map_or(String::new(), text::percent);
            let spread = spread
                .and_then(|spread| spread.of(row_index, index))
                .map(text::spread);
            table.row(
                time.iter()
                    .chain(&row.scope)
                    .chain([&value, &column.unit, &column.name, &rate, &ran])
                    .chain(&spread),
            );
        }
    }

    table.write(out)
}

#[cfg(test)]
mod tests {
    use pmuscope_shared::perfstat;

    use super::*;

    #[test]
    fn a_very_short_last_interval_is_read_back_as_an_interval() {
        let columns = [Column {
            name: "page-faults".into(),
            ..Column::default()
        }];
        let mut printed = Vec::new();
        for (time, value) in [(0.02, 500.0), (0.04, 400.0), (0.0402, 3.0)] {
            let row = Row {
                time: Some(time),
                counts: vec![Count::Counted {
                    value,
                    running: 1.0,
                }],
                ..Row::default()
            };
            write_table(&mut printed, &columns, &[row], None).unwrap();
        }

        let runs = perfstat::parse(str::from_utf8(&printed).unwrap()).unwrap();
        let rows = &runs[0].counts.rows;
        assert_eq!((runs.len(), rows.len()), (1, 3));
        assert_eq!(rows[2].time, Some(0.0402));
        assert_eq!(rows[2].counts[0].value(), Some(3.0));
    }
}
