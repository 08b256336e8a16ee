//! Programs and libraries: their symbols, source lines and instructions.

mod binary;
mod demangle;
mod dwarf;
mod instructions;
mod lists;
mod sources;
#[expect(
    clippy::module_inception,
    reason = "a binary's symbols are one part of this folder"
)]
mod symbols;
pub(crate) mod unwind;

pub use binary::{Binary, Bytes, Error, Format};
pub use demangle::demangle;
pub use dwarf::{Frame, Oversized};
pub use instructions::{Arch, Instruction, x86_branch_kind};
pub use sources::Sources;
pub use symbols::Symbol;
