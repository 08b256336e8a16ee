//! The result of a pass: what ran, by module and file offset.

use serde::{Deserialize, Serialize};

use super::Summary;
use crate::perfdata::{BranchKind, BuildId, FileOffset};

/// The sums of one or more recordings. A module is an index into `modules`, which has the hottest first.
/// The other lists are sorted by module and offset, and hold each key once.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Profile {
    #[serde(flatten)]
    pub summary: Summary,
    pub modules: Vec<Module>,
    pub edges: Vec<Edge>,
    pub ranges: Vec<Range>,
    pub addresses: Vec<Address>,
}

/// A program, a library, the kernel, or a process's anonymous memory.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Module {
    pub path: String,
    pub build_id: Option<BuildId>,
    /// Only the kernel has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub anchor: Option<Anchor>,
    /// The counts of the edges that start in it.
    pub branches: u64,
    /// The counts of its sampled addresses.
    pub samples: u64,
}

impl Module {
    /// The last part of the path.
    pub fn name(&self) -> &str {
        if self.path.starts_with("//") { &self.path } else { self.path.rsplit('/').next().unwrap_or(&self.path) }
    }
}

/// Where a symbol of the kernel was in this boot, which tells how far the kernel was moved.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Anchor {
    pub symbol: String,
    pub address: FileOffset,
}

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
        self.mispredicts.map(|mispredicts| mispredicts as f64 / self.predictions as f64)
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

/// The sum of what is known.
pub(super) fn add_known(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.zip(b).map(|(a, b)| a + b).or(a).or(b)
}

/// A taken branch. Its cycles are those from the branch before.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Edge {
    pub from_module: u32,
    pub from: FileOffset,
    pub to_module: u32,
    pub to: FileOffset,
    #[serde(flatten)]
    pub weight: Weight,
    /// Known if the recording saved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<BranchKind>,
    /// Nanoseconds from the recording's first sample to the first that has this edge.
    pub first_time: u64,
}

/// Code that ran straight through, from a branch's target to the next taken branch, inclusive.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Range {
    pub module: u32,
    pub begin: FileOffset,
    pub end: FileOffset,
    pub count: u64,
    /// The sum over the runs that were timed, or `None` if none was.
    pub cycles: Option<u64>,
    /// How many runs were timed.
    pub timed: u64,
}

/// An instruction at which samples were taken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Address {
    pub module: u32,
    pub address: FileOffset,
    pub count: u64,
    /// Nanoseconds from the recording's first sample to the first at this address.
    pub first_time: u64,
}

impl Profile {
    /// The edges that start in a module.
    pub fn edges_from(&self, module: u32) -> &[Edge] {
        of_module(&self.edges, module, |edge| edge.from_module)
    }

    pub fn ranges_of(&self, module: u32) -> &[Range] {
        of_module(&self.ranges, module, |range| range.module)
    }

    pub fn addresses_of(&self, module: u32) -> &[Address] {
        of_module(&self.addresses, module, |address| address.module)
    }
}

fn of_module<T>(list: &[T], module: u32, module_of: impl Fn(&T) -> u32) -> &[T] {
    &list[list.partition_point(|item| module_of(item) < module)..list.partition_point(|item| module_of(item) <= module)]
}
