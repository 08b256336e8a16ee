//! Finds the places where the level of a noisy series has changed.
//!
//! The series is first cut into more pieces than it needs, wherever a cut explains most. Then the
//! least convincing cut is undone until all that remain are beyond the noise. Judging each cut as
//! it is made would miss a rise that is followed by a fall.

use std::ops::Range;

use super::{Estimate, Moments, Noise, RISK};

const MAX_CUTS: usize = 12;
/// Fewer values than this can't be told from outliers.
const MIN_VALUES: usize = 3;
/// With enough values any wobble is beyond the noise, so a level must also change by this share.
const MIN_CHANGE: f64 = 0.01;
/// A timer's samples of a busy function can be steadier than chance, so the floor on noise stops
/// here.
const FEW_SAMPLES: f64 = 10.0;
/// Keeps the allowance for correlated noise finite.
const MAX_CORRELATION: f64 = 0.9;
/// A value this many typical steps from its neighbours' median is drawn in to that distance.
const OUTLIER_STEPS: f64 = 4.0;

/// The stretches of `values` that each have one level. A stretch starts at one of `places`, which
/// are sorted indexes. `tests` is the number of series that are being searched together. If the
/// values are sampled, `quantum` is what one sample adds, and otherwise it is 0.
pub(crate) fn levels(
    values: &[f64],
    places: &[usize],
    tests: usize,
    quantum: f64,
) -> Vec<Range<usize>> {
    let values = without_spikes(values, quantum);
    let mut bounds = cut(&values, places);
    // The best of many cuts is chosen, and so are its two neighbours.
    let tries = (places.len().max(1) as f64).powf(1.5);
    let risk = RISK / tries / tests.max(1) as f64;

    loop {
        let pieces = Vec::from_iter(bounds.windows(2).map(|ends| &values[ends[0]..ends[1]]));
        let inflation = inflation(&pieces);
        let moments = Vec::from_iter(pieces.iter().map(|it| Moments::of(it.iter().copied())));
        let strengths = moments
            .windows(2)
            .map(|pair| strength([pair[0], pair[1]], quantum, inflation, risk));
        match strengths.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)) {
            Some((weakest, strength)) if strength <= 1.0 => bounds.remove(weakest + 1),
            _ => return bounds.windows(2).map(|ends| ends[0]..ends[1]).collect(),
        };
    }
}

/// The change from one level to the next. Its interval allows for correlated noise.
pub(crate) fn level_change(before: &[f64], after: &[f64]) -> Option<Estimate> {
    let inflation = inflation(&[before, after]);
    let widened = |values: &[f64]| {
        let moments = Moments::of(values.iter().copied());
        let error = (Noise::of_mean(moments)?.variance * inflation).sqrt();
        Some(Moments::of_mean(values.len(), moments.mean()?, error))
    };
    Estimate::of_independent(widened(before)?, widened(after)?)
}

fn median(values: &mut [f64]) -> f64 {
    let middle = values.len() / 2;
    *values.select_nth_unstable_by(middle, f64::total_cmp).1
}

/// A spike would hide a change by swelling the noise. A median of five follows a step, and not a
/// spike.
fn without_spikes(values: &[f64], quantum: f64) -> Vec<f64> {
    const WINDOW: usize = 5;
    if values.len() < WINDOW {
        return values.into();
    }
    let mut steps = Vec::from_iter(values.windows(2).map(|pair| (pair[1] - pair[0]).abs()));
    // Where something is rare most steps are next to 0, and the others are its noise, and no
    // spikes.
    let mean_step = steps.iter().sum::<f64>() / steps.len() as f64;
    let reach = OUTLIER_STEPS * median(&mut steps).max(mean_step / 2.0).max(quantum);

    let drawn_in = values.iter().enumerate().map(|(at, value)| {
        let start = at.saturating_sub(WINDOW / 2).min(values.len() - WINDOW);
        let mut window = [0.0; WINDOW];
        window.copy_from_slice(&values[start..start + WINDOW]);
        let middle = median(&mut window);
        value.max(middle - reach).min(middle + reach)
    });
    drawn_in.collect()
}

/// The bounds of the pieces, from 0 to the length.
fn cut(values: &[f64], places: &[usize]) -> Vec<usize> {
    let mut sums = vec![0.0];
    for value in values {
        sums.push(sums[sums.len() - 1] + value);
    }
    let mean = |from: usize, to: usize| (sums[to] - sums[from]) / (to - from) as f64;

    let mut bounds = vec![0, values.len()];
    for _ in 0..MAX_CUTS {
        // What a cut takes off the sum of the squared distances from the means.
        let gain = |&place: &usize| {
            let next = bounds.partition_point(|&bound| bound <= place);
            let from = bounds[next - 1];
            let to = *bounds.get(next)?;
            let sizes = [place - from, to - place];
            if sizes.iter().any(|&size| size < MIN_VALUES) {
                return None;
            }
            let weight = sizes[0] as f64 * sizes[1] as f64 / (to - from) as f64;
            let gain = weight * (mean(from, place) - mean(place, to)).powi(2);
            Some((gain, next, place))
        };
        let best = places
            .iter()
            .filter_map(gain)
            .max_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, next, place)) = best else { break };
        bounds.insert(next, place);
    }
    bounds
}

