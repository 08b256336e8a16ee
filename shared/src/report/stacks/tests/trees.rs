//! Totals, callers and trees, against sums that are worked out sample by sample.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::report::stacks::{CallTree, TreeOptions, call_tree, calls, find_function};

#[test]
fn a_total_counts_a_sample_once_however_often_the_function_recurs() {
    let paths = [
        ("main eval eval hash eval", 6),
        ("main eval hash", 3),
        ("main lex", 1),
    ];
    let explorer = Recording::of(&paths).open();
    assert_eq!(
        rows(
            &explorer,
            StackView::Functions,
            &["function", "self", "total"]
        ),
        json!([
            ["eval", 0.6, 0.9],
            ["hash", 0.3, 0.9],
            ["lex", 0.1, 0.1],
            ["main", 0.0, 1.0]
        ])
    );
}

#[test]
fn a_search_counts_what_is_too_narrow_to_be_drawn() {
    let explorer = Recording::of(&[("main lex", 998), ("main hash hash", 2)]).open();
    let options = TreeOptions {
        min_share: 0.01,
        search: "HAS".into(),
        ..TreeOptions::default()
    };
    let tree = call_tree(explorer.symbolized(), &options);
    assert_eq!(tree.rows.len(), 2);
    assert_eq!(tree.matched.unwrap().period, 2);
    assert!(tree.omission().unwrap().contains("under 1%"));
}

/// A stack from its root, and the period of its sample.
type Weighed = (Vec<&'static str>, u64);

fn any_stacks() -> impl Strategy<Value = Vec<Weighed>> {
    let callees = prop::collection::vec(prop::sample::select(&FUNCTIONS[1..5]), 0..7);
    let stack = callees.prop_map(|callees| [&["main"], &callees[..]].concat());
    prop::collection::vec((stack, 1..1000_u64), 1..30)
}

fn recording_of(stacks: &[Weighed]) -> Recording {
    let sample = |(stack, period): &Weighed| Sample::of(&stack.join(" "), *period);
    Recording::new(stacks.iter().map(sample))
}

fn weight_where(stacks: &[Weighed], holds: impl Fn(&[&str]) -> bool) -> u64 {
    let chosen = stacks.iter().filter(|(stack, _)| holds(stack));
    chosen.map(|(_, period)| period).sum()
}

/// The total weight of each path of a tree.
fn paths(tree: &CallTree) -> BTreeMap<Vec<&str>, u64> {
    let mut path = Vec::new();
    let mut totals = BTreeMap::new();
    for row in &tree.rows {
        path.truncate(row.depth as usize);
        path.push(tree.functions[row.function as usize].name.as_str());
        assert_eq!(totals.insert(path.clone(), row.total.period), None);
    }
    totals
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_function_shares_its_weight_with_its_callers_and_callees(stacks in any_stacks()) {
        let explorer = recording_of(&stacks).open();
        let symbolized = explorer.symbolized();
        let name = *stacks[0].0.last().unwrap();
        let function = find_function(symbolized, name, None).unwrap();
        let calls = calls(symbolized, function.key).unwrap();
        prop_assert_eq!(calls.own.period, weight_where(&stacks, |it| it.ends_with(&[name])));
        prop_assert_eq!(calls.total.period, weight_where(&stacks, |it| it.contains(&name)));

        for other in FUNCTIONS {
            for (table, call) in [(&calls.callers, [other, name]), (&calls.callees, [name, other])] {
                let rows = table.to_json();
                let row = rows.iter().find(|row| row["function"] == other);
                let found = row.map_or(0, |row| row["period"].as_u64().unwrap());
                let has_call = |stack: &[&str]| stack.windows(2).any(|pair| pair == call);
                prop_assert_eq!(found, weight_where(&stacks, has_call));
            }
        }
    }

    #[test]
    fn a_row_of_a_tree_weighs_the_stacks_that_begin_with_its_path(
        stacks in any_stacks(),
        inverted: bool,
    ) {
        let mut expected = BTreeMap::new();
        for (stack, period) in &stacks {
            let mut stack = stack.clone();
            if inverted {
                stack.reverse();
            }
            for depth in 1..=stack.len() {
                *expected.entry(stack[..depth].to_vec()).or_default() += period;
            }
        }

        let explorer = recording_of(&stacks).open();
        let options = TreeOptions { inverted, ..TreeOptions::default() };
        let tree = call_tree(explorer.symbolized(), &options);
        prop_assert_eq!(paths(&tree), expected);

        // The frames of one level of a flame graph never overlap.
        let mut ends = BTreeMap::new();
        for row in &tree.rows {
            let end = ends.insert(row.depth, row.start + row.total.period);
            prop_assert!(end.unwrap_or(0) <= row.start);
        }
    }

    #[test]
    fn two_halves_merge_into_the_whole(stacks in any_stacks(), more in any_stacks()) {
        let mut merger = crate::profile::Merger::default();
        for half in [&stacks, &more] {
            merger.add(recording_of(half).profile(everything())).unwrap();
        }
        let whole = recording_of(&[stacks, more].concat()).open();
        prop_assert_eq!(folded(&named(merger.finish())), folded(&whole));
    }
}
