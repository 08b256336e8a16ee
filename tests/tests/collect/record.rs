//! `record` on this machine's timer, read back by perf.

use std::fs;
use std::path::Path;
use std::process::Command;

use pmuscope_tests::{fails, have, json, pmuscope, skipped, succeeds};

use crate::support::{Bench, can};

fn record(path: &Path, flags: &str) -> Command {
    let mut command = pmuscope();
    command
        .args(["record", "--format", "json", "-o"])
        .arg(path)
        .args(flags.split(' '));
    command
}

fn perf(path: &Path, words: &str) -> String {
    succeeds(
        Command::new("perf")
            .args(words.split(' '))
            .arg("-i")
            .arg(path),
    )
}

fn build_id(program: &Path) -> String {
    let notes = succeeds(Command::new("readelf").arg("-n").arg(program));
    notes
        .split_once("Build ID: ")
        .unwrap()
        .1
        .lines()
        .next()
        .unwrap()
        .into()
}

#[test]
fn perf_reads_the_recording_of_a_command() {
    if !can("Your programs") || !have("perf") {
        return;
    }
    let bench = Bench::new();
    let report = "report --stdio --no-children -q -g none --sort comm,dso,sym";
    let path = bench.path("perf.data");
    // The smallest ring that is sure to wrap around many times.
    let summary = json(
        record(&path, "-g -m 8 -e cpu-clock -F 2000 --")
            .arg(&bench.work)
            .args(["spin", "500"]),
    );
    let report = perf(&path, report);
    let hottest: Vec<_> = report.split_whitespace().take(5).collect();
    assert_eq!(
        hottest[1..],
        ["work", "work", "[.]", "hot_loop"],
        "{report}"
    );
    assert_eq!(
        perf(&path, "script -G -F tid").lines().count() as u64,
        summary["samples"].as_u64().unwrap()
    );
    assert!(
        perf(&path, "script -F ip,sym").contains("main"),
        "call chains are recorded"
    );
    assert!(perf(&path, "buildid-list").contains(&format!(
        "{} {}",
        build_id(&bench.work),
        bench.work.display()
    )));
}

#[test]
fn a_call_chain_of_user_space_asks_for_nothing_of_the_kernel() {
    if !can("Your programs") || !have("perf") {
        return;
    }
    let bench = Bench::new();
    let path = bench.path("perf.data");
    json(
        record(&path, "-g -e cpu-clock:u --")
            .arg(&bench.work)
            .args(["spin", "50"]),
    );
    assert!(perf(&path, "evlist -v").contains("exclude_callchain_kernel: 1"));
}

#[test]
fn perf_reads_the_fields_of_each_hit_of_a_tracepoint() {
    if !can("Kernel mode") || !have("perf") {
        return;
    }
    if !Path::new("/sys/kernel/tracing/events/sched").exists() {
        return skipped("tracefs is not mounted, or this user may not read it");
    }
    let bench = Bench::new();
    let path = bench.path("perf.data");
    let events = "sched:sched_process_exec,sched:sched_process_exit,signal:signal_generate";
    let script = format!("{0} faults 1; {0} faults 1; true", bench.work.display());
    let summary = json(record(&path, &format!("--pack -e {events} -- sh -c")).arg(script));
    let hits = perf(&path, "script");
    assert_eq!(
        hits.matches(&format!(
            "sched_process_exec: filename={} ",
            bench.work.display()
        ))
        .count(),
        2,
        "{hits}"
    );
    assert_eq!(
        hits.lines().count() as u64,
        summary["samples"].as_u64().unwrap()
    );
    assert_eq!(
        json(pmuscope().args(["branches", "--format", "json"]).arg(&path))["samples"],
        summary["samples"]
    );
}

#[test]
fn a_running_process_is_described_from_proc() {
    if !can("Kernel mode") || !have("perf") {
        return;
    }
    let mut bench = Bench::new();
    fs::rename(&bench.work, bench.path("my work")).unwrap();
    bench.work = bench.path("my work");
    let mut work = bench.start(["spin", "600000"]);
    let path = bench.path("perf.data");
    for scope in [format!("-p {}", work.id()), "-a".into()] {
        json(&mut record(
            &path,
            &format!("-e cpu-clock --duration 0.5 {scope}"),
        ));
        let script = perf(&path, "script -F comm,ip,sym,dso --show-mmap-events");
        assert!(
            script
                .lines()
                .any(|line| line.contains("my work") && line.contains("hot_loop")),
            "{scope}: {script}"
        );
        assert!(
            script.contains("[kernel.kallsyms]_"),
            "the kernel is mapped"
        );
        assert!(perf(&path, "buildid-list").contains(&build_id(&bench.work)));
    }
    work.kill().unwrap();
    work.wait().unwrap();
    assert!(bench.path("perf.data.old").exists());
}

#[test]
fn a_file_that_only_the_process_can_see_gets_its_build_id() {
    if !can("Whole machine")
        || !Command::new("unshare")
            .args(["-m", "true"])
            .status()
            .is_ok_and(|it| it.success())
    {
        return skipped("this user can't make a mount namespace");
    }
    let bench = Bench::new();
    let script = "mkdir inside && mount -t tmpfs none inside && cp work inside && exec inside/work spin 600000";
    let mut contained = Command::new("unshare");
    let (work, ()) = pmuscope_tests::Background::start(
        contained
            .args(["-m", "sh", "-c", script])
            .current_dir(&bench.folder),
        |_| Some(()),
    );
    let path = bench.path("perf.data");
    json(&mut record(
        &path,
        &format!("-e cpu-clock:u --duration 0.5 -p {}", work.id()),
    ));
    let module = &json(pmuscope().args(["branches", "--format", "json"]).arg(&path))["modules"][0];
    assert!(!bench.path("inside/work").exists());
    assert_eq!(
        (&module["path"], &module["build_id"]),
        (
            &bench.path("inside/work").to_str().into(),
            &build_id(&bench.work).into()
        )
    );
}

#[test]
fn lost_samples_are_counted() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    // The recorder is stopped while every one of 20,000 faults is sampled into a single page.
    let script = format!(
        "kill -STOP $PPID; {} faults 20000; kill -CONT $PPID",
        bench.work.display()
    );
    let summary = json(
        record(
            &bench.path("perf.data"),
            "-m 1 -e page-faults:u -c 1 -- sh -c",
        )
        .arg(script),
    );
    let [samples, lost] = ["samples", "lost"].map(|key| summary[key].as_u64().unwrap());
    assert!(
        lost > 19_000 && (20_000..21_000).contains(&(samples + lost)),
        "{summary}"
    );
}

#[test]
fn branch_stacks_are_never_left_out_silently() {
    if can("Your programs") {
        let bench = Bench::new();
        let said = fails(&mut record(
            &bench.path("perf.data"),
            "-b -e cpu-clock -- true",
        ));
        assert!(
            said.contains("can't record branches") && !bench.path("perf.data").exists(),
            "{said}"
        );
    }
}
