//! What ran during a recording: processes, threads, mappings and the modules that those show. It
//! gives each sample a thread, a weight and places in modules.

mod filter;
mod image;
mod module;
mod modules;
mod offered;
mod space;
mod spaces;
pub(crate) mod spelling;
mod state;
mod threads;
mod weights;

pub use filter::{Filter, TimeRange};
pub(crate) use image::owners;
pub use image::{Evidence, Image, Leniency, Mismatch};
pub(crate) use module::list_modules;
pub use module::{Anchor, Module};
pub(crate) use modules::Modules;
pub use offered::Offered;
pub use space::Mapping;
pub use spaces::AddressSpaces;
pub(crate) use state::Session;
pub use threads::{Thread, ThreadId};
pub use weights::EventId;
pub(crate) use weights::{Weighed, Weigher};
