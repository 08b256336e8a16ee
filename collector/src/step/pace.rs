//! Keeps the default rate cheap for a program whose paths are dear, by leaving some of them out.

use std::time::Duration;

/// The share of a thread's CPU time for which it may be held. Waking us, and the thread's colder
/// caches afterwards, cost it a little more.
const DUTY: f64 = 0.048;
/// The weight of each path in the mean. If a path depended on the last one's cost, cheap code would
/// get more of them.
const WEIGHT: f64 = 0.03;

pub struct Pace {
    /// The seconds that each sample may cost, unless the user chose the rate.
    allowance: Option<f64>,
    /// The mean seconds that a path takes.
    cost: f64,
    /// The paths that have been earned and not yet taken.
    credit: f64,
}

impl Pace {
    /// For samples that come every `period`. Without one, every sample gets its path.
    pub fn new(period: Option<Duration>) -> Self {
        let allowance = period.map(|period| period.as_secs_f64() * DUTY);
        Pace {
            allowance,
            cost: allowance.unwrap_or(0.0),
            credit: 0.0,
        }
    }

    /// Whether the next sample should get a path.
    pub fn admits(&mut self) -> bool {
        self.credit += self
            .allowance
            .map_or(1.0, |allowance| (allowance / self.cost).min(1.0));
        let admits = self.credit >= 1.0;
        if admits {
            self.credit -= 1.0;
        }
        admits
    }

    pub fn note_cost(&mut self, cost: Duration) {
        // A path that takes far longer than usual was waiting for a CPU, as the program would have.
        self.cost += WEIGHT * (cost.as_secs_f64().min(4.0 * self.cost) - self.cost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dear_paths_are_thinned_out_unless_the_rate_was_chosen() {
        let period = Duration::from_millis(20);
        let admitted = |period, cost| {
            let mut pace = Pace::new(period);
            for _ in 0..500 {
                pace.note_cost(cost);
            }
            (0..1000).filter(|_| pace.admits()).count()
        };

        assert_eq!(admitted(Some(period), period.mul_f64(DUTY / 2.0)), 1000);
        assert_eq!(admitted(None, period), 1000);
        assert!((249..=251).contains(&admitted(Some(period), period.mul_f64(4.0 * DUTY))));
    }
}
