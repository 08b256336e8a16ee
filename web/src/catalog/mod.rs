//! The catalog's pages.

mod compare;
mod cpu_picker;
mod elsewhere;
mod event;
mod frame;
mod links;
mod load;
mod metric;
mod search;
mod top_down;

pub use compare::ComparePage;
pub use cpu_picker::CpuSelect;
pub use event::EventPage;
pub use frame::Tabs;
pub use links::{event_link, item_href};
pub use load::{WithCatalog, catalog, graph};
pub use metric::MetricPage;
pub use search::CatalogPage;
pub use top_down::TopDownPage;
