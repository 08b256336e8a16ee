//! A change between two means, and the interval that its noise leaves.

use serde::{Deserialize, Serialize};

use super::{Moments, student};

/// The probability that an interval misses the truth.
pub(crate) const RISK: f64 = 0.05;

/// Whether a relative change is so small that only floating-point arithmetic can have made it.
pub(crate) fn is_rounding(change: f64) -> bool {
    change.abs() < 1e-12
}

/// What the interval of a change says of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    Higher,
    Lower,
    /// The interval includes 0, or there is none.
    #[default]
    Unclear,
}

impl Verdict {
    pub fn of(interval: Option<Interval>) -> Self {
        match interval {
            Some(interval) if interval.low > 0.0 => Verdict::Higher,
            Some(interval) if interval.high < 0.0 => Verdict::Lower,
            _ => Verdict::Unclear,
        }
    }

    pub fn name(self) -> &'static str {
        ["higher", "lower", "unclear"][self as usize]
    }
}

/// The bounds of a 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interval {
    pub low: f64,
    pub high: f64,
}

impl Interval {
    pub(crate) fn around(middle: f64, margin: f64) -> Self {
        Interval {
            low: middle - margin,
            high: middle + margin,
        }
    }

    /// `convert` must keep the order of its arguments.
    pub(crate) fn map(self, convert: impl Fn(f64) -> f64) -> Self {
        Interval {
            low: convert(self.low),
            high: convert(self.high),
        }
    }

    pub fn half_width(self) -> f64 {
        (self.high - self.low) / 2.0
    }
}

/// The variance of an estimate, and the degrees of freedom with which that is known.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Noise {
    pub variance: f64,
    pub freedom: f64,
}

impl Noise {
    /// That of the mean of some values. `None` for fewer than two.
    pub fn of_mean(moments: Moments) -> Option<Self> {
        let count = moments.count() as f64;
        Some(Noise {
            variance: moments.variance()? / count,
            freedom: count - 1.0,
        })
    }

    /// That of the sum or the difference of two independent estimates, by Welch and Satterthwaite.
    pub fn plus(self, other: Noise) -> Self {
        let variance = self.variance + other.variance;
        let part = |noise: Noise| (noise.variance / variance).powi(2) / noise.freedom;
        let freedom = if variance > 0.0 {
            1.0 / (part(self) + part(other))
        } else {
            self.freedom + other.freedom
        };
        Noise { variance, freedom }
    }

    pub fn at_least(self, variance: f64) -> Self {
        Noise {
            variance: self.variance.max(variance),
            ..self
        }
    }

    pub fn divided_by(self, size: f64) -> Self {
        Noise {
            variance: self.variance / size.powi(2),
            ..self
        }
    }

    /// How far the estimate is from the truth at most, except with the probability `risk`.
    pub fn margin(self, risk: f64) -> f64 {
        student::critical_value(risk, self.freedom) * self.variance.sqrt()
    }
}

/// How a mean has changed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Estimate {
    pub before: f64,
    pub after: f64,
    /// As a share of the size of `before`. `None` if that is 0 and `after` is not.
    pub change: Option<f64>,
    /// That of `change`. `None` if nothing tells the noise.
    pub interval: Option<Interval>,
    /// That of `after` less `before`, which exists even where `change` does not.
    pub difference: Option<Interval>,
}

impl Estimate {
    /// For two sets of repeats that have nothing in common. A side with one value is taken to be as
    /// noisy as the other. `None` if a side has no values.
    pub fn of_independent(before: Moments, after: Moments) -> Option<Self> {
        let old = before.mean()?;
        let new = after.mean()?;
        let noise = |old_size: f64, new_size: f64| {
            let old_noise = Noise::of_mean(before).map(|noise| noise.divided_by(old_size));
            let new_noise = Noise::of_mean(after).map(|noise| noise.divided_by(new_size));
            match (old_noise, new_noise) {
                (Some(old), Some(new)) => Some(old.plus(new)),
                (Some(only), None) | (None, Some(only)) => Some(Noise {
                    variance: only.variance * (before.count() + after.count()) as f64,
                    ..only
                }),
                (None, None) => None,
            }
        };
        Some(Estimate::new(old, new, noise))
    }

    /// For rounds that each gave a value before and one after. Whatever slowed a whole round then
    /// cancels out. `None` if there are no rounds.
    pub fn of_pairs(rounds: &[(f64, f64)]) -> Option<Self> {
        let old = Moments::of(rounds.iter().map(|round| round.0)).mean()?;
        let new = Moments::of(rounds.iter().map(|round| round.1)).mean()?;
        let noise = |old_size: f64, new_size: f64| {
            let differences = rounds
                .iter()
                .map(|(before, after)| after / new_size - before / old_size);
            Noise::of_mean(Moments::of(differences))
        };
        Some(Estimate::new(old, new, noise))
    }

    /// `noise` gives that of the difference, after each side is divided by the size given for it.
    fn new(before: f64, after: f64, noise: impl Fn(f64, f64) -> Option<Noise>) -> Self {
        let snapped = |change: f64| if is_rounding(change) { 0.0 } else { change };
        let size = before.abs();
        let is_same = after == before || is_rounding((after - before) / size);
        let shift = if is_same { 0.0 } else { after - before };
        let difference = noise(1.0, 1.0).map(|noise| Interval::around(shift, noise.margin(RISK)));

        let (change, interval) = if before > 0.0 && after > 0.0 {
            // Noise in times and counts is mostly a factor, so it is even on a logarithmic scale.
            let logarithm = (shift / before).ln_1p();
            let interval = noise(before, after)
                .map(|noise| Interval::around(logarithm, noise.margin(RISK)).map(f64::exp_m1));
            (Some(shift / before), interval)
        } else if size > 0.0 {
            // What has fallen to 0 is a count or a time, and can't have fallen by more than all of
            // it.
            let floor = if after == 0.0 && before > 0.0 {
                -1.0
            } else {
                f64::NEG_INFINITY
            };
            let interval =
                difference.map(|interval| interval.map(|bound| (bound / size).max(floor)));
            (Some(shift / size), interval)
        } else if is_same {
            (Some(0.0), difference.filter(|it| it.half_width() == 0.0))
        } else {
            (None, None)
        };

        let is_finite = |interval: &Interval| interval.half_width().is_finite();
        Estimate {
            before,
            after,
            change,
            interval: interval.filter(is_finite).map(|it| it.map(snapped)),
            difference,
        }
    }

    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.interval.or(self.difference))
    }
}
