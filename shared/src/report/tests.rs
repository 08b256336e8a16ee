//! What is made of edges and ranges alone, with no binary.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::branch::report::{Scope, View};
use crate::branch::{Explorer, ExportError, ExportFormat};
use crate::perfdata::Branch;
use crate::profile::tests::{BASE, Recording, jump};

/// A loop from 0x1100 to 0x1160. Its branch at 0x1110 skips to 0x1140 in three trips of four, and
/// in the fourth is mispredicted not to; then 0x1120 calls the function at 0x1800. One trip in 200
/// also takes a detour to 0x1170.
fn program(name: &str, trips: usize, calls_every: usize) -> Explorer {
    let mut recording = Recording::default();
    recording.map(1, BASE, 0x1000, 0x1000, name);
    let back = jump(0x160, 0x100).with_prediction(false).with_cycles(8);
    for trip in 0..trips {
        let skip = jump(0x110, 0x140)
            .with_prediction(trip % 4 == 1)
            .with_cycles(5);
        let mut stack = vec![back];
        stack.extend(if trip % calls_every == 0 {
            vec![jump(0x120, 0x800), jump(0x830, 0x125)]
        } else {
            vec![skip]
        });
        stack.extend(if trip % 200 == 1 {
            vec![jump(0x148, 0x170), jump(0x178, 0x150)]
        } else {
            vec![]
        });
        stack.push(back);
        recording.sample(1, &stack);
    }
    Explorer::new(recording.read())
}

fn rows(explorer: &Explorer, view: View, keys: &[&str]) -> Value {
    let rows = explorer
        .table(
            view,
            Scope {
                module: None,
                limit: 10,
            },
        )
        .to_json();
    rows.iter()
        .map(|row| keys.iter().map(|&key| row[key].clone()).collect::<Value>())
        .collect()
}

#[test]
fn calls_and_returns_are_paired_up_into_functions() {
    let explorer = program("/bin/app", 400, 4);
    let functions = rows(
        &explorer,
        View::Functions,
        &["function", "calls", "estimate"],
    );
    assert_eq!(
        functions,
        json!([["code_0x1100", 0, true], ["code_0x1800", 100, true]])
    );
    let detail = explorer
        .detail(explorer.find_function(Some("0x1810"), None).unwrap())
        .unwrap();
    assert_eq!(
        (
            &detail.callers.unwrap().to_json()[0]["caller"],
            detail.callees.unwrap().total
        ),
        (&json!("code_0x1100"), 0)
    );
}

#[test]
fn the_answers_have_the_programs_odds() {
    let explorer = program("/bin/app", 400, 4);
    assert_eq!(
        rows(&explorer, View::Odds, &["branch", "count", "taken"]),
        json!([["0x1110", 400, 0.75], ["0x1148", 400, 0.005]])
    );
    assert_eq!(
        rows(
            &explorer,
            View::Mispredicts,
            &["branch", "mispredicts", "rate"]
        ),
        json!([["0x1110", 100, 1.0 / 3.0]])
    );
    assert_eq!(
        rows(
            &explorer,
            View::Loops,
            &["header", "iterations", "mean_trips"]
        ),
        json!([["0x1100", 400, null]])
    );
    assert_eq!(
        rows(&explorer, View::Pages, &["pages", "if_packed"]),
        json!([[1, 1]])
    );
}

#[test]
fn a_ranges_cycles_are_shared_among_its_blocks_and_none_is_lost() {
    let explorer = program("/bin/app", 400, 4);
    let blocks = explorer
        .table(
            View::Blocks,
            Scope {
                module: None,
                limit: 99,
            },
        )
        .to_json();
    let first = blocks.iter().find(|row| row["begin"] == "0x1100").unwrap();
    assert_eq!([&first["mean_cycles"], &first["ipc"]], [5.0, 1.0]);
    assert!(
        (explorer
            .symbolized()
            .flow(0)
            .blocks
            .iter()
            .map(|block| block.cycles)
            .sum::<f64>()
            - f64::from(300 * 5 + 400 * 8))
        .abs()
            < 0.01
    );
}

#[test]
fn the_graph_folds_cold_blocks_and_labels_the_odds() {
    let explorer = program("/bin/app", 400, 4);
    let spot = explorer.find_function(None, None).unwrap();
    let [folded, whole] = [0.01, 0.0].map(|cold| explorer.graph(spot, cold).unwrap());
    assert_eq!(
        (folded.omissions().as_deref(), whole.omissions()),
        (Some("1 cold block folded"), None)
    );
    for picture in [folded.to_dot(), folded.to_svg()] {
        for text in [
            "75.0%",
            "25.0%",
            "call code_0x1800",
            "33.3% mispredicted",
            "5 cycles, IPC ~1",
        ] {
            assert!(picture.contains(text), "{text} is not in {picture}");
        }
    }
}

