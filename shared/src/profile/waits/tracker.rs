//! Following each thread's state through a pass.

use foldhash::HashMap;

use super::stall::StallClock;
use super::{Length, State, ThreadSamples, Waits, Wakeups, spread};
use crate::perfdata::WaitCause;
use crate::profile::samples::Activities;
use crate::profile::{SampleSum, StackEnd, StackId};
use crate::session::{EventId, ThreadId, TimeRange, Weighed};

/// Where a thread waits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct WaitStack {
    pub stack: StackId,
    pub end: StackEnd,
    pub cause: WaitCause,
    /// If the recorder found it by looking, the nanoseconds between two looks.
    pub look_period: Option<u64>,
}

/// A thread that is alive.
#[derive(Clone, Copy)]
struct Live {
    pid: u32,
    thread: ThreadId,
    state: State,
    since: u64,
    /// What the stall clocks of its groups read then.
    stalled_since: [u64; 2],
    stack: Option<WaitStack>,
}

/// The stretches of one thread in one state, with one stack or with none.
#[derive(Clone, Copy, Default)]
pub(super) struct Stretches {
    pub length: Length,
    /// The nanoseconds of unseen waits that these stand for. A wait that is half as long as the
    /// time between two looks is seen half of the time.
    pub stands_for: f64,
}

pub(super) type StretchKey = (ThreadId, State, Option<WaitStack>);

pub(crate) struct Tracker {
    /// The time that passes the filter, in nanoseconds from the recording's start.
    window: (u64, u64),
    has_timeline: bool,
    /// By tid.
    live: HashMap<u32, Live>,
    /// By pid.
    processes: HashMap<u32, StallClock>,
    whole: StallClock,
    stretches: HashMap<StretchKey, Stretches>,
    /// The nanoseconds of all threads in each state, whatever the filter.
    pub recorded: [SampleSum; 3],
    samples: HashMap<(ThreadId, EventId, StackId, StackEnd), SampleSum>,
    wakeups: HashMap<(ThreadId, ThreadId), u64>,
    timelines: Activities,
}

impl Tracker {
    pub fn new(time: Option<TimeRange>, has_timeline: bool) -> Self {
        let nanoseconds = |seconds: f64| (seconds * 1e9) as u64;
        let time = time.unwrap_or_default();
        let start = time.start.map_or(0, nanoseconds);
        Tracker {
            window: (start, time.end.map_or(u64::MAX, nanoseconds).max(start)),
            has_timeline,
            live: HashMap::default(),
            processes: HashMap::default(),
            whole: StallClock::default(),
            stretches: HashMap::default(),
            recorded: Default::default(),
            samples: HashMap::default(),
            wakeups: HashMap::default(),
            timelines: Activities::default(),
        }
    }

    /// How many distinct things are held, for a caller that bounds its memory.
    pub fn held(&self) -> usize {
        let per_thread = self.live.len() + self.processes.len() + self.wakeups.len();
        4 * (per_thread + self.stretches.len() + self.samples.len()) + self.timelines.held()
    }

    pub fn state(&self, tid: u32) -> Option<State> {
        Some(self.live.get(&tid)?.state)
    }

    /// A thread is in `state` from `now` on. `None` is its end.
    pub fn change(
        &mut self,
        (pid, tid): (u32, u32),
        thread: ThreadId,
        state: Option<State>,
        now: u64,
    ) {
        let old = self.live.remove(&tid);
        let clipped = now.clamp(self.window.0, self.window.1);
        if let Some(old) = old {
            self.end_stretch(Live { thread, ..old }, now);
            let process = self.processes.entry(old.pid).or_default();
            for clock in [process, &mut self.whole] {
                clock.change(clipped, Some(old.state), None);
            }
        }
        let Some(state) = state else { return };

        let process = self.processes.entry(pid).or_default();
        let stalled_since = [process, &mut self.whole].map(|clock| {
            clock.change(clipped, None, Some(state));
            clock.read(clipped).stalled
        });
        // A thread that leaves its CPU keeps the stack of that moment until it has one again.
        let stack = old
            .and_then(|old| old.stack)
            .filter(|_| state != State::Running);
        let live = Live {
            pid,
            thread,
            state,
            since: now,
            stalled_since,
            stack,
        };
        self.live.insert(tid, live);
    }

