//! The result of a pass: what ran, by module and file offset.

use serde::{Deserialize, Serialize};

use super::Summary;
use super::report::Spot;
use crate::perfdata::{BranchKind, BuildId, FileOffset, RuntimeAddress};
use crate::text::{printable, thousands};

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
    /// Only a module of the kernel has one: where its offset 0 was in this boot.
    #[serde(skip)]
    pub loaded_at: Option<RuntimeAddress>,
    /// The counts of the edges that start in it.
    pub branches: u64,
    /// The counts of its sampled addresses. `None` if the profile has none of any module.
    pub samples: Option<u64>,
}

impl Module {
    /// Followed by a pid, the path of that process's anonymous memory.
    pub(super) const ANONYMOUS: &str = "//anon:";

    /// The process whose anonymous memory this is, such as the output of a JIT compiler.
    pub fn anonymous_of(&self) -> Option<u32> {
        self.path.strip_prefix(Self::ANONYMOUS)?.parse().ok()
    }

    /// Whether it is a program or a library, and not the kernel or anonymous memory.
    pub fn is_file(&self) -> bool {
        self.path.starts_with('/') && !self.path.starts_with("//") && self.loaded_at.is_none()
    }

    /// Whether it is a file, and not named as shared libraries are.
    pub fn is_program(&self) -> bool {
        self.is_file() && !self.name().split('.').skip(1).any(|part| part == "so")
    }

    /// The last part of the path.
    pub fn name(&self) -> &str {
        if self.path.starts_with("//") {
            &self.path
        } else {
            self.path.rsplit('/').next().unwrap_or(&self.path)
        }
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
        weights.for_each(|weight| sum += weight);
        sum
    }
}

/// The sum of what is known.
pub(super) fn add_known(a: Option<u64>, b: Option<u64>) -> Option<u64> {
    a.zip(b).map(|(a, b)| a + b).or(a).or(b)
}

/// When the first sample that has something was taken. Samples without a time still have an order, after all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FirstSeen(u64);

impl FirstSeen {
    const UNTIMED: u64 = 1 << 63;
    /// After any other.
    pub(super) const LAST: FirstSeen = FirstSeen(u64::MAX);

    /// Of the sample with this number, which was taken so many `nanoseconds` after the recording's first.
    pub(super) fn new(nanoseconds: Option<u64>, number: u64) -> Self {
        FirstSeen(nanoseconds.map_or(Self::UNTIMED | number, |time| time.min(Self::UNTIMED - 1)))
    }

    /// From the recording's first sample.
    pub fn nanoseconds(self) -> Option<u64> {
        (self.0 < Self::UNTIMED).then_some(self.0)
    }
}

impl Serialize for FirstSeen {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.nanoseconds().serialize(serializer)
    }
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
    pub first_time: FirstSeen,
}

impl Edge {
    /// What tells it from other edges, and orders them.
    pub(super) fn ends(&self) -> (u32, FileOffset, u32, FileOffset) {
        (self.from_module, self.from, self.to_module, self.to)
    }

    /// Adds another count of the same edge.
    pub(super) fn add(&mut self, other: &Edge) {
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
    pub first_time: FirstSeen,
}

/// Why a name picks no module. Each has the modules that the user may have meant.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ModuleError {
    #[error("no module matches `{0}`. The hottest are:\n{1}")]
    Unknown(String, String),
    #[error("several modules match `{0}`; give a whole path or a build id:\n{1}")]
    Ambiguous(String, String),
}

impl Profile {
    /// The module that has this path, or else this file name, start of a build id, or part of a path.
    pub fn find_module(&self, wanted: &str) -> Result<u32, ModuleError> {
        let id = wanted.to_ascii_lowercase();
        let tests: [&dyn Fn(&Module) -> bool; 4] = [
            &|module| module.path == wanted,
            &|module| module.name() == wanted,
            &|module| {
                id.len() >= 6
                    && module
                        .build_id
                        .as_ref()
                        .is_some_and(|own| own.to_string().starts_with(&id))
            },
            &|module| module.path.contains(wanted),
        ];
        for test in tests {
            let found: Vec<_> = (0..)
                .zip(&self.modules)
                .filter(|(_, module)| test(module))
                .collect();
            match found[..] {
                [] => {}
                [(index, _)] => return Ok(index),
                _ => {
                    return Err(ModuleError::Ambiguous(
                        wanted.into(),
                        list(found.iter().map(|(_, module)| *module)),
                    ));
                }
            }
        }
        Err(ModuleError::Unknown(
            wanted.into(),
            list(self.modules.iter()),
        ))
    }

    /// Keeps only what touches a module. The modules keep their numbers.
    pub fn restrict(&mut self, module: u32) {
        self.edges
            .retain(|edge| edge.from_module == module || edge.to_module == module);
        self.ranges.retain(|range| range.module == module);
        self.addresses.retain(|address| address.module == module);
    }

    /// The edges that start in a module.
    pub(super) fn edges_from(&self, module: u32) -> &[Edge] {
        between(&self.edges, module, module + 1, |edge| edge.from_module)
    }

    /// The edges that have both ends in a module.
    pub(super) fn edges_inside(&self, module: u32) -> impl Iterator<Item = &Edge> {
        self.edges_from(module)
            .iter()
            .filter(move |edge| edge.to_module == module)
    }

    /// The edges whose sources are from `begin` up to `end` of a module.
    pub(super) fn edges_within(&self, module: u32, begin: u64, end: u64) -> &[Edge] {
        between(&self.edges, (module, begin), (module, end), |edge| {
            (edge.from_module, edge.from.0)
        })
    }

    pub(super) fn addresses_within(&self, module: u32, begin: u64, end: u64) -> &[Address] {
        between(&self.addresses, (module, begin), (module, end), |address| {
            (address.module, address.address.0)
        })
    }

    pub(super) fn ranges_of(&self, module: u32) -> &[Range] {
        between(&self.ranges, module, module + 1, |range| range.module)
    }

    pub(super) fn addresses_of(&self, module: u32) -> &[Address] {
        between(&self.addresses, module, module + 1, |address| {
            address.module
        })
    }
}

/// The first few modules, one to a line, with how much of the profile each has.
pub(super) fn list<'a>(modules: impl Iterator<Item = &'a Module>) -> String {
    let line = |Module {
                    path,
                    build_id,
                    branches,
                    samples,
                    ..
                }: &Module| {
        let id = build_id
            .as_ref()
            .map(|id| format!(", build id {id}"))
            .unwrap_or_default();
        let samples = samples
            .map(|samples| format!(", {} samples", thousands(samples)))
            .unwrap_or_default();
        format!(
            "  {} ({} branches{samples}{id})",
            printable(path),
            thousands(*branches)
        )
    };
    modules.take(8).map(line).collect::<Vec<_>>().join("\n")
}

/// The items of a sorted list whose keys are from `first` up to `end`.
fn between<T, K: Ord>(list: &[T], first: K, end: K, key: impl Fn(&T) -> K) -> &[T] {
    &list[list.partition_point(|item| key(item) < first)
        ..list.partition_point(|item| key(item) < end)]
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
