//! Puts one run's lines into rows and columns.

use std::borrow::Cow;

use foldhash::HashMap;

use super::intervals::{self, Interval};
use super::line::{Form, Line, Reading};
use super::numbers::Kind;
use super::{StatError, StatRun};
use crate::counters::{Count, CountedEvent, Counts, Row, Spread};

#[derive(Default)]
pub struct CountsBuilder<'a> {
    subject: Option<&'a str>,
    counts: Counts,
    /// The columns of each name: one for each group that has the event.
    columns: HashMap<Cow<'a, str>, Vec<usize>>,
    /// The rows of the current interval, by scope.
    rows: HashMap<Option<Cow<'a, str>>, usize>,
    /// The form and the time of the last reading.
    last: Option<(Form, Option<f64>)>,
    elapsed: Option<f64>,
    /// The spreads that the lines so far have reported.
    spread: Spread,
    intervals: Vec<Interval>,
    /// Whether the titles of the columns have appeared since the last reading.
    has_titles: bool,
}

/// A spread that is printed as 0.00% may be as large as this.
const MIN_SPREAD_PERCENT: f64 = 0.005;

/// The units that imply what perf multiplied a raw count by. The kernel gives all RAPL counts in
/// 2^-32 J.
const SCALES: [(&str, f64); 3] = [
    ("ns", 1.0),
    ("msec", 1e-6),
    ("Joules", 1.0 / (1u64 << 32) as f64),
];

/// A unit as perf spells it, and its scale if that is known.
fn unit_and_scale(written: &str) -> (&str, Option<f64>) {
    let known = SCALES
        .into_iter()
        .find(|(unit, _)| unit.eq_ignore_ascii_case(written.trim_end_matches('.')));
    known.map_or((written, None), |(unit, scale)| (unit, Some(scale)))
}

/// The cell that `reading` stands for. `number` reads one of its numbers.
fn count(
    reading: &Reading,
    number: impl Fn(&str, Kind) -> Result<f64, StatError>,
) -> Result<Count, StatError> {
    if reading.value.eq_ignore_ascii_case("<not counted>") {
        return Ok(Count::NotCounted);
    }
    if reading.value.eq_ignore_ascii_case("<not supported>") {
        return Ok(Count::NotSupported);
    }

    let kind = match reading.form {
        Form::Text if ["", "ns"].contains(&reading.unit) => Kind::Whole,
        Form::Text => Kind::Grouped,
        // Only a spreadsheet puts a mark in a count without a unit, and then between its thousands.
        Form::Separated | Form::Short if reading.unit.is_empty() => Kind::Whole,
        Form::Separated | Form::Short | Form::Json => Kind::Ungrouped,
    };

    let value = number(&reading.value, kind)?;
    let running = match &reading.running {
        Some(percent) => number(percent, Kind::Ungrouped)?.min(100.0) / 100.0,
        None => 1.0,
    };

    Ok(match reading.is_unscaled {
        false => Count::Counted { value, running },
        // The count never ran, so it can't be scaled up.
        true if running == 0.0 => Count::NotCounted,
        true => Count::Counted {
            value: value / running,
            running,
        },
    })
}

impl<'a> CountsBuilder<'a> {
    pub fn new(subject: Option<&'a str>, repeats: Option<usize>) -> Self {
        CountsBuilder {
            subject,
            spread: Spread {
                repeats,
                ..Spread::default()
            },
            ..CountsBuilder::default()
        }
    }

    /// Its numbers of rows and of events.
    pub fn size(&self) -> (usize, usize) {
        (self.counts.rows.len(), self.counts.events.len())
    }

    /// Whether `line` belongs to another run: time has gone back, or the form has changed.
    pub fn has_ended_before(&self, line: &Line) -> bool {
        let (Line::Reading(reading), Some((form, time))) = (line, self.last) else {
            return false;
        };
        self.elapsed.is_some()
            || reading.form != form
            || reading.time < time
            || reading.time.is_some() != time.is_some()
    }

