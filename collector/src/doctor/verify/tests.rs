//! The checks on a simulated CPU, whose PMU tells the truth or one of several lies.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;

use super::*;
use crate::doctor::loops::{JUMP_STRIDE, Loop};
use crate::doctor::{Status, examine};
use crate::machine::simulated::{self, Opened, Rules, Stage, sample};

const ROUNDS: u64 = 1_000_000;
const FIRST_JUMP: u64 = 0x40_1000;
/// The metrics of the first level. Their events have the codes from 0x50 on.
const NODES: [&str; 4] = [
    "frontend_bound",
    "bad_speculation",
    "backend_bound",
    "retiring",
];

#[derive(Clone, Copy, PartialEq)]
enum Lie {
    None,
    /// As under a hypervisor that accepts events and counts nothing.
    CountsNothing,
    CountsBranchesAsMisses,
    MiscountsInGroups,
    MisreportsRunningTimes,
    MissesNoCache,
    SwapsFrontAndBackEnd,
    LosesSlots,
    RecordsOtherBranches,
}

/// Remembers which loop ran last.
#[derive(Clone)]
struct SimulatedCpu(Arc<Mutex<Loop>>);

impl Runner for SimulatedCpu {
    fn prepare(&self, _: Loop) {}

    fn run(&self, known: Loop, _: Duration) -> u64 {
        *self.0.lock().unwrap() = known;
        ROUNDS
    }

    fn first_jump(&self) -> u64 {
        FIRST_JUMP
    }
}

/// What an event counts in one round of a loop.
fn count_of(event: &Opened, known: Loop, lie: Lie) -> f64 {
    let [instructions, branches] = [known.instructions(), known.branches()].map(|it| it as f64);
    let blamed = [
        Loop::Jumps,
        Loop::CoinToss,
        Loop::PointerChase,
        Loop::Arithmetic,
    ];
    match (event.attr.type_, event.attr.config) {
        _ if lie == Lie::CountsNothing => 0.0,
        (0, 1) if lie == Lie::MiscountsInGroups && !event.before.is_empty() => instructions * 1.1,
        (0, 1) => instructions,
        (0, 4) => branches,
        (0, 5) if lie == Lie::CountsBranchesAsMisses => branches,
        (0, 5) if known == Loop::CoinToss => 0.5,
        (3, _) if known == Loop::PointerChase && lie != Lie::MissesNoCache => 1.0,
        (4, code @ 0x50..0x54) => {
            let swaps = lie == Lie::SwapsFrontAndBackEnd && code % 2 == 0;
            let node = (code - 0x50) as usize ^ if swaps { 2 } else { 0 };
            let slots = if blamed[node] == known { 70.0 } else { 10.0 };
            slots * if lie == Lie::LosesSlots { 0.8 } else { 1.0 }
        }
        (0, 0) => 100.0,
        _ => 0.0,
    }
}

fn machine(lie: Lie) -> (Stage, SimulatedCpu) {
    let cpu = SimulatedCpu(Arc::new(Mutex::new(Loop::Arithmetic)));
    let running = cpu.clone();
    let start = if lie == Lie::RecordsOtherBranches {
        0x50_0000
    } else {
        FIRST_JUMP
    };
    let rules = Rules {
        rate: Box::new(move |it| count_of(it, *running.0.lock().unwrap(), lie) * ROUNDS as f64),
        counters: 6,
        counts_while_waiting: lie == Lie::MisreportsRunningTimes,
        records: vec![sample(1, &[(start, start + JUMP_STRIDE, false); 4])],
        ..Rules::default()
    };
    let stage = Stage::new(rules).with_pmu("cpu", "type=4");
    stage.write(
        "proc/cpuinfo",
        "vendor_id : AuthenticAMD\ncpu family : 99\nmodel : 1",
    );
    (stage, cpu)
}

