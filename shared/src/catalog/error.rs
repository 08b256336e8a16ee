//! What can go wrong with a catalog.

use super::{FORMAT_VERSION, MAX_BYTES};

/// A catalog file that cannot be read.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CatalogError {
    #[error("not a pmuscope catalog; `pmuscope catalog update` makes one")]
    NotACatalog,
    #[error(
        "the catalog has format version {0}, and this pmuscope reads up to {FORMAT_VERSION}; \
         upgrade pmuscope"
    )]
    TooNew(u32),
    #[error("the catalog is past the limit of {} MiB, stored or inflated, of a million records, or of 1 MiB in a block", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the catalog is damaged ({0}); `pmuscope catalog update` makes a new one")]
    Damaged(&'static str),
}

/// Event data that cannot be imported.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ImportError {
    #[error("{file}:{line}: {problem}")]
    InFile {
        file: String,
        line: usize,
        problem: String,
    },
    #[error("no architecture `{wanted}` in the event data, which has {}", .known.join(", "))]
    NoSuchArchitecture { wanted: String, known: Vec<String> },
    #[error(
        "no events found; expected the layout of the kernel's tools/perf/pmu-events/arch, as in \
         x86/skylake/cache.json"
    )]
    Empty,
    #[error("the event data has {0} models, past the limit of {max}", max = u16::MAX)]
    TooManyModels(usize),
}

/// A name or id that does not choose one CPU model.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum CpuError {
    #[error("the catalog has no CPU `{name}`{}", .nearest.as_ref().map(|id| format!("; did you mean {id}?")).unwrap_or_default())]
    Unknown {
        name: String,
        nearest: Option<String>,
    },
    #[error("`{name}` could be {}", .candidates.join(", "))]
    Ambiguous {
        name: String,
        candidates: Vec<String>,
    },
    #[error("`{name}` needs its stepping, as in {name}-4, to choose between {}", .candidates.join(" and "))]
    NeedsStepping {
        name: String,
        candidates: Vec<String>,
    },
}
