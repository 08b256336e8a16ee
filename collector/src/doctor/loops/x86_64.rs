//! The loops for x86-64. `rounds` must be above 0.

use std::arch::asm;

use super::{JUMPS, MULTIPLIER};

pub const HAS_LOOPS: bool = true;

pub fn arithmetic(rounds: u64) {
    // SAFETY: the loop touches only the registers that it names, and the flags.
    unsafe {
        asm!(
            "2:",
            ".rept 4",
            "add rax, {rounds}",
            "add rdx, {rounds}",
            "add rsi, {rounds}",
            "add rdi, {rounds}",
            "add r8, {rounds}",
            "add r9, {rounds}",
            "add r10, {rounds}",
            "add r11, {rounds}",
            ".endr",
            "dec {rounds}",
            "jnz 2b",
            rounds = inout(reg) rounds => _,
            out("rax") _,
            out("rdx") _,
            out("rsi") _,
            out("rdi") _,
            out("r8") _,
            out("r9") _,
            out("r10") _,
            out("r11") _,
            options(nomem, nostack),
        );
    }
}

/// Gives the generator's next state. Both ways through a round have the same length.
pub fn coin_toss(rounds: u64, mut state: u64) -> u64 {
    // SAFETY: the loop touches only the registers that it names, and the flags.
    unsafe {
        asm!(
            "2:",
            "imul {state}, {multiplier}",
            "inc {state}",
            "test {state}, {state}",
            "js 3f",
            "jmp 4f",
            "3:",
            "jmp 4f",
            "nop",
            "4:",
            "dec {rounds}",
            "jnz 2b",
            rounds = inout(reg) rounds => _,
            state = inout(reg) state,
            multiplier = in(reg) MULTIPLIER,
            options(nomem, nostack),
        );
    }
    state
}

/// Follows a chain of pointers, and gives the last.
///
/// # Safety
///
/// `rounds` pointers in a row must be readable from `address` on.
pub unsafe fn chase(rounds: u64, mut address: u64) -> u64 {
    // SAFETY: the caller vouches for the loads.
    unsafe {
        asm!(
            "2:",
            "mov {address}, [{address}]",
            "dec {rounds}",
            "jnz 2b",
            rounds = inout(reg) rounds => _,
            address = inout(reg) address,
            options(readonly, nostack),
        );
    }
    address
}

/// Gives the address of the first jump. There must be only one copy of this code for that to hold.
#[inline(never)]
pub fn jumps(rounds: u64) -> u64 {
    let first;
    // SAFETY: the loop touches only the registers that it names, and the flags.
    unsafe {
        asm!(
            "lea {first}, [rip + 2f]",
            ".p2align 4",
            "2:",
            ".rept {jumps}",
            "jmp 3f",
            ".p2align 4",
            "3:",
            ".endr",
            "dec {rounds}",
            "jnz 2b",
            rounds = inout(reg) rounds => _,
            first = out(reg) first,
            jumps = const JUMPS,
            options(nomem, nostack),
        );
    }
    first
}
