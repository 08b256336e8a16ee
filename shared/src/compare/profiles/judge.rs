//! Whether an item's weight, or its share, has changed by more than the noise.

use super::Digest;
use crate::compare::Basis;
use crate::statistics::{Interval, Moments, Noise, RISK};

/// An item with fewer samples in all can show no change, so it is not tested, and does not make the
/// test of the others stricter. A side with fewer says too little to divide by.
const MIN_SAMPLES: f64 = 10.0;
/// Fewer slices of time say too little of a share's spread.
const MIN_SLICES: usize = 4;

/// A recording, and what the basis multiplies its weights by.
pub struct Scaled<'a> {
    pub digest: &'a Digest,
    pub factor: f64,
}

impl<'a> Scaled<'a> {
    /// Unless the recordings are of one event, each is scaled to a weight of 100.
    pub fn new(digest: &'a Digest, side: usize, basis: Basis, is_one_event: bool) -> Self {
        let factor = if is_one_event {
            let recordings = digest.recordings as f64;
            let seconds = digest.seconds.map(|seconds| seconds / recordings);
            basis.factor(side, seconds).unwrap_or(1.0) / recordings
        } else {
            100.0 / digest.whole.period as f64
        };
        Scaled { digest, factor }
    }

    pub fn whole(&self) -> f64 {
        self.digest.whole.period as f64 * self.factor
    }
}

/// The weights of all items in one recording.
#[derive(Default)]
pub struct Weights {
    /// By the items' numbers. Those past the end have none.
    pub items: Vec<f64>,
    pub whole: f64,
    /// How many independent samples the whole is of.
    pub samples: f64,
    pub share_noise: ShareNoise,
}

/// What tells the noise in a share, where there is only one recording.
#[derive(Default)]
pub enum ShareNoise {
    #[default]
    Unknown,
    /// The number of samples.
    Samples,
    /// The spread between slices of time.
    Slices {
        wholes: Vec<f64>,
        /// For each item, its weight in each slice. It is empty for an item with none.
        items: Vec<Vec<f64>>,
    },
}

impl Weights {
    pub fn add(&mut self, item: usize, weight: f64) {
        self.items.resize(self.items.len().max(item + 1), 0.0);
        self.items[item] += weight;
    }

    fn weight(&self, item: usize) -> f64 {
        self.items.get(item).copied().unwrap_or(0.0)
    }

    fn share(&self, item: usize) -> f64 {
        if self.whole > 0.0 {
            self.weight(item) / self.whole
        } else {
            0.0
        }
    }

    /// The variance that sampling alone gives a weight. No sample at all is as uncertain as one.
    fn sampling_variance(&self, item: usize) -> f64 {
        let one_sample = self.whole / self.samples;
        self.weight(item).max(one_sample) * one_sample
    }

    fn share_sampling_variance(&self, item: usize) -> f64 {
        let share = self.share(item);
        (share * (1.0 - share)).max(1.0 / self.samples) / self.samples
    }

    fn share_noise(&self, item: usize) -> Option<Noise> {
        let (wholes, items) = match &self.share_noise {
            ShareNoise::Unknown => return None,
            ShareNoise::Samples => {
                return Some(Noise {
                    variance: 0.0,
                    freedom: self.samples,
                });
            }
            ShareNoise::Slices { wholes, items } => (wholes, items),
        };

        // The variance of a ratio of two sums, from what each slice has over its expected part.
        let whole: f64 = wholes.iter().sum();
        let own = items.get(item).map_or(&[][..], Vec::as_slice);
        let share = own.iter().sum::<f64>() / whole;
        let slices = wholes.iter().enumerate().filter(|(_, whole)| **whole > 0.0);
        let excess =
            Moments::of(slices.map(|(at, slice)| own.get(at).unwrap_or(&0.0) - share * slice));
        let count = excess.count();
        (count >= MIN_SLICES).then_some(Noise {
            variance: excess.variance()? * count as f64 / whole.powi(2),
            freedom: (count - 1) as f64,
        })
    }
}

/// An item's means before and after, and the intervals of their changes.
pub struct Judged {
    pub weights: [f64; 2],
    pub shares: [f64; 2],
    /// That of the weights' difference.
    pub weight_interval: Option<Interval>,
    /// The same as a share of the weight before, if that has samples enough.
    pub relative_interval: Option<Interval>,
    /// That of the shares' difference.
    pub share_interval: Option<Interval>,
}

