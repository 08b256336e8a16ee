//! Raw counts with their times, and how they add up.

use crate::counters::Count;

/// What one or more counters counted in an interval.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Reading {
    /// The events that were seen.
    pub raw: u64,
    /// The nanoseconds for which the event was enabled.
    pub enabled: u64,
    /// The nanoseconds for which the event was on a counter.
    pub running: u64,
    /// The estimate for the whole time. Each counter is scaled by its own times before they are
    /// summed, so this is not `raw * enabled / running` for a sum.
    pub scaled: u64,
}

impl Reading {
    /// The reading of a single counter.
    pub fn new(raw: u64, enabled: u64, running: u64) -> Self {
        let running = running.min(enabled);
        Reading {
            raw,
            enabled,
            running,
            scaled: stretch(raw, enabled, running),
        }
    }

    /// A reading for an event that was enabled for this many nanoseconds, but whose count is
    /// unknown.
    pub fn unknown(nanoseconds: u64) -> Self {
        Reading::new(0, nanoseconds.max(1), 0)
    }

    /// Whether the event waited for a counter and never got one. A thread that slept did not wait:
    /// its 0 is exact.
    fn starved(self) -> bool {
        self.running == 0 && self.enabled > 0
    }

    /// The cell of a table of counts, for an event whose unit is `scale` times its raw count.
    pub fn count(self, scale: Option<f64>) -> Count {
        if self.starved() {
            return Count::NotCounted;
        }
        let running = if self.enabled == 0 {
            1.0
        } else {
            self.running as f64 / self.enabled as f64
        };
        Count::Counted {
            value: self.scaled as f64 * scale.unwrap_or(1.0),
            running,
        }
    }
}

/// `count * whole / part`, or `count` if there is no part to scale from.
fn stretch(count: u64, whole: u64, part: u64) -> u64 {
    if part == whole || part == 0 {
        return count;
    }
    u64::try_from(u128::from(count) * u128::from(whole) / u128::from(part)).unwrap_or(u64::MAX)
}

/// A sum of readings over CPUs, threads, PMU instances or intervals.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReadingSum {
    total: Option<Reading>,
    /// The enabled time of the readings that have an estimate. The sum is scaled up on the
    /// assumption that the other readings counted at the same rate.
    covered: u64,
}

impl ReadingSum {
    pub fn add(&mut self, reading: Reading) {
        let total = self.total.get_or_insert_default();
        total.raw = total.raw.saturating_add(reading.raw);
        total.enabled = total.enabled.saturating_add(reading.enabled);
        total.running = total.running.saturating_add(reading.running);
        if !reading.starved() {
            total.scaled = total.scaled.saturating_add(reading.scaled);
            self.covered = self.covered.saturating_add(reading.enabled);
        }
    }

    /// The sum, or `None` if nothing was added.
    pub fn reading(self) -> Option<Reading> {
        self.total.map(|total| Reading {
            scaled: stretch(total.scaled, total.enabled, self.covered),
            ..total
        })
    }
}

/// Every count of one interval.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interval {
    /// Nanoseconds from the start of the run to the end of the interval.
    pub end: u64,
    /// Each scope's columns, one scope after another. `None` where an event does not apply or was
    /// refused.
    pub cells: Vec<Option<Reading>>,
}
