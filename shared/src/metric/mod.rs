//! Metrics: formulas over counts. docs/metrics.md gives the rules.
//!
//! A [`Graph`] holds the formulas of one CPU, from the catalog or from one of Intel's TMA
//! [`Sheet`]s. An [`Analysis`] binds it to the columns of some counts, and gives the [`Values`] of
//! each row.

mod advice;
mod analysis;
mod definition;
mod dot;
mod formula;
mod generic;
mod graph;
mod models;
mod selection;
mod sheet;
mod side_by_side;
mod top_down;
mod verdict;

pub use advice::{Commands, counting_commands, sampling_command};
pub use analysis::{Analysis, Explanation, Flag, Missing, Report, Source, Step, Value, Values};
pub use definition::{Definition, GENERIC_GROUP, TreePosition};
pub use dot::dot;
pub use formula::{MAX_LENGTH, MAX_NESTING};
pub use graph::{
    Facts, Graph, GraphCache, MetricId, Needs, Parameter, Piece, Problem, ProblemKind, Target,
};
pub use models::{could_come_from, fitting_models};
pub use sheet::{
    Layout, Overrides, Sheet, SheetCpu, SheetError, SheetMetric, SheetMetrics, SheetProblem,
    column_range,
};
pub use side_by_side::{Pair, Side, mismatch, side_by_side};
pub use top_down::{Tree, TreeNode};
pub use verdict::Verdict;

// The first release had these two here.
pub use crate::counters::{SelectError, event_base_name};

#[deprecated(note = "renamed to `TreePosition`")]
pub type Place = TreePosition;
#[deprecated(note = "renamed to `MAX_LENGTH`")]
pub const MOST_LENGTH: usize = MAX_LENGTH;
#[deprecated(note = "renamed to `MAX_NESTING`")]
pub const MOST_NESTING: usize = MAX_NESTING;

#[cfg(test)]
mod tests;
