//! What a sample weighs, and for which event.

use serde_json::json;

use super::*;
use crate::profile::Merger;
use crate::report::{Scope, View, stack_notes};

#[test]
fn a_share_is_of_periods_and_not_of_samples() {
    let mut samples = vec![Sample::of("main lex", 10); 10];
    samples.push(Sample::of("main hash", 900));
    let explorer = Recording::new(samples).open();
    assert_eq!(
        rows(
            &explorer,
            StackView::Functions,
            &["function", "self", "samples"]
        ),
        json!([["hash", 0.9, 1], ["lex", 0.1, 10], ["main", 0.0, 0]])
    );

    let scope = Scope {
        module: None,
        limit: 1,
    };
    let addresses = explorer.table(View::Addresses, scope).to_json();
    assert_eq!(addresses[0]["share"], 0.9);
}

#[test]
fn without_a_period_of_its_own_a_sample_has_the_events() {
    let mut recording = Recording::of(&[("main", 0), ("main", 0)]);
    recording.fields = field::CALLCHAIN;
    recording.fixed_period = 5000;
    assert_eq!(folded(&recording.open()), ["main 10000"]);

    recording.fixed_period = 0;
    let explorer = recording.open();
    assert_eq!(
        rows(&explorer, StackView::Events, &["samples", "period"]),
        json!([[2, null]])
    );
    assert!(stack_notes(explorer.symbolized())[0].contains("each one weighs the same"));
}

/// A sample of each of two events.
fn of_two_events(names: [&'static str; 2]) -> Recording {
    let second = Sample {
        event: 1,
        ..Sample::of("main hash", 30)
    };
    let mut recording = Recording::new([Sample::of("main lex", 10), second]);
    recording.events = names.into();
    recording
}

#[test]
fn different_events_are_never_added() {
    let recording = of_two_events(["cpu-clock", "task-clock"]);
    let explorer = recording.open();
    assert_eq!(folded(&explorer), ["main;lex 10"]);
    assert_eq!(
        stack_notes(explorer.symbolized()),
        ["Shares are of cpu-clock. A filter by event can choose task-clock."]
    );
    assert_eq!(
        folded(&recording.open_with(only_event("task-clock"))),
        ["main;hash 30"]
    );
}

#[test]
fn one_event_on_two_core_types_is_added_and_each_part_is_at_hand() {
    let recording = of_two_events(["cpu_core/cycles/", "cpu_atom/cycles/"]);
    assert_eq!(folded(&recording.open()), ["main;hash 30", "main;lex 10"]);
    assert_eq!(
        folded(&recording.open_with(only_event("cpu_atom/cycles/"))),
        ["main;hash 30"]
    );
}

/// The leader rises by 100 a sample. The member rises by 7, by nothing, and by 5.
fn of_a_group() -> Recording {
    let reads = [
        ("main lex", [100, 7]),
        ("main hash", [200, 7]),
        ("main eval", [300, 12]),
    ];
    let mut recording = Recording::new(reads.map(|(path, values)| Sample {
        group: values.into(),
        ..Sample::of(path, 100)
    }));
    recording.events = vec!["cycles", "cache-misses"];
    recording.fields |= field::READ;
    recording
}

#[test]
fn a_member_of_a_group_has_a_sample_for_each_rise() {
    let recording = of_a_group();
    assert_eq!(
        rows(
            &recording.open(),
            StackView::Events,
            &["event", "samples", "period"]
        ),
        json!([["cycles", 3, 300], ["cache-misses", 2, 12]])
    );
    assert_eq!(
        folded(&recording.open_with(only_event("cache-misses"))),
        ["main;eval 5", "main;lex 7"]
    );
}

#[test]
fn a_rise_is_since_the_last_read_even_if_a_filter_drops_that() {
    let mut options = only_event("cache-misses");
    options.filter.time = "0.0015,".parse().ok();
    assert_eq!(folded(&of_a_group().open_with(options)), ["main;eval 5"]);
}

#[test]
fn filters_choose_threads_and_cpus() {
    let places = [(1, 0, "main lex"), (2, 0, "main hash"), (2, 3, "main eval")];
    let recording = Recording::new(places.map(|(tid, cpu, path)| Sample {
        tid,
        cpu,
        ..Sample::of(path, 1)
    }));
    let kept = |tids: &[u32], cpus: &[u32]| {
        let mut options = everything();
        options.tids = tids.into();
        options.cpus = cpus.into();
        folded(&recording.open_with(options))
    };
    assert_eq!(kept(&[2], &[]), ["main;eval 1", "main;hash 1"]);
    assert_eq!(kept(&[], &[0]), ["main;hash 1", "main;lex 1"]);
    assert_eq!(kept(&[2], &[3]), ["main;eval 1"]);
    assert_eq!(
        rows(&recording.open(), StackView::Threads, &["tid", "samples"]),
        json!([[2, 2], [1, 1]])
    );
}

#[test]
fn merging_pairs_events_by_name_and_not_by_position() {
    let mut merger = Merger::default();
    for names in [["cycles", "instructions"], ["instructions", "cycles"]] {
        let profile = of_two_events(names).profile(everything());
        merger.add(profile).unwrap();
    }
    assert_eq!(
        folded(&named(merger.finish())),
        ["main;hash 30", "main;lex 10"]
    );
}

#[test]
fn a_timeline_holds_all_the_weight_in_few_buckets() {
    let samples = (0..3000).map(|index| Sample {
        tid: 1 + index / 2000,
        ..Sample::of("main", 7)
    });
    let mut options = everything();
    options.timeline = true;
    let explorer = Recording::new(samples).open_with(options);
    let timeline = crate::report::stacks::timeline(explorer.symbolized(), 10);

    assert!(timeline.buckets as u64 <= crate::profile::MAX_BUCKETS);
    let [first, second] = &timeline.threads[..] else {
        panic!("{timeline:?}");
    };
    assert_eq!(first.periods.iter().sum::<u64>(), 14_000);
    assert_eq!(second.periods.iter().sum::<u64>(), 7_000);
    let start = second.periods.iter().position(|&period| period > 0);
    let start = start.unwrap() as f64 * timeline.bucket_seconds;
    assert!(start <= 2.0 && 2.0 < start + timeline.bucket_seconds);
}
