//! What a command costs: measured for the benchmarks, and capped for the tests.

use std::io;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

/// What one run of a command took.
#[derive(Clone, Copy)]
pub struct Cost {
    pub seconds: f64,
    /// The most memory that it had resident, or its parent's peak if that is more: Linux starts it
    /// there.
    pub mebibytes: i64,
}

/// The seconds that `work` takes.
pub fn seconds(work: impl FnOnce()) -> f64 {
    let start = Instant::now();
    work();
    start.elapsed().as_secs_f64()
}

/// The middle one of some values, or the larger of two.
pub fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The fastest of `runs` runs of a command that must succeed. Its output is dropped.
pub fn best_of(runs: usize, command: &mut Command) -> Cost {
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let run = |_| {
        let mut status = 0;
        // SAFETY: `rusage` is plain numbers, for which zero is valid.
        let mut usage = unsafe { std::mem::zeroed::<libc::rusage>() };
        let seconds = seconds(|| {
            let pid = command.spawn().map(|child| child.id()).expect("it starts");
            // SAFETY: both pointers are to live values of the right types.
            unsafe { libc::wait4(pid as i32, &mut status, 0, &mut usage) };
        });
        assert_eq!(status, 0, "{command:?} failed");
        Cost {
            seconds,
            mebibytes: usage.ru_maxrss >> 10,
        }
    };
    (0..runs)
        .map(run)
        .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
        .expect("there is a run")
}

/// Lets a command have only so much writable memory. Past that it aborts, which
/// [`fails`](crate::fails) tells from a refusal.
pub fn capped(command: &mut Command, mebibytes: u64) -> &mut Command {
    let limit = libc::rlimit {
        rlim_cur: mebibytes << 20,
        rlim_max: mebibytes << 20,
    };
    // SAFETY: `setrlimit` is safe between fork and exec, and its argument lives in the closure.
    unsafe {
        command.pre_exec(move || match libc::setrlimit(libc::RLIMIT_DATA, &limit) {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        })
    }
}
