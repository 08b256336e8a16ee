//! How much a pass may hold. At all of these limits at once it takes under 4 GiB, which is what a
//! browser's worker has.

use crate::perfdata;
use crate::text::{bytes, thousands};

/// Distinct sampled addresses, and pairs of a branch and the range before it. The table would
/// double just past this.
pub(crate) const MAX_PATHS: usize = 4_000_000;
/// The edges, ranges and addresses of several recordings together. A path is an edge and a range.
pub(crate) const MAX_SUMMED: usize = 2 * MAX_PATHS;
/// The mappings in force, and the processes and modules that there have been.
pub(crate) const MAX_MAPPINGS: usize = 2_000_000;
/// The modules that ran, each counted for every 4 GiB of it that did. With the most that one sample
/// can add, their numbers still fit in a path's key.
pub(crate) const MAX_WINDOWS: usize = 250_000;
/// The paths of all modules together.
pub(crate) const MAX_PATH_BYTES: usize = 64 << 20;

/// The nodes of the tree of stacks, with the distinct frames and the sums of each event.
pub(super) const MAX_STACK_ENTRIES: usize = 14_000_000;
/// The threads, each counted for every event and every bucket of its timeline.
pub(super) const MAX_ACTIVITIES: usize = 16_000_000;
/// The samples of a pass that keeps each one.
pub(super) const MAX_LOGGED: usize = 5_000_000;

/// Why a recording gives no profile.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error(transparent)]
    Sums(#[from] SumError),
    #[error(
        "the call stacks have more than {} distinct frames and paths: filter by process or time",
        thousands(MAX_STACK_ENTRIES as u64)
    )]
    TooManyStacks,
    #[error(
        "the threads, counted for each event and each part of their timelines, are more than {}",
        thousands(MAX_ACTIVITIES as u64)
    )]
    TooManyThreads,
    #[error(
        "this format holds every sample, and there are more than {}: filter by event, process or time",
        thousands(MAX_LOGGED as u64)
    )]
    TooManySamples,
}

impl From<perfdata::Error> for Error {
    fn from(error: perfdata::Error) -> Self {
        Error::Sums(error.into())
    }
}

/// Why a recording gives no sums of any kind, be it read with its call stacks or without.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum SumError {
    #[error(transparent)]
    Recording(#[from] perfdata::Error),
    #[error(
        "the recording has more than {} distinct branch paths and addresses: filter it by process or time",
        thousands(MAX_PATHS as u64)
    )]
    TooManyPaths,
    #[error(
        "the recordings together have more than {} distinct edges, ranges and addresses: sum fewer, or filter them",
        thousands(MAX_SUMMED as u64)
    )]
    TooMuchToSum,
    #[error("the recording has more than {} mappings, processes, threads and modules", thousands(MAX_MAPPINGS as u64))]
    TooManyMappings,
    #[error("more than {} modules ran in the recording: filter it by process or time", thousands(MAX_WINDOWS as u64))]
    TooManyModules,
    #[error("the paths of the recording's modules take more than {}", bytes(MAX_PATH_BYTES as u64))]
    PathsTooLong,
}
