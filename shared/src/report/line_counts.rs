//! What the instructions of one source line add up to.

use serde::{Deserialize, Serialize};

use crate::profile::SampleSum;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LineCounts {
    /// How often the line ran in the branch stacks, which is as often as its most frequent
    /// instruction.
    pub runs: u64,
    /// How many instructions it executed in them.
    pub instructions: u64,
    pub sampled: SampleSum,
}

impl LineCounts {
    /// Adds an instruction that ran so many times, and had these samples.
    pub(crate) fn add_instruction(&mut self, runs: u64, sampled: SampleSum) {
        self.runs = self.runs.max(runs);
        self.instructions += runs;
        self.sampled += sampled;
    }
}
