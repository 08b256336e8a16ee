//! The first release's names for the items of `session`, `profile`, `report` and `export`.

pub use crate::explorer::Explorer;
pub use crate::export::{Export, ExportError, ExportFormat};
pub use crate::profile::{
    Address, Dropped, Edge, Error, EventSummary, FirstSeen, MISPREDICT_STEPS, ModuleError, Pass,
    ProcessSummary, Profile, Range, Sum, Summary, Weight, mispredict_step,
};
pub use crate::report::{DEFAULT_COLD, FunctionError, Graph};
pub use crate::session::{Anchor, Evidence, Filter, Image, Leniency, Mismatch, Module, TimeRange};

/// The first release's names for the items of [`crate::report`].
pub mod report {
    pub use crate::address::Spot;
    pub use crate::report::{Arc, Cell, Detail, Line, Row, Scope, Style, Table, View};
}
