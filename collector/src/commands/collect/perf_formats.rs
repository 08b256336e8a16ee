//! Prints the counts and metrics of `stat` in perf's formats, for the scripts that read those.

use std::io::{self, BufWriter, Write};

use pmuscope_shared::counters::{Count, Row, Spread};
use pmuscope_shared::metric::Report;
use pmuscope_shared::run::{Column, Ending, Header, Interval, Reading};
use pmuscope_shared::text;
use serde_json::json;

use super::report::Printer;
use crate::counting::{Counting, Formulas, Grouping};

#[derive(Clone, PartialEq)]
pub enum Dialect {
    /// perf's table, which `--append` adds to a file.
    Text,
    /// `-x`, with its separator.
    Separated(String),
    /// `-j`: a JSON object on each line.
    JsonLines,
}

pub struct PerfFormats {
    out: BufWriter<Box<dyn Write>>,
    dialect: Dialect,
    formulas: Formulas,
    grouping: Grouping,
    /// The rows' names end in a cgroup's.
    has_cgroups: bool,
    shows_counts: bool,
    /// The output is a file, in which a comment marks the start of each run.
    marks_start: bool,
    has_begun: bool,
    has_intervals: bool,
    spread: Option<Spread>,
}

/// The row that a line belongs to.
struct Origin<'a> {
    time: Option<f64>,
    /// A thread, a CPU or a group of CPUs.
    scope: Option<&'a str>,
    /// The size of a group of CPUs.
    cpus: Option<u32>,
    cgroup: Option<&'a str>,
    /// Whether the row is the mean of repeats.
    is_mean: bool,
}

/// One count, as perf writes its fields.
struct Fields<'a> {
    value: String,
    unit: &'a str,
    event: &'a str,
    nanoseconds: u64,
    percent: f64,
    /// As a percentage, if the count is a mean.
    spread: Option<f64>,
}

impl<'a> Fields<'a> {
    fn new(
        column: &'a Column,
        count: Count,
        reading: Option<Reading>,
        spread: Option<f64>,
    ) -> Option<Self> {
        let value = match count {
            Count::Absent => return None,
            Count::NotSupported => "<not supported>".into(),
            Count::NotCounted => "<not counted>".into(),
            Count::Counted { value, .. } if column.scale.is_some() => format!("{value:.6}"),
            Count::Counted { value, .. } => format!("{value:.0}"),
        };
        // An estimate must not be rounded up to the 100.00 of an exact count.
        let percent = count
            .running()
            .map_or(100.0, |share| (share * 1e4).floor() / 100.0);
        Some(Fields {
            value,
            unit: &column.unit,
            event: &column.name,
            nanoseconds: reading.map_or(0, |reading| reading.running),
            percent,
            spread: spread.map(|spread| spread * 100.0),
        })
    }
}

impl PerfFormats {
    /// Writes to `file`, or else to standard output.
    pub fn new(
        counting: &Counting,
        dialect: Dialect,
        shows_counts: bool,
        file: Option<std::fs::File>,
    ) -> Self {
        let marks_start = file.is_some();
        let out: Box<dyn Write> = match file {
            Some(file) => Box::new(file),
            None => Box::new(io::stdout()),
        };
        PerfFormats {
            out: BufWriter::new(out),
            dialect,
            formulas: counting.formulas.clone(),
            grouping: counting.grouping,
            has_cgroups: !counting.target.cgroups().is_empty(),
            shows_counts,
            marks_start,
            has_begun: false,
            spread: None,
            has_intervals: counting.header.interval_ms.is_some(),
        }
    }

    fn begin(&mut self, header: &Header) -> io::Result<()> {
        if self.marks_start {
            writeln!(self.out, "# started on {}\n", local_time(header.started_ms))?;
        }
        if self.dialect == Dialect::Text && !self.has_intervals {
            let subject = header.command.as_ref().unwrap_or(&header.target);
            let subject = text::printable(subject);
            let repeats = self.spread.as_ref().and_then(|spread| spread.repeats);
            let runs = repeats
                .map(|count| format!(" ({count} runs)"))
                .unwrap_or_default();
            writeln!(
                self.out,
                "\n Performance counter stats for '{subject}'{runs}:\n"
            )?;
        }
        Ok(())
    }

