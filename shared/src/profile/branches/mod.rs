//! Edges and ranges, summed from branch stacks.

mod locate;
mod path_table;
mod paths;
mod sums;

use serde::{Deserialize, Serialize};

pub(super) use self::sums::BranchSums;
use super::FirstSeen;
use crate::address::{FileOffset, ModuleId, Spot};
use crate::perfdata::BranchKind;

/// What was summed over some entries of branch stacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Weight {
    pub count: u64,
    /// `None` if no entry told how it was predicted.
    pub mispredicts: Option<u64>,
    /// How many entries did tell.
    pub predictions: u64,
    /// `None` if no entry was timed.
    pub cycles: Option<u64>,
    /// How many entries were timed.
    pub timed: u64,
}

impl Weight {
    /// The share of the entries that told of their prediction which were mispredicted.
    pub fn mispredict_rate(&self) -> Option<f64> {
        self.mispredicts
            .map(|mispredicts| mispredicts as f64 / self.predictions as f64)
    }

    /// The mean over the entries that were timed.
    pub fn mean_cycles(&self) -> Option<f64> {
        self.cycles.map(|cycles| cycles as f64 / self.timed as f64)
    }
}

impl std::ops::AddAssign for Weight {
    fn add_assign(&mut self, other: Weight) {
        self.count += other.count;
        self.mispredicts = add_known(self.mispredicts, other.mispredicts);
        self.predictions += other.predictions;
        self.cycles = add_known(self.cycles, other.cycles);
        self.timed += other.timed;
    }
}

impl std::iter::Sum for Weight {
    fn sum<I: Iterator<Item = Weight>>(weights: I) -> Weight {
        let mut sum = Weight::default();
        for weight in weights {
            sum += weight;
        }
        sum
    }
}

/// The sum of what is known.
pub(crate) fn add_known(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.zip(b).map(|(a, b)| a + b).or(a).or(b)
}

/// A taken branch. Its cycles are those from the branch before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Edge {
    pub from_module: ModuleId,
    pub from: FileOffset,
    pub to_module: ModuleId,
    pub to: FileOffset,
    #[serde(flatten)]
    pub weight: Weight,
    /// Known if the recording saved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<BranchKind>,
    pub first_time: FirstSeen,
}

impl Edge {
    /// What tells it from other edges, and orders them.
    pub(crate) fn ends(&self) -> (ModuleId, FileOffset, ModuleId, FileOffset) {
        (self.from_module, self.from, self.to_module, self.to)
    }

    /// Adds another count of the same edge.
    pub(crate) fn add(&mut self, other: &Edge) {
        self.weight += other.weight;
        self.first_time = self.first_time.min(other.first_time);
        self.kind = self.kind.max(other.kind);
    }

    pub fn source(&self) -> Spot {
        Spot {
            module: self.from_module,
            offset: self.from,
        }
    }

    pub fn target(&self) -> Spot {
        Spot {
            module: self.to_module,
            offset: self.to,
        }
    }
}

/// Code that ran straight through, from a branch's target to the next taken branch, inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ExecutedRange {
    pub module: ModuleId,
    pub begin: FileOffset,
    pub end: FileOffset,
    pub count: u64,
    /// The sum over the runs that were timed, or `None` if none was.
    pub cycles: Option<u64>,
    /// How many runs were timed.
    pub timed: u64,
}

/// The classes of mispredict rate that pictures tell apart: the least rate of each, and its name.
pub const MISPREDICT_STEPS: [(f64, &str); 4] = [
    (0.0, "under 1%"),
    (0.01, "1–5%"),
    (0.05, "5–20%"),
    (0.2, "over 20%"),
];

/// The index of a rate's class in [`MISPREDICT_STEPS`].
pub fn mispredict_step(rate: f64) -> usize {
    MISPREDICT_STEPS
        .iter()
        .rposition(|&(least, _)| rate >= least)
        .unwrap_or(0)
}
