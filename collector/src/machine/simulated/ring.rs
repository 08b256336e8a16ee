//! The ring buffer of a simulated event.

use std::ops::Range;

use pmuscope_shared::perfdata::layout::{kind, misc};

use crate::kernel::Ring;

/// A ring so small that records wrap around at every offset. It is refilled whenever room is made.
pub struct SmallRing {
    bytes: [u8; 256],
    head: u64,
    waiting: Vec<Vec<u8>>,
}

impl SmallRing {
    pub fn new(records: &[Vec<u8>]) -> Self {
        let mut ring = SmallRing {
            bytes: [0; 256],
            head: 0,
            waiting: records.iter().rev().cloned().collect(),
        };
        ring.release(0);
        ring
    }
}

impl Ring for SmallRing {
    fn size(&self) -> usize {
        self.bytes.len()
    }

    fn head(&self) -> u64 {
        self.head
    }

    fn bytes(&self, places: Range<usize>) -> &[u8] {
        &self.bytes[places]
    }

    fn release(&mut self, tail: u64) {
        while let Some(record) = self
            .waiting
            .pop_if(|record| self.head - tail + record.len() as u64 <= 256)
        {
            for byte in record {
                self.bytes[self.head as usize % 256] = byte;
                self.head += 1;
            }
        }
    }
}

/// A sample as the kernel lays it out, with branches as `(from, to, mispredicted)`, the newest
/// first.
pub fn sample(time: u64, branches: &[(u64, u64, bool)]) -> Vec<u8> {
    let entries = branches
        .iter()
        .flat_map(|&(from, to, missed)| [from, to, if missed { 1 } else { 2 } | 5 << 4]);
    let fields: Vec<u64> = [1, 0x40_1000, 7 << 32 | 7, time, 0, branches.len() as u64]
        .into_iter()
        .chain(entries)
        .collect();
    let header =
        u64::from(kind::SAMPLE) | u64::from(misc::USER) << 32 | (8 + 8 * fields.len() as u64) << 48;
    [header]
        .iter()
        .chain(&fields)
        .flat_map(|word| word.to_le_bytes())
        .collect()
}