    fn origin<'a>(&self, row: &'a Row) -> Origin<'a> {
        let name = row.scope.as_deref();
        let (scope, cgroup) = match name.and_then(|name| name.split_once(' ')) {
            _ if !self.has_cgroups => (name, None),
            Some((scope, cgroup)) if self.grouping != Grouping::All => (Some(scope), Some(cgroup)),
            _ => (None, name),
        };
        let sums_cpus = !matches!(
            self.grouping,
            Grouping::All | Grouping::Cpu | Grouping::Thread
        );
        Origin {
            time: row.time,
            scope,
            cpus: row.cpus.filter(|_| sums_cpus),
            cgroup,
            is_mean: self.spread.is_some(),
        }
    }

    /// Writes a line that has either a count or a metric.
    fn line(
        &mut self,
        origin: &Origin,
        count: Option<&Fields>,
        metric: Option<&Report>,
    ) -> io::Result<()> {
        let line = match &self.dialect {
            Dialect::Text => text_line(origin, count, metric),
            Dialect::Separated(separator) => separated_line(separator, origin, count, metric),
            Dialect::JsonLines => json_line(self.grouping, origin, count, metric),
        };
        writeln!(self.out, "{line}")
    }
}

impl Printer for PerfFormats {
    fn print(
        &mut self,
        header: &Header,
        interval: &Interval,
        rows: Vec<Row>,
        spread: Option<Spread>,
    ) -> io::Result<()> {
        self.spread.clone_from(&spread);
        if !std::mem::replace(&mut self.has_begun, true) {
            self.begin(header)?;
        }
        let Formulas {
            analysis, metrics, ..
        } = self.formulas.clone();

        let readings = interval.cells.chunks(header.columns.len());
        for (row_index, (row, readings)) in rows.iter().zip(readings).enumerate() {
            let origin = self.origin(row);
            let counts = header
                .columns
                .iter()
                .enumerate()
                .filter_map(|(index, column)| {
                    // As in perf, every line of a mean has the field.
                    let spread = spread
                        .as_ref()
                        .map(|spread| spread.of(row_index, index).unwrap_or(0.0));
                    Fields::new(column, row.counts[index], readings[index], spread)
                });
            if self.shows_counts {
                for count in counts {
                    self.line(&origin, Some(&count), None)?;
                }
            }
            for metric in analysis.reports(&metrics, row, &analysis.evaluate(row)) {
                self.line(&origin, None, Some(&metric))?;
            }
        }
        self.out.flush()
    }

    fn finish(&mut self, seconds: f64, _: &Ending) -> io::Result<()> {
        if self.dialect == Dialect::Text && !self.has_intervals {
            match self.spread.as_ref().and_then(|spread| spread.duration) {
                Some(spread) => writeln!(
                    self.out,
                    "\n{seconds:18.9} +- {:.9} seconds time elapsed  ( +- {:5.2}% )\n",
                    seconds * spread,
                    spread * 100.0
                )?,
                None => writeln!(self.out, "\n{seconds:18.9} seconds time elapsed\n")?,
            }
        }
        self.out.flush()
    }
}

/// What perf puts where a metric's unit goes: that unit, and the metric's name.
fn label(metric: &Report) -> String {
    let name = match metric.pmu {
        "cpu" | "" => metric.name.to_string(),
        pmu => format!("{pmu}:{}", metric.name),
    };
    let estimated = if metric.estimate { " (estimated)" } else { "" };
    format!("{}  {name}{estimated}", metric.unit)
        .trim_start()
        .into()
}

/// The fields that come before the count.
fn leading_fields(origin: &Origin) -> Vec<String> {
    let time = origin.time.map(|time| format!("{time:16.9}"));
    let scope = origin
        .scope
        .map(|scope| text::printable(scope).into_owned());
    let cpus = origin.cpus.map(|cpus| cpus.to_string());
    [time, scope, cpus].into_iter().flatten().collect()
}

