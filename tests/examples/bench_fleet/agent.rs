//! What an agent costs at its defaults, on a machine that is busy.

use std::process::{Command, Stdio};
use std::time::Duration;

use pmuscope_shared::text::bytes;
use pmuscope_tests::{have, pmuscope};
use serde_json::Value;

use crate::server::{Server, peak_of};

/// One period, and the time to send what it gave. It includes the start, and sending every binary.
const SECONDS: u64 = 303;

/// Waits for a process, and gives the seconds of CPU time that it and its children have taken.
fn cpu_seconds(pid: u32) -> f64 {
    // SAFETY: `rusage` is plain numbers, for which zero is valid, and both pointers are to live
    // values.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::wait4(pid as i32, &mut 0, 0, &mut usage);
        usage
    };
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}

pub fn measure() {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let server = Server::start(&folder.path().join("data"));
    let _load = crate::load();
    let start = |command: &mut Command| {
        let quiet = command
            .current_dir(&folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        quiet.spawn().map(|child| child.id()).expect("it starts")
    };

    let mut agent = pmuscope();
    agent.args(["agent", "--spool", "spool", "--server", &server.url("")]);
    let agent = start(agent.args(["--duration", &(SECONDS + 1).to_string()]));
    let same_with_perf =
        "perf stat -a -I 10000 sleep 300 & perf record -a -g -F 99 -N sleep 10; wait";
    let perf = have("perf").then(|| start(Command::new("sh").args(["-c", same_with_perf])));
    std::thread::sleep(Duration::from_secs(SECONDS));
    let peak = peak_of(agent);

    let share = |pid| 100.0 * cpu_seconds(pid) / SECONDS as f64;
    let ours = share(agent);
    println!("the agent, in its first {SECONDS} s: {ours:.3}% of one CPU, and {peak} at its peak");
    if let Some(theirs) = perf.map(share) {
        println!(
            "  perf stat and perf record, which send nothing: {theirs:.3}%; the ratio is {:.2}",
            ours / theirs
        );
    }
    let listing: Value = serde_json::from_str(&server.list("")).expect("it is JSON");
    for run in listing["runs"].as_array().expect("it is a list") {
        let size = bytes(run["bytes"].as_u64().unwrap_or_default());
        println!(
            "  it sent {} of {:.0} s: {size}",
            run["kind"],
            run["seconds"].as_f64().unwrap_or(f64::NAN)
        );
    }
}
