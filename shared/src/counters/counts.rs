//! A table of counts, the same whether the collector took them or they came from `perf stat` text.

use std::collections::BTreeMap;

/// Counts by event (columns) and by interval and scope (rows), with what is known of the machine that gave them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Counts {
    /// The CPU id in the form of the kernel's map files, such as `GenuineIntel-6-55-7`.
    pub cpu_id: Option<String>,
    /// The values of formulas' `#constants`, by lower-case name without the `#`.
    pub constants: BTreeMap<String, f64>,
    /// An event stands here once for each group that counted it.
    pub events: Vec<CountedEvent>,
    /// In order of time.
    pub rows: Vec<Row>,
}

/// A column of [`Counts`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CountedEvent {
    /// As perf prints it: `task-clock`, `cpu_core/TOPDOWN.SLOTS/`, `ex_ret_ops:u`.
    pub name: String,
    /// The unit of the column's values. Empty for plain counts.
    pub unit: String,
    /// What the raw count was multiplied by to be in `unit`, if it is known. Formulas take raw counts.
    pub scale: Option<f64>,
    /// Columns of one group were scheduled together. Imported text does not tell.
    pub group: Option<u32>,
    /// How many PMU instances were summed into each value: a formula's `source_count`.
    pub sources: Option<u32>,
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
        /// The share of the time that it had a counter, from 0 to 1. Below 1, `value` is an estimate.
        running: f64,
    },
}

impl Count {
    /// The value, if there is one.
    pub fn value(self) -> Option<f64> {
        match self {
            Count::Counted { value, .. } => Some(value),
            _ => None,
        }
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