/// How much noisier a mean is than it would be if neighbouring values were independent.
fn inflation(pieces: &[&[f64]]) -> f64 {
    let mut products = 0.0;
    let mut squares = 0.0;
    for piece in pieces {
        let mean = piece.iter().sum::<f64>() / piece.len() as f64;
        squares += piece.iter().map(|it| (it - mean).powi(2)).sum::<f64>();
        let neighbours = piece.windows(2);
        products += (neighbours.map(|pair| (pair[0] - mean) * (pair[1] - mean))).sum::<f64>();
    }
    if squares == 0.0 {
        return 1.0;
    }
    let correlation = (products / squares).clamp(0.0, MAX_CORRELATION);
    (1.0 + correlation) / (1.0 - correlation)
}

/// The difference of two levels, over the least that would count as a change.
fn strength(sides: [Moments; 2], quantum: f64, inflation: f64, risk: f64) -> f64 {
    let [old, new] = sides.map(|side| side.mean().unwrap_or(0.0));
    let counts = sides.map(|side| side.count() as f64);
    let variances = sides.map(|side| side.variance().unwrap_or(0.0));

    // A short piece can be steady by chance, so it is taken to be at least as noisy as both
    // together.
    let freedom = counts[0] + counts[1] - 2.0;
    let pooled = (variances[0] * (counts[0] - 1.0) + variances[1] * (counts[1] - 1.0)) / freedom;
    // A few samples are far from normally distributed, and are at least as noisy as a Poisson
    // count.
    let of_sampling = quantum * old.max(new).min(FEW_SAMPLES * quantum);
    let of_mean = |side: usize| variances[side].max(pooled).max(of_sampling) / counts[side];
    let noise = Noise {
        variance: (of_mean(0) + of_mean(1)) * inflation,
        freedom,
    };

    let least = noise.margin(risk).max(MIN_CHANGE * old.abs());
    let difference = (new - old).abs();
    if difference == 0.0 {
        0.0
    } else {
        difference / least
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Skewed noise of about 4%, with a spike now and then. `memory` correlates neighbours.
    fn noise(random: &mut fastrand::Rng, count: usize, memory: f64) -> Vec<f64> {
        let mut state = 0.0;
        let mut next = || {
            let normal = (0..12).map(|_| random.f64()).sum::<f64>() - 6.0;
            state = memory * state + normal * (1.0 - memory * memory).sqrt();
            let spike = if random.f64() < 0.03 { 1.6 } else { 1.0 };
            100.0 * (0.04 * state).exp() * spike
        };
        (0..count).map(|_| next()).collect()
    }

    fn starts(values: &[f64]) -> Vec<usize> {
        let places = Vec::from_iter(1..values.len());
        let found = levels(values, &places, 1, 0.0);
        found.iter().skip(1).map(|level| level.start).collect()
    }

    #[test]
    fn noise_is_seldom_taken_for_a_change() {
        let mut random = fastrand::Rng::with_seed(1);
        for (count, memory) in [(8, 0.0), (30, 0.0), (200, 0.0), (60, 0.5), (200, 0.5)] {
            let trials = (0..200).map(|_| starts(&noise(&mut random, count, memory)));
            let alarms = trials.filter(|starts| !starts.is_empty()).count();
            assert!(alarms <= 10, "{alarms} of 200 for {count} and {memory}");
        }
    }

    #[test]
    fn a_tenth_more_is_found_where_it_begins_and_where_it_ends() {
        let mut random = fastrand::Rng::with_seed(2);
        let mut found = 0;
        for _ in 0..100 {
            let mut values = noise(&mut random, 150, 0.0);
            for value in values[50..100].iter_mut() {
                *value *= 1.1;
            }
            let is_near = |start: &usize, planted: usize| start.abs_diff(planted) <= 6;
            if let [rise, fall] = &starts(&values)[..] {
                found += usize::from(is_near(rise, 50) && is_near(fall, 100));
            }
        }
        assert!(found >= 85, "{found} of 100");
    }

    #[test]
    fn a_function_that_is_seldom_sampled_is_seldom_flagged() {
        let mut random = fastrand::Rng::with_seed(3);
        let places = Vec::from_iter(1..50);
        let mut alarms = 0;
        for _ in 0..20 {
            // Each recording's length differs a little, and so does the weight of a sample in it.
            let mut function = |rank: usize| {
                let mut value = || {
                    let samples = (0..40).filter(|_| random.f64() < 0.5 / rank as f64).count();
                    samples as f64 * (1.0 + random.f64() / 1000.0)
                };
                Vec::from_iter((0..50).map(|_| value()))
            };
            let mut all = (1..=100).map(|rank| levels(&function(rank), &places, 100, 1.0));
            alarms += usize::from(all.any(|levels| levels.len() > 1));
        }
        assert!(alarms <= 1, "{alarms} of 20");
    }

    #[test]
    fn exact_counts_change_only_where_they_differ_enough() {
        let series = |after: f64| [[1000.0; 4], [after; 4]].concat();
        assert_eq!(starts(&series(1100.0)), [4]);
        assert!(starts(&series(1001.0)).is_empty());
        assert!(starts(&[0.0; 9]).is_empty());
        assert_eq!(levels(&[1.0], &[], 1, 0.0).len(), 1);
    }
}
