//! Seeded simulations, in which the true change is known.

use super::*;

const TRIALS: usize = 4000;

/// A seeded source of noise.
pub(crate) struct Dice(pub fastrand::Rng);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Dice(fastrand::Rng::with_seed(seed))
    }

    pub fn normal(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.0.f64()).ln()).sqrt();
        radius * (std::f64::consts::TAU * self.0.f64()).cos()
    }

    fn even(&mut self) -> f64 {
        1.0 + 0.05 * self.normal()
    }

    /// A run is never faster than its floor, and sometimes much slower.
    fn skewed(&mut self) -> f64 {
        1.0 + 0.05 * (0.6 * self.normal()).exp()
    }

    /// One run in twenty is disturbed, by about six standard deviations.
    fn with_outliers(&mut self) -> f64 {
        let delay = if self.0.f64() < 0.05 { 0.3 } else { 0.0 };
        self.even() + delay
    }
}

type Shape = fn(&mut Dice) -> f64;

const SHAPES: [(&str, Shape); 3] = [
    ("even", Dice::even),
    ("skewed", Dice::skewed),
    ("outliers", Dice::with_outliers),
];

/// A machine whose speed wanders and slowly falls.
struct Drifting(f64);

impl Drifting {
    /// Runs both sides in random order.
    fn round(&mut self, dice: &mut Dice, shape: Shape, truth: f64) -> (f64, f64) {
        let is_swapped = dice.0.bool();
        let mut run = || {
            self.0 *= 1.004 + 0.02 * dice.normal();
            self.0 * shape(dice)
        };
        let mut times = [run(), run()];
        if is_swapped {
            times.reverse();
        }
        (times[0], times[1] * (1.0 + truth))
    }
}

fn coverage(truth: f64, mut trial: impl FnMut(&mut Dice) -> Estimate) -> f64 {
    let mut dice = Dice::new(14);
    let covers = |_: &usize| {
        let interval = trial(&mut dice).interval.unwrap();
        (interval.low..=interval.high).contains(&truth)
    };
    (0..TRIALS).filter(covers).count() as f64 / TRIALS as f64
}

#[track_caller]
fn assert_nominal(coverage: f64, case: &str) {
    assert!((0.93..=0.97).contains(&coverage), "{case}: {coverage}");
}

#[test]
fn independent_repeats_cover_the_truth_95_times_in_100() {
    for (name, shape) in SHAPES {
        for (old, new, truth) in [(10, 10, 0.0), (10, 10, 0.2), (30, 15, -0.5), (20, 1, 0.1)] {
            let covered = coverage(truth, |dice| {
                let before = Moments::of((0..old).map(|_| shape(dice)));
                let after = Moments::of((0..new).map(|_| shape(dice) * (1.0 + truth)));
                Estimate::of_independent(before, after).unwrap()
            });
            assert_nominal(covered, &format!("{name}, {old} and {new}"));
        }
    }
}

#[test]
fn interleaved_rounds_cover_the_truth_on_a_machine_that_drifts() {
    for (name, shape) in SHAPES {
        for (count, truth) in [(5, 0.0), (10, 0.2), (40, -0.1)] {
            let covered = coverage(truth, |dice| {
                let mut machine = Drifting(1.0);
                let rounds = (0..count).map(|_| machine.round(dice, shape, truth));
                Estimate::of_pairs(&Vec::from_iter(rounds)).unwrap()
            });
            assert_nominal(covered, &format!("{name}, {count} rounds"));
        }
    }
}

#[test]
fn drift_misleads_when_one_side_runs_after_the_other() {
    let covered = coverage(0.0, |dice| {
        let mut machine = Drifting(1.0);
        let mut side = || Moments::of((0..10).map(|_| machine.round(dice, Dice::even, 0.0).0));
        Estimate::of_independent(side(), side()).unwrap()
    });
    assert!(covered < 0.6, "{covered}");
}

#[test]
fn stopping_when_the_interval_is_narrow_keeps_its_coverage() {
    for (name, shape) in SHAPES {
        let covered = coverage(0.1, |dice| {
            let mut machine = Drifting(1.0);
            let mut schedule = Schedule::new(0.05);
            let mut rounds = Vec::new();
            let width = |rounds: &[_]| Some(Estimate::of_pairs(rounds)?.interval?.half_width());
            while !schedule.is_done(rounds.len(), || width(&rounds)) {
                rounds.push(machine.round(dice, shape, 0.1));
            }
            Estimate::of_pairs(&rounds).unwrap()
        });
        assert_nominal(covered, name);
    }
}

#[test]
fn batches_that_disagree_count_as_one_value_each() {
    let covered = coverage(0.0, |dice| {
        let mut side = || {
            let batches = [(); 6].map(|()| {
                let day = dice.even();
                Moments::of((0..10).map(|_| day + 0.01 * dice.normal()))
            });
            Moments::of_batches(&batches).0
        };
        Estimate::of_independent(side(), side()).unwrap()
    });
    assert_nominal(covered, "batches");

    let alike = [Moments::of([1.0, 2.0, 3.0]), Moments::of([1.5, 2.0, 3.1])];
    assert_eq!(Moments::of_batches(&alike).0.count(), 6);
}

#[test]
fn without_repeats_there_is_a_change_and_no_interval() {
    let estimate = Estimate::of_independent(Moments::of([4.0]), Moments::of([1.0])).unwrap();
    assert_eq!((estimate.change, estimate.interval), (Some(-0.75), None));
    assert_eq!(estimate.verdict(), Verdict::Unclear);
}

#[test]
fn rounding_is_no_change_and_a_rise_from_zero_has_no_share() {
    let same = Estimate::of_pairs(&[(0.3, 0.1 + 0.2); 3]).unwrap();
    assert_eq!((same.change, same.verdict()), (Some(0.0), Verdict::Unclear));

    let rise = Estimate::of_pairs(&[(0.0, 5.0), (0.0, 6.0), (0.0, 5.0)]).unwrap();
    assert_eq!((rise.change, rise.interval), (None, None));
    assert_eq!(rise.verdict(), Verdict::Higher);
}

#[test]
fn a_mean_with_its_error_gives_the_moments_of_its_values() {
    let values = Moments::of([9.0, 10.0, 11.0, 14.0]);
    let told = Moments::of_mean(4, 11.0, values.spread().unwrap() * 11.0);
    assert!((told.variance().unwrap() - 14.0 / 3.0).abs() < 1e-9);
    let padded = Moments::of([3.0, 5.0]).padded(4);
    assert_eq!((padded.mean(), padded.variance()), (Some(2.0), Some(6.0)));
}

#[test]
fn only_a_far_value_is_an_outlier() {
    assert_eq!(outliers(&[1.0, 1.01, 0.99, 1.02, 3.0]), 1);
    assert_eq!(outliers(&[1.0, 1.0, 1.0, 1.0, 1.05]), 0);
    assert_eq!(outliers(&[1.0, 2.0, 3.0, 4.0, 5.0]), 0);
}
