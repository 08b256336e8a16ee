//! Each thread's time in each state: as a table, and over time.

use std::collections::BTreeMap;

use super::threads::thread_name;
use super::{StackScope, ThreadTimeline, Timeline};
use crate::profile::waits::State;
use crate::profile::{MAX_BUCKETS, Profile};
use crate::report::Style::{Count, Id, Number, Share, Text};
use crate::report::{Symbolized, Table};
use crate::session::{Thread, ThreadId};
use crate::text::counted;

/// A thread across its `exec`s.
type Key = (Option<u32>, Option<u32>);

fn thread(profile: &Profile, id: ThreadId) -> (Key, &Thread) {
    let thread = &profile.threads[id.0 as usize];
    ((thread.pid, thread.tid), thread)
}

struct ThreadTimes<'a> {
    thread: &'a Thread,
    nanoseconds: [f64; 3],
    waits: f64,
    /// The nanoseconds that it was blocked before each other thread woke it.
    wakers: BTreeMap<ThreadId, u64>,
}

pub(super) fn states_table(symbolized: &Symbolized, scope: StackScope) -> Table {
    let profile = symbolized.profile();
    let mut threads = BTreeMap::<Key, ThreadTimes>::new();
    for spent in &profile.waits.spent {
        let (key, thread) = thread(profile, spent.thread);
        let sums = threads.entry(key).or_insert(ThreadTimes {
            thread,
            nanoseconds: [0.0; 3],
            waits: 0.0,
            wakers: BTreeMap::new(),
        });
        sums.thread = thread;
        sums.nanoseconds[spent.state as usize] += spent.length.nanoseconds;
        sums.waits += if spent.state == State::Blocked {
            spent.length.count
        } else {
            0.0
        };
    }
    for wakeups in &profile.waits.wakeups {
        if let Some(sums) = threads.get_mut(&thread(profile, wakeups.woken).0) {
            *sums.wakers.entry(wakeups.waker).or_default() += wakeups.nanoseconds;
        }
    }

    let waker = |id: ThreadId| match thread(profile, id) {
        ((_, Some(0)), _) => "an interrupt".into(),
        ((_, tid), waker) => format!(
            "{} ({})",
            thread_name(waker).unwrap_or("?"),
            tid.map_or("?".into(), |it| it.to_string())
        ),
    };
    Table::ranked(
        [
            ("Running", Share),
            ("Waiting for a CPU", Share),
            ("Blocked", Share),
            ("Seconds", Number),
            ("Waits", Count),
            ("Pid", Id),
            ("Tid", Id),
            ("Name", Text),
            ("Mostly woken by", Text),
        ],
        (threads.into_values(), scope.limit),
        |sums| sums.nanoseconds[State::Running as usize] as u64,
        |sums| {
            let whole: f64 = sums.nanoseconds.iter().sum();
            let [running, runnable, blocked] = sums.nanoseconds.map(|it| (it / whole).into());
            let main_waker = sums
                .wakers
                .iter()
                .max_by_key(|(_, nanoseconds)| **nanoseconds);
            let cells = [
                running,
                runnable,
                blocked,
                (whole / 1e9).into(),
                (sums.waits.round() as u64).into(),
                sums.thread.pid.map(u64::from).into(),
                sums.thread.tid.map(u64::from).into(),
                thread_name(sums.thread).into(),
                main_waker.map(|(&id, _)| -> String { waker(id) }).into(),
            ];
            (None, cells)
        },
    )
}

/// The timelines of the `limit` threads that ran longest, and one more for all others. `None` if
/// the recording does not tell its threads' states.
pub(super) fn state_timeline(profile: &Profile, limit: usize) -> Option<Timeline> {
    let waits = &profile.waits;
    let last = waits
        .timelines
        .iter()
        .filter_map(|it| it.buckets.last())
        .map(|it| it.index)
        .max()?;
    let buckets = usize::from(last).min(MAX_BUCKETS as usize - 1) + 1;
    let ran = |timeline: &crate::profile::Activity| -> u64 {
        let buckets = timeline
            .buckets
            .iter()
            .filter(|_| timeline.event.0 == State::Running as u32);
        buckets.map(|bucket| bucket.period).sum()
    };

    let mut threads = BTreeMap::<Key, (u64, &Thread, Vec<_>)>::new();
    for timeline in &waits.timelines {
        let (key, thread) = thread(profile, timeline.thread);
        let known = threads.entry(key).or_insert((0, thread, Vec::new()));
        known.0 += ran(timeline);
        known.1 = thread;
        known.2.push(timeline);
    }
    let mut threads = Vec::from_iter(threads.into_values());
    threads.sort_by_key(|(ran, ..)| std::cmp::Reverse(*ran));

    let whole: u64 = threads.iter().map(|(ran, ..)| ran).sum();
    let row = |tid, name, members: &[(u64, &Thread, Vec<&crate::profile::Activity>)]| {
        let mut states = State::ALL.map(|_| vec![0; buckets]);
        for timeline in members.iter().flat_map(|(.., timelines)| timelines) {
            for bucket in &timeline.buckets {
                states[timeline.event.0 as usize][usize::from(bucket.index)] += bucket.period;
            }
        }
        let [periods, runnable, blocked] = states;
        ThreadTimeline {
            tid,
            name,
            share: members
                .iter()
                .map(|(ran, ..)| *ran as f64 / whole.max(1) as f64)
                .sum(),
            periods,
            waiting: Some([runnable, blocked]),
        }
    };

    let (first, others) = threads.split_at(limit.min(threads.len()));
    let named = first.chunks(1).map(|one| {
        row(
            one[0].1.tid,
            thread_name(one[0].1).unwrap_or("?").into(),
            one,
        )
    });
    let rest =
        (!others.is_empty()).then(|| row(None, counted(others.len(), "other thread"), others));
    Some(Timeline {
        bucket_seconds: waits.bucket_nanoseconds as f64 / 1e9,
        buckets,
        threads: named.chain(rest).collect(),
    })
}
