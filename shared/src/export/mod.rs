//! Profiles in the formats of other tools.

mod change_svg;
mod compilers;
mod firefox;
mod flame_svg;
mod folded;
mod pprof;
mod recipe;
mod stacks;

pub use change_svg::write_change_svg;
pub use compilers::{Export, ExportError, ExportFormat};
pub(crate) use compilers::{for_compiler, main_module};
pub use recipe::{Recipe, recipe};
pub use stacks::{StackExport, StackFormat, write_stacks};
