//! Branch edges and ranges, summed from the branch stacks of a recording.
//!
//! A [`Pass`] reads a recording into a [`Profile`], which is all that the rest works from.

mod filter;
mod locate;
mod merge;
mod modules;
mod pass;
mod paths;
mod profile;
mod summary;
mod sums;
#[cfg(test)]
mod tests;

pub use filter::{Filter, TimeRange};
pub use pass::{Error, Pass};
pub use profile::{Address, Anchor, Edge, Module, Profile, Range, Weight};
pub use summary::{Dropped, EventSummary, ProcessSummary, Summary};