fn text_line(origin: &Origin, count: Option<&Fields>, metric: Option<&Report>) -> String {
    let mut fields = leading_fields(origin);
    if let Some(count) = count {
        fields.push(format!(
            "{:>18} {:<4} {:<32}",
            count.value, count.unit, count.event
        ));
        fields.extend(
            origin
                .cgroup
                .map(|cgroup| text::printable(cgroup).into_owned()),
        );
        if let Some(spread) = count.spread.filter(|&spread| spread > 0.0) {
            fields.push(format!(" ( +-{spread:6.2}% )"));
        }
        if count.percent < 100.0 {
            fields.push(format!(" ({:.2}%)", count.percent));
        }
    }
    if let Some(metric) = metric {
        let value = metric
            .value
            .map_or("unknown".into(), |value| format!("{value:.3}"));
        fields.push(format!("{:56} # {value:>10} {}", "", label(metric)));
    }
    fields.join(" ").trim_end().into()
}

fn separated_line(
    separator: &str,
    origin: &Origin,
    count: Option<&Fields>,
    metric: Option<&Report>,
) -> String {
    // A thread or cgroup may be called anything, and must stay one field of plain text.
    let as_field = |name: &str| text::inert_cell(text::printable(name).replace(separator, "_"));
    let scope = origin.scope.map(as_field);
    let mut fields = leading_fields(&Origin {
        scope: scope.as_deref(),
        ..*origin
    });

    let of_count = |field: fn(&Fields) -> String| count.map(field).unwrap_or_default();
    fields.push(of_count(|it| it.value.clone()));
    fields.push(of_count(|it| it.unit.into()));
    fields.push(of_count(|it| it.event.into()));
    fields.extend(origin.cgroup.map(as_field));
    if origin.is_mean {
        fields.push(of_count(|it| format!("{:.2}%", it.spread.unwrap_or(0.0))));
    }
    fields.push(of_count(|it| it.nanoseconds.to_string()));
    fields.push(of_count(|it| format!("{:.2}", it.percent)));

    let value = metric.and_then(|metric| metric.value);
    fields.push(value.map(|value| format!("{value:.6}")).unwrap_or_default());
    fields.push(metric.map(label).unwrap_or_default());
    fields.join(separator)
}

fn json_line(
    grouping: Grouping,
    origin: &Origin,
    count: Option<&Fields>,
    metric: Option<&Report>,
) -> String {
    let mut fields = Vec::new();
    fields.extend(origin.time.map(|time| ("interval", json!(time))));
    fields.extend(origin.scope.map(|scope| match grouping {
        Grouping::Cpu => ("cpu", json!(scope.trim_start_matches("CPU"))),
        Grouping::Core => ("core", json!(scope)),
        Grouping::Die => ("die", json!(scope)),
        Grouping::Socket => ("socket", json!(scope)),
        Grouping::Node => ("node", json!(scope)),
        Grouping::Thread | Grouping::All => ("thread", json!(scope)),
    }));
    fields.extend(origin.cpus.map(|cpus| ("aggregate-number", json!(cpus))));

    if let Some(count) = count {
        fields.push(("counter-value", json!(count.value)));
        fields.push(("unit", json!(count.unit)));
        fields.push(("event", json!(count.event)));
    }
    fields.extend(origin.cgroup.map(|cgroup| ("cgroup", json!(cgroup))));
    if let Some(count) = count {
        fields.extend(
            count
                .spread
                .map(|spread| ("variance", json!((spread * 1e4).round() / 1e4))),
        );
        fields.push(("event-runtime", json!(count.nanoseconds)));
        fields.push(("pcnt-running", json!(count.percent)));
    }

    if let Some(metric) = metric {
        fields.push(("metric-value", json!(metric.value)));
        fields.push(("metric-unit", json!(label(metric))));
    }

    // Scripts match perf's order and spacing.
    let pair = |(key, value): &(&str, serde_json::Value)| format!("\"{key}\" : {value}");
    format!(
        "{{{}}}",
        fields.iter().map(pair).collect::<Vec<_>>().join(", ")
    )
}

/// A time in milliseconds since 1970, as `ctime` writes it.
fn local_time(milliseconds: u64) -> String {
    let seconds = (milliseconds / 1000) as libc::time_t;
    let mut text = [0u8; 32];
    // SAFETY: `ctime_r` writes at most 26 bytes.
    unsafe { libc::ctime_r(&seconds, text.as_mut_ptr().cast()) };
    String::from_utf8_lossy(&text)
        .trim_end_matches(['\0', '\n'])
        .into()
}
