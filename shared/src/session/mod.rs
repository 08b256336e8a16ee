//! What ran during a recording: processes, their mappings, and the modules that those show.

mod filter;
mod image;
mod module;
mod modules;
mod space;
mod spaces;

pub use filter::{Filter, TimeRange};
pub(crate) use image::owners;
pub use image::{Evidence, Image, Leniency, Mismatch};
pub(crate) use module::list_modules;
pub use module::{Anchor, Module};
pub(crate) use modules::Modules;
pub use space::Mapping;
pub use spaces::AddressSpaces;
