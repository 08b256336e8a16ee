//! The wholes that shares are of.

use super::{Cell, Symbolized};

/// The sums over all modules, which shares are of.
#[derive(Clone, Copy)]
pub(crate) struct Totals {
    pub instructions: u64,
    pub cycles: f64,
    /// The unmapped ones too. 0 if addresses were not counted.
    pub samples: u64,
    /// Whether any instructions were estimated from their bytes.
    pub is_estimate: bool,
}

impl Totals {
    pub fn of(symbolized: &Symbolized) -> Totals {
        let blocks = || {
            symbolized
                .modules(None)
                .flat_map(|module| &symbolized.flow(module).blocks)
        };
        Totals {
            instructions: blocks().map(|block| block.executed()).sum(),
            cycles: blocks().map(|block| block.cycles).sum(),
            samples: if symbolized.profile().addresses.is_empty() {
                0
            } else {
                symbolized.profile().summary.samples_used()
            },
            is_estimate: symbolized
                .modules(None)
                .any(|module| !symbolized.flow(module).is_exact),
        }
    }

    /// A share of the executed instructions, or in a recording without ranges of the samples.
    pub fn share(self, instructions: u64, samples: u64) -> f64 {
        if self.instructions > 0 {
            instructions as f64 / self.instructions as f64
        } else {
            samples as f64 / self.samples as f64
        }
    }

    pub fn instructions(self, count: u64) -> Cell {
        (self.instructions > 0).then_some(count).into()
    }

    pub fn samples(self, count: u64) -> Cell {
        (self.samples > 0).then_some(count).into()
    }
}
