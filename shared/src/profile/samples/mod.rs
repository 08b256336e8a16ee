//! Samples and their periods: by event, by address and by thread.

mod activity;
mod addresses;
mod events;

use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

pub(crate) use self::activity::{Activities, FIRST_BUCKET_NANOSECONDS};
pub use self::activity::{Activity, Bucket, MAX_BUCKETS};
pub(crate) use self::addresses::AddressTable;
pub use self::addresses::SampledAddress;
pub use self::events::{EventChoice, SampledEvent};
pub(crate) use self::events::{event_choices, same_events};

/// Some samples of one event.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SampleSum {
    /// How many they are, which tells how far a share can be trusted.
    pub samples: u64,
    /// The sum of their periods. Every share is a share of this.
    pub period: u64,
}

impl SampleSum {
    pub(crate) fn of_one(period: u64) -> Self {
        SampleSum { samples: 1, period }
    }

    /// So many samples whose periods are not known.
    pub(crate) fn unweighted(samples: u64) -> Self {
        SampleSum {
            samples,
            period: samples,
        }
    }

    /// Its share of the weight of `whole`, which is not a number if that has none.
    pub fn share_of(self, whole: SampleSum) -> f64 {
        self.period as f64 / whole.period as f64
    }
}

impl AddAssign for SampleSum {
    #[inline]
    fn add_assign(&mut self, other: SampleSum) {
        self.samples += other.samples;
        // A damaged record can claim any period.
        self.period = self.period.saturating_add(other.period);
    }
}

impl Sum for SampleSum {
    fn sum<I: Iterator<Item = SampleSum>>(parts: I) -> SampleSum {
        let mut sum = SampleSum::default();
        for part in parts {
            sum += part;
        }
        sum
    }
}
