//! What is left when the collector is signalled, killed, or loses its output or its disk.

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use pmuscope_shared::run::{Run, View};
use pmuscope_tests::pmuscope;
use serde_json::Value;

use crate::support::{Bench, can, eventually, signal, wait_for_line};

const STAT: &str = "stat -e task-clock -o out";
const RECORD: &str = "record -e cpu-clock -F 2000 -o out";

fn collector(bench: &Bench, words: &str) -> Command {
    let mut command = pmuscope();
    command.args(words.split(' ')).current_dir(&bench.folder);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}

/// A process that spins until it is dropped.
struct Spinner(Child);

impl Spinner {
    fn start(bench: &Bench) -> Self {
        Spinner(bench.start(["spin", "600000"]))
    }

    /// Starts a collector on it, and waits until that has written some counts or samples.
    fn measure(&self, bench: &Bench, words: &str) -> Child {
        let _ = fs::remove_file(bench.path("out"));
        let mut command = collector(bench, &format!("{words} -p {}", self.0.id()));
        let child = command.spawn().unwrap();
        eventually("the first results in the file", || {
            (amount_in(&bench.path("out"))? > 0.0).then_some(())
        });
        child
    }
}

impl Drop for Spinner {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

fn report(path: &Path) -> Option<Value> {
    let output = pmuscope()
        .args(["report", "--format", "json"])
        .arg(path)
        .output();
    serde_json::from_slice(&output.unwrap().stdout).ok()
}

/// The milliseconds of a run's `task-clock`, or the samples of a recording, if it can be read.
fn amount_in(path: &Path) -> Option<f64> {
    match Run::parse(fs::read(path).ok()?) {
        Ok(run) => run.counts(View::TOTAL).ok()?.rows.first()?.counts[0].value(),
        Err(_) => report(path)?["samples"].as_f64(),
    }
}

fn is_complete(path: &Path) -> bool {
    match Run::parse(fs::read(path).unwrap()) {
        Ok(run) => run.ending.is_some(),
        Err(_) => report(path).unwrap()["info"]["recorder"].is_string(),
    }
}

#[test]
fn each_signal_that_asks_for_the_end_leaves_a_complete_file() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let spinner = Spinner::start(&bench);
    for words in [STAT, RECORD] {
        for number in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM] {
            let collector = spinner.measure(&bench, words);
            signal(&collector, number);
            let output = collector.wait_with_output().unwrap();
            assert!(output.status.success(), "{words}, {number}: {output:?}");
            assert!(is_complete(&bench.path("out")), "{words}, {number}");
        }
    }
}

#[test]
fn an_endless_collection_ends_with_a_complete_file_when_its_reader_leaves() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let spinner = Spinner::start(&bench);
    for words in [STAT, RECORD, &format!("{STAT} -I 10")] {
        for closes_stdout in [true, false] {
            let mut collector = spinner.measure(&bench, words);
            if closes_stdout {
                drop(collector.stdout.take());
            } else {
                drop(collector.stderr.take());
            }
            assert!(
                collector.wait_with_output().unwrap().status.success(),
                "{words}"
            );
            assert!(is_complete(&bench.path("out")), "{words}");
        }
    }
}

#[test]
fn after_sigkill_the_file_holds_what_was_collected_and_says_that_it_is_cut_short() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let spinner = Spinner::start(&bench);
    let path = bench.path("out");
    for (words, reader, warning) in [
        (STAT, "eval", "cut short"),
        (&format!("{STAT} -I 60000"), "eval", "cut short"),
        (RECORD, "report", "finish"),
    ] {
        let mut collector = spinner.measure(&bench, words);
        let first = amount_in(&path).unwrap();
        let later = eventually("more results", || amount_in(&path).filter(|&it| it > first));
        collector.kill().unwrap();
        collector.wait().unwrap();

        assert!(
            amount_in(&path).unwrap() >= later && !is_complete(&path),
            "{words}"
        );
        let read = pmuscope().arg(reader).arg(&path).output().unwrap();
        let warnings = String::from_utf8_lossy(&read.stderr);
        assert!(
            read.status.success() && warnings.contains(warning),
            "{words}: {warnings}"
        );
    }
}

#[test]
fn a_full_disk_costs_neither_the_file_so_far_nor_the_command() {
    if !can("Your programs") {
        return;
    }
    // Past the limit on a file's size, a write fails as it does on a full disk.
    let limit_files = || {
        let limit = libc::rlimit {
            rlim_cur: 4096,
            rlim_max: 4096,
        };
        // SAFETY: the pointer is to a whole `rlimit`.
        unsafe {
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::setrlimit(libc::RLIMIT_FSIZE, &limit);
        }
        Ok(())
    };
    let bench = Bench::new();
    for words in [&format!("{STAT} -q -I 1"), "record -e cpu-clock:u -o out"] {
        let mut command = collector(&bench, words);
        command.args(["--", "sh", "-c", "./work spin 700 && echo ran to its end"]);
        // SAFETY: both calls are safe between a fork and an exec.
        let output = unsafe { command.pre_exec(limit_files) }.output().unwrap();

        assert_eq!(output.status.code(), Some(1), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains("File too large"));
        assert!(output.stdout.ends_with(b"ran to its end\n"), "{output:?}");
        assert!(amount_in(&bench.path("out")).unwrap() > 0.0, "{words}");
    }
}

#[test]
fn a_signal_that_was_ignored_at_the_start_stays_ignored_for_the_command_too() {
    if !can("Your programs") {
        return;
    }
    const IGNORED: [i32; 4] = [libc::SIGHUP, libc::SIGINT, libc::SIGPIPE, libc::SIGCHLD];
    let ignore = || {
        for number in IGNORED {
            // SAFETY: `signal` takes no pointer.
            unsafe { libc::signal(number, libc::SIG_IGN) };
        }
        Ok(())
    };
    let bench = Bench::new();
    for words in [STAT, RECORD] {
        let mut command = collector(&bench, &format!("{words} -- cat /proc/self/status -"));
        // SAFETY: `signal` is safe to call between a fork and an exec.
        let command = unsafe { command.pre_exec(ignore) };
        let mut collector = command.stdin(Stdio::piped()).spawn().unwrap();
        let rest = wait_for_line(collector.stdout.take().unwrap(), "SigBlk");

        let own_status = fs::read_to_string(format!("/proc/{}/status", collector.id())).unwrap();
        signal(&collector, libc::SIGHUP);
        drop(collector.stdin.take());
        let command_status = std::io::read_to_string(rest).unwrap();
        assert!(collector.wait().unwrap().success(), "{words}");

        let ignores = |status: &str, number: i32| {
            let mask = status
                .lines()
                .find_map(|line| line.strip_prefix("SigIgn:\t"));
            u64::from_str_radix(mask.unwrap(), 16).unwrap() >> (number - 1) & 1 == 1
        };
        assert!(ignores(&own_status, libc::SIGHUP) && ignores(&own_status, libc::SIGINT));
        assert!(
            IGNORED
                .iter()
                .all(|&number| ignores(&command_status, number)),
            "{command_status}"
        );
        assert!(!ignores(&command_status, libc::SIGQUIT));
    }
}
