//! Programs and libraries: their symbols, source lines and instructions.

mod binary;
mod demangle;
mod dwarf;
mod instructions;
mod lists;
mod symbols;

pub use binary::{Binary, Bytes, Error, Format};
pub use demangle::demangle;
pub use dwarf::{Frame, Oversized};
pub use instructions::{Arch, Instruction, x86_branch_kind};
pub use symbols::Symbol;
