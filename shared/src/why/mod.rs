//! From a recording with its waits, and counts of the same run, to a few findings. docs/why.md
//! gives the rules.
//!
//! `classify` gives each stretch of a thread's time its kind, and `share` its part of the wall
//! time. `place` finds the user's own function in a stack, `bottleneck` reads the top-down tree,
//! and `findings` puts it in words.

mod bottleneck;
mod classify;
mod findings;
mod kind;
mod place;
mod share;
#[cfg(test)]
mod tests;

pub use bottleneck::{Bottleneck, locating_events};
pub use findings::diagnose;
pub use kind::Kind;
use serde::{Deserialize, Serialize};

use crate::address::FileOffset;
use crate::text::{number, percent};

/// The paths under which a result's findings and its counts are packed into its recording.
pub const FINDINGS_FILE: &str = "pmuscope:findings.json";
pub const COUNTS_FILE: &str = "pmuscope:counts.pmurun";
const VERSION: u32 = 1;
/// A first finding with less of the time does not stand out.
const STANDS_OUT: f64 = 0.1;
/// A shorter run has only a handful of samples.
const MIN_SECONDS: f64 = 0.02;

/// What is known of a run beside its recording.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Facts {
    /// The command or the process, for people.
    pub subject: String,
    /// The process whose time is explained. By default it is the first that the recording has.
    pub pid: Option<u32>,
    /// How many CPUs it could run on.
    pub cpus: Option<usize>,
    /// The share of its CPU time that the kernel has accounted to itself.
    pub kernel_share: Option<f64>,
    /// What a page fault costs on this machine.
    pub fault_nanoseconds: Option<f64>,
    /// How long its cgroup's quota kept it from CPUs, summed over those.
    pub throttled_nanoseconds: f64,
    pub bottleneck: Option<Bottleneck>,
    /// The name of the event that was sampled to locate the bottleneck.
    pub locating_event: Option<String>,
}

/// The result. It is also the JSON of `pmuscope why`, and what a saved result holds.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The largest first. Their shares do not overlap.
    pub findings: Vec<Finding>,
    /// All of the wall time by kind, the largest first.
    pub split: Vec<Part>,
    pub subject: String,
    pub seconds: f64,
    /// What could not be seen, and why.
    pub notes: Vec<String>,
    version: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Part {
    pub kind: Kind,
    pub share: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finding {
    pub kind: Kind,
    /// Of the wall time.
    pub share: f64,
    /// The user's own nearest function. `None` if no stack tells.
    pub function: Option<String>,
    /// The path of its program or library.
    pub module: Option<String>,
    /// Its line with most of the share, as `FILE:LINE`.
    pub source: Option<String>,
    /// Where that line is in the module's file.
    pub offset: Option<FileOffset>,
    /// Whether much of the share was inferred, beyond being sampled.
    pub estimate: bool,
    pub evidence: String,
    pub advice: String,
    /// The event of the recording whose profile shows it.
    pub event: String,
    /// The node of the top-down tree that it is of.
    pub metric: Option<String>,
}

/// Why the findings of a saved result can't be read.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ReadError {
    #[error("its findings need a newer pmuscope")]
    Newer,
    #[error("its findings are damaged")]
    Damaged,
}

impl Diagnosis {
    /// Reads what [`FINDINGS_FILE`] holds.
    pub fn read(json: &[u8]) -> Result<Self, ReadError> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        match serde_json::from_slice(json).or(Err(ReadError::Damaged))? {
            Versioned { version: VERSION } => {
                serde_json::from_slice(json).or(Err(ReadError::Damaged))
            }
            _ => Err(ReadError::Newer),
        }
    }

    /// The time and its split, in a sentence.
    pub fn summary(&self) -> String {
        let parts = self.split.iter().filter(|part| part.share >= 0.01);
        let parts = Vec::from_iter(
            parts.map(|part| format!("{} {}", percent(part.share), part.kind.title())),
        );
        format!("{} s: {}.", number(self.seconds), parts.join(", "))
    }

    /// What to say if no finding is large.
    pub fn flatness(&self) -> Option<&'static str> {
        if self.seconds < MIN_SECONDS {
            return Some(
                "It ended too soon for samples to tell where. Give it more work, or run it many \
                 times in a script.",
            );
        }
        let stands_out = self
            .findings
            .first()
            .is_some_and(|first| first.share >= STANDS_OUT);
        (!stands_out).then_some("Nothing stands out: no one function has a tenth of the time.")
    }
}

impl Finding {
    /// Its share, with a `~` if that is an estimate.
    pub fn share_text(&self) -> String {
        crate::text::measured_as(Some(self.share), self.estimate, percent)
    }

    /// Its line without the folders, or else its module's name if the function's does not have
    /// that.
    pub fn short_place(&self) -> Option<&str> {
        let path = self.source.as_ref().or(self.module.as_ref())?;
        let place = path.rsplit('/').next()?;
        let function = self.function.as_deref().unwrap_or_default();
        (!function.starts_with(&format!("{place}+"))).then_some(place)
    }
}
