//! What `pmuscope why` costs a program: one that computes, one that makes system calls, and one
//! that switches all the time. For the last, perf shows what each source of `why`'s data costs
//! alone.

use std::process::Command;

use pmuscope_tests::{binary, have, median, pmuscope, succeeds};

const PAIRS: usize = 21;
const BUSY_PIPE: &str = "dd if=/dev/zero bs=64K count=15K status=none | cat > /dev/null";

/// The arguments of `perf record` for each part of what `why` records, and for the whole.
const PARTS: [(&str, &str); 4] = [
    ("an event that records nothing", "-e dummy"),
    ("the context-switch records", "-e dummy --switch-events"),
    ("the sampling timer", "-e cpu-clock -F 499"),
    (
        "both, with stacks",
        "-e cpu-clock -F 499 --switch-events --call-graph dwarf",
    ),
];

/// The seconds that `job` takes by its own shell's clock, which leaves out the analysis after it.
fn seconds(mut launcher: Command, job: &str) -> f64 {
    let script = format!("start=$EPOCHREALTIME; {job}; echo $start $EPOCHREALTIME");
    let printed = succeeds(launcher.args(["bash", "-c", &script]).env("LC_ALL", "C"));
    let mut times = printed
        .split_whitespace()
        .map(|word| word.parse::<f64>().expect("a time"));
    let start = times.next().expect("the start");
    times.next().expect("the end") - start
}

/// By how many percent `job` is slower under `launcher` than alone.
fn slowdown(launcher: impl Fn() -> Command, job: &str) -> f64 {
    // The two take turns, so that each pair meets the same noise.
    let pair = |_| {
        let measured = seconds(launcher(), job);
        let alone = seconds(Command::new("env"), job);
        (measured / alone - 1.0) * 100.0
    };
    median((0..PAIRS).map(pair))
}

fn main() {
    let gzip = format!("head -c 4M '{}' | gzip -9 > /dev/null", binary().display());
    let jobs = [
        ("gzip -9", gzip.as_str()),
        (
            "system calls",
            "dd if=/dev/zero of=/dev/null bs=1 count=1M status=none",
        ),
        ("a busy pipe", BUSY_PIPE),
    ];
    let why = || {
        let mut why = pmuscope();
        why.args(["why", "--"]);
        why
    };
    for (name, job) in jobs {
        let slowdown = slowdown(why, job);
        println!("why, {name}: {slowdown:.1}% slower in the median of {PAIRS} pairs");
    }

    if have("perf") {
        parts_under_perf();
    }
}

fn parts_under_perf() {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    for (name, arguments) in PARTS {
        let perf = || {
            let mut perf = Command::new("perf");
            perf.args(["record", "--no-buildid", "--no-buildid-cache", "-o"]);
            perf.arg(folder.path().join("perf.data"));
            perf.args(arguments.split(' ')).arg("--");
            perf
        };
        let slowdown = slowdown(perf, BUSY_PIPE);
        println!("  perf record, {name}: {slowdown:.1}% slower");
    }
}
