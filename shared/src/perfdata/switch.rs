//! The records and samples that show when threads ran, and why they did not.

use serde::{Deserialize, Serialize};

use super::Event;
use super::layout::{field, misc};

const SOFTWARE: u32 = 1;
const CONTEXT_SWITCHES: u64 = 3;
const DUMMY: u64 = 9;
const BPF_OUTPUT: u64 = 10;
/// What `perf record --off-cpu` calls its event. Its periods are nanoseconds.
pub(crate) const PERF_OFF_CPU: &str = "offcpu-time";

/// A thread got a CPU, or left one.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Switch {
    pub pid: u32,
    pub tid: u32,
    pub time: u64,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Direction {
    In,
    /// The thread was still runnable. Linux reports this from version 4.17.
    Preempted,
    Blocked,
}

impl Direction {
    /// The direction that the `misc` field of a switch record gives.
    pub fn of(flags: u16) -> Self {
        if flags & misc::SWITCH_OUT == 0 {
            Direction::In
        } else if flags & misc::SWITCH_OUT_PREEMPT != 0 {
            Direction::Preempted
        } else {
            Direction::Blocked
        }
    }
}

/// What a blocked thread waits for, as its system call tells. Recordings store these numbers.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[non_exhaustive]
pub enum WaitCause {
    #[default]
    Unknown = 0,
    /// A futex that is not known to be a lock's: a condition variable, a join or a semaphore.
    Futex = 1,
    Lock = 2,
    Sleep = 3,
    Disk = 4,
    Pipe = 5,
    Socket = 6,
    /// `poll`, `select`, `epoll` or io_uring.
    Poll = 7,
    Child = 8,
    /// The thread is blocked outside any system call.
    PageFault = 9,
    /// A terminal, or another character device.
    Device = 10,
    Signal = 11,
}

impl WaitCause {
    pub(crate) fn of_number(number: u64) -> Self {
        use WaitCause::*;
        let known = [
            Futex, Lock, Sleep, Disk, Pipe, Socket, Poll, Child, PageFault, Device, Signal,
        ];
        known
            .into_iter()
            .find(|&cause| cause as u64 == number)
            .unwrap_or_default()
    }
}

/// What an event's samples reveal about waits.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum WaitRole {
    /// Each sample is of a thread that is about to leave its CPU.
    Leaving,
    /// Each sample is of a thread that wakes another.
    Waking,
    /// Each is of a blocked thread that the recorder has looked at. Its address is a [`WaitCause`],
    /// and the event's period is the time between two looks.
    Looked,
}

impl Event {
    pub(crate) fn wait_role(&self) -> Option<WaitRole> {
        let is_software = |config| (self.pmu_type, self.config) == (SOFTWARE, config);
        let is_named = |tracepoint: &str| self.name.starts_with(tracepoint);
        if is_software(DUMMY)
            && self.has(field::ADDR)
            && self.records_user_stacks()
            && !self.tracks_mappings
        {
            Some(WaitRole::Looked)
        } else if self.fixed_period != Some(1) {
            None
        } else if is_software(CONTEXT_SWITCHES) || is_named("sched:sched_switch") {
            Some(WaitRole::Leaving)
        } else if is_named("sched:sched_waking") || self.name == "sched:sched_wakeup" {
            Some(WaitRole::Waking)
        } else {
            None
        }
    }

    /// Whether its raw data holds the real thread, period and call chain, as from perf 6.16 on.
    #[inline]
    pub(crate) fn embeds_waits(&self) -> bool {
        self.config == BPF_OUTPUT && self.has(field::RAW) && self.name == PERF_OFF_CPU
    }
}