    /// Gives a thread the stack of the wait that it is in, or is about to be in.
    pub fn set_stack(&mut self, tid: u32, stack: WaitStack) {
        if let Some(live) = self.live.get_mut(&tid) {
            live.stack = Some(stack);
        }
    }

    pub fn wake(&mut self, tid: u32, waker: ThreadId, now: u64) {
        let Some(&live) = self
            .live
            .get(&tid)
            .filter(|live| live.state == State::Blocked)
        else {
            return;
        };
        *self.wakeups.entry((live.thread, waker)).or_default() +=
            self.within_window(live.since, now);
        self.change((live.pid, tid), live.thread, Some(State::Runnable), now);
    }

    /// Takes the samples of a record that has passed the filter.
    pub fn add_samples(
        &mut self,
        thread: ThreadId,
        samples: &[Weighed],
        stack: StackId,
        end: StackEnd,
    ) {
        for sample in samples {
            let sum = self
                .samples
                .entry((thread, sample.event, stack, end))
                .or_default();
            *sum += SampleSum::of_one(sample.period);
        }
    }

    fn within_window(&self, start: u64, end: u64) -> u64 {
        end.min(self.window.1)
            .saturating_sub(start.max(self.window.0))
    }

    fn end_stretch(&mut self, live: Live, now: u64) {
        let whole_length = now.saturating_sub(live.since);
        self.recorded[live.state as usize] += SampleSum::of_one(whole_length);
        if self.has_timeline {
            self.timelines
                .add_stretch(live.thread, EventId(live.state as u32), live.since..now);
        }

        let nanoseconds = self.within_window(live.since, now);
        if nanoseconds == 0 {
            return;
        }
        let clipped = now.min(self.window.1);
        let clocks = [self.processes.entry(live.pid).or_default(), &mut self.whole];
        let stalled = clocks.map(|clock| clock.read(clipped).stalled);
        let stack = live.stack.filter(|_| live.state != State::Running);

        let stretches = self
            .stretches
            .entry((live.thread, live.state, stack))
            .or_default();
        stretches.length += Length {
            count: 1.0,
            nanoseconds: nanoseconds as f64,
            stalled: [0, 1]
                .map(|group| (stalled[group] - live.stalled_since[group]).min(nanoseconds) as f64),
        };
        let look_period = stack.and_then(|stack| stack.look_period).unwrap_or(0);
        stretches.stands_for += look_period.saturating_sub(whole_length) as f64;
    }

    /// Ends all threads' states at `now`.
    pub fn end(&mut self, now: u64) {
        let mut live = Vec::from_iter(
            self.live
                .iter()
                .map(|(&tid, live)| (tid, live.pid, live.thread)),
        );
        live.sort_unstable();
        for (tid, pid, thread) in live {
            self.change((pid, tid), thread, None, now);
        }
    }

    pub fn finish(mut self, context: &spread::Context) -> Waits {
        let sample = |((thread, event, stack, end), sum)| ThreadSamples {
            thread,
            event,
            stack,
            end,
            sum,
        };
        let mut samples = Vec::from_iter(self.samples.into_iter().map(sample));
        samples.sort_unstable_by_key(|it| (it.thread, it.event, it.stack, it.end));

        let mut stretches = Vec::from_iter(self.stretches);
        stretches.retain(|((thread, ..), _)| context.admitted.has_thread(*thread));
        stretches.sort_unstable_by_key(|(key, _)| *key);

        let wakeup = |((woken, waker), nanoseconds)| Wakeups {
            woken,
            waker,
            nanoseconds,
        };
        let mut wakeups = Vec::from_iter(self.wakeups.into_iter().map(wakeup));
        wakeups.sort_unstable_by_key(|it| (it.woken, it.waker));
        let mut processes = Vec::from_iter(
            self.processes
                .iter_mut()
                .map(|(&pid, clock)| (pid, clock.read(0))),
        );
        processes.sort_unstable_by_key(|(pid, _)| *pid);
        self.timelines
            .list
            .retain(|timeline| context.admitted.has_process_of(timeline.thread));

        Waits {
            spent: spread::spread(&stretches, &samples, context),
            samples,
            processes,
            whole: self.whole.read(0),
            wakeups,
            timelines: self.timelines.list,
            bucket_nanoseconds: self.timelines.bucket_nanoseconds,
            hides_kernel: context.hides_kernel,
        }
    }
}
