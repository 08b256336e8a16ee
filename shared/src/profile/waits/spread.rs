//! Giving stacks to the time that no sample saw.

use foldhash::HashMap;

use super::tracker::{StretchKey, Stretches, WaitStack};
use super::{Admitted, Length, Spent, State, ThreadSamples};
use crate::perfdata::WaitCause;
use crate::profile::{StackEnd, StackId};
use crate::session::{EventId, Thread, ThreadId};

pub(crate) struct Context<'a> {
    pub admitted: &'a Admitted,
    pub threads: &'a [Thread],
    /// The events whose samples tell where threads ran: a clock, or cycles on each type of core.
    pub timing: Vec<EventId>,
    /// Whether that is a clock which leaves out the kernel. What it misses is then time in the
    /// kernel.
    pub hides_kernel: bool,
}

const UNKNOWN: WaitStack = WaitStack {
    stack: StackId::EMPTY,
    end: StackEnd::NotRecorded,
    cause: WaitCause::Unknown,
    look_period: None,
};

/// Both lists are in order of their threads.
pub(super) fn spread(
    stretches: &[(StretchKey, Stretches)],
    samples: &[ThreadSamples],
    context: &Context,
) -> Vec<Spent> {
    // A short-lived thread may end before any look finds it blocked. It most likely waited where
    // its siblings did.
    let pid_of = |thread: ThreadId| context.threads[thread.0 as usize].pid;
    let mut usual = HashMap::<Option<u32>, (f64, WaitStack)>::default();
    for &((thread, _, stack), Stretches { stands_for, .. }) in stretches {
        if let Some(stack) = stack.filter(|_| stands_for > 0.0) {
            let known = usual.entry(pid_of(thread)).or_insert((stands_for, stack));
            if stands_for > known.0 {
                *known = (stands_for, stack);
            }
        }
    }

    let mut spent = Vec::new();
    for own in stretches.chunk_by(|a, b| a.0.0 == b.0.0) {
        let thread = own[0].0.0;
        let first = samples.partition_point(|it| it.thread < thread);
        let sampled = samples[first..].iter().take_while(|it| it.thread == thread);
        let sampled = Vec::from_iter(sampled.filter(|it| context.timing.contains(&it.event)));
        let ran_in = |it: &&ThreadSamples| {
            let stack = WaitStack {
                stack: it.stack,
                end: it.end,
                ..UNKNOWN
            };
            (it.sum.period as f64, stack)
        };

        for &((_, state, stack), Stretches { length, .. }) in own {
            let mut add = |stack: WaitStack, length: Length, is_estimate: bool| {
                spent.push(Spent {
                    thread,
                    state,
                    stack: stack.stack,
                    end: stack.end,
                    cause: stack.cause,
                    length,
                    is_estimate,
                });
            };
            if let Some(stack) = stack {
                add(stack, length, false);
                continue;
            }

            let mut weights: Vec<(f64, WaitStack)> = match state {
                State::Running | State::Runnable => sampled.iter().map(ran_in).collect(),
                State::Blocked => own
                    .iter()
                    .filter_map(|((.., stack), it)| Some((it.stands_for, (*stack)?)))
                    .collect(),
            };
            weights.retain(|(weight, _)| *weight > 0.0);
            if weights.is_empty() && state == State::Blocked {
                weights.extend(usual.get(&pid_of(thread)));
            }
            let mut whole: f64 = weights.iter().map(|(weight, _)| weight).sum();
            let is_short =
                state == State::Running && context.hides_kernel && whole < length.nanoseconds;
            if is_short || weights.is_empty() {
                weights.push((
                    if is_short {
                        length.nanoseconds - whole
                    } else {
                        1.0
                    },
                    UNKNOWN,
                ));
                whole = weights.iter().map(|(weight, _)| weight).sum();
            }
            for (weight, stack) in weights {
                let is_estimate = state != State::Running && stack != UNKNOWN;
                add(stack, length.times(weight / whole), is_estimate);
            }
        }
    }
    spent
}
