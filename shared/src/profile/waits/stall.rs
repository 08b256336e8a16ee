//! How long all threads of a group have been blocked at once.

use super::{Span, State};

#[derive(Clone, Copy, Default)]
pub(super) struct StallClock {
    threads: u32,
    /// Those that run, or wait for a CPU.
    ready: u32,
    span: Span,
    /// The time up to which the span is summed.
    time: u64,
}

impl StallClock {
    pub fn read(&mut self, now: u64) -> Span {
        let passed = now.saturating_sub(self.time);
        self.time += passed;
        if self.threads > 0 {
            self.span.alive += passed;
            self.span.stalled += if self.ready == 0 { passed } else { 0 };
        }
        self.span
    }

    /// `None` stands for before a thread's start, or after its end.
    pub fn change(&mut self, now: u64, old: Option<State>, new: Option<State>) {
        self.read(now);
        let is_ready =
            |state: Option<State>| u32::from(state.is_some_and(|it| it != State::Blocked));
        self.threads = self.threads + u32::from(new.is_some()) - u32::from(old.is_some());
        self.ready = self.ready + is_ready(new) - is_ready(old);
    }
}
