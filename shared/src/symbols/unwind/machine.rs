//! What differs between architectures: their registers, and the kernel's signal frames.

use gimli::{AArch64, Register, Vendor, X86_64};

use crate::symbols::Arch;

/// The general registers have DWARF numbers below this on both architectures.
pub(super) const REGISTERS: usize = 33;

pub(crate) struct Machine {
    pub(super) arch: Arch,
    pub(super) vendor: Vendor,
    pub(super) ip: Register,
    pub(super) sp: Register,
    pub(super) frame_pointer: Register,
    /// The column of the unwind information that has the return address.
    pub(super) return_address: Register,
    /// The DWARF number for each of the kernel's, in `asm/perf_regs.h`.
    from_perf: fn(u32) -> Option<u16>,
    /// The instructions that a signal handler returns to, which call `rt_sigreturn`.
    pub(super) signal_return: &'static [u8],
    /// How far above the stack pointer the interrupted code's registers are, at those instructions.
    pub(super) signal_context: i64,
    /// Their DWARF numbers, in the order of the kernel's `struct sigcontext`.
    pub(super) signal_registers: &'static [u16],
}

static X86: Machine = Machine {
    arch: Arch::X86_64,
    vendor: Vendor::Default,
    ip: X86_64::RA,
    sp: X86_64::RSP,
    frame_pointer: X86_64::RBP,
    return_address: X86_64::RA,
    from_perf: |number| match number {
        // ax, bx, cx, dx, si, di, bp, sp and ip. The flags and the segments follow, and then r8 to
        // r15.
        0..=8 => Some([0, 3, 2, 1, 4, 5, 6, 7, 16][number as usize]),
        16..=23 => Some(number as u16 - 8),
        _ => None,
    },
    // mov rax, 15; syscall
    signal_return: &[0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05],
    // The flags, the link and the stack of `struct ucontext` come first.
    signal_context: 40,
    signal_registers: &[8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16],
};

static ARM: Machine = Machine {
    arch: Arch::Aarch64,
    vendor: Vendor::AArch64,
    ip: AArch64::PC,
    sp: AArch64::SP,
    frame_pointer: AArch64::X29,
    return_address: AArch64::X30,
    from_perf: |number| (number <= 32).then_some(number as u16),
    // mov x8, #139; svc #0
    signal_return: &[0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4],
    // `struct siginfo`, the part of `struct ucontext` before its context, and the fault's address.
    signal_context: 128 + 176 + 8,
    signal_registers: &[
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
        25, 26, 27, 28, 29, 30, 31, 32,
    ],
};

impl Machine {
    /// Whether the functions of the vDSO can be unwound by their frame pointers.
    pub fn has_frames_in_vdso(&self) -> bool {
        self.arch == Arch::X86_64
    }

    /// The machine that `uname -m` calls `arch`. A recording that does not tell is known by the
    /// `mask` of registers that perf asks for.
    #[inline]
    pub fn of(arch: Option<&str>, mask: u64) -> Option<&'static Machine> {
        match (arch, mask) {
            (Some("x86_64" | "amd64"), _) | (None, 0xff_0fff) => Some(&X86),
            (Some("aarch64" | "arm64"), _) | (None, 0x1_ffff_ffff | 0x4001_ffff_ffff) => Some(&ARM),
            _ => None,
        }
    }
}

/// The registers of one frame, by their DWARF numbers. Some may be unknown.
#[derive(Clone)]
pub(crate) struct Registers {
    pub(super) machine: &'static Machine,
    values: [u64; REGISTERS],
    /// A bit for each.
    known: u64,
    /// The frame address of the function that was left last. Its caller's must be higher.
    pub(super) floor: u64,
}

impl Registers {
    /// From the kernel's number and the value of each register that a sample saved.
    pub fn from_perf(machine: &'static Machine, saved: impl Iterator<Item = (u32, u64)>) -> Self {
        let mut registers = Registers {
            machine,
            values: [0; REGISTERS],
            known: 0,
            floor: 0,
        };
        for (number, value) in saved {
            if let Some(number) = (machine.from_perf)(number) {
                registers.set(Register(number), Some(value));
            }
        }
        registers
    }

    pub fn ip(&self) -> Option<u64> {
        self.get(self.machine.ip)
    }

    pub fn sp(&self) -> Option<u64> {
        self.get(self.machine.sp)
    }

    #[inline]
    pub(super) fn get(&self, Register(number): Register) -> Option<u64> {
        let value = *self.values.get(usize::from(number))?;
        (self.known >> number & 1 == 1).then_some(value)
    }

    /// The register must be a general one.
    #[inline]
    pub(super) fn set(&mut self, Register(number): Register, value: Option<u64>) {
        self.values[usize::from(number)] = value.unwrap_or(0);
        self.known = self.known & !(1 << number) | u64::from(value.is_some()) << number;
    }
}