/// Judges so many `items`. The risk of any false verdict among them is that of one interval.
pub fn judge(sides: &[Vec<Weights>; 2], items: usize, is_interleaved: bool) -> Vec<Judged> {
    let samples = |item: usize| {
        sides.each_ref().map(|side| {
            side.iter()
                .map(|it| it.share(item) * it.samples)
                .sum::<f64>()
        })
    };
    let is_tested =
        Vec::from_iter((0..items).map(|item| samples(item).iter().sum::<f64>() >= MIN_SAMPLES));
    let risk = RISK / is_tested.iter().filter(|&&it| it).count().max(1) as f64;

    let judged = |item: usize| {
        let weight = Question {
            sides,
            is_interleaved,
            value: &|it| it.weight(item),
            sampling_variance: &|it| it.sampling_variance(item),
            noise_of_one: &|_| None,
        };
        let share = Question {
            value: &|it| it.share(item),
            sampling_variance: &|it| it.share_sampling_variance(item),
            noise_of_one: &|it| it.share_noise(item),
            ..weight
        };
        let interval = |question: &Question| is_tested[item].then(|| question.interval(risk))?;

        // Noise is mostly a factor, so a ratio is the sharper test where both sides have samples.
        let before = weight.means()[0];
        let (weight_interval, relative_interval) = match samples(item).map(|it| it >= MIN_SAMPLES) {
            [true, true] => {
                let relative = weight.relative_interval(risk);
                (
                    relative.map(|it| it.map(|change| change * before)),
                    relative,
                )
            }
            [true, false] => {
                let difference = interval(&weight);
                // A weight can fall no further than to nothing.
                (
                    difference,
                    difference.map(|it| it.map(|bound| (bound / before).max(-1.0))),
                )
            }
            [false, _] => (interval(&weight), None),
        };
        Judged {
            weights: weight.means(),
            shares: share.means(),
            weight_interval,
            relative_interval,
            share_interval: interval(&share),
        }
    };
    (0..items).map(judged).collect()
}

/// One value of every recording.
struct Question<'a> {
    sides: &'a [Vec<Weights>; 2],
    is_interleaved: bool,
    value: &'a dyn Fn(&Weights) -> f64,
    /// The least variance that the value can have in one recording.
    sampling_variance: &'a dyn Fn(&Weights) -> f64,
    /// The value's noise, as far as one recording tells it.
    noise_of_one: &'a dyn Fn(&Weights) -> Option<Noise>,
}

impl Question<'_> {
    fn moments(&self, side: usize) -> Moments {
        Moments::of(self.sides[side].iter().map(self.value))
    }

    fn means(&self) -> [f64; 2] {
        [0, 1].map(|side| self.moments(side).mean().unwrap_or(0.0))
    }

    /// The least variance of a side's mean.
    fn floor(&self, side: usize) -> f64 {
        let recordings = &self.sides[side];
        recordings.iter().map(self.sampling_variance).sum::<f64>()
            / (recordings.len() as f64).powi(2)
    }

    /// That of the difference, after each side's values are divided by its size.
    fn noise(&self, sizes: [f64; 2]) -> Option<Noise> {
        let floors = [0, 1].map(|side| self.floor(side) / sizes[side].powi(2));
        let floor = floors[0] + floors[1];
        let [before, after] = self.sides;
        if self.is_interleaved && before.len() > 1 {
            let difference =
                |(old, new)| (self.value)(new) / sizes[1] - (self.value)(old) / sizes[0];
            let differences = Moments::of(before.iter().zip(after).map(difference));
            return Some(Noise::of_mean(differences)?.at_least(floor));
        }

        let between =
            [0, 1].map(|side| Some(Noise::of_mean(self.moments(side))?.divided_by(sizes[side])));
        let [old, new] = match between {
            [None, None] => [0, 1].map(|side| {
                Some((self.noise_of_one)(self.sides[side].first()?)?.divided_by(sizes[side]))
            }),
            [Some(only), None] | [None, Some(only)] => {
                let variance = only.variance * (before.len() + after.len()) as f64;
                return Some(Noise { variance, ..only }.at_least(floor));
            }
            both => both,
        };
        Some(old?.at_least(floors[0]).plus(new?.at_least(floors[1])))
    }

    /// That of the difference of the means.
    fn interval(&self, risk: f64) -> Option<Interval> {
        let [before, after] = self.means();
        Some(Interval::around(
            after - before,
            self.noise([1.0; 2])?.margin(risk),
        ))
    }

    /// That of the change, as a share of the mean before. Both means must be above 0.
    fn relative_interval(&self, risk: f64) -> Option<Interval> {
        let means = self.means();
        let logarithm =
            Interval::around((means[1] / means[0]).ln(), self.noise(means)?.margin(risk));
        Some(logarithm.map(f64::exp_m1)).filter(|interval| interval.high.is_finite())
    }
}
