//! The two events that a profile gets from its waits, so that every table and graph can show them.

use foldhash::{HashMap, HashSet};

use super::spread::Context;
use super::{Spent, State, Tracker};
use crate::perfdata::{Event, PERF_OFF_CPU};
use crate::profile::stacks::StackTable;
use crate::profile::{
    Activity, FirstSeen, Profile, SampleSum, SampledAddress, SampledEvent, StackId, StackSum,
};
use crate::session::spelling::{OFF_CPU, WALL_TIME, is_clock, is_name_of};
use crate::session::{EventId, Filter, ThreadId};

/// A thread other than its process's first is idle if it ran for less than this share of its time,
/// and blocked less often than this in a second.
const IDLE_SHARE: f64 = 0.01;
const IDLE_WAITS_A_SECOND: f64 = 20.0;

/// Which threads pass the filter, by their numbers.
pub(crate) struct Admitted {
    /// Whether the thread passes, and whether its process does.
    pub threads: Vec<(bool, bool)>,
    /// Whether the user has chosen threads, which are then shown even if they are idle.
    pub are_chosen: bool,
}

impl Admitted {
    pub(super) fn has_thread(&self, thread: ThreadId) -> bool {
        self.threads[thread.0 as usize].0
    }

    pub(super) fn has_process_of(&self, thread: ThreadId) -> bool {
        self.threads[thread.0 as usize].1
    }
}

/// Which of the two events a filter names, if it names one.
pub(crate) fn named_event(filter: &Filter) -> Option<&'static str> {
    let is_named = |name: &&str| {
        filter
            .events
            .iter()
            .any(|typed| typed.eq_ignore_ascii_case(name))
    };
    [OFF_CPU, WALL_TIME].into_iter().find(is_named)
}

/// Leaves only the event with this name admitted. The others were summed, since it is made of them.
pub(crate) fn choose_event(profile: &mut Profile, name: &str) {
    if profile.events.iter().all(|event| event.name != name) {
        let warning = format!(
            "there is no {name}, since the recording has no context switches: record with \
             --off-cpu"
        );
        profile.summary.warnings.push(warning);
        profile.summary.dropped.filtered_samples += profile.summary.samples_used();
    }
    for event in &mut profile.events {
        event.is_admitted = event.name == name;
    }
}

/// Ends the tracking, and gives `profile` its waits and their events. `recorded` are the
/// recording's own events. With no `stacks`, the two get only their totals.
pub(crate) fn add_events(
    tracker: Tracker,
    profile: &mut Profile,
    recorded: &[Event],
    mut stacks: Option<&mut StackTable>,
    admitted: &Admitted,
) {
    let [running, runnable, blocked] = tracker.recorded;
    let with_samples = || {
        (0..)
            .map(EventId)
            .zip(recorded)
            .filter(|(id, _)| profile.events[id.0 as usize].recorded.samples > 0)
    };
    let clock =
        with_samples().find(|(_, event)| is_clock(&event.name) && event.name != PERF_OFF_CPU);
    let cycles = with_samples().filter(|(_, event)| is_name_of("cycles", &event.name));
    let waits = tracker.finish(&Context {
        admitted,
        threads: &profile.threads,
        timing: clock.map_or_else(|| cycles.map(|(id, _)| id).collect(), |(id, _)| vec![id]),
        hides_kernel: clock.is_some_and(|(_, event)| event.excludes_kernel),
    });
    let idle = if admitted.are_chosen {
        HashSet::default()
    } else {
        idle_threads(&waits.spent, profile)
    };
    let has_call_stacks = profile.events.iter().any(|event| event.has_call_stacks)
        || recorded.iter().any(Event::records_user_stacks);

    for (name, all) in [
        (OFF_CPU, &[runnable, blocked][..]),
        (WALL_TIME, &[running, runnable, blocked]),
    ] {
        let id = EventId(profile.events.len() as u32);
        let mut event = SampledEvent {
            name: name.into(),
            recorded: all.iter().copied().sum(),
            is_admitted: stacks.is_some(),
            has_call_stacks,
            has_periods: true,
            idle_threads: idle.len(),
            ..SampledEvent::default()
        };
        let mut activities = std::collections::BTreeMap::<ThreadId, SampleSum>::new();
        let is_shown = |it: &&Spent| {
            !idle.contains(&it.thread) && (name == WALL_TIME || it.state != State::Running)
        };
        for spent in waits.spent.iter().filter(is_shown) {
            let sum = SampleSum {
                samples: spent.length.count.round().max(1.0) as u64,
                period: spent.length.nanoseconds.round() as u64,
            };
            event.kept += sum;
            event.estimated += if spent.is_estimate { sum.period } else { 0 };
            if spent.state != State::Running && spent.stack == StackId::EMPTY {
                event.unplaced += sum.period;
            }
            *activities.entry(spent.thread).or_default() += sum;

            let Some(stacks) = &mut stacks else { continue };
            stacks.add(StackSum {
                event: id,
                stack: spent.stack,
                end: spent.end,
                sum,
            });
            profile
                .addresses
                .extend(stacks.innermost(spent.stack).map(|spot| SampledAddress {
                    spot,
                    event: id,
                    sum,
                    first_time: FirstSeen::LAST,
                }));
        }

        // Its samples are the stretches of time, of which the parts were rounded.
        if event.kept.period.abs_diff(event.recorded.period) <= event.kept.samples {
            event.recorded = event.kept;
        }
        profile.events.push(event);
        profile
            .activities
            .extend(activities.into_iter().map(|(thread, kept)| Activity {
                thread,
                event: id,
                recorded: kept,
                kept,
                buckets: Vec::new(),
            }));
    }
    profile.waits = waits;
}

/// The threads of pools and timers, whose waits would bury those of the threads that work.
fn idle_threads(spent: &[Spent], profile: &Profile) -> HashSet<ThreadId> {
    let mut threads = HashMap::<ThreadId, [f64; 3]>::default();
    for it in spent {
        let [whole, ran, waits] = threads.entry(it.thread).or_default();
        *whole += it.length.nanoseconds;
        match it.state {
            State::Blocked => *waits += it.length.count,
            State::Running | State::Runnable => *ran += it.length.nanoseconds,
        }
    }

    let is_idle = |&(id, [whole, ran, waits]): &(ThreadId, [f64; 3])| {
        let thread = &profile.threads[id.0 as usize];
        thread.pid != thread.tid
            && ran < IDLE_SHARE * whole
            && waits < 2.0 + IDLE_WAITS_A_SECOND * whole / 1e9
    };
    let idle = HashSet::from_iter(
        threads
            .iter()
            .map(|(id, sums)| (*id, *sums))
            .filter(is_idle)
            .map(|(id, _)| id),
    );
    if idle.len() < threads.len() {
        idle
    } else {
        HashSet::default()
    }
}
