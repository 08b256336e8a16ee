//! `doctor --verify`: holds what the collector measures against loops whose behaviour is known.

mod branches;
mod counts;
#[cfg(test)]
mod tests;
mod top_down;

use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{Class, Pmu};
use serde::Serialize;

use super::loops::Runner;
use super::rig::{Obstacle, Rig};
use crate::machine::{Machine, Topology};

/// One check on one core type.
#[derive(Debug, Serialize)]
pub struct Verification {
    pub pmu: String,
    pub name: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Passed { expected: String, measured: String },
    Failed { expected: String, measured: String },
    Skipped { reason: Obstacle },
}

impl Outcome {
    fn judged(is_right: bool, expected: String, measured: String) -> Self {
        if is_right {
            Outcome::Passed { expected, measured }
        } else {
            Outcome::Failed { expected, measured }
        }
    }

    fn skipped(reason: Obstacle) -> Self {
        Outcome::Skipped { reason }
    }
}

/// The name and outcome of each of some checks.
type Outcomes = Vec<(String, Outcome)>;

/// Runs every check on every core type. Without a `runner`, this architecture has no loops.
pub fn verify(
    machine: &Machine,
    catalog: Option<&Catalog>,
    runner: Option<&dyn Runner>,
) -> anyhow::Result<Vec<Verification>> {
    let topology = Topology::read(&machine.sys)?;
    let none_can_run = |pmu: &str, reason: Obstacle| Verification {
        pmu: pmu.into(),
        name: "all checks".into(),
        outcome: Outcome::skipped(reason),
    };
    let Some(runner) = runner else {
        let reason = "there are known loops only for x86-64 and AArch64";
        return Ok(vec![none_can_run("cpu", reason.into())]);
    };
    if !machine.has_core_pmu() {
        return Ok(vec![none_can_run("cpu", machine.why_no_core_pmu().into())]);
    }

    let all_checks = |rig: &Rig| {
        let mut outcomes = counts::check(rig);
        outcomes.extend(top_down::check(rig));
        outcomes.push(("branch stacks".into(), branches::check(rig)));
        outcomes
    };
    let mut verifications = Vec::new();
    for pmu in Pmu::all(&machine.sys)
        .iter()
        .filter(|pmu| pmu.class == Class::Core)
    {
        let rig = Rig::new(machine, &topology, catalog, runner, &pmu.name);
        let on_this_pmu = |(name, outcome)| Verification {
            pmu: pmu.name.clone(),
            name,
            outcome,
        };
        match rig.on_cpus(pmu.cpus.as_deref(), all_checks) {
            Ok(outcomes) => verifications.extend(outcomes.into_iter().map(on_this_pmu)),
            Err(reason) => verifications.push(none_can_run(&pmu.name, reason)),
        }
    }
    Ok(verifications)
}
