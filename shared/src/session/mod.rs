//! What ran during a recording: processes, threads, mappings and the modules that those show. It
//! gives each sample a thread, a weight and places in modules.

mod filter;
mod image;
mod matching;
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
pub use image::Image;
pub(crate) use matching::{Candidates, Refusal};
pub use matching::{Evidence, Leniency, Mismatch};
pub(crate) use module::list_modules;
pub use module::{Anchor, Module};
pub(crate) use modules::Modules;
pub use offered::Offered;
pub(crate) use offered::may_be_packed_for;
pub use space::Mapping;
pub use spaces::AddressSpaces;
pub(crate) use state::Session;
pub use threads::{Thread, ThreadId};
pub use weights::EventId;
pub(crate) use weights::{Weighed, Weigher};
