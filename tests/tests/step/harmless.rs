//! The measured program must not notice that it is stepped.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use pmuscope_tests::{have, root, succeeds};
use serde_json::Value;
use tempfile::TempDir;

use crate::programs::{branches, build, step, table};
use crate::{paths_of, without_perf};

/// Steps a command that checks itself, and gives the tally of its paths.
fn stays_fine(folder: &Path, command: &[&str]) -> Value {
    let (paths, errors) = paths_of(step(&folder.join("perf.data")), command);
    assert!(errors.lines().any(|line| line == "fine"), "{errors}");
    assert!(paths["branches"].as_u64().unwrap() > 100, "{paths}");
    paths
}

fn awkward(name: &str) -> Value {
    let folder = TempDir::new().unwrap();
    let program = build(folder.path(), "awkward", &["-pthread"]);
    stays_fine(folder.path(), &[program.to_str().unwrap(), name])
}

#[test]
fn ignored_signals_cut_no_call_short() {
    awkward("ignored");
}

#[test]
fn no_signal_is_sent_and_a_pending_sigcont_stays() {
    awkward("pending");
}

#[test]
fn each_timer_fires_once() {
    awkward("timers");
}

#[test]
fn vfork_and_exec_work() {
    awkward("vforks");
}

#[test]
fn a_seccomp_filter_sees_no_new_call() {
    awkward("seccomp");
}

#[test]
fn a_path_ends_at_a_guard_page() {
    let paths = awkward("guards");
    let ends = paths["ends"].as_array().unwrap();
    assert!(ends.iter().any(|end| end["reason"] == "fault"), "{paths}");
}

#[test]
fn no_page_is_faulted_in_for_userfaultfd() {
    awkward("userfaults");
}

#[test]
fn code_may_rewrite_itself() {
    awkward("rewrites");
}

#[test]
fn spin_locks_still_exclude() {
    awkward("spinlocks");
}

fn fixture(name: &str) -> String {
    let path = root().join("tests/tests/step").join(name);
    path.to_str().unwrap().into()
}

#[test]
fn go_runs_on() {
    if have("go") {
        let folder = TempDir::new().unwrap();
        let program = folder.path().join("sums");
        succeeds(
            Command::new("go")
                .args(["build", "-o"])
                .arg(&program)
                .arg(fixture("sums.go")),
        );
        stays_fine(folder.path(), &[program.to_str().unwrap()]);
    }
}

#[test]
fn java_runs_on() {
    if have("java") {
        stays_fine(
            TempDir::new().unwrap().path(),
            &["java", &fixture("Sums.java")],
        );
    }
}

#[test]
fn node_runs_on() {
    if have("node") {
        stays_fine(
            TempDir::new().unwrap().path(),
            &["node", &fixture("sums.js")],
        );
    }
}

#[test]
fn threads_signals_job_control_and_blocking_calls_are_undisturbed() {
    let folder = TempDir::new().unwrap();
    let manners = build(folder.path(), "manners", &["-pthread"]);
    let recording = folder.path().join("perf.data");

    let output = step(&recording).arg(&manners).output().unwrap();
    assert_eq!(output.status.code(), Some(42), "{output:?}");
    let processes = table(&mut branches(&recording), "processes");
    assert!(processes.len() > 1, "no child was sampled");
    let functions = table(&mut branches(&recording), "functions");
    assert!(
        functions[0]["function"]
            .as_str()
            .unwrap()
            .starts_with("spin")
    );
}

#[test]
fn without_perf_events_it_warns_and_no_call_fails() {
    let folder = TempDir::new().unwrap();
    let manners = build(folder.path(), "manners", &["-pthread"]);
    let recording = folder.path().join("perf.data");

    let mut confined = without_perf(folder.path(), &step(&recording));
    let output = confined
        .arg(&manners)
        .env("SHORT_IS_FINE", "1")
        .output()
        .unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(42), "{message}");
    assert!(message.contains("perf events are not allowed"), "{message}");
}

/// At this rate the collector is looking ahead for much of the time, so many kills fall in that.
#[test]
fn the_program_outlives_a_collector_that_is_killed() {
    let folder = TempDir::new().unwrap();
    let awkward = build(folder.path(), "awkward", &["-pthread"]);
    let mut plain = pmuscope_tests::pmuscope();
    plain
        .args(["record", "--step", "-F", "5000", "-o"])
        .arg(folder.path().join("perf.data"));
    let confined = without_perf(folder.path(), &plain);

    for mut command in [plain, confined] {
        command
            .args(["sh", "-c", "echo; exec \"$0\" pending"])
            .arg(&awkward);
        command.stdout(Stdio::piped()).stderr(Stdio::null());
        for round in 0..8 {
            let mut collector = command.spawn().unwrap();
            let mut output = collector.stdout.take().unwrap();
            output.read_exact(&mut [0]).unwrap();
            std::thread::sleep(Duration::from_millis(40 + 23 * round));
            collector.kill().unwrap();
            collector.wait().unwrap();
            assert_eq!(std::io::read_to_string(output).unwrap(), "fine\n");
        }
    }
}
