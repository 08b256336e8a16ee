//! How a count, a metric or a function's weight has moved over many runs, and where its level
//! changed.

mod builder;
mod functions;
mod series;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::builder::{Observation, TrendBuilder};

/// What counts and weights are divided by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Per {
    #[default]
    Run,
    Second,
    /// A function's weight is a percentage of its recording's. Counts are for each second.
    Share,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum QuantityKind {
    #[default]
    Count,
    Metric,
    /// The whole weight of a recording.
    Samples,
    /// The weight that was sampled in all functions of one name.
    Function,
}

impl QuantityKind {
    pub fn name(self) -> &'static str {
        ["count", "metric", "samples", "function"][self as usize]
    }
}

/// Something that runs have a value of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Quantity {
    pub kind: QuantityKind,
    pub name: String,
    pub unit: String,
    /// Whether any value is sampled, or was scaled up from a part of the time.
    pub estimate: bool,
    /// How many runs have a value, and the mean of those.
    pub runs: usize,
    pub mean: f64,
    /// In order.
    pub shifts: Vec<Shift>,
}

impl Quantity {
    /// What a request names it by.
    pub fn key(&self) -> String {
        format!("{}:{}", self.kind.name(), self.name)
    }
}

/// A change of level.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Shift {
    /// The index of the first point of the new level.
    pub point: usize,
    /// The means of the two levels.
    pub before: f64,
    pub after: f64,
    /// As a share of `before`, with its 95% interval. `None` for a rise from 0.
    pub change: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    /// When the old level began, when the new one did, and just after its last run did.
    pub times_ms: [u64; 3],
    /// In a trend over a label, its last value of the old level and its first of the new.
    pub labels: Option<[String; 2]>,
}

/// Some runs that follow each other, or that have one value of a label.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Point {
    /// When its first run was measured, in milliseconds since 1970 UTC.
    pub time_ms: u64,
    pub label: Option<String>,
    pub runs: usize,
    /// The mean, the least and the greatest of the runs' values.
    pub value: f64,
    pub min: f64,
    pub max: f64,
    /// The run's id, if it is only one.
    pub run: Option<String>,
}

/// The points of one quantity. A run that has no value of it is in none of them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Series {
    /// An index into the trend's quantities.
    pub quantity: usize,
    pub points: Vec<Point>,
}

/// The answer to `GET api/trend`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trend {
    /// How many runs were read.
    pub runs: usize,
    pub per: Per,
    /// The keys of their labels.
    pub label_keys: Vec<String>,
    /// The commonest labels that would narrow the choice of runs, each as `KEY=VALUE`.
    pub labels: Vec<String>,
    /// Counts, metrics and samples, and then the heaviest functions.
    pub quantities: Vec<Quantity>,
    /// `None` if no run has a value of the quantity that was asked for.
    pub series: Option<Series>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

impl Trend {
    /// The functions that changed in the same direction as `shift` and at about its time, the one
    /// that changed most first.
    pub fn functions_behind(&self, shift: &Shift) -> Vec<(&Quantity, &Shift)> {
        // A function is noisier than the whole, so its change is not placed at exactly the same
        // run.
        let [start, change, end] = shift.times_ms;
        let reach = change.abs_diff(start).min(end.abs_diff(change)) / 4;
        let size = |shift: &Shift| shift.after - shift.before;

        let mut behind: Vec<(&Quantity, &Shift)> = Vec::new();
        let functions = self
            .quantities
            .iter()
            .filter(|it| it.kind == QuantityKind::Function);
        for function in functions {
            let is_along = |own: &&Shift| {
                own.times_ms[1].abs_diff(change) <= reach && size(own) * size(shift) > 0.0
            };
            if let Some(own) = function.shifts.iter().find(is_along) {
                let place = behind.partition_point(|(_, it)| size(it).abs() >= size(own).abs());
                behind.insert(place, (function, own));
            }
        }
        behind
    }
}
