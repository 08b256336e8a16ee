//! The pass, with its short ways and its tables, against the rules written out plainly.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{BASE, Recording};
use crate::branch::{FirstSeen, Profile, Sum};
use crate::perfdata::Branch;

/// `/a` and `/b` are mapped side by side, each for this many bytes, and nothing is past them.
const SIZE: u64 = 16;

/// The module, as 0 or 1, and the offset.
type End = (u64, u64);
/// The count and the cycles of each edge, and of each range.
type Counts = [BTreeMap<(End, End), (u64, u64)>; 2];

fn by_the_rules(stacks: &[Vec<Branch>]) -> Counts {
    let end = |address: u64| {
        address
            .checked_sub(BASE)
            .filter(|&at| at < 2 * SIZE)
            .map(|at| (at / SIZE, at % SIZE))
    };
    let mut counts = Counts::default();
    for stack in stacks {
        let stack = match &stack[..] {
            [.., a, b] if (a.from, a.to) == (b.from, b.to) && a.from < a.to => {
                &stack[..stack.len() - 1]
            }
            whole => whole,
        };
        let mut begin = None;
        for entry in stack {
            let [from, to] =
                [entry.from, entry.to].map(|at| end(at.0).filter(|_| !entry.flags.is_wrong_path()));
            let range = begin
                .zip(from)
                .filter(|&(begin, end): &(End, End)| begin.0 == end.0 && begin <= end);
            for (counts, key) in counts.iter_mut().zip([from.zip(to), range]) {
                if let Some((count, cycles)) = key.map(|key| counts.entry(key).or_default()) {
                    *count += 1;
                    *cycles += u64::from(entry.flags.cycles());
                }
            }
            begin = to;
        }
    }
    counts
}

fn read(stacks: &[Vec<Branch>]) -> Profile {
    let mut recording = Recording::default();
    recording.map(1, BASE, SIZE, 0, "/a");
    recording.map(1, BASE + SIZE, SIZE, 0, "/b");
    for stack in stacks.iter() {
        recording.sample(1, stack);
    }
    recording.read()
}

fn counts_of(profile: &Profile) -> Counts {
    let end = |module: u32, offset: u64| {
        (
            u64::from(profile.modules[module as usize].path == "/b"),
            offset,
        )
    };
    let edges = profile.edges.iter().map(|it| {
        (
            (end(it.from_module, it.from.0), end(it.to_module, it.to.0)),
            (it.weight.count, it.weight.cycles.unwrap_or(0)),
        )
    });
    let ranges = profile.ranges.iter().map(|it| {
        (
            (end(it.module, it.begin.0), end(it.module, it.end.0)),
            (it.count, it.cycles.unwrap_or(0)),
        )
    });
    [edges.collect(), ranges.collect()]
}

fn entry() -> impl Strategy<Value = Branch> {
    (0..2 * SIZE + 2, 0..2 * SIZE + 2, 0..3u16, 0..12usize).prop_map(
        |(from, to, cycles, oddity)| {
            let entry = Branch::new(BASE + from, BASE + to).with_cycles(cycles);
            [
                entry.on_wrong_path(),
                Branch::new(0, 0),
                entry.with_prediction(true),
            ]
            .get(oddity)
            .copied()
            .unwrap_or(entry)
        },
    )
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 24, failure_persistence: None, ..ProptestConfig::default() })]

    /// The longer cases fill several batches.
    #[test]
    fn any_stacks_are_counted_by_the_rules_in_one_recording_or_in_several(
        stacks in prop::collection::vec(prop::collection::vec(entry(), 1..33), 1..700),
        in_each in 1..200usize,
    ) {
        let expected = by_the_rules(&stacks);
        let mut sum = Sum::default();
        prop_assert_eq!(&counts_of(&read(&stacks)), &expected);
        for part in stacks.chunks(in_each) {
            sum.add(read(part)).unwrap();
        }
        prop_assert_eq!(counts_of(&sum.finish()), expected);
    }
}

#[test]
fn samples_without_a_time_have_only_an_order() {
    let times = [
        FirstSeen::new(Some(u64::MAX), 9),
        FirstSeen::new(None, 1),
        FirstSeen::new(None, 2),
    ];
    assert!(times.is_sorted_by(|a, b| a < b));
    assert_eq!(
        serde_json::to_string(&[FirstSeen::new(Some(5), 9), times[1]]).unwrap(),
        "[5,null]"
    );
}
