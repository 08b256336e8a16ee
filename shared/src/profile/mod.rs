//! What one pass over a recording sums: its `samples`, its call `stacks` and its `branches`. Each
//! kind adds and merges by itself.
//!
//! ```
//! use pmuscope_shared::profile::{Pass, PassOptions};
//!
//! # let recording = include_bytes!("../../../static/sample/words.data");
//! let profile = Pass::read_all(recording, PassOptions::new(Default::default()))?;
//! let weight: u64 = profile.stacks.sums.iter().map(|stack| stack.sum.period).sum();
//! let kept: u64 = profile.events.iter().map(|event| event.kept.period).sum();
//! assert_eq!(weight, kept);
//! # Ok::<(), pmuscope_shared::profile::Error>(())
//! ```

mod accumulator;
pub(crate) mod branches;
mod first_seen;
mod jit;
mod limits;
mod lookup;
mod merge;
mod normalize;
mod pass;
mod samples;
mod stacks;
mod summary;
#[cfg(test)]
pub(crate) mod tests;
pub(crate) mod waits;

use std::collections::{BTreeMap, BTreeSet};

pub use self::branches::{Edge, ExecutedRange, MISPREDICT_STEPS, Weight, mispredict_step};
pub use self::first_seen::FirstSeen;
pub use self::limits::{Error, SumError};
pub use self::lookup::ModuleError;
pub(crate) use self::lookup::{between, find_module};
pub use self::merge::Merger;
pub(crate) use self::normalize::sum_by_key;
pub(crate) use self::pass::Driver;
pub use self::pass::{Pass, PassOptions};
pub(crate) use self::samples::FIRST_BUCKET_NANOSECONDS;
pub use self::samples::{
    Activity, Bucket, EventChoice, MAX_BUCKETS, SampleSum, SampledAddress, SampledEvent,
};
pub use self::stacks::{
    FindImage, FrameId, LoggedSample, MAX_SLICES, SliceSum, StackEnd, StackFrame, StackId,
    StackNode, StackSum, Stacks,
};
pub use self::summary::{Dropped, EventSummary, ProcessSummary, Summary};
pub use crate::session::spelling::{OFF_CPU, WALL_TIME};
use crate::session::{Module, Thread};

/// The sums of one or more recordings.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Profile {
    pub summary: Summary,
    /// The hottest first. Elsewhere a module is an index into these.
    pub modules: Vec<Module>,
    /// In the recording's order.
    pub events: Vec<SampledEvent>,
    pub threads: Vec<Thread>,
    /// Sorted by their ends.
    pub edges: Vec<Edge>,
    /// Sorted by their ends.
    pub ranges: Vec<ExecutedRange>,
    /// Sorted by place, and then by event.
    pub addresses: Vec<SampledAddress>,
    pub activities: Vec<Activity>,
    /// How long each bucket of the activities is.
    pub bucket_nanoseconds: u64,
    pub stacks: Stacks,
    pub(crate) waits: waits::Waits,
    /// The inodes that were mapped at each path, where the mappings have no build ids.
    pub inodes: BTreeMap<String, BTreeSet<u64>>,
}

impl Profile {
    /// What the profile can be shown of. Different events are never added.
    pub fn event_choices(&self) -> Vec<EventChoice> {
        samples::event_choices(&self.events)
    }
}
