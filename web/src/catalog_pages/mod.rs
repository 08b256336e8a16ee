//! The catalog's pages. They build on `catalog`, and show parts of `metrics` and `runs`.

mod compare;
mod elsewhere;
mod event;
mod kernel_event;
mod metric;
mod search;
mod top_down;

pub use compare::ComparePage;
pub use event::EventPage;
pub use metric::MetricPage;
pub use search::CatalogPage;
pub use top_down::TopDownPage;
