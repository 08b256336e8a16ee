//! The resource usage that the kernel reports when a command is reaped.

use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ExitStatus};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{fs, io};

/// The resources that a command used, including the children that it waited for.
pub struct Usage {
    pub user_nanoseconds: u64,
    pub system_nanoseconds: u64,
    /// The largest resident size of any one of its processes, if that can be known.
    pub peak_kibibytes: Option<u64>,
}

impl Usage {
    pub(super) fn of(usage: &libc::rusage) -> Self {
        let nanoseconds =
            |time: libc::timeval| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000;

        // Until its exec, a child shares our memory, and the kernel counts that toward its peak.
        // Only a peak above our own is therefore certain to be the command's.
        let peak = usage.ru_maxrss as u64;
        Usage {
            user_nanoseconds: nanoseconds(usage.ru_utime),
            system_nanoseconds: nanoseconds(usage.ru_stime),
            peak_kibibytes: is_above_own_peak(peak).then_some(peak),
        }
    }
}

/// Whether a peak exceeds this process's own. Our peak only grows, so it is cached, and most
/// repeats of a small command need not read it again.
fn is_above_own_peak(kibibytes: u64) -> bool {
    static KNOWN: AtomicU64 = AtomicU64::new(0);
    if kibibytes > KNOWN.load(Ordering::Relaxed) {
        KNOWN.store(own_peak_kibibytes().unwrap_or(u64::MAX), Ordering::Relaxed);
    }
    kibibytes > KNOWN.load(Ordering::Relaxed)
}

fn own_peak_kibibytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let (_, rest) = status.split_once("VmHWM:")?;
    rest.split_whitespace().next()?.parse().ok()
}

/// Reaps `child` if it has ended. After that its id may be another process's, so it must be
/// dropped.
pub(super) fn try_reap(child: &Child) -> io::Result<Option<(ExitStatus, libc::rusage)>> {
    let mut status = 0;
    // SAFETY: zeros are a valid `rusage`, and the call writes no more than a status and one of
    // those.
    let (reaped, usage) = unsafe {
        let mut usage = std::mem::zeroed();
        let reaped = libc::wait4(child.id() as i32, &mut status, libc::WNOHANG, &mut usage);
        (reaped, usage)
    };
    match reaped {
        -1 => Err(io::Error::last_os_error()),
        0 => Ok(None),
        _ => Ok(Some((ExitStatus::from_raw(status), usage))),
    }
}
