//! Weight by process and by thread, and each thread's timeline.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::StackScope;
use crate::profile::{Activity, MAX_BUCKETS, SampleSum};
use crate::report::Style::{Count, Id, Key, Share, Text};
use crate::report::{Symbolized, Table};
use crate::session::Thread;

/// The name of the process, or for the kernel's idle task the name that perf gives it.
fn process_name(thread: &Thread) -> Option<&str> {
    thread
        .process_name
        .as_deref()
        .or((thread.pid == Some(0)).then_some("swapper"))
}

pub(super) fn thread_name(thread: &Thread) -> Option<&str> {
    thread.name.as_deref().or(process_name(thread))
}

pub(super) fn processes_table(symbolized: &Symbolized, scope: StackScope) -> Table {
    let mut processes = BTreeMap::<_, SampleSum>::new();
    for (thread, activity) in symbolized
        .activities()
        .filter(|(_, activity)| activity.kept.samples > 0)
    {
        *processes
            .entry((thread.pid, process_name(thread)))
            .or_default() += activity.kept;
    }

    Table::ranked(
        [
            ("Share", Share),
            ("Samples", Count),
            ("Period", Key),
            ("Pid", Id),
            ("Name", Text),
        ],
        (processes, scope.limit),
        |(_, sum)| sum.period,
        |&((pid, name), sum)| {
            let share = sum.share_of(symbolized.whole());
            (
                None,
                [
                    share.into(),
                    sum.samples.into(),
                    sum.period.into(),
                    pid.map(u64::from).into(),
                    name.into(),
                ],
            )
        },
    )
}

/// A thread under its last name, with its activities: one for each core type, and more after an
/// `exec`.
struct Grouped<'a> {
    thread: &'a Thread,
    activities: Vec<&'a Activity>,
}

fn by_thread(symbolized: &Symbolized) -> Vec<Grouped<'_>> {
    let mut threads = BTreeMap::<_, Grouped>::new();
    for (thread, activity) in symbolized.activities() {
        let group = threads.entry((thread.pid, thread.tid)).or_insert(Grouped {
            thread,
            activities: Vec::new(),
        });
        group.thread = thread;
        group.activities.push(activity);
    }
    threads.into_values().collect()
}

pub(super) fn threads_table(symbolized: &Symbolized, scope: StackScope) -> Table {
    let threads = by_thread(symbolized).into_iter().map(|group| {
        let sum: SampleSum = group.activities.iter().map(|activity| activity.kept).sum();
        (group.thread, sum)
    });
    Table::ranked(
        [
            ("Share", Share),
            ("Samples", Count),
            ("Period", Key),
            ("Pid", Id),
            ("Tid", Id),
            ("Process", Text),
            ("Name", Text),
        ],
        (threads.filter(|(_, sum)| sum.samples > 0), scope.limit),
        |(_, sum)| sum.period,
        |&(thread, sum)| {
            let cells = [
                sum.share_of(symbolized.whole()).into(),
                sum.samples.into(),
                sum.period.into(),
                thread.pid.map(u64::from).into(),
                thread.tid.map(u64::from).into(),
                process_name(thread).into(),
                thread_name(thread).into(),
            ];
            (None, cells)
        },
    )
}

/// When each thread ran, over the whole recording.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Timeline {
    pub bucket_seconds: f64,
    /// How many buckets the recording spans.
    pub buckets: usize,
    /// The heaviest first.
    pub threads: Vec<ThreadTimeline>,
}

impl Timeline {
    /// Whether it tells each thread's waits too.
    pub fn has_states(&self) -> bool {
        self.threads.iter().any(|thread| thread.waiting.is_some())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ThreadTimeline {
    /// `None` for the row that sums the threads past the limit.
    pub tid: Option<u32>,
    pub name: String,
    /// Of the weight of all timelines.
    pub share: f64,
    /// The weight in each bucket. With `waiting`, it is the nanoseconds that the thread ran.
    pub periods: Vec<u64>,
    /// If the recording tells, the nanoseconds in each bucket that it waited for a CPU, and that it
    /// was blocked.
    pub waiting: Option<[Vec<u64>; 2]>,
}

/// The timelines of the `limit` heaviest threads, and one more for all others.
pub fn timeline(symbolized: &Symbolized, limit: usize) -> Timeline {
    if let Some(timeline) = super::states::state_timeline(symbolized.profile(), limit) {
        return timeline;
    }
    let buckets_of = |group: &Grouped| {
        Vec::from_iter(group.activities.iter().flat_map(|it| &it.buckets).copied())
    };
    let weight_of = |group: &Grouped| {
        buckets_of(group)
            .iter()
            .map(|bucket| bucket.period as f64)
            .sum::<f64>()
    };
    let mut groups: Vec<(f64, Grouped)> = by_thread(symbolized)
        .into_iter()
        .map(|it| (weight_of(&it), it))
        .collect();
    groups.retain(|(weight, _)| *weight > 0.0);
    groups.sort_by(|(a, _), (b, _)| b.total_cmp(a));

    // One thread that the filter leaves would otherwise end the timeline early.
    let profile = symbolized.profile();
    let bucket_seconds = profile.bucket_nanoseconds as f64 / 1e9;
    let last = profile
        .activities
        .iter()
        .filter_map(|activity| activity.buckets.last())
        .map(|it| it.index)
        .max();
    let spanned = profile
        .summary
        .seconds
        .filter(|_| profile.summary.recordings == 1)
        .unwrap_or(0.0)
        / bucket_seconds;
    let buckets = (spanned as usize)
        .min(MAX_BUCKETS as usize - 1)
        .max(last.unwrap_or(0).into())
        + 1;

    let whole: f64 = groups.iter().map(|(weight, _)| weight).sum();
    let row = |tid: Option<u32>, name: String, groups: &[(f64, Grouped)]| {
        let mut periods = vec![0_u64; buckets];
        for bucket in groups.iter().flat_map(|(_, group)| buckets_of(group)) {
            let sum = &mut periods[usize::from(bucket.index)];
            *sum = sum.saturating_add(bucket.period);
        }
        ThreadTimeline {
            tid,
            name,
            share: groups.iter().map(|(weight, _)| weight / whole).sum(),
            periods,
            waiting: None,
        }
    };

    let (heaviest, others) = groups.split_at(limit.min(groups.len()));
    let mut threads = Vec::new();
    for group in heaviest {
        let thread = group.1.thread;
        threads.push(row(
            thread.tid,
            thread_name(thread).unwrap_or("?").into(),
            std::slice::from_ref(group),
        ));
    }
    if !others.is_empty() {
        threads.push(row(
            None,
            crate::text::counted(others.len(), "other thread"),
            others,
        ));
    }
    Timeline {
        bucket_seconds,
        buckets,
        threads,
    }
}
