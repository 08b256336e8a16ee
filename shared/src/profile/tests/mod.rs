//! The rules of the pass, on recordings that are made here.

mod rules;

use std::io::Cursor;

use crate::branch::*;
use crate::perfdata::layout::{branch, field};
use crate::perfdata::*;
use crate::profile::ExecutedRange;

const ENCODER: Encoder = Encoder {
    sample_type: field::IP | field::TID | field::TIME | field::BRANCH_STACK,
    id: 1,
};
pub(crate) const BASE: u64 = 0x5500_0000_0000;

/// The records of a recording. Each is a nanosecond after the last unless `time` is set.
#[derive(Default)]
pub(crate) struct Recording {
    pub records: Vec<u8>,
    pub time: u64,
    /// The name of its event, if not that of cycles.
    pub event: Option<&'static str>,
}

impl Recording {
    /// With `/bin/app` mapped into process 1, so that `BASE + x` is offset `0x1000 + x`.
    pub fn of_app() -> Self {
        let mut recording = Recording::default();
        recording.map(1, BASE, 0x40_0000, 0x1000, "/bin/app");
        recording
    }

    fn origin(&mut self, pid: u32) -> Origin {
        self.time += 1;
        Origin {
            pid,
            tid: pid,
            time: self.time,
            cpu: 0,
        }
    }

    fn mmap(&mut self, mmap: Mmap) {
        let origin = self.origin(mmap.pid.unwrap_or(0));
        ENCODER.mmap(&mut self.records, origin, &mmap);
    }

    pub fn map(&mut self, pid: u32, start: u64, size: u64, offset: u64, path: &str) {
        let start = RuntimeAddress(start);
        let offset = FileOffset(offset);
        self.mmap(Mmap {
            pid: Some(pid),
            start,
            size,
            offset,
            path: path.as_bytes(),
            build_id: None,
        });
    }

    fn fork(&mut self, pid: u32, parent: u32, inherits: bool) {
        let time = self.origin(pid).time;
        ENCODER.fork(
            &mut self.records,
            time,
            Task {
                pid,
                tid: pid,
                parent_pid: parent,
                parent_tid: parent,
            },
            inherits,
        );
    }

    /// A sample whose `stack` is oldest first.
    pub fn sample(&mut self, pid: u32, stack: &[Branch]) {
        self.sample_at(pid, stack[stack.len() - 1].to, stack);
    }

    pub fn sample_at(&mut self, pid: u32, address: RuntimeAddress, stack: &[Branch]) {
        let origin = self.origin(pid);
        let stack: Vec<_> = stack.iter().rev().copied().collect();
        ENCODER.sample(&mut self.records, origin, address, 1, &stack);
    }

    fn read_as(&self, branch_sample_type: u64, filter: Filter) -> Profile {
        let event = EventDescription {
            name: self.event.unwrap_or("cycles:u").into(),
            attr: ENCODER.attr(0, 1, branch_sample_type),
            ids: vec![1],
        };
        let mut writer = Writer::new(Cursor::new(Vec::new()), vec![event]).unwrap();
        writer.write_records(&self.records).unwrap();
        Pass::read_all(writer.finish(&Info::default()).unwrap().get_ref(), filter).unwrap()
    }

    pub fn read(&self) -> Profile {
        self.read_as(branch::ANY, Filter::default())
    }
}

pub(crate) fn jump(from: u64, to: u64) -> Branch {
    Branch::new(BASE + from, BASE + to)
}

fn edges(profile: &Profile) -> Vec<String> {
    let name = |module: u32| profile.modules[module as usize].name();
    let line = |e: &Edge| {
        format!(
            "{} {} {} {} {}",
            name(e.from_module),
            e.from,
            name(e.to_module),
            e.to,
            e.weight.count
        )
    };
    let mut lines: Vec<_> = profile.edges.iter().map(line).collect();
    lines.sort();
    lines
}

fn ranges(profile: &Profile) -> Vec<(u64, u64, u64)> {
    profile
        .ranges
        .iter()
        .map(|range| (range.begin.0, range.end.0, range.count))
        .collect()
}

