//! Profiles in the formats of other tools.

mod compilers;

pub use compilers::{Export, ExportError, ExportFormat};
pub(crate) use compilers::{for_compiler, main_module};
