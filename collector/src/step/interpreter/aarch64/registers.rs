//! A thread's registers, any of which may be unknown.

use super::super::mask;
use super::super::vector::Vector;

pub const LINK: usize = 30;
/// This number means the stack pointer in some places, and the zero register in the others.
const STACK_OR_ZERO: usize = 31;

// The condition flags, as instructions hold them.
pub const NEGATIVE: u8 = 8;
pub const ZERO: u8 = 4;
pub const CARRY: u8 = 2;
pub const OVERFLOW: u8 = 1;

#[derive(Clone, Debug)]
pub struct Registers {
    pub ip: u64,
    /// `tpidr_el0`.
    pub thread_pointer: Option<u64>,
    /// The last is the stack pointer.
    pub(super) general: [Option<u64>; 32],
    pub(super) flags: Option<u8>,
    pub(super) vectors: [Vector; 32],
    /// An exclusive load has run. The interrupt that took the sample undid any earlier one.
    pub(super) has_exclusive: bool,
}

impl Registers {
    /// The `sample_regs_user` that asks the kernel for `x0` to `x30`, `sp` and `pc`.
    pub const SAMPLED: u64 = (1 << 33) - 1;

    /// A sample has no flags, no vector registers and no thread pointer, so those are unknown.
    pub fn from_sample(words: &[u64]) -> Option<Self> {
        let (general, rest) = words.split_first_chunk::<32>()?;
        Some(Registers {
            ip: *rest.first()?,
            thread_pointer: None,
            general: general.map(Some),
            flags: None,
            vectors: [Vector::UNKNOWN; 32],
            has_exclusive: false,
        })
    }

    /// The stack pointer, as it was sampled.
    pub fn stack_pointer(&self) -> u64 {
        self.general[STACK_OR_ZERO].unwrap_or_default()
    }

    #[inline]
    pub(super) fn get(&self, number: usize, size: usize) -> Option<u64> {
        if number == STACK_OR_ZERO {
            Some(0)
        } else {
            self.get_or_stack(number, size)
        }
    }

    #[inline]
    pub(super) fn get_or_stack(&self, number: usize, size: usize) -> Option<u64> {
        self.general[number].map(|value| value & mask(size))
    }

    #[inline]
    pub(super) fn set(&mut self, number: usize, size: usize, value: Option<u64>) {
        if number != STACK_OR_ZERO {
            self.set_or_stack(number, size, value);
        }
    }

    #[inline]
    pub(super) fn set_or_stack(&mut self, number: usize, size: usize, value: Option<u64>) {
        self.general[number] = value.map(|value| value & mask(size));
    }

    /// Writes the low `size` bytes of a vector register, and clears the rest.
    pub(super) fn set_scalar(&mut self, number: usize, size: usize, value: Option<u64>) {
        self.vectors[number] = Vector::from_lanes(size, size, |_| value);
    }

    /// Whether the condition with this number holds. An odd one is the opposite of the one before.
    #[inline]
    pub(super) fn holds(&self, condition: usize) -> Option<bool> {
        if condition >= 14 {
            return Some(true);
        }
        let flags = self.flags?;
        let has = |flag| flags & flag != 0;
        let holds = match condition / 2 {
            0 => has(ZERO),
            1 => has(CARRY),
            2 => has(NEGATIVE),
            3 => has(OVERFLOW),
            4 => has(CARRY) && !has(ZERO),
            5 => has(NEGATIVE) == has(OVERFLOW),
            _ => has(NEGATIVE) == has(OVERFLOW) && !has(ZERO),
        };
        Some(holds != (condition % 2 == 1))
    }
}
