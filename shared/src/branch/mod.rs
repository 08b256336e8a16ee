//! The interface of the first release, which programs written against it keep using.
//!
//! Most of these items have moved to `session`, `profile`, `report` and `export`. [`Profile`],
//! [`Pass`] and [`Sum`] could not take periods and call stacks without breaking their callers, so
//! they convert to and from their successors in [`crate::profile`].

mod pass;
mod profile;

pub use self::pass::{Pass, Sum};
pub use self::profile::{Address, Profile};
pub use crate::explorer::Explorer;
pub use crate::export::{Export, ExportError, ExportFormat};
pub use crate::profile::{
    Dropped, Edge, EventSummary, FirstSeen, MISPREDICT_STEPS, ModuleError, ProcessSummary,
    SumError as Error, Summary, Weight, mispredict_step,
};
pub use crate::report::{DEFAULT_COLD, FunctionError, Graph};
pub use crate::session::{Anchor, Evidence, Filter, Image, Leniency, Mismatch, Module, TimeRange};

#[deprecated(note = "renamed to `profile::ExecutedRange`")]
pub type Range = crate::profile::ExecutedRange;

/// The first release's names for the items of [`crate::report`].
pub mod report {
    pub use crate::address::Spot;
    pub use crate::report::{Cell, Detail, Line, Row, Scope, Style, Table, View};

    #[deprecated(note = "renamed to `report::BranchArc`")]
    pub type Arc = crate::report::BranchArc;
}
