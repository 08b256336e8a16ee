//! The rules of Arm's and Apple's drivers.

use serde_json::json;

use super::*;
use crate::machine::simulated;

/// Four little cores and four big ones, whose architectural events are in sysfs.
fn big_little(rules: Rules) -> Stage {
    let aliases = "events/cpu_cycles=event=0x11 events/inst_retired=event=8";
    let stage = Stage::new(rules)
        .with_pmu("armv8_little", &format!("type=8 cpus=0-3 {aliases}"))
        .with_pmu("armv8_big", &format!("type=9 cpus=4-7 {aliases}"));
    stage.write("proc/cpuinfo", "CPU implementer : 0x41\nCPU part : 0xd05");
    for cpu in 0..8 {
        let id = if cpu < 4 {
            "0x00000000410fd050"
        } else {
            "0x00000000410fd0b0"
        };
        let file = format!("sys/devices/system/cpu/cpu{cpu}/regs/identification/midr_el1");
        stage.write(&file, id);
    }
    stage
}

#[test]
fn each_core_type_takes_a_name_from_its_own_model_or_from_sysfs() {
    let event = |name: &str, code: &str| json!({"EventName": name, "EventCode": code});
    let map = "0x00000000410fd050,v1,acme/little,core\n0x00000000410fd0b0,v1,acme/big,core\n";
    let little = json!([event("STALLS", "0x20"), event("INST_RETIRED", "0x8")]);
    let big = json!([event("STALLS", "0x30"), event("BIG_ONLY", "0x40")]);
    let catalog = simulated::catalog(&[
        ("arm64/mapfile.csv", map.into()),
        ("arm64/acme/little/core.json", little.to_string()),
        ("arm64/acme/big/core.json", big.to_string()),
    ]);

    let request = Request {
        events: "STALLS,INST_RETIRED,BIG_ONLY",
        grouping: Some(Grouping::All),
        cpus: Some(vec![0, 4]),
        catalog: Some(&catalog),
        ..Request::default()
    };
    assert_eq!(
        request
            .count(&big_little(Rules::default()))
            .unwrap()
            .cells(),
        [
            "armv8_big/STALLS/ 49 1",
            "armv8_little/STALLS/ 33 1",
            "armv8_big/INST_RETIRED/ 9 1",
            "armv8_little/INST_RETIRED/ 9 1",
            "armv8_big/BIG_ONLY/ 65 1"
        ]
    );
}

#[test]
fn generic_events_count_on_a_kernel_without_extended_types() {
    let stage = big_little(Rules {
        refuse: Box::new(|it| {
            (it.attr.type_ == 0 && it.attr.config >> 32 != 0).then_some(libc::ENOENT)
        }),
        ..Rules::default()
    });
    let counted = count(&stage, "cycles,instructions", Some(Grouping::All), false).unwrap();
    assert_eq!(
        counted.cells(),
        [
            "armv8_big/cycles/ 72 1",
            "armv8_little/cycles/ 72 1",
            "armv8_big/instructions/ 36 1",
            "armv8_little/instructions/ 36 1"
        ]
    );
}

#[test]
fn each_core_type_gets_its_own_ratio() {
    let request = Request {
        events: "cycles,instructions",
        ..Request::default()
    };
    let names = request.plan(&big_little(Rules::default()), |counting| {
        let graph = counting.formulas.analysis.graph();
        let metrics = counting.formulas.metrics.iter();
        Ok(Vec::from_iter(
            metrics.map(|&id| graph[id].qualified_name()),
        ))
    });
    assert_eq!(
        names.unwrap(),
        ["armv8_big:insn_per_cycle", "armv8_little:insn_per_cycle"]
    );
}

#[test]
fn cores_of_different_clusters_stay_apart() {
    let stage = with_core(Rules::default());
    stage.write("sys/devices/system/cpu/online", "0-3");
    for cpu in 0..4 {
        let topology = format!("sys/devices/system/cpu/cpu{cpu}/topology");
        stage.write(&format!("{topology}/cluster_id"), &(cpu / 2).to_string());
        stage.write(&format!("{topology}/core_id"), &(cpu % 2).to_string());
    }
    let counted = count(&stage, "r0", Some(Grouping::Core), false).unwrap();
    let cores = ["CLS0-C0", "CLS0-C1", "CLS1-C0", "CLS1-C1"];
    assert_eq!(
        counted.cells(),
        cores.map(|core| format!("S0-D0-{core} r0 1 1"))
    );
    let constants = &counted.counts.constants;
    assert_eq!([constants["num_cores"], constants["smt_on"]], [4.0, 0.0]);
}

#[test]
fn apple_s_driver_is_asked_again_without_guests() {
    let stage = refusing(|it| match it.attr.exclude_kernel() {
        0 => Some(libc::EACCES),
        _ => (it.attr.type_ != 1 && it.attr.exclude_guest() == 0).then_some(libc::EOPNOTSUPP),
    });
    let counted = count(&stage, "{cycles,instructions}", None, false).unwrap();
    assert_eq!(counted.cells(), ["cycles:u 1 1", "instructions:u 2 1"]);

    let checks = crate::doctor::examine(&stage.machine, None, None).unwrap();
    let counters = checks
        .iter()
        .find(|check| check.name == "Hardware counters");
    assert_eq!(counters.unwrap().cure, None);
}
