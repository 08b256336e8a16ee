//! The rules of Intel's driver.

use super::*;

#[test]
fn topdown_events_without_braces_share_one_slots() {
    let aliases = "events/slots=umask=4 events/topdown-retiring=umask=0x80 \
                   events/topdown-fe-bound=umask=0x82 events/topdown-be-bound=umask=0x83";
    // There is one `slots` counter, so a second group would be multiplexed.
    let rules = Rules {
        counters: 4,
        ..Rules::default()
    };
    let stage = Stage::new(rules).with_pmu("cpu", &format!("type=4 {aliases}"));
    let events = "topdown-be-bound,slots,topdown-retiring,topdown-fe-bound";
    let counted = count(&stage, events, None, false).unwrap();

    assert_eq!(counted.groups(), [Some(0); 4]);
    assert_eq!(counted.counts.events[0].name, "slots");
    assert!(
        counted.counts.rows[0]
            .counts
            .iter()
            .all(|count| !count.is_estimate())
    );
}

#[test]
fn a_core_type_without_cpus_is_left_out() {
    let stage = Stage::new(Rules::default())
        .with_pmu("cpu_core", "type=4 cpus=0-7")
        .with_pmu("cpu_atom", "type=10 cpus=");
    let counted = count(&stage, "instructions,cpu_atom/r1/", None, false).unwrap();
    assert_eq!(
        counted.cells(),
        ["cpu_core/instructions/ 2 1", "cpu_atom/r1/ NotSupported"]
    );
}

#[test]
fn an_any_thread_event_needs_permission_for_whole_cpus() {
    let stage = refusing(|it| (it.attr.config >> 21 & 1 == 1).then_some(libc::EACCES));
    stage.write("sys/bus/event_source/devices/cpu/format/any", "config:21");
    let counted = count(&stage, "r1,cpu/event=0x3c,any/", None, false).unwrap();
    let advice = "an event that counts both hardware threads of a core needs 0 or less";
    assert!(counted.notes[0].contains(advice), "{:?}", counted.notes);
}
