//! Units that several cores share.

use super::*;

fn on_cpus(stage: &Stage, events: &str, cpus: &[u32], grouping: Grouping) -> Vec<String> {
    let request = Request {
        events,
        grouping: Some(grouping),
        cpus: Some(cpus.into()),
        ..Request::default()
    };
    request.count(stage).unwrap().cells()
}

#[test]
fn chosen_cpus_get_only_the_units_that_serve_them() {
    let stage = Stage::new(Rules::default())
        .with_pmu("uncore_imc", "type=20 cpumask=0,4 events/reads=event=0")
        .with_pmu("amd_l3", "type=21 cpumask=0,2,4,6 events/l3=event=0")
        .with_pmu("psys", "type=22 cpumask=0 events/platform=event=0");
    for cpu in 0..8 {
        let file = format!("sys/devices/system/cpu/cpu{cpu}/cache/index3/shared_cpu_list");
        stage.write(&file, &format!("{}-{}", cpu & !1, cpu | 1));
    }
    let events = "reads,l3,platform";
    let sums = |cpus| on_cpus(&stage, events, cpus, Grouping::All);
    assert_eq!(sums(&[4, 5, 6, 7]), ["reads 1 1", "l3 2 1", "platform 1 1"]);
    assert_eq!(sums(&[3]), ["reads 1 1", "l3 1 1", "platform 1 1"]);
    assert_eq!(sums(&[3, 7]), ["reads 2 1", "l3 2 1", "platform 1 1"]);

    // A unit that is read on a CPU without a row goes to the row of a CPU that it serves.
    let rows = on_cpus(&stage, "reads", &[0, 5], Grouping::Cpu);
    assert_eq!(rows, ["CPU0 reads 1 1", "CPU5 reads 1 1"]);
}

#[test]
fn hisilicon_s_boxes_are_one_unit_with_a_pmu_in_each_socket() {
    let mut stage = Stage::new(Rules::default());
    let boxes = [("1_ddrc0", 0), ("1_ddrc1_0", 2), ("5_ddrc0", 4)];
    for (kind, (name, cpu)) in (20..).zip(boxes) {
        let files = format!("type={kind} cpumask={cpu} events/flux_rd=event=0");
        stage = stage.with_pmu(&format!("hisi_sccl{name}"), &files);
    }
    let all = count(&stage, "flux_rd", Some(Grouping::All), false).unwrap();
    assert_eq!(all.cells(), ["flux_rd 3 1"]);
    assert_eq!(
        on_cpus(&stage, "flux_rd", &[0], Grouping::All),
        ["flux_rd 2 1"]
    );
}

#[test]
fn a_box_that_refuses_an_event_is_left_out_and_named() {
    for refusing_type in [20, 22] {
        let mut stage =
            refusing(move |it| (it.attr.type_ == refusing_type).then_some(libc::EINVAL));
        for number in 0..3 {
            let files = format!("type={} cpumask=0 events/reads=event=0", 20 + number);
            stage = stage.with_pmu(&format!("uncore_imc_{number}"), &files);
        }
        let counted = count(&stage, "reads", Some(Grouping::All), false).unwrap();
        assert_eq!(counted.cells(), ["reads 2 1"]);
        assert_eq!(counted.counts.events[0].sources, Some(2));
        let told = format!(
            "only 2 of its 3 boxes, and leaves out uncore_imc_{}",
            refusing_type - 20
        );
        assert!(counted.notes[0].contains(&told), "{:?}", counted.notes);
    }
}

#[test]
fn the_counters_of_a_unit_that_the_catalog_lacks_are_probed() {
    let group =
        "{unit/event=1/,unit/event=2/,unit/event=3/,unit/event=4/,unit/event=5/,unit/event=6/}";
    for (counters, groups) in [(8, [0; 6]), (2, [0, 0, 1, 1, 2, 2])] {
        let stage = refusing(move |it| (it.before.len() == counters).then_some(libc::EINVAL));
        let stage = stage.with_pmu("unit", "type=20 cpumask=0");
        let counted = count(&stage, group, Some(Grouping::All), false).unwrap();
        assert_eq!(counted.groups(), groups.map(Some));
        assert!(
            counted
                .notes
                .iter()
                .all(|note| !note.contains("never scheduled"))
        );
    }
}
