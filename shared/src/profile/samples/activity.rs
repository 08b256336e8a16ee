//! How much each thread ran, and when.

use foldhash::HashMap;

use super::SampleSum;
use crate::session::{EventId, ThreadId};

/// The most buckets of a timeline. When a recording outgrows them, each becomes twice as long.
pub const MAX_BUCKETS: u64 = 512;
pub(crate) const FIRST_BUCKET_NANOSECONDS: u64 = 1000;

/// The weight of a thread's samples in one stretch of time.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bucket {
    pub index: u16,
    pub period: u64,
}

/// The samples of one event in one thread.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Activity {
    pub thread: ThreadId,
    pub event: EventId,
    /// All of them, whatever the filter.
    pub recorded: SampleSum,
    /// Those that passed the filter.
    pub kept: SampleSum,
    /// The buckets that have any, in order. They ignore a filter by thread or time, since the
    /// timeline is where those are chosen.
    pub buckets: Vec<Bucket>,
}

impl Activity {
    /// Returns whether the bucket is new.
    fn add_to_bucket(&mut self, index: u16, period: u64) -> bool {
        let place = match self.buckets.last() {
            Some(last) if last.index == index => Ok(self.buckets.len() - 1),
            _ => self
                .buckets
                .binary_search_by_key(&index, |bucket| bucket.index),
        };
        match place {
            Ok(at) => self.buckets[at].period = self.buckets[at].period.saturating_add(period),
            Err(at) => self.buckets.insert(at, Bucket { index, period }),
        }
        place.is_err()
    }
}

/// The activities of one or more recordings so far.
pub(crate) struct Activities {
    pub list: Vec<Activity>,
    pub bucket_nanoseconds: u64,
    index: HashMap<(ThreadId, EventId), usize>,
    /// The one that was asked for last.
    latest: usize,
    buckets: usize,
}

impl Default for Activities {
    fn default() -> Self {
        Activities {
            list: Vec::new(),
            bucket_nanoseconds: FIRST_BUCKET_NANOSECONDS,
            index: HashMap::default(),
            latest: 0,
            buckets: 0,
        }
    }
}

impl Activities {
    /// How many activities and buckets are held, for a caller that bounds its memory.
    pub fn held(&self) -> usize {
        self.list.len() + self.buckets
    }

    /// The activity of an event in a thread, which is added if it is new.
    #[inline]
    pub fn of(&mut self, thread: ThreadId, event: EventId) -> &mut Activity {
        let latest = self.list.get(self.latest);
        if latest.is_none_or(|latest| (latest.thread, latest.event) != (thread, event)) {
            self.latest = *self.index.entry((thread, event)).or_insert_with(|| {
                self.list.push(Activity {
                    thread,
                    event,
                    ..Activity::default()
                });
                self.list.len() - 1
            });
        }
        &mut self.list[self.latest]
    }

    /// Adds `period` to a timeline, so many `nanoseconds` after the recording's first sample.
    pub fn add_to_timeline(
        &mut self,
        thread: ThreadId,
        event: EventId,
        nanoseconds: u64,
        period: u64,
    ) {
        while nanoseconds / self.bucket_nanoseconds >= MAX_BUCKETS {
            self.double_buckets();
        }
        let index = (nanoseconds / self.bucket_nanoseconds) as u16;
        if self.of(thread, event).add_to_bucket(index, period) {
            self.buckets += 1;
        }
    }

    /// Adds each nanosecond of a stretch of time to the bucket that it is in.
    pub fn add_stretch(&mut self, thread: ThreadId, event: EventId, stretch: std::ops::Range<u64>) {
        while stretch.end / self.bucket_nanoseconds >= MAX_BUCKETS {
            self.double_buckets();
        }
        let mut start = stretch.start;
        while start < stretch.end {
            let room = self.bucket_nanoseconds - start % self.bucket_nanoseconds;
            let length = room.min(stretch.end - start);
            self.add_to_timeline(thread, event, start, length);
            start += length;
        }
    }

    /// Adds an activity of another recording, whose buckets are so many `nanoseconds` long.
    pub fn merge(&mut self, other: &Activity, nanoseconds: u64) {
        let sum = self.of(other.thread, other.event);
        sum.recorded += other.recorded;
        sum.kept += other.kept;

        while self.bucket_nanoseconds < nanoseconds {
            self.double_buckets();
        }
        for bucket in &other.buckets {
            let start = u64::from(bucket.index) * nanoseconds;
            self.add_to_timeline(other.thread, other.event, start, bucket.period);
        }
    }

    fn double_buckets(&mut self) {
        self.bucket_nanoseconds *= 2;
        self.buckets = 0;
        for activity in &mut self.list {
            for bucket in std::mem::take(&mut activity.buckets) {
                activity.add_to_bucket(bucket.index / 2, bucket.period);
            }
            self.buckets += activity.buckets.len();
        }
    }
}
