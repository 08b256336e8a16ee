//! Branch edges and ranges, summed from the branch stacks of a recording.
//!
//! A [`Pass`] reads a recording into a [`Profile`], which is all that the rest works from.

mod explorer;
mod filter;
mod locate;
mod merge;
mod modules;
mod pass;
mod paths;
mod profile;
pub mod report;
mod summary;
mod sums;
#[cfg(test)]
mod tests;

pub use explorer::Explorer;
pub use filter::{Filter, TimeRange};
pub use pass::{Error, Pass};
pub use profile::{
    Address, Anchor, Edge, MISPREDICT_STEPS, Module, ModuleError, Profile, Range, Weight, mispredict_step,
};
pub use summary::{Dropped, EventSummary, ProcessSummary, Summary};
