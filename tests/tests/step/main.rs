//! `record --step` on real programs.

#![cfg(target_arch = "x86_64")]

mod harmless;
#[path = "../programs/mod.rs"]
mod programs;

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use pmuscope_tests::{fails, have, json, pmuscope, succeeds};
use programs::{branches, build, report, step, table};
use serde_json::Value;
use tempfile::TempDir;

/// Runs `record` on `program`, and gives the tally of its paths and all that both printed.
fn paths_of(mut record: Command, program: &[&str]) -> (Value, String) {
    let output = record
        .args(["--format", "json"])
        .args(program)
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{}: {errors}", output.status);
    let summary: Value = serde_json::from_slice(&output.stdout).unwrap();
    (summary["paths"].clone(), errors)
}

/// `command`, under a seccomp filter that forbids perf events.
fn without_perf(folder: &Path, command: &Command) -> Command {
    let mut confined = Command::new(build(folder, "without_perf", &[]));
    confined.arg(command.get_program()).args(command.get_args());
    confined
}

#[test]
fn measured_odds_are_within_three_points() {
    let folder = TempDir::new().unwrap();
    // Unoptimized, each `if` jumps over its body when its condition is false. An optimizer would
    // choose for itself which side is the taken one.
    let odds = build(folder.path(), "odds", &["-O0"]);
    let recording = folder.path().join("perf.data");
    succeeds(step(&recording).arg(&odds).arg("100000"));
    let rows = table(&mut branches(&recording), "odds");
    for (line, expected) in [("odds.c:16", 0.9), ("odds.c:18", 0.5), ("odds.c:20", 0.3)] {
        let row = rows
            .iter()
            .find(|row| row["source"] == line)
            .unwrap_or_else(|| panic!("{line} is not in {rows:?}"));
        let taken = row["taken"].as_f64().unwrap();
        assert!((taken - expected).abs() < 0.03, "{row}");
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
fn samples_have_call_stacks_with_perf_events_and_without() {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &["-O0", "-fno-omit-frame-pointer"]);
    let recording = folder.path().join("perf.data");
    let mut plain = step(&recording);
    plain.arg("-g");
    let confined = without_perf(folder.path(), &plain);

    for command in [plain, confined] {
        let (paths, _) = paths_of(command, &[odds.to_str().unwrap(), "30000"]);
        assert_eq!(paths["ends"][0]["reason"], "complete", "{paths}");
        assert_eq!(paths["period"], 2_000_000, "{paths}");
        let stacks = succeeds(report(&recording).args(["--format", "folded"]));
        assert!(stacks.contains(";main;choose;next "), "{stacks}");
        assert!(!table(&mut branches(&recording), "edges").is_empty());
    }
}

/// Without the right to real-time priority, it is up to the scheduler whether a thread is held.
#[test]
fn an_ordinary_user_gets_paths() {
    let folder = TempDir::new().unwrap();
    let odds = build(folder.path(), "odds", &[]);
    let mut command = step(&folder.path().join("perf.data"));
    let give_up_real_time = || {
        const CAP_SYS_NICE: libc::c_ulong = 23;
        let none = libc::rlimit {
            rlim_cur: 0,
            rlim_max: 0,
        };
        // SAFETY: the only pointer is to `none`. A user who may not drop the capability lacks it.
        unsafe {
            libc::setrlimit(libc::RLIMIT_RTPRIO, &none);
            libc::prctl(libc::PR_CAPBSET_DROP, CAP_SYS_NICE);
        }
        Ok(())
    };
    // SAFETY: both calls are safe between a fork and an exec.
    unsafe { command.pre_exec(give_up_real_time) };

    let (paths, _) = paths_of(command, &[odds.to_str().unwrap(), "60000"]);
    assert!(paths["ends"][0]["count"].as_u64().unwrap() > 10, "{paths}");
}

#[test]
fn an_exec_changes_the_module_even_at_the_same_addresses() {
    let folder = TempDir::new().unwrap();
    let first = build(folder.path(), "odds", &["-no-pie"]);
    let second = folder.path().join("second");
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
    let odds = build(folder.path(), "odds", &[]);
    let recording = folder.path().join("perf.data");
    // The shell becomes the collector, so that it is the program's parent and may trace it under
    // any ptrace_scope.
    let script = "\"$0\" 150000 & exec \"$1\" record --step -F 2000 --duration 0.5 -o \"$2\" -p $!";
    let mut shell = Command::new("sh");
    let output = shell
        .args(["-c", script])
        .args([&odds, &pmuscope_tests::binary(), &recording])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");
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
