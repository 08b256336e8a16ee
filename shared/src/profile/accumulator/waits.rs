//! Handing the records that tell of waits to their tracker.

use super::Accumulator;
use crate::perfdata::{Direction, Event, Record, SampleRecord, Switch, WaitCause, WaitRole};
use crate::profile::stacks::StackUnwinder;
use crate::profile::waits::{self, Admitted, State, Tracker, WaitStack};
use crate::profile::{Profile, stacks::StackTable};
use crate::session::ThreadId;

/// Our own recordings have few events, and another may have thousands.
const MAX_SEARCHED: usize = 64;

impl Accumulator {
    /// Whether switch records are of use. Those of our own `--off-cpu` always are, and those of a
    /// CPU that a filter has chosen never: a wait is on no CPU.
    pub fn wants_switches(&self, events: &[Event]) -> bool {
        let is_ours = || {
            events
                .iter()
                .take(MAX_SEARCHED)
                .any(|it| it.wait_role() == Some(WaitRole::Looked))
        };
        let has_any = || {
            events
                .iter()
                .take(MAX_SEARCHED)
                .any(|it| it.tracks_switches)
        };
        self.waits.is_some()
            || (self.options.cpus.is_empty() && has_any() && (self.options.waits || is_ours()))
    }

    /// Starts the tracking, if the recording has switch records and they are wanted.
    pub(super) fn start_waits(&mut self, events: &[Event]) {
        if self.waits.is_none() && self.wants_switches(events) {
            self.waits = Some(Tracker::new(
                self.options.filter.time,
                self.options.timeline,
            ));
        }
    }

    pub fn switch(&mut self, events: &[Event], switch: Switch) {
        let state = match switch.direction {
            Direction::In => State::Running,
            Direction::Preempted => State::Runnable,
            Direction::Blocked => State::Blocked,
        };
        // A thread's last switches come after its end.
        let is_tracked = self
            .waits
            .as_ref()
            .is_some_and(|it| it.state(switch.tid).is_some());
        if is_tracked || self.session.threads.is_alive(switch.tid) {
            self.change_state(events, (switch.pid, switch.tid), Some(state), switch.time);
        }
    }

    /// Takes the start or the end of a thread, before the session does.
    pub fn start_or_end(&mut self, events: &[Event], record: &Record, time: u64) {
        match *record {
            Record::Fork { task, .. } => {
                self.change_state(events, (task.pid, task.tid), Some(State::Runnable), time)
            }
            Record::Exit(task) => self.change_state(events, (task.pid, task.tid), None, time),
            // Only a thread that runs can be renamed by an exec, which is how a command's recording
            // starts.
            Record::Comm { pid, tid, .. }
                if self.waits.as_ref().is_none_or(|it| it.state(tid).is_none()) =>
            {
                self.session.apply(record.clone());
                self.change_state(events, (pid, tid), Some(State::Running), time)
            }
            _ => {}
        }
    }

    fn change_state(
        &mut self,
        events: &[Event],
        (pid, tid): (u32, u32),
        state: Option<State>,
        time: u64,
    ) {
        if self.events.len() < events.len() {
            self.meet_newcomers(events);
        }
        // The idle task has the id 0 on every CPU.
        if self.waits.is_none() || self.refusal.is_some() || tid == 0 {
            return;
        }
        let now = self.since_first_sample(time);
        let thread = self.session.enter(Some(pid), Some(tid));
        if let Some(tracker) = &mut self.waits {
            tracker.change((pid, tid), thread, state, now);
        }
        self.refusal = self.passed_limit();
    }

    /// Takes what a sample tells of waits, whatever the filter by time: a wait may reach into it.
    #[inline(never)]
    pub(super) fn track_sample(
        &mut self,
        record: &SampleRecord,
        thread: ThreadId,
        now: u64,
        unwinder: Option<&mut StackUnwinder>,
    ) {
        let role = self.events[record.sample.event].wait_role;
        let (Some(tracker), Some(pid), Some(tid)) =
            (&mut self.waits, record.sample.pid, record.tid())
        else {
            return;
        };
        if role == Some(WaitRole::Waking) {
            if let Some(woken) = record.woken_thread() {
                tracker.wake(woken, thread, now);
            }
            return;
        }

        // A thread that was there before the recording shows its state with its first sample.
        let is_looked = role == Some(WaitRole::Looked);
        if tracker.state(tid).is_none() && self.session.threads.is_alive(tid) {
            let state = if is_looked {
                State::Blocked
            } else {
                State::Running
            };
            tracker.change((pid, tid), thread, Some(state), now);
        }

        let is_waiting = role == Some(WaitRole::Leaving)
            || (is_looked && tracker.state(tid) == Some(State::Blocked));
        let is_wanted =
            is_waiting && self.shows_waits && self.threads[thread.0 as usize].is_admitted;
        if let Some(stacks) = self.stacks.as_mut().filter(|_| is_wanted) {
            let (stack, end) = stacks.stack_of(record, thread, &mut self.session, unwinder);
            let cause = record
                .address()
                .filter(|_| is_looked)
                .map(WaitCause::of_number);
            let stack = WaitStack {
                stack,
                end,
                cause: cause.unwrap_or_default(),
                look_period: record.event().fixed_period.filter(|_| is_looked),
            };
            tracker.set_stack(tid, stack);
        }
    }
}

/// What is left of a pass's waits when its other sums have gone into the profile.
pub(super) struct Ended {
    tracker: Tracker,
    admitted: Admitted,
    shows_waits: bool,
}

impl Accumulator {
    /// `None` if no thread ever changed its state.
    pub(super) fn end_waits(&mut self) -> Option<Ended> {
        let mut tracker = self.waits.take()?;
        let (first, last) = self.times?;
        tracker.end(last - first);
        let threads = self.threads.iter();
        Some(Ended {
            tracker,
            admitted: Admitted {
                threads: threads
                    .map(|it| (it.is_admitted, it.is_process_admitted))
                    .collect(),
                are_chosen: !self.options.tids.is_empty(),
            },
            shows_waits: self.shows_waits,
        })
    }
}

impl Ended {
    pub fn add_to(self, profile: &mut Profile, events: &[Event], stacks: Option<&mut StackTable>) {
        let stacks = stacks.filter(|_| self.shows_waits);
        waits::add_events(self.tracker, profile, events, stacks, &self.admitted);
    }
}
