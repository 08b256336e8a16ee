//! The wholes that shares are of.

use super::{Cell, Symbolized};
use crate::profile::SampleSum;

/// The sums over all modules.
#[derive(Clone, Copy)]
pub(crate) struct Totals {
    pub instructions: u64,
    pub cycles: f64,
    /// Of the event that is shown, the unmapped ones too. None if addresses were not counted.
    pub sampled: SampleSum,
    /// Whether any instructions were estimated from their bytes.
    pub is_estimate: bool,
}

impl Totals {
    pub fn of(symbolized: &Symbolized) -> Totals {
        let flows = || {
            symbolized
                .modules(None)
                .map(|module| symbolized.flow(module))
        };
        let blocks = || flows().flat_map(|flow| &flow.blocks);
        Totals {
            instructions: blocks().map(|block| block.executed()).sum(),
            cycles: blocks().map(|block| block.cycles).sum(),
            sampled: if symbolized.addresses().is_empty() {
                SampleSum::default()
            } else {
                symbolized.whole()
            },
            is_estimate: flows().any(|flow| !flow.is_exact),
        }
    }

    /// A share of the executed instructions, or in a recording without ranges of the samples'
    /// weight.
    pub fn share(self, instructions: u64, sampled: SampleSum) -> f64 {
        if self.instructions > 0 {
            instructions as f64 / self.instructions as f64
        } else {
            sampled.share_of(self.sampled)
        }
    }

    /// A count of instructions, which is unknown without ranges.
    pub fn instructions(self, count: u64) -> Cell {
        (self.instructions > 0).then_some(count).into()
    }

    /// A count of samples, which is unknown if addresses were not counted.
    pub fn samples(self, sampled: SampleSum) -> Cell {
        (self.sampled.samples > 0).then_some(sampled.samples).into()
    }
}
