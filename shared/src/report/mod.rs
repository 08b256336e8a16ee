//! What can be asked of a profile and its symbols: tables, graphs, and one function in full.

mod annotated;
mod any_view;
mod branches;
pub(crate) mod code;
mod compare;
mod detail;
mod graph;
mod line_counts;
mod metrics;
mod notes;
mod search;
pub mod stacks;
mod symbolized;
mod table;
#[cfg(test)]
mod tests;
mod totals;
mod unnamed;
mod view;

pub use self::unnamed::{Absence, Reader, name_notes};
pub use annotated::{Annotated, InstructionWeight, SourceLine, annotate};
pub use any_view::AnyView;
pub use branches::arcs::BranchArc;
pub(crate) use branches::arcs::arcs;
pub(crate) use branches::functions::source_files;
pub(crate) use compare::{Comparison, unpaired_events, unpaired_modules};
pub(crate) use detail::detail;
pub use detail::{Detail, Line};
pub(crate) use graph::graph;
pub use graph::{DEFAULT_COLD, Graph};
pub use line_counts::LineCounts;
pub use metrics::{EventWeights, PlaceMetrics, SampledPlace, SampledValue};
pub use notes::{branch_notes, stack_facts, stack_notes};
pub use search::FunctionError;
pub(crate) use search::find_function;
pub use symbolized::Symbolized;
use table::share;
pub use table::{Cell, Row, Style, Table};
pub(crate) use view::table;
pub use view::{Scope, View};
