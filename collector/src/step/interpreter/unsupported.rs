//! Lets the collector compile for an architecture without an interpreter, where `--step` refuses to
//! start.

use pmuscope_shared::perfdata::Branch;

use super::{End, Memory, Step};

pub struct Registers {
    pub thread_pointer: Option<u64>,
}

impl Registers {
    pub const SAMPLED: u64 = 0;

    pub fn from_sample(_: &[u64]) -> Option<Self> {
        None
    }

    pub fn stack_pointer(&self) -> u64 {
        0
    }
}

#[derive(Default)]
pub struct Interpreter {}

impl Interpreter {
    pub fn step(&mut self, _: &mut Registers, _: &mut Memory) -> Step<Option<Branch>> {
        Err(End::Unsupported)
    }

    pub fn take_culprit(&mut self, _: End) -> Option<String> {
        None
    }
}
