//! The weight of each stack in each slice of a recording's time, which tells how steady a share is.

use foldhash::HashMap;

/// The most slices. When a recording outgrows them, each becomes twice as long.
pub const MAX_SLICES: usize = 32;
const FIRST_SLICE_NANOSECONDS: u64 = 1000;

/// The samples of one stack in one slice.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SliceSum {
    /// An index into the sums of the stacks.
    pub sum: u32,
    /// The slice's place in time, below [`MAX_SLICES`].
    pub index: u8,
    pub period: u64,
}

pub(super) struct Slices {
    nanoseconds: u64,
    periods: HashMap<(u32, u8), u64>,
}

impl Default for Slices {
    fn default() -> Self {
        Slices {
            nanoseconds: FIRST_SLICE_NANOSECONDS,
            periods: HashMap::default(),
        }
    }
}

impl Slices {
    pub fn held(&self) -> usize {
        self.periods.len()
    }

    /// Adds a sample that was taken so many `nanoseconds` after the recording's first.
    pub fn add(&mut self, sum: u32, nanoseconds: u64, period: u64) {
        while nanoseconds / self.nanoseconds >= MAX_SLICES as u64 {
            self.nanoseconds *= 2;
            for ((sum, index), period) in std::mem::take(&mut self.periods) {
                self.add_at(sum, index / 2, period);
            }
        }
        self.add_at(sum, (nanoseconds / self.nanoseconds) as u8, period);
    }

    fn add_at(&mut self, sum: u32, index: u8, period: u64) {
        let known = self.periods.entry((sum, index)).or_default();
        *known = known.saturating_add(period);
    }

    pub fn finish(self) -> Vec<SliceSum> {
        let slice = |((sum, index), period)| SliceSum { sum, index, period };
        let mut slices = Vec::from_iter(self.periods.into_iter().map(slice));
        slices.sort_unstable_by_key(|slice| (slice.sum, slice.index));
        slices
    }
}
