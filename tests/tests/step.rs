//! `record --step` on real programs.

#![cfg(target_arch = "x86_64")]

mod programs;

use std::process::{Command, Stdio};

use pmuscope_tests::{fails, have, json, pmuscope, succeeds};
use programs::{branches, build, step, table};
use tempfile::TempDir;

#[test]
fn measured_odds_are_within_three_points() {
    let folder = TempDir::new().unwrap();
    let (odds, recording) = (
        build(folder.path(), "odds", &[]),
        folder.path().join("perf.data"),
    );
    succeeds(step(&recording).arg(&odds).arg("100000"));
    let rows = table(&mut branches(&recording), "odds");
    for (line, expected) in [("odds.c:16", 0.1), ("odds.c:18", 0.5), ("odds.c:20", 0.7)] {
        let row = rows
            .iter()
            .find(|row| row["source"] == line)
            .unwrap_or_else(|| panic!("{line} is not in {rows:?}"));
        // The compiler chooses which side is the taken one.
        let taken = row["taken"].as_f64().unwrap();
        assert!(
            (taken - expected).abs().min((1.0 - taken - expected).abs()) < 0.03,
            "{row}"
        );
    }
    let profile = json(branches(&recording).args(["--format", "json"]));
    assert_eq!(profile["events"][0]["stepped"], true);
    assert!(
        profile["edges"]
            .as_array()
            .unwrap()
            .iter()
            .all(|edge| edge["mispredicts"].is_null() && edge["cycles"].is_null())
    );
    assert_eq!(
        [
            &profile["dropped"]["backward_ranges"],
            &profile["dropped"]["unmapped_edges"]
        ],
        [0, 0]
    );

    if have("perf") {
        let report = succeeds(
            Command::new("perf")
                .args(["report", "-b", "--stdio", "-i"])
                .arg(&recording),
        );
        assert!(
            report
                .lines()
                .find(|line| line.contains('%') && !line.starts_with('#'))
                .unwrap()
                .contains("choose"),
            "{report}"
        );
    }
}

#[test]
fn threads_signals_forks_and_blocking_calls_are_undisturbed() {
    let folder = TempDir::new().unwrap();
    let (manners, recording) = (
        build(folder.path(), "manners", &["-pthread"]),
        folder.path().join("perf.data"),
    );
    let output = step(&recording).arg(&manners).output().unwrap();
    assert_eq!(
        output.status.code(),
        Some(42),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    assert!(
        table(&mut branches(&recording), "processes").len() > 1,
        "no child was sampled"
    );
    assert!(
        table(&mut branches(&recording), "functions")[0]["function"]
            .as_str()
            .unwrap()
            .starts_with("spin")
    );
}

#[test]
fn without_perf_events_it_warns_and_no_call_fails() {
    let folder = TempDir::new().unwrap();
    let (manners, recording) = (
        build(folder.path(), "manners", &["-pthread"]),
        folder.path().join("perf.data"),
    );
    let mut confined = Command::new(build(folder.path(), "without_perf", &[]));
    confined
        .arg(pmuscope_tests::binary())
        .args(step(&recording).get_args())
        .arg(&manners)
        .env("SHORT_IS_FINE", "1");
    let output = confined.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(42) && message.contains("perf events are not allowed"),
        "{message}"
    );
    assert!(!table(&mut branches(&recording), "edges").is_empty());
}

#[test]
fn an_exec_changes_the_module_even_at_the_same_addresses() {
    let folder = TempDir::new().unwrap();
    let (first, second) = (
        build(folder.path(), "odds", &["-no-pie"]),
        folder.path().join("second"),
    );
    std::fs::copy(&first, &second).unwrap();
    let recording = folder.path().join("perf.data");
    succeeds(
        step(&recording)
            .args(["sh", "-c", "\"$0\" 10000; exec \"$1\" 10000"])
            .args([&first, &second]),
    );
    let modules = table(&mut branches(&recording), "modules");
    for program in [first, second] {
        assert!(
            modules
                .iter()
                .any(|module| module["path"] == program.to_str().unwrap()),
            "{modules:?}"
        );
    }
}

#[test]
fn a_process_that_was_attached_to_runs_on_to_the_same_result() {
    let folder = TempDir::new().unwrap();
    let (odds, recording) = (
        build(folder.path(), "odds", &[]),
        folder.path().join("perf.data"),
    );
    // The shell becomes the collector, so that it is the program's parent and may trace it under any ptrace_scope.
    let script = "\"$0\" 150000 & exec \"$1\" record --step -F 2000 --duration 0.5 -o \"$2\" -p $!";
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-c", script])
        .args([&odds, &pmuscope_tests::binary(), &recording])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert!(
        output.status.success() && String::from_utf8_lossy(&output.stderr).contains("SIGKILL"),
        "{output:?}"
    );
    assert_eq!(
        String::from_utf8_lossy(&output.stdout),
        succeeds(Command::new(&odds).arg("150000"))
    );
    assert_eq!(
        table(&mut branches(&recording), "functions")[0]["function"],
        "choose"
    );
}

#[test]
fn whole_cpus_are_refused() {
    let folder = TempDir::new().unwrap();
    let message = fails(
        pmuscope()
            .args(["record", "--step", "-a", "-o"])
            .arg(folder.path().join("perf.data"))
            .arg("true"),
    );
    assert!(message.contains("not whole CPUs"), "{message}");
}
