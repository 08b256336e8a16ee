//! A thread's registers, any of which may be unknown.

use super::super::mask;
use super::super::vector::Vector;
use super::flags::Flags;

// The general registers, by their numbers in an instruction.
pub const RAX: u8 = 0;
pub const RCX: u8 = 1;
pub const RDX: u8 = 2;
pub const RSP: u8 = 4;
pub const RBP: u8 = 5;
pub const RSI: u8 = 6;
pub const RDI: u8 = 7;

#[derive(Clone, Debug)]
pub struct Registers {
    pub ip: u64,
    /// The base of the `fs` segment.
    pub thread_pointer: Option<u64>,
    pub(super) general: [u64; 16],
    /// The bits of each general register that are unknown.
    pub(super) unknown: [u64; 16],
    pub(super) flags: Flags,
    pub(super) vectors: [Vector; 32],
    pub(super) masks: [Option<u64>; 8],
}

impl Registers {
    /// The `sample_regs_user` that asks the kernel for all that [`Self::from_sample`] takes: `ax`
    /// to `flags`, and `r8` to `r15`.
    pub const SAMPLED: u64 = 0xff_03ff;

    /// A sample has no vector registers and no thread pointer, so those are unknown.
    pub fn from_sample(words: &[u64]) -> Option<Self> {
        let (&[ax, bx, cx, dx, si, di, bp, sp, ip, flags], high) = words.split_first_chunk()?;
        let mut general = [0; 16];
        general[..8].copy_from_slice(&[ax, cx, dx, bx, sp, bp, si, di]);
        general[8..].copy_from_slice(high.get(..8)?);
        Some(Registers::new(ip, general, flags))
    }

    /// From what ptrace gives. The vector registers are unknown.
    pub fn from_ptrace(user: &libc::user_regs_struct) -> Self {
        let general = [
            user.rax, user.rcx, user.rdx, user.rbx, user.rsp, user.rbp, user.rsi, user.rdi,
            user.r8, user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15,
        ];
        Registers {
            thread_pointer: Some(user.fs_base),
            ..Registers::new(user.rip, general, user.eflags)
        }
    }

    fn new(ip: u64, general: [u64; 16], flags: u64) -> Self {
        Registers {
            ip,
            thread_pointer: None,
            general,
            unknown: [0; 16],
            flags: Flags::known(flags as u32),
            vectors: [Vector::UNKNOWN; 32],
            masks: [None; 8],
        }
    }

    /// The stack pointer, as it was sampled.
    pub fn stack_pointer(&self) -> u64 {
        self.general[usize::from(RSP)]
    }

    /// The frame pointer, as it was sampled.
    pub fn frame_pointer(&self) -> u64 {
        self.general[usize::from(RBP)]
    }

    /// The low `size` bytes of a general register.
    #[inline]
    pub(super) fn get(&self, number: u8, size: usize) -> Option<u64> {
        let number = usize::from(number) % 16;
        (self.unknown[number] & mask(size) == 0).then(|| self.general[number] & mask(size))
    }

    /// A write of four bytes clears the upper half, and a narrower one leaves the rest alone.
    #[inline]
    pub(super) fn set(&mut self, number: u8, size: usize, value: Option<u64>) {
        let written = if size >= 4 { u64::MAX } else { mask(size) };
        self.merge(number, written, mask(size), value);
    }

    /// `ah`, `ch`, `dh` or `bh`.
    pub(super) fn high_byte(&self, number: u8) -> Option<u64> {
        let number = usize::from(number);
        (self.unknown[number] & 0xff00 == 0).then(|| self.general[number] >> 8 & 0xff)
    }

    pub(super) fn set_high_byte(&mut self, number: u8, value: Option<u64>) {
        self.merge(number, 0xff00, 0xff00, value.map(|value| value << 8));
    }

    /// Clears the bits `written`, and then takes the bits `taken` from `value`.
    #[inline]
    fn merge(&mut self, number: u8, written: u64, taken: u64, value: Option<u64>) {
        let number = usize::from(number) % 16;
        let unknown = if value.is_some() { 0 } else { taken };
        self.general[number] = self.general[number] & !written | value.unwrap_or(0) & taken;
        self.unknown[number] = self.unknown[number] & !written | unknown;
    }
}
