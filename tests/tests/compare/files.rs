//! `compare` of files.

use std::fs;

use pmuscope_tests::{fails, json, root, succeeds};

use super::{Folder, entry, number, outcome, paste};

#[test]
fn two_pastes_give_the_documented_json_in_one_file_or_in_two() {
    let folder = Folder::new();
    folder.write("old", &paste(4));
    folder.write("new", &paste(1));
    folder.write("both", &(paste(4) + &paste(1)));
    let printed = json(&mut folder.run("compare old new --format json"));
    let clock = entry(&printed["changes"], "name", "task-clock");
    assert_eq!(
        ["unit", "before", "after", "change", "verdict"].map(|key| clock[key].to_string()),
        ["\"msec\"", "4000.0", "1000.0", "-0.75", "\"lower\""]
    );
    assert!((number(&clock["high"]) + 0.7425).abs() < 1e-3);
    assert_eq!(
        json(&mut folder.run("compare both --format json"))["changes"],
        printed["changes"]
    );

    let markdown = succeeds(&mut folder.run("compare old new --format markdown"));
    assert!(
        markdown.starts_with("**75% less time (74 to 76%)."),
        "{markdown}"
    );
    assert!(
        markdown.contains("| `task-clock` | 4 | 1 | s | -75% | -76 to -74% | **lower** |"),
        "{markdown}"
    );
}

#[test]
fn single_runs_have_no_interval_until_there_are_several_a_side() {
    let folder = Folder::new();
    for (name, pages) in [
        ("a1", 2000),
        ("a2", 2010),
        ("a3", 2020),
        ("b1", 3000),
        ("b2", 3010),
        ("b3", 3020),
    ] {
        succeeds(&mut folder.run(&format!("stat -q -o {name} ./phases 0 0 {pages}")));
    }
    let (status, _, said) = outcome(&mut folder.run("compare a1 b1 --fail-if page-faults>5%"));
    assert!(
        status == Some(1) && said.contains("has no interval"),
        "{said}"
    );
    let several = "compare --before a1 a2 a3 --after b1 b2 b3 --fail-if page-faults>5%";
    assert_eq!(outcome(&mut folder.run(several)).0, Some(3));
    assert!(fails(&mut folder.run("compare --before a1 ./a1 --after b1")).contains("given twice"));

    // A reader that leaves early must not open the gate.
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert_eq!(outcome(folder.run(several).stdout(writer)).0, Some(3));
}

#[test]
fn the_top_down_tree_is_compared_node_by_node() {
    let sample = root().join("static/sample-counts.txt");
    let mut compare =
        Folder::new().run("compare --cpu sapphirerapids --set has_pmem=0 --format json");
    let printed = json(compare.arg(&sample).arg(&sample).current_dir(root()));
    for (name, level) in [("tma_backend_bound", 1), ("tma_memory_bound", 2)] {
        let node = entry(&printed["changes"], "name", name);
        assert_eq!(
            (&node["kind"], &node["level"], &node["change"]),
            (&"top_down".into(), &level.into(), &0.0.into())
        );
    }
}

#[test]
fn runs_of_the_first_release_compare_by_their_label() {
    let store = root().join("tests/tests/collect/version-1");
    let folder = Folder::new();
    let mut compare =
        folder.run("compare --before-label env=test --after-label env=test --format json --data");
    let printed = json(compare.arg(&store));
    assert_eq!(
        entry(&printed["changes"], "name", "insn_per_cycle")["change"],
        0.0
    );
    assert!(
        fails(
            folder
                .run("compare --before-label env=x --after-label env=test --data")
                .arg(&store)
        )
        .contains("env=x")
    );
}

#[test]
fn each_side_has_its_own_binary_though_both_had_one_path() {
    let folder = Folder::new();
    folder.record_build("old", 1);
    folder.record_build("new", 6);
    let both = "compare old/perf.data new/perf.data --before-binary old/app --after-binary new/app";
    let printed = json(&mut folder.run(&format!("{both} --format json")));
    let parse = &printed["profile"]["functions"][0];
    assert_eq!(parse["name"], "parse");
    assert!(
        number(&parse["explains"]) > 0.7 && parse["low"].is_null(),
        "{parse}"
    );
    assert_eq!(parse["lines_after"][0]["line"], 16);

    let svg = succeeds(&mut folder.run(&format!("{both} --format svg")));
    assert!(
        svg.contains("<title>parse in app: ") && svg.contains("hsl(8, "),
        "{svg}"
    );

    // The newer build lies at the path of both, and must not name the older one's code.
    fs::copy(folder.path("new/app"), folder.path("app")).unwrap();
    let (_, printed, said) = outcome(&mut folder.run("compare old/perf.data new/perf.data"));
    assert!(said.contains("app is compared only as a whole"), "{said}");
    assert!(
        printed.contains("[app]") && !printed.contains(" parse "),
        "{printed}"
    );
}

#[test]
fn sides_that_can_t_be_compared_get_a_reason() {
    let folder = Folder::new();
    folder.write("counts", &paste(1));
    folder.write("faults", "12,,page-faults,1000,100.00,,");
    folder.write("prose", "Nothing was counted.");
    fs::copy(
        root().join("static/sample/words.data"),
        folder.path("perf.data"),
    )
    .unwrap();
    for (files, why) in [
        ("counts perf.data", "one side has only counts"),
        ("counts faults", "no event in common"),
        ("counts prose", "prose: no counts found"),
        ("counts", "holds 1 run"),
        ("counts counts counts", "--before FILE"),
        ("counts counts --scope CPU1", "no counts of `CPU1`"),
        ("counts counts --format svg", "need a perf.data"),
        (
            "perf.data perf.data --comms nobody",
            "no samples to compare",
        ),
    ] {
        let said = fails(&mut folder.run(&format!("compare {files}")));
        assert!(said.contains(why), "{files}: {said}");
    }
}

#[test]
fn the_older_flags_point_to_compare() {
    let folder = Folder::new();
    folder.write("counts", &paste(1));
    fs::copy(
        root().join("static/sample/words.data"),
        folder.path("perf.data"),
    )
    .unwrap();
    for command in [
        "eval counts --against counts",
        "branches perf.data --baseline perf.data",
    ] {
        let (status, _, said) = outcome(&mut folder.run(command));
        assert!(
            status == Some(0) && said.contains("`pmuscope compare OLD NEW`"),
            "{said}"
        );
    }
}
