//! The agent's cost, and questions over many stored runs, in a directory and in SeaweedFS.
//!
//! Arguments choose among `agent`, `merge` and `start`.

mod agent;
mod merge;
#[path = "../bench_collector/server.rs"]
mod server;
mod start;

use std::process::{Command, Stdio};

use pmuscope_tests::Background;

fn main() {
    let wanted =
        |part: &str| std::env::args().len() == 1 || std::env::args().any(|word| word == part);
    if wanted("agent") {
        agent::measure();
    }
    if wanted("merge") {
        merge::measure(10_000);
    }
    if wanted("start") {
        start::measure(100_000);
    }
}

/// Keeps each CPU busy, in programs and in the kernel, until it is dropped.
fn load() -> Background {
    let script = "echo
        for cpu in $(seq $(nproc)); do
            while :; do tar cf - /usr/include | gzip -1; python3 -m pydoc json; ls -lR /usr/lib; done >/dev/null &
        done
        wait";
    let mut shell = Command::new("sh");
    Background::start(shell.args(["-c", script]).stderr(Stdio::null()), |_| {
        Some(())
    })
    .0
}

/// Calls `work` with each number below `count`, on several threads.
fn each_at_once(count: u64, work: impl Fn(u64) + Sync) {
    const THREADS: u64 = 8;
    std::thread::scope(|threads| {
        for first in 0..THREADS {
            let work = &work;
            threads.spawn(move || {
                for number in (first..count).step_by(THREADS as usize) {
                    work(number);
                }
            });
        }
    });
}
