//! Compares the CPU time of commands. A virtual machine's speed varies by more than the differences
//! that matter here, but commands that share one CPU meet the same noise.

use std::process::{Command, Stdio};

/// Runs the commands at the same time, and gives the CPU seconds of each with all that it starts.
pub fn side_by_side<const N: usize>(commands: [&Command; N]) -> [f64; N] {
    commands.map(start_on_one_cpu).map(cpu_seconds)
}

/// Starts `command`, bound to CPU 0, and gives its process id.
fn start_on_one_cpu(command: &Command) -> i32 {
    let mut bound = Command::new("taskset");
    bound
        .args(["-c", "0"])
        .arg(command.get_program())
        .args(command.get_args());
    bound
        .stdin(Stdio::null())
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    bound
        .spawn()
        .map(|child| child.id() as i32)
        .expect("it starts")
}

/// Waits for a child, and gives the CPU seconds of it and all that it started.
fn cpu_seconds(pid: i32) -> f64 {
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, and both pointers are to values of the right types.
    let usage = unsafe {
        let mut usage = std::mem::zeroed::<libc::rusage>();
        libc::wait4(pid, &mut status, 0, &mut usage);
        usage
    };
    assert_eq!(status, 0);
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    seconds(usage.ru_utime) + seconds(usage.ru_stime)
}