#[test]
fn cycles_belong_to_the_range_that_ends_at_their_entry() {
    let mut recording = Recording::of_app();
    let back = jump(0x30, 0x10);
    recording.sample(
        1,
        &[
            back.with_cycles(99),
            back.with_prediction(true).with_cycles(7),
            back.with_prediction(false),
        ],
    );
    let profile = recording.read();
    let weight = Weight {
        count: 3,
        mispredicts: Some(1),
        predictions: 2,
        cycles: Some(106),
        timed: 2,
    };
    assert_eq!(
        (profile.edges[0].weight, weight.mispredict_rate()),
        (weight, Some(0.5))
    );
    let begin = FileOffset(0x1010);
    let end = FileOffset(0x1030);
    assert_eq!(
        profile.ranges,
        [ExecutedRange {
            module: 0,
            begin,
            end,
            count: 2,
            cycles: Some(7),
            timed: 1
        }]
    );
}

#[test]
fn what_the_hardware_did_not_tell_is_unknown() {
    let mut recording = Recording::of_app();
    recording.sample(1, &[jump(0x30, 0x10)]);
    assert_eq!(
        recording.read().edges[0].weight,
        Weight {
            count: 1,
            ..Weight::default()
        }
    );
}

#[test]
fn only_a_repeated_forward_branch_is_dropped() {
    let mut recording = Recording::of_app();
    recording.sample(1, &[jump(0x10, 0x20), jump(0x10, 0x20)]);
    recording.sample(1, &[jump(0x50, 0x40), jump(0x50, 0x40)]);
    let profile = recording.read();
    assert_eq!(
        edges(&profile),
        ["app 0x1010 app 0x1020 1", "app 0x1050 app 0x1040 2"]
    );
    assert_eq!(
        (
            profile.summary.branches,
            profile.summary.dropped.repeated_entries
        ),
        (3, 1)
    );
}

#[test]
fn every_entry_and_range_that_is_dropped_has_its_reason() {
    let mut recording = Recording::of_app();
    let empty = Branch::new(0, 0);
    let stray = Branch::new(BASE + 0x10_0300, 0x1234);
    recording.sample(
        1,
        &[
            jump(0, 0x10),
            jump(0x18, 0x20).on_wrong_path(),
            jump(0x28, 0x30),
            empty,
            jump(0x38, 0x40),
        ],
    );
    recording.sample(
        1,
        &[
            jump(0, 0x80),
            jump(0x70, 0x100),
            jump(0x10_0101, 0x300),
            stray,
            jump(8, 0x10),
        ],
    );
    let profile = recording.read();
    assert_eq!(ranges(&profile), [(0x1300, 0x10_1300, 1)]);
    let expected = Dropped {
        wrong_path_entries: 1,
        empty_entries: 1,
        backward_ranges: 1,
        long_ranges: 1,
        unmapped_edges: 1,
        unmapped_ranges: 1,
        ..Dropped::default()
    };
    assert_eq!(
        (profile.summary.branches, profile.summary.dropped),
        (8, expected)
    );
}

#[test]
fn ranges_need_every_branch() {
    let mut recording = Recording::of_app();
    recording.sample(1, &[jump(0, 0x10), jump(0x18, 0x20)]);
    let kinds = [
        0,
        branch::USER,
        branch::ANY | branch::COND,
        branch::ANY_CALL,
        branch::ANY | branch::CALL_STACK,
    ];
    assert_eq!(
        kinds.map(|kind| recording.read_as(kind, Filter::default()).ranges.len()),
        [1, 1, 1, 0, 0]
    );
}

#[test]
fn a_mapping_replaces_what_it_overlaps_from_its_time_on() {
    let mut recording = Recording::of_app();
    let stack = [jump(0x10, 0x1010), jump(0x2010, 0x10)];
    // The sample comes first in the file, but later in time.
    recording.time = 20;
    recording.sample(1, &stack);
    recording.time = 10;
    recording.sample(1, &stack);
    recording.map(1, BASE + 0x1000, 0x1000, 0, "/lib/plugin");
    let profile = recording.read();
    assert_eq!(
        edges(&profile),
        [
            "app 0x1010 app 0x2010 1",
            "app 0x1010 plugin 0x10 1",
            "app 0x3010 app 0x1010 2"
        ]
    );
    assert_eq!(ranges(&profile), [(0x2010, 0x3010, 1)]);
}

#[test]
fn a_fork_copies_the_mappings_unless_it_ran_before() {
    let mut recording = Recording::of_app();
    recording.fork(2, 1, true);
    recording.fork(3, 1, false);
    recording.map(1, BASE, 0x1000, 0, "/bin/other");
    for pid in 1..=3 {
        recording.sample(pid, &[jump(0, 8)]);
    }
    let profile = recording.read();
    assert_eq!(
        edges(&profile),
        ["app 0x1000 app 0x1008 1", "other 0x0 other 0x8 1"]
    );
    assert_eq!(profile.summary.dropped.unmapped_edges, 1);
}

