//! Branch edges and ranges, summed from the branch stacks of a recording.
//!
//! A [`Pass`] reads a recording into a [`Profile`], which is all that the rest works from. An [`Explorer`] joins that
//! with binaries, finds the `code` in it, and answers with the tables of [`report`], a [`Graph`] or an [`Export`].

mod code;
mod explorer;
mod export;
mod filter;
mod graph;
mod image;
mod limits;
mod locate;
mod merge;
mod modules;
mod pass;
mod paths;
mod profile;
pub mod report;
mod summary;
mod sums;
mod table;
#[cfg(test)]
mod tests;

pub use explorer::{Explorer, FunctionError};
pub use export::{Export, ExportError, ExportFormat};
pub use filter::{Filter, TimeRange};
pub use graph::{DEFAULT_COLD, Graph};
pub use image::{Evidence, Image, Leniency, Mismatch};
pub use limits::Error;
pub use merge::Sum;
pub use pass::Pass;
pub use profile::{
    Address, Anchor, Edge, FirstSeen, MISPREDICT_STEPS, Module, ModuleError, Profile, Range,
    Weight, mispredict_step,
};
pub use summary::{Dropped, EventSummary, ProcessSummary, Summary};
