//! Finding a function's caller from its registers and a copy of the stack, on x86-64 and AArch64.
//!
//! gimli reads the call frame information and evaluates its expressions. An [`UnwindTable`] turns
//! that into a [`Rule`] for one address, and the rule takes one step. When a step can't be made it
//! says so, since a stack that is marked as cut short is worth more than one with a guess in it.

mod machine;
mod rule;
mod unwind_table;

pub(crate) use machine::{Machine, Registers};
pub(crate) use rule::{Rule, StackCopy, Step};
pub(crate) use unwind_table::UnwindTable;
