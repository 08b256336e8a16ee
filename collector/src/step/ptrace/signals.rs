//! The collector's own signals, while it steps.

use std::mem::MaybeUninit;
use std::ptr::null_mut;
use std::time::Duration;

/// Keeps signals from this thread and those that it starts until dropped, so that a tracer can
/// wait for SIGCHLD.
pub struct HeldBack(libc::sigset_t);

impl HeldBack {
    pub fn new() -> Self {
        let mut all = MaybeUninit::zeroed();
        let mut before = MaybeUninit::zeroed();
        // SAFETY: both pointers are to signal sets, which are valid when zeroed.
        unsafe {
            libc::sigfillset(all.as_mut_ptr());
            libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), before.as_mut_ptr());
            HeldBack(before.assume_init())
        }
    }
}

impl Drop for HeldBack {
    fn drop(&mut self) {
        // SAFETY: the pointer is to a signal set.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, null_mut()) };
    }
}

/// Sleeps until a tracee may have stopped, or for `limit` at most. Signals must be held back.
/// Unlike a wait for the tracee itself, this has a time limit.
pub fn await_child(limit: Duration) {
    // Another thread of ours may take the signal instead, so the caller gets to look again soon.
    let timeout = libc::timespec {
        tv_sec: 0,
        tv_nsec: limit.min(Duration::from_millis(5)).subsec_nanos().into(),
    };
    let mut child = MaybeUninit::zeroed();
    // SAFETY: the pointers are to a signal set, which is valid when zeroed, and to a `timespec`.
    unsafe {
        libc::sigaddset(child.as_mut_ptr(), libc::SIGCHLD);
        libc::sigtimedwait(child.as_ptr(), null_mut(), &timeout);
    }
}
