//! Counts of known loops: alone, in a group and multiplexed.

use std::ops::RangeInclusive;
use std::time::Duration;

use pmuscope_shared::counters::Count;
use pmuscope_shared::text::{number, percent};

use super::{Outcome, Outcomes};
use crate::doctor::loops::Loop;
use crate::doctor::rig::Rig;

const TIME: Duration = Duration::from_millis(100);
/// Enough for each copy to get several turns, at a tick of 100 Hz.
const MULTIPLEXED_TIME: Duration = Duration::from_millis(800);
/// More than any core has counters.
const COPIES: usize = 24;
/// How far an estimate may be off. A CPU's speed changes from one turn to the next.
const ESTIMATE_TOLERANCE: f64 = 0.1;

/// How often an event happens in one round of a loop.
struct Expectation {
    event: &'static str,
    known: Loop,
    usual: f64,
    allowed: RangeInclusive<f64>,
}

impl Expectation {
    fn exactly(event: &'static str, known: Loop, count: u64) -> Self {
        let usual = count as f64;
        Expectation {
            event,
            known,
            usual,
            allowed: usual * 0.99..=usual * 1.01,
        }
    }

    fn instructions(known: Loop) -> Self {
        Expectation::exactly("instructions", known, known.instructions())
    }

    fn branches(known: Loop) -> Self {
        let mut expectation = Expectation::exactly("branches", known, known.branches());
        // On some Arm cores, the kernel's event leaves out the branches that are not taken.
        if cfg!(target_arch = "aarch64") && known == Loop::CoinToss {
            expectation.allowed = 2.45..=*expectation.allowed.end();
        }
        expectation
    }

    fn mispredicts() -> Self {
        Expectation {
            event: "branch-misses",
            known: Loop::CoinToss,
            usual: 0.5,
            // Some cores also count the mispredicts on a wrong path.
            allowed: 0.45..=0.75,
        }
    }

    fn cache_misses() -> Self {
        Expectation {
            event: "L1-dcache-load-misses",
            known: Loop::PointerChase,
            usual: 1.0,
            // Page walks and prefetches bring more lines into the cache.
            allowed: 0.9..=4.0,
        }
    }

    /// Judges the count that is furthest from the usual one.
    fn judge(&self, rounds: u64, counts: &[Count]) -> Outcome {
        let values: Option<Vec<f64>> = counts.iter().map(|count| count.value()).collect();
        let Some(values) = values else {
            let reason = "the event never got a counter: stop other profilers";
            return Outcome::skipped(reason.into());
        };
        let rounds = rounds as f64;
        let error = |value: &f64| (value / rounds - self.usual).abs();
        let worst = values
            .into_iter()
            .max_by(|a, b| error(a).total_cmp(&error(b)));
        let worst = worst.expect("an event was counted");

        let expected = format!(
            "{} ({} to {})",
            number(self.usual * rounds),
            number(self.allowed.start() * rounds),
            number(self.allowed.end() * rounds)
        );
        Outcome::judged(
            self.allowed.contains(&(worst / rounds)),
            expected,
            number(worst),
        )
    }
}

pub fn check(rig: &Rig) -> Outcomes {
    let mut outcomes = alone(rig);
    outcomes.extend(in_a_group(rig));
    outcomes.push(("instructions, multiplexed".into(), multiplexed(rig)));
    outcomes
}

fn alone(rig: &Rig) -> Outcomes {
    let check = |expectation: Expectation| {
        let outcome = match rig.count(rig.event(expectation.event), expectation.known, TIME) {
            Ok((rounds, counts)) => expectation.judge(rounds, &[counts[0].1]),
            Err(reason) => Outcome::skipped(reason),
        };
        (format!("{}, alone", expectation.event), outcome)
    };
    let expectations = [
        Expectation::instructions(Loop::Arithmetic),
        Expectation::branches(Loop::Jumps),
        Expectation::mispredicts(),
        Expectation::cache_misses(),
    ];
    expectations.into_iter().map(check).collect()
}

fn in_a_group(rig: &Rig) -> Outcomes {
    let known = Loop::CoinToss;
    let expectations = [
        Expectation::instructions(known),
        Expectation::branches(known),
        Expectation::mispredicts(),
    ];
    // Behind a leader that is not checked, a count that is read from the wrong place shows.
    let members: Vec<String> = expectations.iter().map(|it| rig.event(it.event)).collect();
    let group = format!("{{{},{}}}", rig.event("cycles"), members.join(","));
    let counted = rig.count(group, known, TIME);

    let check = |(expectation, member): (&Expectation, &String)| {
        let outcome = match &counted {
            Ok((rounds, counts)) => match counts.iter().find(|(name, _)| name == member) {
                Some(&(_, count)) if count != Count::NotSupported => {
                    expectation.judge(*rounds, &[count])
                }
                _ => Outcome::skipped("this machine does not have the event".into()),
            },
            Err(reason) => Outcome::skipped(reason.clone()),
        };
        (format!("{}, in a group", expectation.event), outcome)
    };
    expectations.iter().zip(&members).map(check).collect()
}

fn multiplexed(rig: &Rig) -> Outcome {
    let known = Loop::Arithmetic;
    let copies = vec![rig.event("instructions"); COPIES].join(",");
    let (rounds, counts) = match rig.count(copies, known, MULTIPLEXED_TIME) {
        Ok(counted) => counted,
        Err(reason) => return Outcome::skipped(reason),
    };
    let counts: Vec<Count> = counts.into_iter().map(|(_, count)| count).collect();
    let shares = counts.iter().filter_map(|count| count.running());
    let least_share = shares.fold(1.0, f64::min);
    if least_share == 1.0 {
        return Outcome::skipped(format!("{COPIES} events all got a counter at once"));
    }

    let mut expectation = Expectation::instructions(known);
    let usual = expectation.usual;
    expectation.allowed = usual * (1.0 - ESTIMATE_TOLERANCE)..=usual * (1.0 + ESTIMATE_TOLERANCE);
    let mut outcome = expectation.judge(rounds, &counts);
    if let Outcome::Passed { measured, .. } | Outcome::Failed { measured, .. } = &mut outcome {
        let share = percent(least_share);
        *measured = format!("~{measured}, the worst of {COPIES} that ran {share} or more");
    }
    outcome
}
