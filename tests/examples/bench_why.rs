//! What `pmuscope why` costs a program: one that computes, one that makes system calls, and one
//! that switches all the time.

use std::process::Command;

use pmuscope_tests::{binary, median, pmuscope, succeeds};

const PAIRS: usize = 21;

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

fn main() {
    let gzip = format!("head -c 4M '{}' | gzip -9 > /dev/null", binary().display());
    let jobs = [
        ("gzip -9", gzip.as_str()),
        (
            "system calls",
            "dd if=/dev/zero of=/dev/null bs=1 count=1M status=none",
        ),
        (
            "a busy pipe",
            "dd if=/dev/zero bs=64K count=15K status=none | cat > /dev/null",
        ),
    ];
    for (name, job) in jobs {
        // The two take turns, and each pair meets the same noise.
        let slowdown = |_| {
            let mut why = pmuscope();
            why.args(["why", "--"]);
            (seconds(why, job) / seconds(Command::new("env"), job) - 1.0) * 100.0
        };
        let slowdown = median((0..PAIRS).map(slowdown));
        println!("why, {name}: {slowdown:.1}% slower in the median of {PAIRS} pairs");
    }
}
