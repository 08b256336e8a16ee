//! When to take the next stack.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

/// The share of the time that the program may stand still. Catching it and its cold caches
/// afterwards cost it nearly as much again.
const DUTY: f64 = 0.04;
/// The weight of each burst in the mean. A pause that followed the last burst's cost would sample
/// cheap code more.
const WEIGHT: f64 = 0.05;
const SHORTEST_PAUSE: f64 = 0.002;
const LONGEST_PAUSE: f64 = 1.0;

pub struct Pace {
    /// Stacks a second, if the user chose.
    frequency: Option<u64>,
    /// The mean seconds that a burst takes.
    cost: f64,
}

impl Pace {
    pub fn new(frequency: Option<u64>) -> Self {
        Pace {
            frequency,
            cost: 0.001,
        }
    }

    pub fn note_burst(&mut self, cost: Duration) {
        // A burst that takes far longer than usual was waiting for a CPU, as the program would
        // have.
        self.cost += WEIGHT * (cost.as_secs_f64().min(4.0 * self.cost) - self.cost);
    }

    /// The mean time from one stack to the next.
    pub fn period(&self) -> Duration {
        Duration::from_secs_f64(match self.frequency {
            Some(frequency) => self.cost.max(1.0 / frequency as f64),
            None => (self.cost / DUTY).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
        })
    }

    /// How long to let the program run. It varies, so as not to fall in step with the program's own
    /// rhythm.
    pub fn pause(&self) -> Duration {
        self.period()
            .saturating_sub(Duration::from_secs_f64(self.cost))
            .mul_f64(0.5 + random())
    }
}

/// From 0 up to 1.
pub fn random() -> f64 {
    (RandomState::new().hash_one(()) >> 11) as f64 / (1u64 << 53) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_rate_falls_as_bursts_get_dearer_unless_it_was_chosen() {
        let periods = [None, Some(100)].map(|frequency| {
            let mut pace = Pace::new(frequency);
            (0..500).for_each(|_| pace.note_burst(Duration::from_millis(3)));
            (pace.period().as_secs_f64() * 1000.0).round()
        });
        assert_eq!(periods, [75.0, 10.0]);
    }
}