/// One function of `blocks` blocks, each of which jumps to the `fan` blocks after it.
fn tangle(blocks: u64, fan: u64) -> Explorer {
    let mut recording = Recording::of_app();
    for (block, step) in (0..blocks).flat_map(|block| (1..=fan).map(move |step| (block, step))) {
        let onward = jump(block * 16 + 8, (block + step) % blocks * 16);
        recording.sample(
            1,
            &[
                jump((block + blocks - 1) % blocks * 16 + 8, block * 16),
                onward,
            ],
        );
    }
    Explorer::new(recording.read())
}

#[test]
fn a_graph_and_a_listing_past_their_limits_are_cut_and_say_so() {
    let omissions = |explorer: Explorer| {
        explorer
            .graph(explorer.find_function(None, None).unwrap(), 0.0)
            .unwrap()
            .omissions()
    };
    assert_eq!(omissions(tangle(600, 1)), None);
    assert_eq!(omissions(tangle(640, 1)).unwrap(), "40 cold blocks folded");
    assert_eq!(
        omissions(tangle(400, 4)).unwrap(),
        "100 cold edges left out"
    );

    // Without the binary, a block is listed by its first and last instruction.
    for (blocks, is_cut) in [(15_000, false), (15_001, true)] {
        let explorer = tangle(blocks, 1);
        let detail = explorer
            .detail(explorer.find_function(None, None).unwrap())
            .unwrap();
        assert_eq!((detail.listing.len(), detail.is_cut), (30_000, is_cut));
    }
}

#[test]
fn shares_are_compared_across_a_renamed_program() {
    let mut after = program("/bin/app", 100, 1);
    after.baseline = Some(Box::new(program("/bin/app.old", 400, 4)));
    let edges = rows(&after, View::EdgeChanges, &["from", "before", "after"]);
    assert_eq!(edges[0], json!(["app+0x1110", 300.0 / 1304.0, 0.0]));
    let functions = rows(&after, View::FunctionChanges, &["function", "difference"]);
    let callee = functions
        .as_array()
        .unwrap()
        .iter()
        .find(|row| row[0] == "code_0x1800")
        .unwrap();
    assert!(
        functions[2].is_null() && callee[1].as_f64() > Some(0.1),
        "{functions}"
    );
}

/// So many samples, each of one loop, in each file. Only with `stacks` do they have branches.
fn loops_in(files: &[(&str, usize)], stacks: bool) -> Explorer {
    let mut recording = Recording::default();
    for (pid, &(path, samples)) in (1..).zip(files) {
        recording.map(pid, BASE, 0x1000, 0, path);
        let back = jump(0x10 + 0x20 * u64::from(pid), 0x10);
        let unused = Branch::new(0, 0);
        for _ in 0..samples {
            recording.sample_at(pid, back.to, &[if stacks { back } else { unused }; 2])
        }
    }
    Explorer::new(recording.read())
}

fn changes(before: Explorer, mut after: Explorer, view: View, keys: &[&str]) -> Value {
    after.baseline = Some(Box::new(before));
    rows(&after, view, keys)
}

#[test]
fn a_library_is_never_taken_for_the_renamed_program() {
    let modules = |before: &[(&str, usize)], after: &[(&str, usize)]| {
        changes(
            loops_in(before, false),
            loops_in(after, false),
            View::FunctionChanges,
            &["module", "before", "after"],
        )
    };
    assert_eq!(
        modules(&[("/libc.so.6", 4)], &[("/v2", 4)]),
        json!([["libc.so.6", 1.0, 0.0], ["v2", 0.0, 1.0]])
    );
    assert_eq!(
        modules(&[("/v1", 4)], &[("/v2", 1), ("/libc.so.6", 3)]),
        json!([["libc.so.6", 0.0, 0.75], ["v2", 1.0, 0.25]])
    );
}

#[test]
fn a_baseline_without_stacks_is_compared_by_samples_alone() {
    let files = [("/app", 3), ("/libc.so.6", 1)];
    let against_plain =
        |view, keys| changes(loops_in(&files, false), loops_in(&files, true), view, keys);
    assert_eq!(
        against_plain(View::FunctionChanges, &["difference", "share_of"]),
        json!([[0.0, "samples"], [0.0, "samples"]])
    );
    assert_eq!(against_plain(View::EdgeChanges, &[]), json!([]));
    let plain = loops_in(&files, false);
    assert_eq!(
        plain
            .detail(plain.find_function(None, None).unwrap())
            .unwrap()
            .callers,
        None
    );
}

