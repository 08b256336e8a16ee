//! Code that is made at run time.

use std::fs;
use std::process::Command;

use pmuscope_tests::{have, json, skipped, succeeds};
use tempfile::TempDir;

use crate::programs::split::{EVERY_FAULT, perf_record, weight_of};
use crate::programs::{build, table};
use crate::{command, folded, record_faults, shell};

fn weights(stacks: &str) -> [u64; 2] {
    ["first", "second"].map(|name| weight_of(stacks, &[name]))
}

#[test]
fn a_jitdump_names_each_function_for_its_own_time_and_has_its_lines_and_code() {
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    build(folder, "jit", &[]);
    record_faults(folder, "./jit dump");
    assert_eq!(weights(&folded(folder, "").0), [30, 50]);

    let lines = table(&mut command(folder, "report"), "lines");
    let is_second_s = |row: &&serde_json::Value| row.to_string().contains("second.js");
    assert_eq!(
        lines.iter().find(is_second_s).unwrap()["samples"],
        50,
        "{lines:?}"
    );
    let detail = json(&mut command(
        folder,
        "report --function second --format json",
    ));
    assert!(detail.to_string().contains("dec esi"), "{detail}");

    shell(folder, "cp perf.data plain.data");
    succeeds(&mut command(folder, "pack"));
    shell(folder, "rm jit-*.dump");
    assert_eq!(weights(&folded(folder, "").0), [30, 50]);
    let (_, notes) = folded(folder, "plain.data");
    assert!(
        notes.contains(".dump is not at hand") && notes.contains("made at run time"),
        "{notes}"
    );
}

#[test]
fn with_perf_s_own_clock_the_newest_function_gets_the_samples_and_a_warning_says_so() {
    if !have("perf") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    build(folder, "jit", &[]);
    for (clock, expected) in [(&["-k", "mono"][..], [30, 50]), (&[], [0, 80])] {
        succeeds(
            perf_record()
                .args(EVERY_FAULT)
                .args(clock)
                .args(["-o", "perf.data", "./jit", "dump"])
                .current_dir(folder),
        );
        let (stacks, notes) = folded(folder, "");
        assert_eq!(weights(&stacks), expected);
        assert_eq!(
            notes.contains("have different clocks"),
            clock.is_empty(),
            "{notes}"
        );
    }
}

#[test]
fn the_map_of_a_process_in_a_container_outlasts_the_container() {
    let unshare = "unshare --mount --pid --fork sh";
    if !Command::new("sh")
        .args(["-c", &format!("{unshare} -c true")])
        .status()
        .unwrap()
        .success()
    {
        return skipped("this user may not make namespaces");
    }
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    build(folder, "jit", &[]);
    // The working folder stays within reach when /tmp is covered.
    shell(
        folder,
        "echo 'mount -t tmpfs own /tmp && exec ./jit map' > container",
    );
    record_faults(folder, &format!("{unshare} container"));
    assert_eq!(weights(&folded(folder, "").0), [0, 80]);
}

#[test]
fn node_s_functions_have_their_names_and_lines() {
    if !have("node") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let folder = folder.path();
    let script = "function hot(rounds) {
        let sum = 0;
        for (let at = 0; at < rounds; at++) sum = (sum * 31 + at) % 1000003;
        return sum;
    }
    while (process.cpuUsage().user < 6e5) hot(1e5);";
    fs::write(folder.join("work.js"), script).unwrap();
    succeeds(&mut command(
        folder,
        "record -e cpu-clock:u -g node --perf-prof --no-turbo-inlining work.js",
    ));

    let functions = table(&mut command(folder, "report"), "functions");
    assert!(
        functions[0]["function"].as_str().unwrap().contains("hot"),
        "{}",
        functions[0]
    );
    let hottest = table(&mut command(folder, "report"), "lines").remove(0);
    let file = hottest["file"].as_str().unwrap();
    assert!(
        file.ends_with("work.js") && hottest["line"] == 3,
        "{hottest}"
    );
}
