//! The interpreter for AArch64. Its encodings are regular, so each instruction is decoded from its
//! bits as it is met.

mod control;
mod float;
mod immediates;
mod integer;
mod registers;
mod simd;
#[cfg(test)]
pub(super) mod tests;
mod transfers;
mod word;

use pmuscope_shared::perfdata::{Branch, BranchKind};

pub use self::registers::Registers;
use self::word::Word;
use super::{End, Memory, Step};

/// The state that an instruction works on. The program counter is already past it.
struct Cpu<'a, 'm> {
    registers: &'a mut Registers,
    memory: &'a mut Memory<'m>,
    /// The instruction's own address.
    address: u64,
    /// Set by an instruction that takes a branch.
    taken: Option<BranchKind>,
    last_opaque: &'a mut Option<Word>,
}

#[derive(Default)]
pub struct Interpreter {
    /// The last instruction whose results were made unknown because it is not interpreted.
    last_opaque: Option<Word>,
    /// The instruction that ended the path.
    failed: Option<Word>,
}

impl Interpreter {
    /// Interprets one instruction, and gives the branch if it takes one. After an error the state
    /// is of no further use.
    #[inline]
    pub fn step(&mut self, registers: &mut Registers, memory: &mut Memory) -> Step<Option<Branch>> {
        let address = registers.ip;
        let (bytes, 4..) = memory.code(address)? else {
            return Err(End::UnknownCode);
        };
        let word = Word(bytes as u32);
        registers.ip = address.wrapping_add(4);

        let mut cpu = Cpu {
            registers,
            memory,
            address,
            taken: None,
            last_opaque: &mut self.last_opaque,
        };
        let done = match word.field(25, 4) {
            0b1000 | 0b1001 => immediates::run(&mut cpu, word),
            0b1010 | 0b1011 => control::run(&mut cpu, word),
            0b0101 | 0b1101 => integer::run(&mut cpu, word),
            0b0100 | 0b0110 | 0b1100 | 0b1110 => transfers::run(&mut cpu, word),
            0b1111 if !word.bit(30) => float::run(&mut cpu, word),
            0b0111 | 0b1111 => simd::run(&mut cpu, word),
            // SVE and SME.
            _ => Err(End::Unsupported),
        };
        let taken = cpu.taken;
        done.inspect_err(|_| self.failed = Some(word))?;
        Ok(taken.map(|kind| Branch::new(address, registers.ip).with_kind(kind)))
    }

    /// Gives the instruction to blame for `end`, in hexadecimal, and forgets the path.
    pub fn take_culprit(&mut self, end: End) -> Option<String> {
        let last_opaque = self.last_opaque.take();
        let failed = self.failed.take();
        let culprit = match end {
            End::UnknownBranch | End::UnknownStore => last_opaque,
            End::Unsupported => failed,
            _ => None,
        };
        culprit.map(|word| format!("{:08x}", word.0))
    }
}
