//! A table of counts, the same whether the collector took them or they came from `perf stat` text.

use std::collections::BTreeMap;

use super::EventName;

/// Counts by event (columns) and by interval and scope (rows), with what is known of the machine
/// that gave them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts {
    /// The CPU id in the form of the kernel's map files, such as `GenuineIntel-6-55-7`.
    pub cpu_id: Option<String>,
    /// The values of formulas' `#constants`, by lower-case name without the `#`.
    pub constants: BTreeMap<String, f64>,
    /// The columns. An event appears once for each group that counted it.
    pub events: Vec<CountedEvent>,
    /// The rows, in order of time.
    pub rows: Vec<Row>,
}

impl Counts {
    /// Sets the duration that the user gave, if any. It replaces that of a whole run, but not that
    /// of an interval which has its own. Call this before summing the rows.
    pub fn with_duration(mut self, seconds: Option<f64>) -> Counts {
        for row in &mut self.rows {
            row.duration = row
                .duration
                .filter(|_| row.time.is_some())
                .or(seconds)
                .or(row.duration);
        }
        self
    }

    /// Sets the duration that the user gave, if any, on each row that has none of its own. Call
    /// this before summing the rows.
    pub fn or_duration(mut self, seconds: Option<f64>) -> Counts {
        for row in &mut self.rows {
            row.duration = row.duration.or(seconds);
        }
        self
    }

    /// A table with one row, which is the sum over all intervals and scopes.
    pub fn total(&self) -> Counts {
        self.summed(|_| Some(()), |_| (None, None))
    }

    /// A row for each interval: that of `scope`, or the sum of all scopes.
    pub fn over_time(&self, scope: Option<&str>) -> Counts {
        let wanted = |row: &Row| scope.is_none() || row.scope.as_deref() == scope;
        self.summed(
            |row| wanted(row).then(|| row.time.map(f64::to_bits)),
            |row| (row.time, scope.map(String::from)),
        )
    }

    /// Sums the runs of neighbouring rows that have the same `key`. `label` gives the sum's time
    /// and scope.
    fn summed<K: PartialEq>(
        &self,
        key: impl Fn(&Row) -> Option<K>,
        label: impl Fn(&Row) -> (Option<f64>, Option<String>),
    ) -> Counts {
        let rows: Vec<&Row> = self.rows.iter().filter(|row| key(row).is_some()).collect();
        let quantities: Vec<Quantity> = self.events.iter().map(Quantity::of).collect();

        let sum = |rows: &[&Row]| {
            let intervals = || rows.chunk_by(|a, b| a.time == b.time);
            let (time, scope) = label(rows[0]);
            Row {
                scope: if rows.iter().all(|row| row.scope == rows[0].scope) {
                    rows[0].scope.clone()
                } else {
                    scope
                },
                time,
                duration: intervals().map(|rows| rows[0].duration).sum(),
                cpus: intervals().next().and_then(|rows| {
                    rows.iter()
                        .try_fold(0u32, |sum, row| sum.checked_add(row.cpus?))
                }),
                counts: quantities
                    .iter()
                    .enumerate()
                    .map(|(column, quantity)| quantity.over(rows, column))
                    .collect(),
            }
        };

        let rows = rows.chunk_by(|a, b| key(a) == key(b)).map(sum).collect();
        Counts {
            cpu_id: self.cpu_id.clone(),
            constants: self.constants.clone(),
            events: self.events.clone(),
            rows,
        }
    }
}

/// A column of [`Counts`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CountedEvent {
    /// The name as perf prints it: `task-clock`, `cpu_core/TOPDOWN.SLOTS/`, `ex_ret_ops:u`.
    pub name: String,
    /// The unit of the column's values. Empty for plain counts.
    pub unit: String,
    /// What the raw count was multiplied by to be in `unit`, if it is known. Formulas take raw
    /// counts.
    pub scale: Option<f64>,
    /// Columns with the same group were scheduled together. This is `None` for imported text, which
    /// does not record groups.
    pub group: Option<u32>,
    /// How many PMU instances were summed into each value: a formula's `source_count`.
    pub sources: Option<u32>,
}

