//! Holds the interpreter against this machine's CPU.

mod instructions;

use super::Registers;
use crate::step::interpreter::tests::Debugger;

// The sets of registers, by the numbers of ELF's notes.
const GENERAL: usize = 1;
const VECTORS: usize = 2;
const THREAD_POINTER: usize = 0x401;
const SYSTEM_CALL: usize = 0x404;

impl Debugger {
    fn words(&self, kind: usize, count: usize) -> Vec<u64> {
        let bytes = self.register_set(kind, 8 * count);
        bytes
            .as_chunks()
            .0
            .iter()
            .map(|&word| u64::from_le_bytes(word))
            .collect()
    }

    /// The registers that a sample has, and the thread pointer, unless the child is in a system
    /// call.
    pub fn sample(&self) -> Option<Registers> {
        let mut registers = Registers::from_sample(&self.words(GENERAL, 34))?;
        registers.thread_pointer = Some(self.words(THREAD_POINTER, 1)[0]);
        (self.register_set(SYSTEM_CALL, 4) == [0xff; 4]).then_some(registers)
    }

    pub fn registers(&self) -> Registers {
        let words = self.words(GENERAL, 34);
        let mut registers = Registers::from_sample(&words).unwrap();
        registers.flags = Some((words[33] >> 28) as u8 & 15);

        let bytes = self.register_set(VECTORS, 32 * 16);
        for (vector, bytes) in registers.vectors.iter_mut().zip(bytes.chunks(16)) {
            vector.bytes[..16].copy_from_slice(bytes);
            vector.known = 0xffff;
        }
        registers
    }

    fn set_registers(&self, registers: &Registers) {
        let flags = u64::from(registers.flags.unwrap()) << 28;
        let words = registers
            .general
            .iter()
            .flatten()
            .chain([&registers.ip, &flags]);
        self.set_register_set(GENERAL, words.flat_map(|word| word.to_le_bytes()).collect());

        let vectors = registers.vectors.map(|vector| vector.bytes[..16].to_vec());
        self.set_register_set(VECTORS, vectors.concat());
    }
}

/// The first thing that `predicted` claims to know, and that is not so in `real`.
pub fn disagreement(predicted: &Registers, real: &Registers) -> Option<String> {
    if predicted.ip != real.ip {
        return Some(format!("pc is {:x}, not {:x}", real.ip, predicted.ip));
    }
    // The copy of a signed return address has no signature.
    let plain = |value: Option<u64>| value.map(super::control::strip);
    for (number, (&ours, &theirs)) in predicted.general.iter().zip(&real.general).enumerate() {
        if ours.is_some()
            && ours != theirs
            && (number != super::registers::LINK || plain(ours) != plain(theirs))
        {
            return Some(format!("register {number} is {theirs:x?}, not {ours:x?}"));
        }
    }
    if predicted.flags.is_some() && predicted.flags != real.flags {
        return Some(format!(
            "the flags are {:x?}, not {:x?}",
            real.flags, predicted.flags
        ));
    }

    for (number, (ours, theirs)) in predicted.vectors.iter().zip(&real.vectors).enumerate() {
        let differs = |at: usize| ours.known >> at & 1 == 1 && ours.bytes[at] != theirs.bytes[at];
        if ours.known != 0 && ours.bytes != theirs.bytes && (0..16).any(differs) {
            return Some(format!("vector {number} is {theirs:x?}, not {ours:x?}"));
        }
    }
    None
}

/// Whether single-stepping from here goes as running does. It makes every exclusive store fail.
pub fn is_steppable(registers: &Registers) -> bool {
    !registers.has_exclusive
}
