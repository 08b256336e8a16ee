//! Well-formed recordings that hold too much, or that a careless method would take quadratic room
//! for.

use pmuscope_shared::perfdata::Branch;
use pmuscope_tests::{capped, succeeds};
use tempfile::NamedTempFile;

use crate::programs::{report, table};
use crate::recordings::{BASE, Recording, jump};
use crate::{assert_refused, recording, within};

/// So many thousand distinct edges, nearly all with a range of their own.
fn distinct_edges(program: &str, thousands: u64) -> NamedTempFile {
    recording(|recording| {
        recording.run(1, program);
        for stack in 0..thousands {
            let edges = (0..1000)
                .rev()
                .map(|entry| (stack * 1000 + entry) * 16)
                .map(|from| jump(from, from + 8));
            recording.sample(1, &edges.collect::<Vec<_>>());
        }
    })
}

#[test]
fn too_many_distinct_edges() {
    assert_refused(
        &mut within(600, &distinct_edges("/a", 4500)),
        "more than 4,000,000 distinct branch paths",
    );
}

#[test]
fn too_many_distinct_edges_in_a_sum() {
    let [first, second] = ["/a", "/b"].map(|program| distinct_edges(program, 2050));
    assert_refused(
        within(2000, &first).arg(second.path()),
        "together have more than 8,000,000",
    );
}

#[test]
fn too_many_distinct_call_stacks() {
    let file = NamedTempFile::new().unwrap();
    let mut recording = Recording::with_call_chains(file.path());
    recording.run(1, "/a");
    for outermost in 0..14_100 {
        recording.call_chain(1, 1, (0..999).chain([outermost]));
    }
    recording.finish();
    assert_refused(capped(&mut report(file.path()), 1600), "14,000,000");
}

#[test]
fn too_many_processes() {
    let file = recording(|recording| {
        for pid in 2..2_000_100 {
            recording.fork(pid, 1);
        }
    });
    assert_refused(
        &mut within(660, &file),
        "more than 2,000,000 mappings, processes, threads and modules",
    );
}

#[test]
fn too_many_modules_that_ran() {
    let file = recording(|recording| {
        for module in 0..251_000 {
            recording.map(Some(1), BASE, 0x1000, &format!("/{module}"));
            recording.sample(1, &[jump(0, 8)]);
        }
    });
    assert_refused(&mut within(300, &file), "more than 250,000 modules ran");
}

#[test]
fn too_much_text_in_paths() {
    let file = recording(|recording| {
        for n in 0..17_000 {
            recording.map(Some(1), BASE, 1, &format!("/{n:4000}"));
        }
    });
    assert_refused(&mut within(300, &file), "modules take more than 64 MiB");
}

#[test]
fn the_children_of_a_large_process_do_not_each_cost_its_mappings() {
    let file = recording(|recording| {
        for page in 0..20_000 {
            recording.map(Some(1), BASE + page * 0x1000, 0x1000, "/parent");
        }
        for child in 2..2002 {
            recording.fork(child, 1);
            recording.map(Some(child), BASE, 0x1000, "/child");
            recording.sample(child, &[jump(0x10, 0x1010)]);
        }
    });
    let edge = &table(&mut within(64, &file), "edges")[0];
    assert_eq!(
        (&edge["count"], &edge["from_in"], &edge["to_in"]),
        (&2000.into(), &"child".into(), &"parent".into())
    );
}

#[test]
fn pages_are_counted_without_being_listed() {
    let file = recording(|recording| {
        recording.map(Some(1), BASE, 1 << 40, "/huge");
        for begin in (0..100_000).map(|range| range << 21) {
            recording.sample(1, &[jump(begin + (1 << 20) - 1, begin); 2]);
        }
    });
    assert_eq!(
        table(&mut within(200, &file), "pages")[0]["pages"],
        99_000 * 256
    );
}

/// One function whose loops all lie inside each other: each block can go on to the next, or back to
/// its mirror image. No branch parts the two in the middle, which so are one.
fn nested_loops(depth: u64) -> NamedTempFile {
    let begin = |block: u64| block * 4;
    let end = |block: u64| block * 4 + 2;
    recording(|recording| {
        recording.run(1, "/nest");
        for (inward, outward) in (0..depth).zip((depth..2 * depth).rev()) {
            let back: Branch = jump(end(outward), begin(inward));
            recording.sample(1, &[back, back]);
        }
    })
}

#[test]
fn a_graph_shows_the_hottest_blocks_and_says_what_it_left_out() {
    let output = within(200, &nested_loops(2000))
        .args(["--format", "svg", "--fold", "0"])
        .output()
        .unwrap();
    assert_eq!(
        String::from_utf8_lossy(&output.stdout)
            .matches("class=\"block\"")
            .count(),
        600
    );
    assert!(
        String::from_utf8_lossy(&output.stderr).contains("3,399 cold blocks folded"),
        "{output:?}"
    );
}

#[test]
fn each_of_many_nested_loops_holds_its_inner_ones() {
    let file = nested_loops(50_000);
    let blocks: Vec<_> = table(&mut within(400, &file), "loops")
        .iter()
        .map(|row| row["blocks"].as_u64())
        .collect();
    assert!(
        blocks
            .iter()
            .copied()
            .eq((1..=50_000).rev().map(|depth| Some(2 * depth - 1))),
        "{:?}",
        &blocks[..3]
    );
    succeeds(within(400, &file).args(["--function", "0x0"]));
}
