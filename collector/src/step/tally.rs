//! Counts why paths ended, and why samples have none.

use std::collections::BTreeMap;

use pmuscope_shared::text::thousands;
use serde_json::{Value, json};

use super::DENIED;
use super::interpreter::{End, PredictedPath};

/// Why a sample has no path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Miss {
    /// The thread ran on before its memory had been copied.
    RanOn,
    /// Its path was left out to keep the cost down.
    Paced,
    Denied,
    Not64Bit,
}

#[derive(Default)]
pub struct Tally {
    samples: u64,
    branches: u64,
    ends: BTreeMap<(End, Option<String>), u64>,
    misses: BTreeMap<Miss, u64>,
}

impl Tally {
    pub(super) fn count(&mut self, path: Result<PredictedPath, Miss>) {
        self.samples += 1;
        match path {
            Ok(path) if path.end == End::RanOn && path.branches.is_empty() => {
                *self.misses.entry(Miss::RanOn).or_default() += 1;
            }
            Ok(path) => {
                self.branches += path.branches.len() as u64;
                *self.ends.entry((path.end, path.culprit)).or_default() += 1;
            }
            Err(miss) => *self.misses.entry(miss).or_default() += 1,
        }
    }

    pub(super) fn add(&mut self, other: Tally) {
        self.samples += other.samples;
        self.branches += other.branches;
        for (end, count) in other.ends {
            *self.ends.entry(end).or_default() += count;
        }
        for (miss, count) in other.misses {
            *self.misses.entry(miss).or_default() += count;
        }
    }

    /// The taken branches of all paths.
    pub fn branches(&self) -> u64 {
        self.branches
    }

    /// `period` is the nanoseconds of CPU time for each sample. The ends come commonest first.
    pub fn to_json(&self, period: u64) -> Value {
        let mut ends: Vec<_> = self.ends.iter().collect();
        ends.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
        let ends = ends.into_iter().map(|((reason, instruction), count)| {
            json!({"reason": reason, "instruction": instruction, "count": count})
        });
        json!({
            "branches": self.branches,
            "period": period,
            "missed": self.misses,
            "ends": Vec::from_iter(ends),
        })
    }

    /// What the user should be warned of.
    pub(super) fn notes(&self) -> Vec<String> {
        let of_all = |count| {
            format!(
                "{} of {} samples",
                thousands(count),
                thousands(self.samples)
            )
        };
        let mut notes = Vec::new();
        for (miss, &count) in &self.misses {
            let why = match miss {
                Miss::Paced => continue,
                // Some always do, at random, and that only lowers the rate.
                Miss::RanOn if count <= self.samples / 2 => continue,
                Miss::RanOn => {
                    "the thread ran on before pmuscope got its CPU. Run as root, or with a \
                     real-time limit (ulimit -r) above the program's priority"
                }
                Miss::Denied => DENIED,
                Miss::Not64Bit => "32-bit code can't be interpreted",
            };
            notes.push(format!("{} have no branch stack: {why}", of_all(count)));
        }

        let is_unknown = |end| {
            matches!(
                end,
                End::UnknownBranch | End::UnknownStore | End::Unsupported
            )
        };
        let ends = self.ends.iter().filter(|((end, _), _)| is_unknown(*end));
        let unknown: u64 = ends.map(|(_, count)| count).sum();
        if unknown > self.ends.values().sum::<u64>() / 2 {
            notes.push(format!(
                "the paths of {} ended early at an unknown value, so some code has too few \
                 branches. --format json tells where they ended",
                of_all(unknown)
            ));
        }
        notes
    }
}