#[test]
fn offsets_past_4_gib_stay_whole() {
    let mut recording = Recording::default();
    recording.map(1, BASE, 0x2000, 0xffff_f000, "/bin/huge");
    recording.sample(1, &[jump(0x1800, 0x800), jump(0x1800, 0x800)]);
    let profile = recording.read();
    assert_eq!(edges(&profile), ["huge 0x100000800 huge 0xfffff800 2"]);
    assert_eq!(ranges(&profile), [(0xffff_f800, 0x1_0000_0800, 1)]);
}

#[test]
fn filters_choose_by_process_event_and_time() {
    let mut recording = Recording::of_app();
    recording.fork(2, 1, true);
    let origin = recording.origin(2);
    ENCODER.comm(&mut recording.records, origin, b"worker", false);
    for pid in [1, 2, 2] {
        recording.sample(pid, &[jump(0, 8)]);
        recording.time += 1_000_000_000;
    }
    let kept = |filter| recording.read_as(branch::ANY, filter).summary.branches;
    assert_eq!(
        kept(Filter {
            pids: vec![1],
            ..Filter::default()
        }),
        1
    );
    assert_eq!(
        kept(Filter {
            commands: vec!["worker".into()],
            ..Filter::default()
        }),
        2
    );
    assert_eq!(
        kept(Filter {
            events: vec!["Cycles".into()],
            ..Filter::default()
        }),
        3
    );
    assert_eq!(
        kept(Filter {
            events: vec!["branches".into()],
            ..Filter::default()
        }),
        0
    );
    assert_eq!(
        kept(Filter {
            time: "0.5,1.5".parse().ok(),
            ..Filter::default()
        }),
        1
    );
    assert!(
        ["1", "2,1", "-1,", "a,b", "NaN,"]
            .iter()
            .all(|text| text.parse::<TimeRange>().is_err())
    );
}

#[test]
fn merging_goes_by_build_id_and_undoes_the_kernels_move() {
    let profile = |path: &str, id: &[u8], kernel_base: u64| {
        let mut recording = Recording::default();
        let start = RuntimeAddress(BASE);
        let build_id = BuildId::new(id);
        recording.mmap(Mmap {
            pid: Some(1),
            start,
            size: 0x1000,
            path: path.as_bytes(),
            build_id,
            ..Mmap::default()
        });
        let start = RuntimeAddress(kernel_base);
        let offset = FileOffset(kernel_base);
        recording.mmap(Mmap {
            start,
            offset,
            size: 0x1000,
            path: b"[kernel.kallsyms]_text",
            ..Mmap::default()
        });
        recording.sample(1, &[Branch::new(BASE + 8, kernel_base + 0x20)]);
        recording.read()
    };
    let mut sum = Sum::default();
    sum.add(profile("/a/app", &[1, 2], 0xffff_ffff_8100_0000))
        .unwrap();
    sum.add(profile("/b/copy", &[1, 2, 0, 0], 0xffff_ffff_9200_0000))
        .unwrap();
    sum.add(profile("/a/app", &[3], 0xffff_ffff_a300_0000))
        .unwrap();
    let sum = sum.finish();
    let edge = "app 0x8 [kernel.kallsyms] 0xffffffff81000020";
    assert_eq!(edges(&sum), [format!("{edge} 1"), format!("{edge} 2")]);
    assert_eq!(
        (
            sum.summary.recordings,
            sum.summary.samples,
            sum.summary.events.len()
        ),
        (3, 3, 1)
    );
    assert!(matches!(
        sum.find_module("app"),
        Err(ModuleError::Ambiguous(..))
    ));
    assert_eq!(sum.find_module("kernel"), Ok(2));
}

#[test]
fn many_distinct_edges_survive_the_tables_growth() {
    let mut recording = Recording::of_app();
    for n in 0..20_000 {
        recording.sample(1, &[jump(n % 10_000 * 16, 0)]);
    }
    let profile = recording.read();
    assert_eq!(profile.edges.len(), 10_000);
    assert!(
        profile
            .edges
            .iter()
            .zip(0..)
            .all(|(edge, n)| edge.weight.count == 2 && edge.first_time.nanoseconds() == Some(n))
    );
}
