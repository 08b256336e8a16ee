use super::*;
use crate::profile::{Merger, Pass, PassOptions};

const RECORDING: &[u8] = include_bytes!("../../../../static/sample/words.data");
/// Summaries as the first release that had them wrote them. Never change this file.
const VERSION_1: &[u8] = include_bytes!("version-1.summaries");

fn sample_profile() -> Profile {
    Pass::read_all(RECORDING, PassOptions::new(Default::default())).unwrap()
}

fn restored(profile: Profile) -> Profile {
    let bytes = RunSummary::Profile(profile.into()).to_bytes();
    RunSummary::parse(&bytes).unwrap().into_profile().unwrap()
}

fn sum_of(profiles: [Profile; 2]) -> Profile {
    let mut sum = Merger::default();
    for profile in profiles {
        sum.add(profile).unwrap();
    }
    sum.finish()
}

#[test]
fn a_profile_comes_back_whole() {
    let mut profile = sample_profile();
    assert!(!profile.edges.is_empty() && profile.stacks.nodes.len() > 1);
    // These tell files apart on the recording's own machine only.
    profile.inodes.clear();
    profile.summary.info.build_ids.clear();
    assert_eq!(restored(profile.clone()), profile);

    let twice = sum_of([profile.clone(), profile.clone()]);
    assert_eq!(restored(twice.clone()), twice);
}

#[test]
fn version_1_opens_whole() {
    let parts = split_summaries(VERSION_1).unwrap().into_iter();
    let summaries: Vec<_> = parts.map(|it| RunSummary::parse(it).unwrap()).collect();
    let [counts, RunSummary::Profile(profile), refused] = &summaries[..] else {
        panic!("{summaries:?}");
    };
    assert_eq!([counts, refused], made_up().each_ref());
    assert_eq!(**profile, made_up_profile());
}

#[test]
fn damage_and_a_later_version_are_told() {
    let bytes = RunSummary::Profile(sample_profile().into()).to_bytes();
    for at in (12..bytes.len()).step_by(97) {
        assert_eq!(RunSummary::parse(&bytes[..at]), Err(SummaryError::Damaged));
        let mut changed = bytes.clone();
        changed[at] ^= 0x10;
        assert!(RunSummary::parse(&changed).is_err(), "byte {at}");
    }

    let mut later = bytes;
    later[8] = 2;
    assert_eq!(RunSummary::parse(&later), Err(SummaryError::Version(2)));
}

#[test]
fn an_index_past_its_list_and_an_impossible_count_are_refused() {
    let faults: [fn(&mut Profile); 6] = [
        |it| it.edges[0].to_module = 9,
        |it| it.addresses[0].event.0 = 9,
        |it| it.stacks.nodes[1].frame.0 = 9,
        |it| it.ranges[0].count = u64::MAX,
        |it| it.ranges[0].count = 0,
        |it| it.ranges[0].timed = 0,
    ];
    for fault in faults {
        let mut profile = made_up_profile();
        fault(&mut profile);
        let bytes = RunSummary::Profile(profile.into()).to_bytes();
        assert_eq!(RunSummary::parse(&bytes), Err(SummaryError::Damaged));
    }
}

fn made_up() -> [RunSummary; 2] {
    let figure = Figure {
        name: "task-clock".into(),
        unit: "msec".into(),
        is_metric: false,
        total: 12.5,
        per_second: Some(500.0),
        is_estimate: true,
    };
    [
        RunSummary::Counts(vec![figure]),
        RunSummary::Refused("too large".into()),
    ]
}

/// It has one of everything, each field with a value of its own.
fn made_up_profile() -> Profile {
    use crate::address::{BuildId, FileOffset, RuntimeAddress, Spot};
    use crate::profile::*;
    use crate::session::{Anchor, EventId, Module, Thread, ThreadId};

    let sum = SampleSum {
        samples: 3,
        period: 3000,
    };
    let weight = Weight {
        count: 9,
        mispredicts: Some(2),
        predictions: 8,
        cycles: Some(70),
        timed: 7,
    };
    let mut profile = Profile {
        bucket_nanoseconds: FIRST_BUCKET_NANOSECONDS,
        ..Profile::default()
    };
    profile.summary.recordings = 1;
    profile.summary.seconds = Some(1.5);
    profile.summary.info.host = Some("db1".into());
    profile.summary.dropped.trace_bytes = 4;
    profile.summary.warnings.push("cut short".into());
    profile.modules.push(Module {
        path: "/bin/work".into(),
        build_id: BuildId::new(&[1, 2, 3]),
        anchor: Some(Anchor {
            symbol: "_text".into(),
            address: FileOffset(0x100),
        }),
        loaded_at: Some(RuntimeAddress(0x200)),
        branches: 9,
        samples: Some(3),
    });
    profile.events.push(SampledEvent {
        name: "cycles".into(),
        recorded: sum,
        kept: sum,
        is_admitted: true,
        has_records: true,
        has_branch_stacks: true,
        has_cpus: true,
        ..SampledEvent::default()
    });
    profile.addresses.push(SampledAddress {
        spot: Spot {
            module: 0,
            offset: FileOffset(0x10),
        },
        event: EventId(0),
        sum,
        first_time: FirstSeen(5),
    });
    profile.threads.push(Thread {
        pid: Some(10),
        tid: Some(11),
        process_name: Some("work".into()),
        name: Some("worker".into()),
    });
    profile.activities.push(Activity {
        thread: ThreadId(0),
        event: EventId(0),
        recorded: sum,
        kept: sum,
        buckets: Vec::new(),
    });
    profile.edges.push(Edge {
        from_module: 0,
        from: FileOffset(0x20),
        to_module: 0,
        to: FileOffset(0x30),
        weight,
        kind: Some(crate::perfdata::BranchKind::Call),
        first_time: FirstSeen(6),
    });
    profile.ranges.push(ExecutedRange {
        module: 0,
        begin: FileOffset(0x30),
        end: FileOffset(0x48),
        count: 6,
        cycles: Some(40),
        timed: 5,
    });
    profile.stacks.frames.push(StackFrame {
        module: Some(0),
        address: 0x10,
        is_return_address: true,
    });
    profile.stacks.nodes = vec![StackNode::default(); 2];
    profile.stacks.sums.push(StackSum {
        event: EventId(0),
        stack: StackId(1),
        end: StackEnd::DepthLimit,
        sum,
    });
    profile
}
