//! Reads and writes all registers of a child.

use std::arch::x86_64::__cpuid_count;
use std::ops::Range;
use std::sync::LazyLock;

use libc::user_regs_struct;

use super::super::Registers;
use crate::step::interpreter::tests::Debugger;

const NT_PRSTATUS: usize = 1;
const MAX_AREA: usize = 1 << 14;
const NT_X86_XSTATE: usize = 0x202;
/// In an XSAVE area: the word with a bit for each component that is in use.
const IN_USE: usize = 512;
// The numbers of the components.
const SSE: u32 = 1;
const AVX: u32 = 2;
const MASKS: u32 = 5;
const UPPER_HALVES: u32 = 6;
const HIGH_VECTORS: u32 = 7;

/// Where a part of a vector register is in an XSAVE area.
struct Piece {
    component: u32,
    offset: usize,
    register: usize,
    bytes: Range<usize>,
}

// A hypervisor makes `cpuid` slow, so it is asked only once.
static PIECES: LazyLock<Vec<Piece>> = LazyLock::new(pieces);
static MASKS_OFFSET: LazyLock<Option<usize>> =
    LazyLock::new(|| is_x86_feature_detected!("avx512f").then(|| offset(MASKS)));

impl Debugger {
    fn user(&self) -> user_regs_struct {
        let bytes = self.register_set(NT_PRSTATUS, size_of::<user_regs_struct>());
        // SAFETY: the struct is plain integers, and there are as many bytes as it has.
        unsafe { bytes.as_ptr().cast::<user_regs_struct>().read_unaligned() }
    }

    /// The registers that a sample has, and the thread pointer, unless the child is in a system
    /// call.
    pub fn sample(&self) -> Option<Registers> {
        let user = self.user();
        ((user.orig_rax as i64) < 0).then(|| Registers::from_ptrace(&user))
    }

    /// All registers. Those that this CPU lacks are unknown.
    pub fn registers(&self) -> Registers {
        let mut registers = Registers::from_ptrace(&self.user());
        let area = self.register_set(NT_X86_XSTATE, MAX_AREA);
        for piece in &*PIECES {
            let vector = &mut registers.vectors[piece.register];
            let length = piece.bytes.len();
            vector.bytes[piece.bytes.clone()].copy_from_slice(&area[piece.offset..][..length]);
            vector.known |= u64::MAX >> (64 - length) << piece.bytes.start;
        }
        if let Some(offset) = *MASKS_OFFSET {
            for (mask, &word) in registers.masks.iter_mut().zip(area[offset..].as_chunks().0) {
                *mask = Some(u64::from_le_bytes(word));
            }
        }
        registers
    }

    pub fn set_registers(&self, registers: &Registers) {
        let mut user = self.user();
        [
            user.rax, user.rcx, user.rdx, user.rbx, user.rsp, user.rbp, user.rsi, user.rdi,
            user.r8, user.r9, user.r10, user.r11, user.r12, user.r13, user.r14, user.r15,
        ] = registers.general;
        user.rip = registers.ip;
        user.eflags = registers.flags.bits.into();
        user.orig_rax = u64::MAX;
        // SAFETY: the struct is plain integers without padding.
        let bytes: [u8; size_of::<user_regs_struct>()] = unsafe { std::mem::transmute(user) };
        self.set_register_set(NT_PRSTATUS, bytes.into());

        let mut area = self.register_set(NT_X86_XSTATE, MAX_AREA);
        for piece in &*PIECES {
            let bytes = &registers.vectors[piece.register].bytes[piece.bytes.clone()];
            area[piece.offset..][..bytes.len()].copy_from_slice(bytes);
            area[IN_USE] |= 1 << piece.component;
        }
        if let Some(offset) = *MASKS_OFFSET {
            let words = registers.masks.map(|mask| mask.unwrap().to_le_bytes());
            area[offset..][..64].copy_from_slice(words.as_flattened());
            area[IN_USE] |= 1 << MASKS;
        }
        self.set_register_set(NT_X86_XSTATE, area);
    }
}

fn offset(component: u32) -> usize {
    __cpuid_count(0xd, component).ebx as usize
}

fn pieces() -> Vec<Piece> {
    let mut components = vec![(SSE, 160, 0, 0..16)];
    if is_x86_feature_detected!("avx") {
        components.push((AVX, offset(AVX), 0, 16..32));
    }
    if is_x86_feature_detected!("avx512f") {
        components.push((UPPER_HALVES, offset(UPPER_HALVES), 0, 32..64));
        components.push((HIGH_VECTORS, offset(HIGH_VECTORS), 16, 0..64));
    }

    let mut pieces = Vec::new();
    for (component, start, first_register, bytes) in components {
        pieces.extend((0..16).map(|index| Piece {
            component,
            offset: start + index * bytes.len(),
            register: first_register + index,
            bytes: bytes.clone(),
        }));
    }
    pieces
}
