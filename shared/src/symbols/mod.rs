//! Programs and libraries: their symbols, source lines and instructions.

mod binary;
mod companions;
mod compressed;
mod demangle;
mod dwarf;
mod index;
mod instructions;
pub(crate) mod jitdump;
mod kernel_module;
mod lists;
mod plt;
mod sources;
pub(crate) mod unwind;

pub use binary::{Binary, Bytes, Error, Format};
pub use companions::{Companion, Companions, FindCompanion};
pub use demangle::demangle;
pub use dwarf::{Frame, Oversized, SourceChecksum};
pub use index::Symbol;
pub use instructions::{Arch, Instruction, x86_branch_kind};
pub(crate) use sources::shared_parts;
pub use sources::{SourceMatch, Sources};
