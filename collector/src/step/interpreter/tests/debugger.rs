//! A child process that runs one instruction at a time.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Duration;

use libc::{c_uint, c_void};

use crate::step::process::Thread;

pub struct Debugger {
    pid: i32,
    pub memory: File,
}

impl Debugger {
    /// Starts a program, and stops it at its first instruction.
    pub fn start(command: &mut Command) -> Self {
        let trace = || {
            trace_me();
            Ok(())
        };
        // SAFETY: the closure makes one call, which is safe between a fork and an exec.
        unsafe { command.pre_exec(trace) };
        let pid = command
            .stdout(Stdio::null())
            .spawn()
            .map(|child| child.id());
        Debugger::of(pid.unwrap_or_else(|error| panic!("{command:?}: {error}")) as i32)
    }

    /// Starts a copy of this process that does `work` for ever, and stops it before that.
    pub fn fork(work: fn()) -> Self {
        // SAFETY: the child never returns, and glibc keeps its allocator usable in it. It closes
        // the pipes of other tests, which would otherwise wait for it.
        unsafe {
            let pid = libc::fork();
            if pid != 0 {
                return Debugger::of(pid);
            }
            libc::syscall(libc::SYS_close_range, 3, u32::MAX, 0);
            trace_me();
            libc::raise(libc::SIGTRAP);
        }
        loop {
            work();
        }
    }

    fn of(pid: i32) -> Self {
        assert!(pid > 0);
        assert_eq!(wait(pid), libc::SIGTRAP);
        let memory = File::options()
            .read(true)
            .write(true)
            .open(format!("/proc/{pid}/mem"))
            .unwrap();
        Debugger { pid, memory }
    }

    pub fn thread(&self) -> Thread {
        Thread {
            pid: self.pid,
            tid: self.pid,
        }
    }

    /// Runs one instruction, or some repeats of one. Gives the signal if it raises one.
    pub fn step(&self) -> Result<(), i32> {
        self.request(libc::PTRACE_SINGLESTEP, 0, std::ptr::null_mut());
        match wait(self.pid) {
            libc::SIGTRAP => Ok(()),
            signal => Err(signal),
        }
    }

    pub fn run_for(&self, time: Duration) {
        self.request(libc::PTRACE_CONT, 0, std::ptr::null_mut());
        std::thread::sleep(time);
        // SAFETY: `kill` takes no pointer, and the child is not yet reaped.
        unsafe { libc::kill(self.pid, libc::SIGSTOP) };
        assert_eq!(wait(self.pid), libc::SIGSTOP);
    }

    /// The set of registers that ELF's notes know as `kind`, which has at most `size` bytes.
    pub fn register_set(&self, kind: usize, size: usize) -> Vec<u8> {
        self.transfer(libc::PTRACE_GETREGSET, kind, vec![0; size])
    }

    pub fn set_register_set(&self, kind: usize, bytes: Vec<u8>) {
        self.transfer(libc::PTRACE_SETREGSET, kind, bytes);
    }

    fn transfer(&self, request: c_uint, kind: usize, mut bytes: Vec<u8>) -> Vec<u8> {
        let mut buffer = libc::iovec {
            iov_base: bytes.as_mut_ptr().cast(),
            iov_len: bytes.len(),
        };
        self.request(request, kind, (&raw mut buffer).cast());
        bytes.truncate(buffer.iov_len);
        bytes
    }

    fn request(&self, request: c_uint, address: usize, data: *mut c_void) {
        // SAFETY: each caller in this file passes what its request expects.
        let result = unsafe { libc::ptrace(request as _, self.pid, address, data) };
        assert_eq!(result, 0, "{}", std::io::Error::last_os_error());
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        // SAFETY: neither call is given a pointer, and the child is not yet reaped.
        unsafe {
            libc::kill(self.pid, libc::SIGKILL);
            libc::waitpid(self.pid, std::ptr::null_mut(), 0);
        }
    }
}

fn trace_me() {
    // SAFETY: this request takes no pointer.
    unsafe { libc::ptrace(libc::PTRACE_TRACEME, 0, 0, 0) };
}

/// The signal that the child stops with.
fn wait(pid: i32) -> i32 {
    let mut status = 0;
    // SAFETY: the pointer is to an integer.
    unsafe { libc::waitpid(pid, &mut status, 0) };
    assert!(libc::WIFSTOPPED(status), "the program has ended");
    libc::WSTOPSIG(status)
}