/// What a column holds, which decides how its rows are summed.
enum Quantity {
    Events,
    /// Elapsed time. All scopes share one clock, so it is summed over intervals only.
    Clock,
    /// A retire latency. It is a mean, so rows are averaged instead of summed.
    Latency,
}

impl Quantity {
    fn of(event: &CountedEvent) -> Self {
        match EventName::new(&event.name) {
            event if event.name == "duration_time" => Quantity::Clock,
            event if event.is_latency() => Quantity::Latency,
            _ => Quantity::Events,
        }
    }

    /// Combines the values of `column` over several rows.
    fn over(&self, rows: &[&Row], column: usize) -> Count {
        let cells = || rows.iter().map(|row| row.counts[column]);
        let intervals = || rows.chunk_by(|a, b| a.time == b.time);
        match (self, Count::sum(cells())) {
            (Quantity::Clock, _) => Count::sum(intervals().map(|it| it[0].counts[column])),
            (Quantity::Latency, Count::Counted { value, running }) => Count::Counted {
                value: value / cells().filter_map(Count::value).count() as f64,
                running,
            },
            // An interval that lacks the event, as the first of an excerpt may, leaves the sum
            // short.
            (_, Count::Counted { value, running }) => {
                let with_event = intervals()
                    .filter(|rows| rows.iter().any(|row| row.counts[column] != Count::Absent));
                Count::Counted {
                    value,
                    running: running * (with_event.count() as f64 / intervals().count() as f64),
                }
            }
            (_, sum) => sum,
        }
    }
}

/// The counts of one interval in one scope.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// Seconds from the start of the run to the end of the interval. `None` for a total.
    pub time: Option<f64>,
    /// `CPU3`, `S0-D0-C1`, `S0`, a thread or a cgroup. `None` for everything that was measured.
    pub scope: Option<String>,
    /// The seconds that the row covers: a formula's `duration_time`.
    pub duration: Option<f64>,
    /// How many CPUs were summed into the row: a formula's `aggr_nr`.
    pub cpus: Option<u32>,
    /// One for each of [`Counts::events`].
    pub counts: Vec<Count>,
}

/// One cell of [`Counts`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Count {
    /// The event does not apply to this row, as an uncore event on most CPUs.
    #[default]
    Absent,
    /// The machine could not open the event.
    NotSupported,
    /// The event was opened, but never got a counter.
    NotCounted,
    /// The event was counted.
    Counted {
        /// In the column's unit, scaled up to the whole time.
        value: f64,
        /// The share of the time that it had a counter, from 0 to 1. Below 1, `value` is an
        /// estimate.
        running: f64,
    },
}

impl Count {
    /// Sums cells. perf prints `<not counted>` both for a task that slept and for an event that was
    /// never scheduled. Such a cell adds nothing to the sum but lowers its running share, which
    /// marks the sum as an estimate.
    fn sum(cells: impl Iterator<Item = Count>) -> Count {
        let mut sum = Count::Absent;
        let mut shares = 0.0;
        let mut opened = 0.0;

        for cell in cells {
            (shares, opened) = cell
                .running()
                .map_or((shares, opened), |share| (shares + share, opened + 1.0));
            sum = match (sum.value(), cell) {
                (before, Count::Counted { value, .. }) => Count::Counted {
                    value: before.unwrap_or(0.0) + value,
                    running: 0.0,
                },
                (None, Count::NotCounted | Count::NotSupported) => cell,
                _ => sum,
            };
        }

        sum.value().map_or(sum, |value| Count::Counted {
            value,
            running: shares / opened,
        })
    }

    /// The value, if there is one.
    pub fn value(self) -> Option<f64> {
        match self {
            Count::Counted { value, .. } => Some(value),
            _ => None,
        }
    }

    /// Whether the event was opened, and lacked a counter for some of the time.
    pub fn is_estimate(self) -> bool {
        self.running().is_some_and(|share| share < 1.0)
    }

    /// The share of the time that the event had a counter, if it was opened.
    pub fn running(self) -> Option<f64> {
        match self {
            Count::Counted { running, .. } => Some(running),
            Count::NotCounted => Some(0.0),
            Count::Absent | Count::NotSupported => None,
        }
    }
}
