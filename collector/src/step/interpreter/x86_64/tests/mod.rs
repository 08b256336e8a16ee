//! Holds the interpreter against this machine's CPU.

mod instructions;
mod state;

use super::Registers;
use super::flags::{DIRECTION, STATUS};

/// The first thing that `predicted` claims to know, and that is not so in `real`.
pub fn disagreement(predicted: &Registers, real: &Registers) -> Option<String> {
    if predicted.ip != real.ip {
        return Some(format!("ip is {:x}, not {:x}", real.ip, predicted.ip));
    }
    for number in 0..16 {
        let ours = predicted.general[number];
        let theirs = real.general[number];
        if (ours ^ theirs) & !predicted.unknown[number] != 0 {
            return Some(format!("register {number} is {theirs:x}, not {ours:x}"));
        }
    }
    let known_flags = (STATUS | DIRECTION) & !predicted.flags.unknown;
    let wrong_flags = (predicted.flags.bits ^ real.flags.bits) & known_flags;
    if wrong_flags != 0 {
        return Some(format!("the flags {wrong_flags:x} are wrong"));
    }

    for (number, (ours, theirs)) in predicted.vectors.iter().zip(&real.vectors).enumerate() {
        let known = ours.known & theirs.known;
        let differs = |at: usize| known >> at & 1 == 1 && ours.bytes[at] != theirs.bytes[at];
        if known != 0 && ours.bytes != theirs.bytes && (0..64).any(differs) {
            return Some(format!("vector {number} is {theirs:x?}, not {ours:x?}"));
        }
    }
    let masks = predicted.masks.iter().zip(real.masks);
    let wrong = masks
        .filter_map(|(ours, theirs)| ours.zip(theirs))
        .find(|(a, b)| a != b);
    wrong.map(|(ours, theirs)| format!("a mask is {theirs:x}, not {ours:x}"))
}

/// Whether single-stepping from here goes as running does. On x86-64 it always does.
pub fn is_steppable(_: &Registers) -> bool {
    true
}
