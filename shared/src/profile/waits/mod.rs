//! Where each thread's wall time went: running, waiting for a CPU, or blocked.
//!
//! The kernel's switch records give the lengths, exactly. `tracker` follows them, and `spread`
//! gives stacks to the time that no sample saw. The results become two more events of the profile.

mod events;
mod spread;
mod stall;
#[cfg(test)]
pub(crate) mod tests;
mod tracker;

pub(super) use self::events::{Admitted, add_events, choose_event, named_event};

pub(super) use self::tracker::{Tracker, WaitStack};
use super::{Activity, SampleSum, StackEnd, StackId};
use crate::perfdata::WaitCause;
use crate::session::{EventId, ThreadId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum State {
    Running,
    /// Waiting for a CPU.
    Runnable,
    Blocked,
}

impl State {
    pub const ALL: [State; 3] = [State::Running, State::Runnable, State::Blocked];
}

/// The threads among which some time is shared.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Group {
    Process,
    Recording,
}

/// Some stretches of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Length {
    pub count: f64,
    pub nanoseconds: f64,
    /// For each [`Group`], the part in which none of its threads could run.
    pub stalled: [f64; 2],
}

impl std::ops::AddAssign for Length {
    fn add_assign(&mut self, other: Length) {
        self.count += other.count;
        self.nanoseconds += other.nanoseconds;
        self.stalled = [0, 1].map(|group| self.stalled[group] + other.stalled[group]);
    }
}

impl Length {
    pub fn times(self, factor: f64) -> Length {
        Length {
            count: self.count * factor,
            nanoseconds: self.nanoseconds * factor,
            stalled: self.stalled.map(|stalled| stalled * factor),
        }
    }
}

/// The time that one thread spent in one state with one stack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spent {
    pub thread: ThreadId,
    pub state: State,
    /// It is empty if it is not known, as for time in the kernel that may not be sampled.
    pub stack: StackId,
    pub end: StackEnd,
    pub cause: WaitCause,
    pub length: Length,
    /// Whether the stack is that of other waits, or other moments, of the thread.
    pub is_estimate: bool,
}

/// The samples of one event that one thread had with one stack.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ThreadSamples {
    pub thread: ThreadId,
    pub event: EventId,
    pub stack: StackId,
    pub end: StackEnd,
    pub sum: SampleSum,
}

/// How long a group had any thread, and for how much of that none of them could run.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Span {
    pub alive: u64,
    pub stalled: u64,
}

/// How long one thread was blocked before another woke it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Wakeups {
    pub woken: ThreadId,
    pub waker: ThreadId,
    pub nanoseconds: u64,
}

/// It is empty for a recording without switch records, and for a sum of recordings.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Waits {
    /// Of the threads and the time that pass the filter.
    pub spent: Vec<Spent>,
    pub samples: Vec<ThreadSamples>,
    /// By pid.
    pub processes: Vec<(u32, Span)>,
    pub whole: Span,
    pub wakeups: Vec<Wakeups>,
    /// Each thread's time in each state, whose index stands in place of an event.
    pub timelines: Vec<Activity>,
    pub bucket_nanoseconds: u64,
    /// Whether the samples leave out the kernel.
    pub hides_kernel: bool,
}
