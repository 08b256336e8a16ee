//! One thread under ptrace.
//!
//! A tracee belongs to the thread that seized it. When that thread ends, the kernel lets the tracee
//! go even if it is running, which `PTRACE_DETACH` can't.

use std::io;
use std::mem::{MaybeUninit, offset_of};
use std::time::{Duration, Instant};

use libc::{c_int, c_uint, c_void, user_regs_struct};

use super::signals;

/// Why a thread is stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// It is about to take a signal, which is lost unless it is passed on.
    Signal(c_int),
    Interrupted,
    /// Job control has stopped its process.
    Suspended,
}

impl Stop {
    /// The signal to pass on so that the thread goes on as if it had not been traced.
    pub fn signal(self) -> c_int {
        if let Stop::Signal(number) = self {
            number
        } else {
            0
        }
    }
}

pub struct Tracee {
    tid: i32,
}

impl Tracee {
    /// Starts to trace a thread, which does not stop it.
    pub fn seize(tid: i32) -> io::Result<Self> {
        let tracee = Tracee { tid };
        tracee.request(libc::PTRACE_SEIZE, 0, 0)?;
        Ok(tracee)
    }

    pub fn interrupt(&self) -> io::Result<()> {
        self.request(libc::PTRACE_INTERRUPT, 0, 0)
    }

    pub fn detach(&self, signal: c_int) -> io::Result<()> {
        self.request(libc::PTRACE_DETACH, 0, signal as u64)
    }

    /// The next stop, if it comes within `patience`. An error means that the thread is gone.
    pub fn wait(&self, patience: Duration) -> io::Result<Option<Stop>> {
        let start = Instant::now();
        loop {
            match (self.stop()?, patience.saturating_sub(start.elapsed())) {
                (None, left) if !left.is_zero() => signals::await_child(left),
                (stop, _) => return Ok(stop),
            }
        }
    }

    /// Exits are not asked for, so that the command's status is left for whoever started it. The
    /// stop is not consumed either, so that the kernel still delivers its signal if we are killed.
    fn stop(&self) -> io::Result<Option<Stop>> {
        let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
        let options = libc::WSTOPPED | libc::WNOHANG | libc::WNOWAIT | libc::__WALL;
        // SAFETY: the pointer is to a `siginfo_t`, which is valid when zeroed. Both fields are
        // those of a child's.
        let (result, stopped, status) = unsafe {
            let result = libc::waitid(libc::P_PID, self.tid as u32, info.as_mut_ptr(), options);
            (
                result,
                info.assume_init_ref().si_pid() != 0,
                info.assume_init_ref().si_status(),
            )
        };
        Ok(Some(match (status >> 8, status & 0xff) {
            _ if result < 0 => return Err(io::Error::last_os_error()),
            _ if !stopped => return Ok(None),
            (libc::PTRACE_EVENT_STOP, libc::SIGTRAP) => Stop::Interrupted,
            (libc::PTRACE_EVENT_STOP, _) => Stop::Suspended,
            (_, number) => Stop::Signal(number),
        }))
    }

    pub fn registers(&self) -> io::Result<user_regs_struct> {
        let mut registers = MaybeUninit::<user_regs_struct>::zeroed();
        // SAFETY: this request fills a `user_regs_struct`, which is valid when zeroed.
        unsafe {
            self.call(libc::PTRACE_GETREGS, 0, registers.as_mut_ptr().cast())?;
            Ok(registers.assume_init())
        }
    }

    /// Replaces the result of the system call that the thread is returning from.
    pub fn set_result(&self, result: i64) -> io::Result<()> {
        self.request(
            libc::PTRACE_POKEUSER,
            offset_of!(user_regs_struct, rax),
            result as u64,
        )
    }

    /// For the requests whose arguments are numbers.
    fn request(&self, request: c_uint, address: usize, data: u64) -> io::Result<()> {
        // SAFETY: no caller passes a request that takes a pointer to our memory.
        unsafe { self.call(request, address, data as *mut c_void) }
    }

    /// # Safety
    /// `data` must be what `request` expects.
    unsafe fn call(&self, request: c_uint, address: usize, data: *mut c_void) -> io::Result<()> {
        // SAFETY: the caller's promise.
        match unsafe {
            libc::syscall(
                libc::SYS_ptrace,
                request as usize,
                self.tid as usize,
                address,
                data,
            )
        } {
            ..0 => Err(io::Error::last_os_error()),
            _ => Ok(()),
        }
    }
}
