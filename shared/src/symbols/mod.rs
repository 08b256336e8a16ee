//! Programs and libraries: their symbols, source lines and instructions.

mod binary;
mod demangle;
mod dwarf;
mod index;
mod instructions;
mod lists;
mod sources;
pub(crate) mod unwind;

pub use binary::{Binary, Bytes, Error, Format};
pub use demangle::demangle;
pub use dwarf::{Frame, Oversized};
pub use index::Symbol;
pub use instructions::{Arch, Instruction, x86_branch_kind};
pub use sources::Sources;
