//! Finding where blocked threads wait, without the right to sample the kernel.
//!
//! The switch records tell which threads are blocked. For such a thread /proc gives its system
//! call, its stack pointer and its instruction pointer, and its stack can be read. None of that
//! stops, wakes or signals it.

mod cause;

use std::collections::HashMap;
use std::time::{Duration, Instant};
use std::{fs, io};

use anyhow::Result;
use pmuscope_shared::perfdata::{Direction, Encoder, EventDescription, Origin};

use super::Output;
use crate::kernel::is_denied;
use crate::machine::Machine;

/// The mean time between two looks. Each wait is looked at once, so a long one costs no more than a
/// short one.
const PERIOD: Duration = Duration::from_millis(4);
const STACK_BYTES: usize = 8192;
/// The most threads of one look, which bounds its cost. The others are left for the next.
const MAX_THREADS: usize = 32;
/// A thread that has only just blocked can still count as running, so a look that finds nothing is
/// repeated.
const MAX_TRIES: u8 = 4;
/// The kernel numbers its events from 1.
const EVENT_ID: u64 = 1 << 62;
/// The bits of the stack pointer and the instruction pointer in the kernel's `asm/perf_regs.h`.
const REGISTERS: u64 = if cfg!(target_arch = "aarch64") {
    0b11 << 31
} else {
    0b11 << 7
};

/// How a recording gets the stacks of waits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OffCpu {
    /// By a sample at every context switch where that is allowed, and else by looking.
    Exact,
    /// Only by looking, whose cost does not grow with the number of switches.
    Looked,
}

/// A switch record, as far as it tells which threads are blocked.
pub struct Switched {
    pub time: u64,
    pub pid: u32,
    pub tid: u32,
    pub direction: Direction,
}

struct Unseen {
    pid: u32,
    /// When the wait began.
    time: u64,
    tries: u8,
}

pub struct Looker<'a> {
    machine: &'a Machine,
    /// The threads whose present wait has not been looked at, by their ids.
    unseen: HashMap<u32, Unseen>,
    next: Instant,
    /// Whether a thread's memory was not to be read.
    pub was_denied: bool,
    stack: Vec<u8>,
}

impl<'a> Looker<'a> {
    pub fn new(machine: &'a Machine) -> Self {
        Looker {
            machine,
            unseen: HashMap::new(),
            next: Instant::now(),
            was_denied: false,
            stack: vec![0; STACK_BYTES],
        }
    }

    pub fn event() -> EventDescription {
        EventDescription {
            name: "blocked-threads".into(),
            attr: Encoder::look_attr(PERIOD.as_nanos() as u64, REGISTERS, STACK_BYTES as u32),
            ids: vec![EVENT_ID],
        }
    }

    pub fn next(&self) -> Instant {
        self.next
    }

    /// Takes the switches that `output` has written, and looks at the blocked threads if that is
    /// due.
    pub fn follow(&mut self, output: &mut Output) -> Result<()> {
        let switches = output.switches.get_or_insert_default();
        switches.sort_by_key(|switch| switch.time);
        for switch in switches.drain(..) {
            // The CPUs' buffers are emptied one after another, so an older record can come a round
            // later.
            if self
                .unseen
                .get(&switch.tid)
                .is_some_and(|wait| wait.time > switch.time)
            {
                continue;
            }
            let wait = Unseen {
                pid: switch.pid,
                time: switch.time,
                tries: 0,
            };
            match switch.direction {
                Direction::Blocked => self.unseen.insert(switch.tid, wait),
                _ => self.unseen.remove(&switch.tid),
            };
        }
        let now = Instant::now();
        if now < self.next {
            return Ok(());
        }

        // A fixed period could keep step with the program's own.
        self.next = now + PERIOD.mul_f64(0.5 + fastrand::f64());
        let threads = Vec::from_iter(self.unseen.keys().copied().take(MAX_THREADS));
        for tid in threads {
            let Some(mut wait) = self.unseen.remove(&tid) else {
                continue;
            };
            wait.tries += 1;
            if !self.look(wait.pid, tid, output)? && wait.tries < MAX_TRIES {
                self.unseen.insert(tid, wait);
            }
        }
        Ok(())
    }

    /// Writes a sample of a thread, if it is blocked. Gives `false` if the thread seems to run.
    pub fn look(&mut self, pid: u32, tid: u32, output: &mut Output) -> Result<bool> {
        match self.sample(pid, tid) {
            Ok(mut record) => output.write(&mut record).map(|()| !record.is_empty()),
            // Otherwise the thread has ended.
            Err(error) => {
                self.was_denied |= is_denied(&error);
                Ok(true)
            }
        }
    }

    /// It is empty if the thread is not blocked, or did not stay so.
    fn sample(&mut self, pid: u32, tid: u32) -> io::Result<Vec<u8>> {
        let task = self.machine.proc.join(format!("{pid}/task/{tid}"));
        let read_call = || fs::read_to_string(task.join("syscall"));
        let text = read_call()?;
        let mut record = Vec::new();
        let Some(call) = cause::Call::parse(&text) else {
            return Ok(record);
        };

        let time = monotonic_nanoseconds();
        let copied = read_memory(tid, call.sp, &mut self.stack);
        let cause = call.cause(&task);
        if read_call()? == text {
            let encoder = Encoder {
                sample_type: Encoder::LOOK_FIELDS,
                id: EVENT_ID,
            };
            let origin = Origin {
                pid,
                tid,
                time,
                cpu: 0,
            };
            encoder.look(
                &mut record,
                origin,
                cause,
                [call.sp, call.ip],
                &self.stack[..copied],
            );
        }
        Ok(record)
    }
}

/// Copies as much as is mapped, and gives the number of bytes.
fn read_memory(tid: u32, address: u64, buffer: &mut [u8]) -> usize {
    let local = libc::iovec {
        iov_base: buffer.as_mut_ptr().cast(),
        iov_len: buffer.len(),
    };
    let remote = libc::iovec {
        iov_base: address as *mut libc::c_void,
        ..local
    };
    // SAFETY: the call writes only into `buffer`. The other address is of the other process.
    unsafe { libc::process_vm_readv(tid as i32, &local, 1, &remote, 1, 0) }.max(0) as usize
}

/// By the clock of the recording's events.
fn monotonic_nanoseconds() -> u64 {
    let mut time = libc::timespec {
        tv_sec: 0,
        tv_nsec: 0,
    };
    // SAFETY: the call writes one `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
