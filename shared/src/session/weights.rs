//! What a sample weighs, and for which events.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::perfdata::SampleRecord;

/// An index into a profile's events.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct EventId(pub u32);

/// One event's sample. A record has several if it reads a group.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Weighed {
    pub event: EventId,
    pub period: u64,
}

#[derive(Default)]
pub(crate) struct Weigher {
    /// The last value of each counter, by its id and, if it is inherited, its thread.
    last_values: HashMap<(u64, Option<u32>), u64>,
}

impl Weigher {
    pub fn held(&self) -> usize {
        self.last_values.len()
    }

    /// Puts the samples of `record` into `samples`. It must see every record, filtered or not,
    /// since a member's period is its rise since the record before.
    #[inline]
    pub fn weigh(&mut self, record: &SampleRecord, samples: &mut Vec<Weighed>) {
        samples.clear();
        if record.event().reads_group() {
            return self.weigh_members(record, samples);
        }

        // With no period at all, the samples can only be taken to weigh the same.
        samples.push(Weighed {
            event: EventId(record.sample.event as u32),
            period: record.period().unwrap_or(1),
        });
    }

    #[inline(never)]
    fn weigh_members(&mut self, record: &SampleRecord, samples: &mut Vec<Weighed>) {
        // Each thread that inherits a group counts from zero, under the ids of the original.
        let thread = record.tid().filter(|_| record.event().is_inherited);
        for member in record.member_values() {
            let Some(event) = record.event_of(member.id) else {
                continue;
            };
            let last = self
                .last_values
                .insert((member.id, thread), member.value)
                .unwrap_or(0);
            if member.value > last {
                samples.push(Weighed {
                    event: EventId(event as u32),
                    period: member.value - last,
                });
            }
        }
    }
}
