//! Stopping a thread without disturbing a system call.
//!
//! `PTRACE_INTERRUPT` acts as a signal does: it cuts a long `write` short and fails an
//! `epoll_wait`. So the stop comes from a timer of the thread's own that fires only in user mode,
//! and has the kernel send it a SIGSTOP, which can't be blocked and which we swallow.

use std::io;
use std::time::{Duration, Instant};

use perf_event_open_sys::bindings::PERF_COUNT_SW_CPU_CLOCK;

use super::family::Thread;
use super::tracee::{Stop, Tracee};
use crate::kernel::{self, Descriptor, Place};
use crate::machine::Machine;

const TIMER_NANOSECONDS: u64 = 50_000;
const LOOK_EVERY: Duration = Duration::from_millis(1);
/// A thread that does not run in user mode for this long is left alone this time.
const PATIENCE: Duration = Duration::from_millis(30);

// From the kernel's fcntl.h, siginfo.h and errno.h.
const F_SETSIG: i32 = 10;
const F_SETOWN_EX: i32 = 15;
const F_OWNER_TID: i32 = 0;
const POLL_HUP: i32 = 6;
const ERESTARTNOHAND: i64 = 514;

/// How threads are stopped.
#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    Timer,
    /// For where perf events are forbidden.
    Interrupt,
}

impl Method {
    /// Stops the thread in user mode, with no signal to pass on. If it can't, the thread is left to
    /// run.
    pub fn catch(self, machine: &Machine, thread: Thread, tracee: &Tracee) -> io::Result<bool> {
        match self {
            Method::Timer => by_timer(machine, thread, tracee),
            Method::Interrupt => by_interrupt(tracee),
        }
    }
}

/// A timer for a thread, or with 0 for the caller, that is not yet started.
pub fn open_timer(machine: &Machine, tid: i32) -> io::Result<Box<dyn Descriptor>> {
    let mut attr = kernel::dummy();
    attr.config = PERF_COUNT_SW_CPU_CLOCK.into();
    attr.sample_period = TIMER_NANOSECONDS;
    attr.set_disabled(1);
    machine
        .kernel
        .open(&attr, Place::Thread { tid, cpu: None }, None)
}

fn start_timer(machine: &Machine, tid: i32) -> io::Result<Box<dyn Descriptor>> {
    let timer = open_timer(machine, tid)?;
    let (fd, owner) = (timer.fd(), [F_OWNER_TID, tid]);
    // SAFETY: the only pointer is to `owner`, which is laid out as an `f_owner_ex`.
    let failed = unsafe {
        libc::fcntl(fd, F_SETOWN_EX, &owner) < 0
            || libc::fcntl(fd, F_SETSIG, libc::SIGSTOP) < 0
            || libc::fcntl(fd, libc::F_SETFL, libc::O_ASYNC) < 0
            || perf_event_open_sys::ioctls::REFRESH(fd, 1) < 0
    };
    if failed {
        Err(io::Error::last_os_error())
    } else {
        Ok(timer)
    }
}

fn by_timer(machine: &Machine, thread: Thread, tracee: &Tracee) -> io::Result<bool> {
    let (mut timer, start) = (Some(start_timer(machine, tracee.tid)?), Instant::now());
    loop {
        // A SIGSTOP that has been sent must be swallowed. The kernel takes it off the queue and
        // stops the thread in one step, so if it is not pending after the timer is closed, one more
        // look decides.
        let is_last_look = timer.is_none() && !thread.has_pending(machine, libc::SIGSTOP);
        match tracee.wait(if is_last_look {
            Duration::ZERO
        } else {
            LOOK_EVERY
        })? {
            Some(Stop::Signal {
                number: libc::SIGSTOP,
                code: POLL_HUP,
            }) => return Ok(true),
            Some(Stop::Signal { number, .. }) => tracee.resume(number)?,
            // Job control has stopped the process, and the SIGCONT that ends that discards our
            // signal.
            Some(_) => {
                drop(timer);
                return tracee.detach(0).map(|()| false);
            }
            None if is_last_look => return Ok(false),
            None if start.elapsed() > PATIENCE || !thread.is_running(machine) => timer = None,
            None => {}
        }
    }
}

fn by_interrupt(tracee: &Tracee) -> io::Result<bool> {
    tracee.interrupt()?;
    let Some(stop) = tracee.wait(Duration::MAX)? else {
        return Ok(false);
    };
    let registers = tracee.registers()?;
    let call = registers.orig_rax as i64;
    if stop
        == (Stop::Interrupted {
            by_job_control: false,
        })
        && call < 0
    {
        return Ok(true);
    }
    // The kernel now restarts the call, unless a signal's handler runs. A `close` has closed even
    // if it fails.
    if call >= 0 && call != libc::SYS_close && registers.rax as i64 == -i64::from(libc::EINTR) {
        tracee.set_result(-ERESTARTNOHAND)?;
    }
    tracee.detach(stop.signal()).map(|()| false)
}
