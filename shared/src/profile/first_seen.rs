//! The order in which code was first seen to run.

use serde::Serialize;

/// When the first sample that has something was taken. Samples without a time still have an order,
/// after all others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct FirstSeen(pub(crate) u64);

impl FirstSeen {
    const UNTIMED: u64 = 1 << 63;
    /// After any other.
    pub(crate) const LAST: FirstSeen = FirstSeen(u64::MAX);

    /// Of the sample with this number, which was taken so many `nanoseconds` after the recording's
    /// first.
    pub(crate) fn new(nanoseconds: Option<u64>, number: u64) -> Self {
        FirstSeen(nanoseconds.map_or(Self::UNTIMED | number, |time| time.min(Self::UNTIMED - 1)))
    }

    /// From the recording's first sample.
    pub fn nanoseconds(self) -> Option<u64> {
        (self.0 < Self::UNTIMED).then_some(self.0)
    }
}

impl Serialize for FirstSeen {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.nanoseconds().serialize(serializer)
    }
}
