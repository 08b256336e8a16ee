//! Puts one run's lines into rows and columns.

use std::borrow::Cow;

use foldhash::HashMap;

use super::line::{Form, Line, Reading};
use super::numbers::Kind;
use super::{StatError, StatRun};
use crate::counters::{Count, CountedEvent, Counts, Row};

#[derive(Default)]
pub struct Table<'a> {
    subject: Option<&'a str>,
    counts: Counts,
    /// The columns of each name: one for each group that has the event.
    columns: HashMap<Cow<'a, str>, Vec<usize>>,
    /// The rows of the current interval, by scope.
    rows: HashMap<Option<Cow<'a, str>>, usize>,
    /// The form and the time of the last reading.
    last: Option<(Form, Option<f64>)>,
    elapsed: Option<f64>,
}

/// What perf multiplied a raw count by, where its unit alone tells.
fn scale(unit: &str) -> Option<f64> {
    match unit {
        "" | "ns" => Some(1.0),
        "msec" => Some(1e-6),
        // The kernel gives all RAPL counts in 2^-32 J.
        "Joules" => Some(2f64.powi(-32)),
        _ => None,
    }
}

impl<'a> Table<'a> {
    pub fn new(subject: Option<&'a str>) -> Self {
        Table {
            subject,
            ..Table::default()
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
        match line {
            Line::Elapsed(seconds) => self.elapsed = Some(number(seconds, Kind::Ungrouped)?),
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
            Line::Reading(reading) => {
                let kind = match reading.form {
                    Form::Text if ["", "ns"].contains(&reading.unit) => Kind::Whole,
                    Form::Text => Kind::Grouped,
                    // Only a spreadsheet puts a mark in a count without a unit, and then between
                    // its thousands.
                    Form::Separated if reading.unit.is_empty() => Kind::Whole,
                    Form::Separated | Form::Json => Kind::Ungrouped,
                };
                let percent = reading
                    .running
                    .as_ref()
                    .map(|running| number(running, Kind::Ungrouped))
                    .transpose()?;
                let count = match &*reading.value {
                    value if value.eq_ignore_ascii_case("<not counted>") => Count::NotCounted,
                    value if value.eq_ignore_ascii_case("<not supported>") => Count::NotSupported,
                    value => Count::Counted {
                        value: number(value, kind)?,
                        running: percent.map_or(1.0, |it| it.min(100.0) / 100.0),
                    },
                };
                if self
                    .last
                    .replace((reading.form, reading.time))
                    .is_some_and(|(_, time)| time != reading.time)
                {
                    self.rows.clear();
                }
                self.put(reading, count);
            }
        }
        Ok(())
    }

    fn put(&mut self, reading: Reading<'a>, count: Count) {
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
            (events[column].scale, events[column].unit) =
                (scale(reading.unit), reading.unit.into());
        }
        row.counts
            .resize(row.counts.len().max(column + 1), Count::Absent);
        row.counts[column] = count;
    }

    /// `None` if there were no counts.
    pub fn finish(mut self) -> Option<StatRun> {
        let Counts { rows, events, .. } = &mut self.counts;
        rows.iter_mut()
            .for_each(|row| row.counts.resize(events.len(), Count::Absent));
        let clock = events
            .iter()
            .position(|event| event.name.split(':').next() == Some("duration_time"));
        let mut intervals: Vec<&mut [Row]> = rows.chunk_by_mut(|a, b| a.time == b.time).collect();
        let ends: Vec<f64> = intervals.iter().filter_map(|rows| rows[0].time).collect();
        let told = |at: usize| {
            if ends.is_empty() {
                self.elapsed
            } else {
                interval_length(&ends, at)
            }
        };
        let counted = |rows: &[Row]| {
            rows.iter()
                .find_map(|row| row.counts[clock?].value().filter(|&it| it > 0.0))
                .map(|it| it / 1e9)
        };
        // With `-p`, some perfs sum `duration_time` over the threads.
        let is_summed = (intervals.iter().enumerate()).any(|(at, rows)| {
            counted(rows)
                .zip(told(at))
                .is_some_and(|(counted, told)| counted > 1.5 * told)
        });
        for (at, rows) in intervals.iter_mut().enumerate() {
            let duration = counted(rows).filter(|_| !is_summed).or(told(at));
            rows.iter_mut().for_each(|row| row.duration = duration);
        }
        if let Some(clock) = clock.filter(|_| is_summed) {
            rows.iter_mut()
                .for_each(|row| row.counts[clock] = Count::Absent);
        }
        (!rows.is_empty()).then_some(StatRun {
            subject: self.subject.map(String::from),
            counts: self.counts,
        })
    }
}

/// The seconds of the interval that ends at `ends[at]`. A paste may begin anywhere in a run, so the
/// first interval is taken to start at 0 only if the next one shows that it is about that long.
fn interval_length(ends: &[f64], at: usize) -> Option<f64> {
    match at {
        0 => Some(*ends.first()?).filter(|first| {
            ends.get(1)
                .is_some_and(|second| *first < 1.5 * (second - first))
        }),
        _ => Some(ends[at] - ends[at - 1]),
    }
}
