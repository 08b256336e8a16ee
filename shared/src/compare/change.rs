//! One quantity, before and after.

use serde::{Deserialize, Serialize};

use super::Unit;
use crate::statistics::{Estimate, Interval, Verdict};

/// What a quantity is. Changes are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Kind {
    Time,
    Count,
    TopDown,
    Metric,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Change {
    pub name: String,
    pub unit: String,
    /// The two means.
    pub before: f64,
    pub after: f64,
    /// As a share of `before`. `None` for a rise from 0.
    pub change: Option<f64>,
    /// The bounds of the 95% interval of `change`. `None` where nothing tells the noise.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    /// Whether a value was scaled up from a part of the time, or from samples.
    pub estimate: bool,
    pub kind: Kind,
    /// In the top-down tree, 1 for its roots.
    pub level: Option<u8>,
}

impl Change {
    pub(super) fn new(name: &str, unit: &str, kind: Kind, estimate: Estimate) -> Self {
        Change {
            name: name.into(),
            unit: unit.into(),
            before: estimate.before,
            after: estimate.after,
            change: estimate.change,
            low: estimate.interval.map(|interval| interval.low),
            high: estimate.interval.map(|interval| interval.high),
            verdict: estimate.verdict(),
            estimate: false,
            kind,
            level: None,
        }
    }

    pub fn interval(&self) -> Option<Interval> {
        Some(Interval {
            low: self.low?,
            high: self.high?,
        })
    }

    /// The verdict for people. It is empty where nothing tells the noise.
    pub fn verdict_text(&self) -> &'static str {
        match (self.verdict, self.low, self.high) {
            (Verdict::Unclear, None, _) => "",
            (_, Some(0.0), Some(0.0)) => "same",
            (verdict, ..) => verdict.name(),
        }
    }

    /// The unit in which people best read both values.
    pub fn readable_unit(&self) -> Unit {
        Unit::suiting(&self.unit, self.before.abs().max(self.after.abs()))
    }
}
