//! Questions over many stored runs: the summary that is kept of each, and trends. docs/fleet.md
//! gives the rules.

mod summary;
mod trend;

pub use summary::{Figure, RunSummary, SummaryError, is_summary, split_summaries};
pub use trend::{
    Observation, Per, Point, Quantity, QuantityKind, Series, Shift, Trend, TrendBuilder,
};