#[test]
fn every_table_has_the_same_whole_and_tells_programs_its_modules() {
    let mut recording = Recording::of_app();
    for pid in [1, 2, 2, 2] {
        recording.sample(pid, &[jump(0x30, 0x10), jump(0x30, 0x10)]);
    }
    let explorer = Explorer::new(recording.read());
    assert_eq!(rows(&explorer, View::Modules, &["share"]), json!([[0.25]]));
    assert_eq!(
        rows(
            &explorer,
            View::Edges,
            &["share", "from_module", "to_module"]
        ),
        json!([[0.25, "app", "app"]])
    );
    assert_eq!(
        rows(&explorer, View::Addresses, &["share", "module"]),
        json!([[0.25, "app"]])
    );
    assert_eq!(
        rows(&explorer, View::Dropped, &["reason", "count"])[0],
        json!(["unmapped_addresses", 3])
    );
    let shown = explorer
        .table(
            View::Addresses,
            Scope {
                module: None,
                limit: 1,
            },
        )
        .trimmed();
    assert!(
        shown
            .columns
            .iter()
            .map(|(title, _)| title)
            .eq(["Samples", "Share", "Address", "In"])
    );
}

#[test]
fn stacks_from_an_etm_trace_have_no_predictions() {
    let mispredicts = |event| {
        let mut recording = Recording {
            event,
            ..Recording::of_app()
        };
        recording.sample(1, &[jump(0x30, 0x10).with_prediction(false)]);
        recording.read().edges[0].weight.mispredicts
    };
    assert_eq!(
        [None, Some("cs_etm/autofdo/u")].map(mispredicts),
        [Some(0), None]
    );
}

#[test]
fn samples_of_one_instant_tell_no_duration() {
    let seconds = |step: u64| {
        let mut recording = Recording::of_app();
        for time in [10, 10 + step] {
            recording.time = time;
            recording.sample(1, &[jump(0x30, 0x10)]);
        }
        recording.read().summary.seconds
    };
    assert_eq!([0, 500_000_000].map(seconds), [None, Some(0.5)]);
}

#[test]
fn only_autofdo_can_be_exported_without_the_binary() {
    let mut recording = Recording::of_app();
    recording.sample(1, &[jump(0x30, 0x10), jump(0x30, 0x10)]);
    let explorer = Explorer::new(recording.read());
    assert_eq!(
        explorer.export(ExportFormat::Autofdo, None).unwrap().text,
        "1\n1010-1030:1\n1\n1010:1\n1\n1030->1010:2\n"
    );
    for format in [ExportFormat::Llvm, ExportFormat::Bolt, ExportFormat::Order] {
        assert!(matches!(
            explorer.export(format, None),
            Err(ExportError::NeedsBinary(_))
        ));
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// Stacks that no program could leave, at offsets up to the last that there is.
    #[test]
    fn any_stacks_give_functions_that_hold_all_of_them(
        stacks in prop::collection::vec(prop::collection::vec((0..64u64, 0..64u64, 0..3u16), 1..12), 1..12),
        spread in prop::sample::select(vec![1, 40]),
        offset in prop::sample::select(vec![0, u64::MAX - 63, u64::MAX - 20]),
    ) {
        let mut recording = Recording::default();
        recording.map(1, BASE, 0x1000, offset, "/bin/app");
        for stack in stacks {
            let entry = |(from, to, cycles): (u64, u64, u16)| jump(from * spread, to * spread).with_cycles(cycles);
            recording.sample(1, &stack.into_iter().map(entry).collect::<Vec<_>>());
        }
        let mut explorer = Explorer::new(recording.read());
        explorer.baseline = Some(Box::new(program("/bin/app", 4, 2)));
        for &view in View::ALL {
            let table = explorer.table(view, Scope { module: None, limit: 5 });
            prop_assert_eq!(table.rows.len(), table.total.min(5));
        }
        let functions = explorer.symbolized().functions(0);
        prop_assert!(functions.windows(2).all(|pair| pair[0].end <= pair[1].begin));
        prop_assert_eq!(functions.iter().map(|function| function.blocks.len()).sum::<usize>(), explorer.symbolized().flow(0).blocks.len());
        for function in functions.iter().filter(|function| function.begin < function.end) {
            prop_assert!(explorer.detail(function.spot()).is_some());
            let picture = explorer.graph(function.spot(), 0.3).map(|graph| graph.to_svg());
            prop_assert_eq!(picture.is_some_and(|svg| !svg.contains("NaN")), !function.blocks.is_empty());
        }
    }
}
