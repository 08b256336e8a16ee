//! One thread under ptrace.
//!
//! A tracee belongs to the thread that seized it. When that thread ends, the kernel lets the tracee
//! go even if it is running, which `PTRACE_DETACH` can't.

use std::io;
use std::mem::{MaybeUninit, offset_of};
use std::time::{Duration, Instant};

use libc::{c_int, c_uint, c_void, user_regs_struct};

use super::signals;

/// In the flags register: don't break at the next instruction.
const RESUME_FLAG: u64 = 1 << 16;

/// Why a thread is stopped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    /// It is about to take a signal, which is lost unless it is passed on. `code` tells what sent
    /// it.
    Signal {
        number: c_int,
        code: c_int,
    },
    /// We interrupted it, or job control stopped its process.
    Interrupted {
        by_job_control: bool,
    },
    SystemCall,
}

impl Stop {
    /// The signal to pass on so that the thread goes on as if it had not been traced.
    pub fn signal(self) -> c_int {
        if let Stop::Signal { number, .. } = self {
            number
        } else {
            0
        }
    }
}

pub struct Tracee {
    pub tid: i32,
}

impl Tracee {
    /// Starts to trace a thread, which does not stop it.
    pub fn seize(tid: i32) -> io::Result<Self> {
        let tracee = Tracee { tid };
        tracee.request(libc::PTRACE_SEIZE, 0, libc::PTRACE_O_TRACESYSGOOD as u64)?;
        Ok(tracee)
    }

    pub fn interrupt(&self) -> io::Result<()> {
        self.request(libc::PTRACE_INTERRUPT, 0, 0)
    }

    pub fn resume(&self, signal: c_int) -> io::Result<()> {
        self.request(libc::PTRACE_CONT, 0, signal as u64)
    }

    /// Resumes the thread, to be stopped again before any system call.
    pub fn resume_guarded(&self) -> io::Result<()> {
        self.request(libc::PTRACE_SYSCALL, 0, 0)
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

    /// Exits are not asked for, so that the command's status is left for whoever started it.
    fn stop(&self) -> io::Result<Option<Stop>> {
        let mut info = MaybeUninit::<libc::siginfo_t>::zeroed();
        let options = libc::WSTOPPED | libc::WNOHANG | libc::__WALL;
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
            (libc::PTRACE_EVENT_STOP, number) => Stop::Interrupted {
                by_job_control: number != libc::SIGTRAP,
            },
            (_, number) if number == libc::SIGTRAP | 0x80 => Stop::SystemCall,
            (_, number) => Stop::Signal {
                number,
                // SAFETY: this request fills a `siginfo_t`.
                code: unsafe { self.get::<libc::siginfo_t>(libc::PTRACE_GETSIGINFO, 0) }?.si_code,
            },
        }))
    }

    pub fn registers(&self) -> io::Result<user_regs_struct> {
        // SAFETY: this request fills a `user_regs_struct`.
        unsafe { self.get(libc::PTRACE_GETREGS, 0) }
    }

    /// Replaces the result of the system call that the thread is returning from.
    pub fn set_result(&self, result: i64) -> io::Result<()> {
        self.request(
            libc::PTRACE_POKEUSER,
            offset_of!(user_regs_struct, rax),
            result as u64,
        )
    }

    /// Has the thread run its next instruction even if the breakpoint is on it.
    pub fn pass_breakpoint(&self, registers: &user_regs_struct) -> io::Result<()> {
        self.request(
            libc::PTRACE_POKEUSER,
            offset_of!(user_regs_struct, eflags),
            registers.eflags | RESUME_FLAG,
        )
    }

    /// Moves the breakpoint, which is in a debug register: the program's code is never changed.
    pub fn place_breakpoint(&self, address: u64) -> io::Result<()> {
        self.request(
            libc::PTRACE_POKEUSER,
            offset_of!(libc::user, u_debugreg),
            address,
        )
    }

    pub fn enable_breakpoint(&self, enabled: bool) -> io::Result<()> {
        self.request(
            libc::PTRACE_POKEUSER,
            offset_of!(libc::user, u_debugreg) + 7 * 8,
            enabled.into(),
        )
    }

    /// A bit for each signal that the thread blocks, the first signal's lowest.
    pub fn blocked_signals(&self) -> io::Result<u64> {
        // SAFETY: this request fills as many bytes as its address says.
        unsafe { self.get(libc::PTRACE_GETSIGMASK, size_of::<u64>()) }
    }

    pub fn block_signals(&self, mut mask: u64) -> io::Result<()> {
        // SAFETY: this request reads as many bytes as its address says.
        unsafe {
            self.call(
                libc::PTRACE_SETSIGMASK,
                size_of::<u64>(),
                (&raw mut mask).cast(),
            )
        }
    }

    /// Fills `buffer` from the thread's memory. It must not cross into another page.
    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Option<()> {
        let ours = libc::iovec {
            iov_base: buffer.as_mut_ptr().cast(),
            iov_len: buffer.len(),
        };
        let theirs = libc::iovec {
            iov_base: address as *mut c_void,
            iov_len: buffer.len(),
        };
        // SAFETY: the only memory of ours that is written is `buffer`.
        (unsafe { libc::process_vm_readv(self.tid, &ours, 1, &theirs, 1, 0) }
            == buffer.len() as isize)
            .then_some(())
    }

    /// For the requests whose arguments are numbers.
    fn request(&self, request: c_uint, address: usize, data: u64) -> io::Result<()> {
        // SAFETY: no caller passes a request that takes a pointer to our memory.
        unsafe { self.call(request, address, data as *mut c_void) }
    }

    /// # Safety
    /// `request` must fill one `T`.
    unsafe fn get<T>(&self, request: c_uint, address: usize) -> io::Result<T> {
        let mut value = MaybeUninit::<T>::zeroed();
        // SAFETY: the caller's promise.
        unsafe {
            self.call(request, address, value.as_mut_ptr().cast())
                .map(|()| value.assume_init())
        }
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
