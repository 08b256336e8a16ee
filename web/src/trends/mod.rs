//! The Trends page: a count, a metric or a function's weight over many stored runs.

mod chart;
mod choices;
mod page;
mod quantities;
mod shifts;

pub use page::TrendsPage;
