//! A formula that does not parse or resolve.

use std::fmt;

use serde::Serialize;

/// What is wrong with a formula, and where.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Problem {
    pub pmu: String,
    pub metric: String,
    /// Whether the problem is in the threshold instead of the formula.
    pub in_threshold: bool,
    /// The position of the problem, counted in characters from 1.
    pub position: usize,
    pub kind: ProblemKind,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Syntax,
    /// Metrics refer to each other.
    Cycle,
    /// A name is neither a metric nor a listed event. The formula still works on counts that have
    /// the name, as they may if the kernel supplies the event.
    UnknownName,
}

impl fmt::Display for Problem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let part = if self.in_threshold {
            "threshold"
        } else {
            "formula"
        };
        let pmu = if self.pmu == "cpu" {
            String::new()
        } else {
            format!("{}:", self.pmu)
        };
        write!(
            out,
            "{pmu}{}, character {} of its {part}: {}",
            self.metric, self.position, self.message
        )
    }
}
