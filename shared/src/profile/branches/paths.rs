//! Counting paths in batches, on a second thread where there can be one.
//!
//! A path is a range together with the branch that ends it. Keying on both costs one update an entry where separate
//! tables of edges and ranges would cost two, and the entry's cycles belong to both anyway.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use super::FirstSeen;
use super::table::{Path, Run, Table};

/// The runs in a batch: more than a record can hold, and few enough to stay in the cache.
const BATCH: usize = 1 << 12;
/// Another thread gets larger ones, so that the two seldom wake each other.
const HANDED_BATCH: usize = 1 << 14;
const BATCHES_UNDER_WAY: usize = 4;

/// Runs that wait to be counted.
struct Batch {
    runs: Vec<Run>,
    /// How many of `runs` are in use.
    len: usize,
    /// Where the runs of each sample begin.
    samples: Vec<(usize, FirstSeen)>,
}

impl Batch {
    fn new(size: usize) -> Self {
        Batch {
            runs: vec![Run::default(); size],
            len: 0,
            samples: Vec::new(),
        }
    }

    fn empty_into(&mut self, table: &mut Table) {
        let time_of = |run: usize| {
            self.samples[self.samples.partition_point(|&(first, _)| first <= run) - 1].1
        };
        table.add(&self.runs[..self.len], time_of);
        self.samples.clear();
        self.len = 0;
    }
}

/// A thread that has the table. It sends each batch back empty, with the number of paths so far.
struct Helper {
    full: Sender<Batch>,
    empty: Receiver<(Batch, usize)>,
    thread: JoinHandle<Table>,
}

impl Helper {
    /// `None` where there are no threads.
    fn start() -> Option<Helper> {
        let ((full, batches), (emptied, empty)) = (channel::<Batch>(), channel());
        let count = move || {
            let mut table = Table::default();
            let spares =
                std::iter::repeat_with(|| Batch::new(HANDED_BATCH)).take(BATCHES_UNDER_WAY);
            for mut batch in spares.chain(batches) {
                batch.empty_into(&mut table);
                // A pass that has failed no longer listens.
                let _ = emptied.send((batch, table.len()));
            }
            table
        };
        Some(Helper {
            full,
            empty,
            thread: std::thread::Builder::new().spawn(count).ok()?,
        })
    }
}

enum Counter {
    /// No batch has been full yet. A short recording never needs a thread.
    Undecided,
    Here(Table),
    Helper(Helper),
}

pub(super) struct Paths {
    batch: Batch,
    counter: Counter,
    len: usize,
}

impl Default for Paths {
    fn default() -> Self {
        Paths {
            batch: Batch::new(BATCH),
            counter: Counter::Undecided,
            len: 0,
        }
    }
}

impl Paths {
    /// How many distinct ones there are, short of those that still wait in a batch.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Makes room for a sample of so many `runs`.
    #[inline]
    pub fn begin_sample(&mut self, runs: usize, time: FirstSeen) {
        if self.batch.len.max(self.batch.samples.len()) + runs > self.batch.runs.len() {
            self.count_batch();
        }
        self.batch.samples.push((self.batch.len, time));
    }

    #[inline]
    pub fn add(&mut self, run: Run) {
        self.batch.runs[self.batch.len] = run;
        self.batch.len += 1;
    }

    /// Adds runs up to the first `None`, and gives their number.
    #[inline(always)]
    pub fn add_while(&mut self, runs: impl Iterator<Item = Option<Run>>) -> usize {
        let places = self.batch.runs[self.batch.len..].iter_mut();
        let added = places
            .zip(runs)
            .map_while(|(place, run)| run.map(|run| *place = run))
            .count();
        self.batch.len += added;
        added
    }

    /// The paths, with those that have the same two places next to each other.
    pub fn finish(mut self) -> Vec<(Path, FirstSeen)> {
        let mut table = match self.counter {
            Counter::Undecided => Table::default(),
            Counter::Here(table) => table,
            Counter::Helper(Helper { full, thread, .. }) => {
                drop(full);
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
        };
        self.batch.empty_into(&mut table);
        table.finish()
    }

    #[inline(never)]
    fn count_batch(&mut self) {
        const ALIVE: &str = "the thread runs until it is told to stop";
        match &mut self.counter {
            Counter::Undecided => {
                self.counter = Helper::start()
                    .map_or_else(|| Counter::Here(Table::default()), Counter::Helper);
                self.count_batch();
            }
            Counter::Here(table) => {
                self.batch.empty_into(table);
                self.len = table.len();
            }
            Counter::Helper(helper) => {
                let (empty, len) = helper.empty.recv().expect(ALIVE);
                helper
                    .full
                    .send(std::mem::replace(&mut self.batch, empty))
                    .expect(ALIVE);
                self.len = len;
            }
        }
    }
}
