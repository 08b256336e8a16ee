//! `pmuscope report` on recordings of a real program, beside perf.

mod programs;

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use pmuscope_tests::{fails, have, json, pmuscope, succeeds};
use programs::split::{
    self, DWARF, assert_known_stacks, our_record, perf_record, record, weight_of,
};
use programs::{build, report, table};
use tempfile::TempDir;

fn folded(recording: &Path) -> String {
    succeeds(report(recording).args(["--format", "folded"]))
}

/// The total and the self percentage of each function of `split`, as perf prints them.
fn perfs_shares(recording: &Path) -> BTreeMap<String, [String; 2]> {
    let mut perf = Command::new("perf");
    perf.args(["report", "--stdio", "--children", "--no-inline", "-q"])
        .args(["-g", "none", "--sort", "dso,sym", "-i"]);
    let text = succeeds(perf.arg(recording));
    let row = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [total, own, "split", _, name] => Some((name.into(), [total.into(), own.into()])),
        _ => None,
    };
    text.lines().filter_map(row).collect()
}

fn assert_shares_are_perfs(recording: &Path, functions: &[&str]) {
    let theirs = perfs_shares(recording);
    let ours = table(report(recording).arg("--no-inline"), "functions");
    for &name in functions {
        let row = ours.iter().find(|row| row["function"] == name).unwrap();
        let shares = ["total", "self"].map(|key| row[key].as_f64().unwrap() * 100.0);
        assert_eq!(shares.map(|it| format!("{it:.2}%")), theirs[name], "{name}");
    }
}

#[test]
fn callers_without_frame_pointers_have_their_known_split_whoever_records() {
    if !have("perf") {
        return;
    }
    for recorder in [perf_record(), our_record()] {
        let folder = TempDir::new().unwrap();
        let recording = record(recorder, &DWARF, &split::program(folder.path()));
        assert_known_stacks(&folded(&recording));
        let functions = ["touch", "three_parts", "one_part", "sorted", "compare"];
        assert_shares_are_perfs(&recording, &functions);

        let touch = json(report(&recording).args(["--function", "touch", "--format", "json"]));
        let callers = touch["callers"].as_array().unwrap().iter();
        let callers: Vec<_> = callers
            .map(|row| {
                (
                    row["function"].as_str().unwrap(),
                    row["period"].as_u64().unwrap(),
                )
            })
            .collect();
        assert_eq!(callers[..2], [("three_parts", 60), ("by_way_of", 20)]);
    }
}

#[test]
fn frame_pointers_give_perfs_shares() {
    if !have("perf") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let program = build(folder.path(), "split", &["-O0", "-Wl,-z,now"]);
    let recording = record(perf_record(), &["-g"], &program);
    let path = ["main", "three_parts", "touch"];
    assert_eq!(weight_of(&folded(&recording), &path), 60);
    assert_shares_are_perfs(&recording, &["touch", "three_parts", "one_part", "main"]);
}

/// The standard error of a report that succeeds.
fn notes(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stderr).unwrap()
}

#[test]
fn stacks_that_end_early_are_told_with_their_cause_and_cure() {
    let folder = TempDir::new().unwrap();
    let program = split::program(folder.path());
    let cause = |recording: &Path| table(&mut report(recording), "incomplete")[0]["cause"].clone();

    // On AArch64 the C library keeps frame pointers, and so skips the program's frames unnoticed.
    if cfg!(target_arch = "x86_64") {
        let recording = record(our_record(), &["-g"], &program);
        assert_eq!(cause(&recording), "no_frame_pointers");
        assert!(notes(&mut report(&recording)).contains("--call-graph dwarf"));
    }

    let recording = record(our_record(), &["--call-graph", "dwarf,8"], &program);
    assert_eq!(cause(&recording), "stack_copy");

    let recording = record(our_record(), &DWARF, &program);
    fs::remove_file(program).unwrap();
    assert_eq!(cause(&recording), "no_binary");
    assert!(notes(&mut report(&recording)).contains("pmuscope pack"));
}

#[test]
fn a_stripped_program_is_unwound_and_a_packed_one_needs_no_files() {
    let folder = TempDir::new().unwrap();
    let program = split::program(folder.path());
    let recording = record(our_record(), &DWARF, &program);
    let packed = folder.path().join("packed.data");
    fs::copy(&recording, &packed).unwrap();
    succeeds(pmuscope().arg("pack").arg(&packed));

    succeeds(Command::new("strip").arg(&program));
    let stripped = folded(&recording);
    let hottest = stripped.lines().find(|line| line.ends_with(" 60")).unwrap();
    assert_eq!(hottest.matches("split+0x").count(), 4, "{hottest}");

    fs::remove_file(program).unwrap();
    assert_known_stacks(&folded(&packed));
}

#[test]
fn each_member_of_a_group_has_its_own_profile() {
    if !have("perf") {
        return;
    }
    let folder = TempDir::new().unwrap();
    let program = split::program(folder.path());
    let recording = program.with_extension("data");
    let mut perf = perf_record();
    perf.args(["-e", "{page-faults:u,task-clock:u}:S", "-c", "1", "-o"]);
    succeeds(perf.arg(&recording).arg(&program));

    let mut script = Command::new("perf");
    script.args(["script", "-F", "event,period", "-i"]);
    let mut theirs = BTreeMap::<String, u64>::new();
    for line in succeeds(script.arg(&recording)).lines() {
        let (period, event) = line.trim().split_once(' ').unwrap();
        let event = event.trim().trim_end_matches(':');
        *theirs.entry(event.into()).or_default() += period.parse::<u64>().unwrap();
    }
    assert_eq!(theirs.len(), 2);

    for (event, period) in theirs {
        let rows = table(report(&recording).args(["-e", &event]), "modules");
        let periods = rows.iter().map(|row| row["period"].as_u64().unwrap());
        assert_eq!(periods.sum::<u64>(), period, "{event}");
    }
}

#[test]
fn report_reads_perf_data_by_default_and_names_it_when_it_is_missing() {
    let folder = TempDir::new().unwrap();
    let mut bare = pmuscope();
    bare.arg("report").current_dir(&folder);
    assert!(fails(&mut bare).contains("perf.data"));

    let recording = record(our_record(), &DWARF, &split::program(folder.path()));
    fs::rename(recording, folder.path().join("perf.data")).unwrap();
    assert!(succeeds(&mut bare).contains("touch"));
}
