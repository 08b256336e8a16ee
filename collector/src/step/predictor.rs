//! Predicts the path of a thread that is being held.

use super::interpreter::{Interpreter, Memory, Path, Reach, Registers, look_ahead};
use super::process::{Reader, Thread};
use super::tally::Miss;
use super::thread_pointer;
use crate::machine::Machine;

/// A timer finds a thread where it is slow, as just after a mispredicted branch or a cache miss. The
/// start of a path shares that bias, so it is left out. Paths are equal in instructions and not in
/// branches, or code with few branches would count for too much.
const REACH: Reach = Reach {
    skipped: 1000,
    kept: 6000,
};

/// As many as the encoder puts in one sample, whose size has 16 bits.
const MAX_BRANCHES: usize = 2048;

/// What is kept from one path to the next.
pub struct Predictor {
    pub reader: Reader,
    interpreter: Interpreter,
}

impl Predictor {
    pub fn new(machine: &Machine) -> Self {
        Predictor {
            reader: Reader::new(&machine.proc),
            interpreter: Interpreter::default(),
        }
    }

    /// The path from `registers`, with its branches newest first. `stack` is what was on top of the
    /// stack when they were read, and shows whether the thread has run since.
    pub fn predict(
        &mut self,
        thread: Thread,
        mut registers: Registers,
        stack: &[u8],
    ) -> Result<Path, Miss> {
        let Predictor {
            reader,
            interpreter,
        } = self;
        let mut path = reader.with_memory(thread, |memory| {
            if has_changed(memory, registers.stack_pointer(), stack) {
                return Err(Miss::RanOn);
            }
            if registers.thread_pointer.is_none() {
                registers.thread_pointer = thread_pointer::find(thread.tid, memory);
            }
            Ok(look_ahead(interpreter, registers, memory, REACH))
        })??;

        path.branches.reverse();
        path.branches.truncate(MAX_BRANCHES);
        Ok(path)
    }
}

fn has_changed(memory: &mut Memory, top: u64, stack: &[u8]) -> bool {
    let addresses = (0..).map(|index| top.wrapping_add(8 * index));
    addresses.zip(stack.as_chunks().0).any(|(address, &then)| {
        let now = memory.load(address, 8).ok().flatten();
        now.is_some_and(|now| now != u64::from_le_bytes(then))
    })
}
