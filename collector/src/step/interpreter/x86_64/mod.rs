//! The interpreter for x86-64.

mod arithmetic;
mod bits;
mod cache;
mod control;
mod decode;
mod flags;
mod float;
mod lanes;
mod masks;
mod moves;
mod opaque;
mod operands;
mod registers;
mod shifts;
mod shuffles;
#[cfg(test)]
pub(super) mod tests;
mod text;
mod vector_moves;

use iced_x86::Mnemonic;
use pmuscope_shared::perfdata::{Branch, BranchKind};

use self::cache::Cache;
use self::decode::Decoded;
pub use self::registers::Registers;
use super::{End, Memory, Step};

/// Does what one instruction does. The instruction pointer is already past it.
type Handler = fn(&mut Cpu, &Decoded) -> Step;

/// The state that an instruction works on.
struct Cpu<'a, 'm> {
    registers: &'a mut Registers,
    memory: &'a mut Memory<'m>,
    /// Set by an instruction that takes a branch.
    taken: Option<BranchKind>,
    last_opaque: &'a mut Option<Mnemonic>,
}

/// Keeps decoded instructions from one path to the next.
#[derive(Default)]
pub struct Interpreter {
    cache: Cache,
    /// The last instruction whose results were made unknown for want of a handler.
    last_opaque: Option<Mnemonic>,
    /// The instruction that ended the path.
    failed: Option<Mnemonic>,
}

impl Interpreter {
    /// Interprets one instruction, and gives the branch if it takes one. After an error the state
    /// is of no further use.
    #[inline]
    pub fn step(&mut self, registers: &mut Registers, memory: &mut Memory) -> Step<Option<Branch>> {
        let address = registers.ip;
        let instruction = self.cache.decode(address, memory)?;
        registers.ip = address.wrapping_add(instruction.length.into());

        let mut cpu = Cpu {
            registers,
            memory,
            taken: None,
            last_opaque: &mut self.last_opaque,
        };
        if let Err(end) = (instruction.handler)(&mut cpu, instruction) {
            self.failed = Some(instruction.mnemonic);
            return Err(end);
        }
        let taken = cpu.taken;
        Ok(taken.map(|kind| Branch::new(address, registers.ip).with_kind(kind)))
    }

    /// Names the instruction to blame for `end`, and forgets the path.
    pub fn take_culprit(&mut self, end: End) -> Option<String> {
        let last_opaque = self.last_opaque.take();
        let failed = self.failed.take();
        let culprit = match end {
            End::UnknownBranch | End::UnknownStore => last_opaque,
            End::RanOn => None,
            _ => failed,
        };
        culprit.map(|mnemonic| format!("{mnemonic:?}").to_lowercase())
    }
}
