//! How a sample's fields become a stack, and when that is called incomplete.

use serde_json::json;

use super::*;
use crate::report::stack_notes;

fn folded_sample(ip: u64, chain: &[u64]) -> Vec<String> {
    let sample = Sample {
        ip,
        chain: chain.into(),
        ..Sample::of("main", 1)
    };
    folded(&Recording::new([sample]).open())
}

#[test]
fn the_sampled_address_takes_the_place_of_the_chains_first_entry() {
    let chain = [context::USER, inside("hash"), inside("main")];
    assert_eq!(folded_sample(inside("lex"), &chain), ["main;lex 1"]);
}

#[test]
fn a_return_address_is_looked_up_one_byte_earlier() {
    // The call is the last instruction of `parse`, so it would return to the first of `lex`.
    let chain = [
        context::USER,
        start_of("eval"),
        start_of("lex"),
        inside("main"),
    ];
    assert_eq!(
        folded_sample(start_of("eval"), &chain),
        ["main;parse;eval 1"]
    );
}

#[test]
fn where_the_kernel_was_entered_is_no_return_address() {
    let chain = [
        context::KERNEL,
        KERNEL + 8,
        KERNEL + 0x80,
        context::USER,
        start_of("lex"),
        inside("main"),
    ];
    assert_eq!(
        folded_sample(KERNEL + 8, &chain),
        ["main;lex;[kernel.kallsyms];[kernel.kallsyms] 1"]
    );
}

#[test]
fn the_hardwares_call_stack_gives_the_callers_and_no_edges() {
    let call = |from, to| Branch::new(inside(from), start_of(to));
    let mut recording = Recording::new([Sample {
        calls: vec![call("parse", "lex"), call("main", "parse")],
        ..Sample::of("lex", 3)
    }]);
    recording.fields |= field::BRANCH_STACK;
    let explorer = recording.open();
    assert_eq!(folded(&explorer), ["main;parse;lex 3"]);
    assert!(explorer.symbolized().profile().ranges.is_empty());
}

#[test]
fn stacks_that_end_early_are_marked_and_their_weight_is_told() {
    let deep = ["eval"; 127].join(" ");
    let explorer = Recording::of(&[("main lex", 5), ("hash", 4), (&deep, 1)]).open();
    assert_eq!(
        rows(&explorer, StackView::Incomplete, &["cause", "share"]),
        json!([["no_frame_pointers", 0.4], ["depth_limit", 0.1]])
    );
    assert_eq!(folded(&explorer)[1], "[incomplete stack];hash 4");

    let note = &stack_notes(explorer.symbolized())[0];
    assert!(
        note.starts_with("At least 40.0%") && note.contains("--call-graph dwarf"),
        "{note}"
    );
}

#[test]
fn the_cookie_of_a_deferred_chain_is_no_frame() {
    let chain = [
        context::KERNEL,
        KERNEL + 8,
        context::USER_DEFERRED,
        inside("main"),
    ];
    let mut recording = Recording::of(&[("main lex", 1)]);
    recording.samples.push(Sample {
        ip: KERNEL + 8,
        chain: chain.into(),
        ..Sample::of("main", 1)
    });
    assert_eq!(
        folded(&recording.open()),
        ["[incomplete stack];[kernel.kallsyms] 1", "main;lex 1"]
    );
}

#[test]
fn without_call_stacks_nothing_is_incomplete_and_a_note_tells_how_to_get_them() {
    let mut recording = Recording::of(&[("main lex", 2)]);
    recording.fields = field::PERIOD;
    let explorer = recording.open();
    assert_eq!(folded(&explorer), ["lex 2"]);
    assert!(stack_notes(explorer.symbolized())[0].contains("pmuscope record -g"));
}

#[test]
fn a_name_stays_one_frame_in_folded_stacks() {
    let explorer = Recording::of(&[("main odd;name", 1)]).open();
    assert_eq!(folded(&explorer), ["main;odd:name 1"]);
}
