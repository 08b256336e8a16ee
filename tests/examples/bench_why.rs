//! What `pmuscope why` costs a program: one that computes, one that makes system calls, and one
//! that switches all the time. For the last, perf shows what each source of `why`'s data costs.

use std::path::Path;
use std::process::Command;

use pmuscope_tests::{binary, have, median, succeeds};

const ROUNDS: usize = 41;
const SYSTEM_CALLS: &str = "dd if=/dev/zero of=/dev/null bs=1 count=1M status=none";
const BUSY_PIPE: &str = "dd if=/dev/zero bs=64K count=15K status=none | cat > /dev/null";

/// The arguments of `perf record` for some parts of what `why` measures, and for the whole.
const PARTS: [(&str, &str); 5] = [
    ("an event that records nothing", "-e dummy"),
    ("the context-switch records", "-e dummy --switch-events"),
    ("the sampling timer", "-e cpu-clock -F 499"),
    (
        "both, with stacks",
        "-e cpu-clock -F 499 --switch-events --call-graph dwarf",
    ),
    (
        "those, sampled page faults and the counts",
        "-e cpu-clock,page-faults/period=251/ -F 499 --switch-events --call-graph dwarf \
         perf stat -e task-clock,page-faults",
    ),
];

/// A command that runs the job that follows it.
struct Launcher {
    name: String,
    words: Vec<String>,
}

impl Launcher {
    fn why() -> Self {
        Launcher {
            name: "why".into(),
            words: vec![binary().display().to_string(), "why".into(), "--".into()],
        }
    }

    fn perf(part: &str, arguments: &str, recording: &Path) -> Self {
        let record = "perf record --no-buildid --no-buildid-cache -o".split(' ');
        let recording = recording.to_string_lossy();
        let words = record.chain([&*recording]).chain(arguments.split(' '));
        Launcher {
            name: format!("perf, {part}"),
            words: words.map(Into::into).collect(),
        }
    }
}

/// The seconds that `job` takes by its own shell's clock, which leaves out the analysis after it.
fn seconds(launcher: &[String], job: &str) -> f64 {
    let script = format!("start=$EPOCHREALTIME; {job}; echo $start $EPOCHREALTIME");
    let mut command = Command::new("env");
    command.env("LC_ALL", "C").args(launcher);
    let printed = succeeds(command.args(["bash", "-c", &script]));

    let mut times = printed
        .split_whitespace()
        .map(|word| word.parse::<f64>().expect("a time"));
    let start = times.next().expect("the start");
    times.next().expect("the end") - start
}

/// Prints by how many percent `job` is slower under each launcher than alone.
fn measure(name: &str, job: &str, launchers: &[Launcher]) {
    // All take turns in each round, so that they meet the same noise.
    let mut slowdowns = vec![Vec::new(); launchers.len()];
    for _ in 0..ROUNDS {
        let alone = seconds(&[], job);
        for (launcher, slowdowns) in launchers.iter().zip(&mut slowdowns) {
            slowdowns.push((seconds(&launcher.words, job) / alone - 1.0) * 100.0);
        }
    }

    println!("{name}, in the median of {ROUNDS} rounds:");
    for (launcher, slowdowns) in launchers.iter().zip(slowdowns) {
        let slowdown = median(slowdowns.into_iter());
        println!("  {}: {slowdown:.1}% slower", launcher.name);
    }
}

fn main() {
    let gzip = format!("head -c 4M '{}' | gzip -9 > /dev/null", binary().display());
    measure("gzip -9", &gzip, &[Launcher::why()]);
    measure("system calls", SYSTEM_CALLS, &[Launcher::why()]);

    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let recording = folder.path().join("perf.data");
    let mut launchers = vec![Launcher::why()];
    if have("perf") {
        launchers
            .extend(PARTS.map(|(part, arguments)| Launcher::perf(part, arguments, &recording)));
    }
    measure("a busy pipe", BUSY_PIPE, &launchers);
}
