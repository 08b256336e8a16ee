//! Predicts the path of a thread that is being held.

use std::time::Instant;

use super::Job;
use super::interpreter::{Interpreter, Memory, PredictedPath, Registers, look_ahead};
use super::pace::Pace;
use super::process::{Reader, Thread};
use super::tally::Miss;
use super::thread_pointer;
use crate::machine::Machine;

/// What is kept from one path to the next.
pub struct Predictor {
    pub reader: Reader,
    interpreter: Interpreter,
    pace: Pace,
}

impl Predictor {
    pub fn new(machine: &Machine, job: &Job) -> Self {
        Predictor {
            reader: Reader::new(&machine.proc),
            interpreter: Interpreter::default(),
            pace: job.pace(),
        }
    }

    /// The path from `registers`. `stack` is what was on top of the
    /// stack when they were read, and shows whether the thread has run since. `is_held`
    /// tells whether it still stands still.
    pub fn predict(
        &mut self,
        thread: Thread,
        mut registers: Registers,
        stack: &[u8],
        is_held: &dyn Fn() -> bool,
    ) -> Result<PredictedPath, Miss> {
        if !self.pace.admits() {
            return Err(Miss::Paced);
        }
        let start = Instant::now();
        let path = self.reader.with_memory(thread, |memory| {
            if has_changed(memory, registers.stack_pointer(), stack) {
                return Err(Miss::RanOn);
            }
            if registers.thread_pointer.is_none() {
                registers.thread_pointer = thread_pointer::find(thread.tid, memory);
            }
            Ok(look_ahead(
                &mut self.interpreter,
                registers,
                memory,
                is_held,
            ))
        });
        self.pace.note_cost(start.elapsed());
        path?
    }
}

fn has_changed(memory: &mut Memory, top: u64, stack: &[u8]) -> bool {
    let addresses = (0..).map(|index| top.wrapping_add(8 * index));
    addresses.zip(stack.as_chunks().0).any(|(address, &then)| {
        let now = memory.load(address, 8).ok().flatten();
        now.is_some_and(|now| now != u64::from_le_bytes(then))
    })
}