    pub fn add(
        &mut self,
        line: Line<'a>,
        number: impl Fn(&str, Kind) -> Result<f64, StatError>,
    ) -> Result<(), StatError> {
        let spread = |percent: Option<&str>| {
            let percent = percent
                .map(|percent| number(percent, Kind::Ungrouped))
                .transpose()?;
            Ok::<_, StatError>(percent.map(|percent| percent.max(MIN_SPREAD_PERCENT) / 100.0))
        };
        match line {
            Line::Elapsed(seconds, percent) => {
                self.elapsed = Some(number(seconds, Kind::Ungrouped)?);
                self.spread.duration = spread(percent)?;
            }
            Line::CpuTime(event, seconds) => {
                if self.rows.contains_key(&None) && !self.columns.contains_key(event) {
                    let count = Count::Counted {
                        value: (number(seconds, Kind::Ungrouped)? * 1e9).round(),
                        running: 1.0,
                    };
                    self.put(
                        Reading {
                            event: event.into(),
                            unit: "ns",
                            ..Reading::default()
                        },
                        count,
                    );
                }
            }
            Line::Metric => {}
            Line::Titles => self.has_titles = true,
            Line::Reading(reading) => {
                let count = count(&reading, &number)?;
                let spread = spread(reading.spread.as_deref())?;
                self.enter_interval(&reading, count);
                let (row, column) = self.put(reading, count);
                if spread.is_some() {
                    let rows = &mut self.spread.counts;
                    rows.resize(rows.len().max(row + 1), Vec::new());
                    let cells = &mut rows[row];
                    cells.resize(cells.len().max(column + 1), None);
                    cells[column] = spread;
                }
            }
        }
        Ok(())
    }

    /// Starts an interval if `reading` has a new time stamp.
    fn enter_interval(&mut self, reading: &Reading, count: Count) {
        let has_titles = std::mem::take(&mut self.has_titles);
        let last = self.last.replace((reading.form, reading.time));
        let Some(end) = reading.time else { return };
        if last.is_some_and(|(_, time)| time == reading.time) {
            return;
        }

        let run_time = reading.run_time.parse::<f64>().ok().zip(count.running());
        let enabled = run_time.map(|(nanoseconds, share)| nanoseconds / share / 1e9);
        let clock = count.value().filter(|_| reading.unit == "msec");

        self.rows.clear();
        self.intervals.push(Interval {
            end,
            first_row: self.counts.rows.len(),
            has_titles,
            busy: clock.map(|milliseconds| milliseconds / 1e3).or(enabled),
        });
    }

    /// Stores a count, and returns its row and its column.
    fn put(&mut self, reading: Reading<'a>, count: Count) -> (usize, usize) {
        let Counts { rows, events, .. } = &mut self.counts;
        let at = *self.rows.entry(reading.scope).or_insert_with_key(|scope| {
            // It will most likely be as long as the row before.
            let counts = Vec::with_capacity(rows.last().map_or(0, |last| last.counts.len()));
            rows.push(Row {
                time: reading.time,
                scope: scope.as_deref().map(String::from),
                counts,
                ..Row::default()
            });
            rows.len() - 1
        });

        let row = &mut rows[at];
        // An uncore event or a clock is read on one of a scope's CPUs, and perf prints that number.
        row.cpus = row.cpus.max(reading.cpus);

        let copies = self.columns.entry(reading.event.clone()).or_default();
        // A row's copies are filled in order.
        let filled = copies.partition_point(|&column| {
            row.counts
                .get(column)
                .is_some_and(|cell| *cell != Count::Absent)
        });
        if filled == copies.len() {
            copies.push(events.len());
            events.push(CountedEvent {
                name: reading.event.into(),
                scale: Some(1.0),
                ..CountedEvent::default()
            });
        }

        let column = copies[filled];
        if !reading.unit.is_empty() && events[column].unit.is_empty() {
            let (unit, scale) = unit_and_scale(reading.unit);
            events[column].unit = unit.into();
            events[column].scale = scale;
        }

        row.counts
            .resize(row.counts.len().max(column + 1), Count::Absent);
        row.counts[column] = count;
        (at, column)
    }

    /// The spread of its counts, if they are the means of several repeats.
    pub fn spread(&self) -> Option<Spread> {
        let reported = &self.spread;
        let is_reported = reported.repeats > Some(1)
            || reported.duration.is_some()
            || !reported.counts.is_empty();
        if !is_reported || !self.intervals.is_empty() {
            return None;
        }

        // perf leaves out the spread of a count that never varied.
        let of_row = |(at, row): (usize, &Row)| {
            let of_count = |(column, count): (usize, &Count)| {
                count
                    .value()
                    .map(|_| reported.of(at, column).unwrap_or(0.0))
            };
            row.counts.iter().enumerate().map(of_count).collect()
        };
        Some(Spread {
            counts: self.counts.rows.iter().enumerate().map(of_row).collect(),
            ..*reported
        })
    }

    /// Its runs: none if there were no counts, and several if its intervals are not of one run.
    pub fn finish(mut self) -> Vec<StatRun> {
        let Counts { rows, events, .. } = &mut self.counts;
        if rows.is_empty() {
            return Vec::new();
        }
        for row in rows {
            row.counts.resize(events.len(), Count::Absent);
        }

        let run = |mut counts| {
            intervals::set_durations(&mut counts, self.elapsed);
            StatRun {
                subject: self.subject.map(String::from),
                counts,
            }
        };
        let runs = intervals::runs(self.counts, &self.intervals);
        runs.into_iter().map(run).collect()
    }
}
