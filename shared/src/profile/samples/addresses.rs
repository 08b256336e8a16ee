//! The instructions at which samples were taken.

use foldhash::HashMap;

use super::SampleSum;
use crate::address::{FileOffset, Spot};
use crate::profile::FirstSeen;
use crate::session::{EventId, Weighed};

/// An instruction, with the samples that one event took at it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SampledAddress {
    pub spot: Spot,
    pub event: EventId,
    pub sum: SampleSum,
    pub first_time: FirstSeen,
}

impl SampledAddress {
    pub(crate) fn add(&mut self, other: &SampledAddress) {
        self.sum += other.sum;
        self.first_time = self.first_time.min(other.first_time);
    }
}

/// The sampled addresses of a pass so far.
#[derive(Default)]
pub(crate) struct AddressTable {
    /// The key has the event and the module in its first word, so that it takes one step to hash.
    sums: HashMap<(u64, u64), (SampleSum, FirstSeen)>,
}

impl AddressTable {
    pub fn len(&self) -> usize {
        self.sums.len()
    }

    #[inline]
    pub fn add(&mut self, spot: Spot, sample: Weighed, time: FirstSeen) {
        let key = (
            u64::from(sample.event.0) << 32 | u64::from(spot.module),
            spot.offset.0,
        );
        // Samples come in order of time, so the one that adds an address is its first.
        let (sum, _) = self.sums.entry(key).or_insert((SampleSum::default(), time));
        *sum += SampleSum::of_one(sample.period);
    }

    /// The addresses, in no order.
    pub fn finish(self) -> Vec<SampledAddress> {
        let addresses = self
            .sums
            .into_iter()
            .map(|((owner, offset), (sum, first_time))| SampledAddress {
                spot: Spot {
                    module: owner as u32,
                    offset: FileOffset(offset),
                },
                event: EventId((owner >> 32) as u32),
                sum,
                first_time,
            });
        addresses.collect()
    }
}
