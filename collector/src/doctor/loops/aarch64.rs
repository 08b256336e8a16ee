//! The loops for AArch64. `rounds` must be above 0.

use std::arch::asm;

use super::{JUMPS, MULTIPLIER};

pub const HAS_LOOPS: bool = true;

pub fn arithmetic(rounds: u64) {
    // SAFETY: the loop touches only the registers that it names, and the flags.
    unsafe {
        asm!(
            "2:",
            ".rept 4",
            "add x0, x0, {rounds}",
            "add x1, x1, {rounds}",
            "add x2, x2, {rounds}",
            "add x3, x3, {rounds}",
            "add x4, x4, {rounds}",
            "add x5, x5, {rounds}",
            "add x6, x6, {rounds}",
            "add x7, x7, {rounds}",
            ".endr",
            "subs {rounds}, {rounds}, 1",
            "b.ne 2b",
            rounds = inout(reg) rounds => _,
            out("x0") _,
            out("x1") _,
            out("x2") _,
            out("x3") _,
            out("x4") _,
            out("x5") _,
            out("x6") _,
            out("x7") _,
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
            "mul {state}, {state}, {multiplier}",
            "add {state}, {state}, 1",
            "tst {state}, {state}",
            "b.mi 3f",
            "b 4f",
            "3:",
            "b 4f",
            "nop",
            "4:",
            "subs {rounds}, {rounds}, 1",
            "b.ne 2b",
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
            "ldr {address}, [{address}]",
            "subs {rounds}, {rounds}, 1",
            "b.ne 2b",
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
            "adr {first}, 2f",
            ".p2align 4",
            "2:",
            ".rept {jumps}",
            "b 3f",
            ".p2align 4",
            "3:",
            ".endr",
            "subs {rounds}, {rounds}, 1",
            "b.ne 2b",
            rounds = inout(reg) rounds => _,
            first = out(reg) first,
            jumps = const JUMPS,
            options(nomem, nostack),
        );
    }
    first
}
