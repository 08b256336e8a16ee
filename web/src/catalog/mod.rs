//! What any page needs of the catalog: loading it, linking into it and choosing a CPU from it.

pub(crate) mod cpu_picker;
pub(crate) mod frame;
pub(crate) mod links;
mod load;

pub use cpu_picker::CpuSelect;
pub use frame::Tabs;
pub use links::{event_link, item_href};
pub use load::{WithCatalog, catalog, graph};