fn catalog() -> Catalog {
    let mut definitions = Vec::new();
    for (code, node) in (0x50..).zip(NODES) {
        let event = format!("slots.{node}");
        definitions.push(json!({"EventName": event, "EventCode": format!("{code:#x}")}));
        definitions.push(json!({
            "MetricName": node,
            "MetricExpr": format!("{event} / cycles"),
            "MetricGroup": "TopdownL1",
            "ScaleUnit": "100%",
        }));
    }
    let map = "Family-model,Version,Filename,EventType\nAuthenticAMD-99-1,v1,amdzen99,core\n";
    simulated::catalog(&[
        ("x86/mapfile.csv", map.into()),
        ("x86/amdzen99/pipeline.json", json!(definitions).to_string()),
    ])
}

fn verifications(lie: Lie) -> Vec<Verification> {
    let (stage, cpu) = machine(lie);
    verify(&stage.machine, Some(&catalog()), Some(&cpu)).unwrap()
}

#[test]
fn a_truthful_pmu_passes_every_check() {
    let all = verifications(Lie::None);
    let has_passed = |it: &Verification| matches!(it.outcome, Outcome::Passed { .. });
    assert!(all.len() == 17 && all.iter().all(has_passed), "{all:#?}");
}

#[test]
fn each_lie_fails_its_own_checks() {
    let lies: [(Lie, &[&str]); 7] = [
        (
            Lie::CountsBranchesAsMisses,
            &["branch-misses, alone", "branch-misses, in a group"],
        ),
        (Lie::MiscountsInGroups, &["instructions, in a group"]),
        (Lie::MisreportsRunningTimes, &["instructions, multiplexed"]),
        (Lie::MissesNoCache, &["L1-dcache-load-misses, alone"]),
        (
            Lie::SwapsFrontAndBackEnd,
            &[
                "top-down's blame, on pointer chasing",
                "top-down's blame, on jumps",
            ],
        ),
        (
            Lie::LosesSlots,
            &[
                "top-down's sum, on additions",
                "top-down's sum, on random branches",
                "top-down's sum, on pointer chasing",
                "top-down's sum, on jumps",
            ],
        ),
        (Lie::RecordsOtherBranches, &["branch stacks"]),
    ];
    for (lie, expected) in lies {
        let mut failed = verifications(lie);
        failed.retain(|it| matches!(it.outcome, Outcome::Failed { .. }));
        assert_eq!(
            failed.iter().map(|it| &it.name).collect::<Vec<_>>(),
            expected
        );
    }
}

#[test]
fn a_failure_has_both_figures() {
    assert_eq!(
        verifications(Lie::CountsNothing)[0].outcome,
        Outcome::Failed {
            expected: "34,000,000 (33,660,000 to 34,340,000)".into(),
            measured: "0".into()
        }
    );

    let (stage, cpu) = machine(Lie::CountsNothing);
    let checks = examine(&stage.machine, None, Some(&cpu)).unwrap();
    let counters = checks
        .iter()
        .find(|check| check.name == "Hardware counters")
        .unwrap();
    assert_eq!(counters.status, Status::Missing);
    assert_eq!(
        counters.found,
        "cpu counted 0 for a loop of 34,000,000 instructions"
    );
}

#[test]
fn each_core_type_is_checked_and_what_cannot_run_says_why() {
    let cpu = SimulatedCpu(Arc::new(Mutex::new(Loop::Arithmetic)));
    let rules = Rules {
        refuse: Box::new(|it| (it.attr.type_ == 3).then_some(libc::ENOENT)),
        ..Rules::default()
    };
    let stage = Stage::new(rules)
        .with_pmu("cpu_core", "type=4 cpus=0-3")
        .with_pmu("cpu_atom", "type=10 cpus=4-7");
    let all = verify(&stage.machine, None, Some(&cpu)).unwrap();

    let misses: Vec<_> = all
        .iter()
        .filter(|it| it.name.starts_with("L1-dcache"))
        .collect();
    assert_eq!([&misses[0].pmu, &misses[1].pmu], ["cpu_atom", "cpu_core"]);
    let Outcome::Skipped { reason } = &misses[0].outcome else {
        panic!("{misses:?}")
    };
    assert!(
        reason.contains("this machine does not have the event"),
        "{reason}"
    );
}
