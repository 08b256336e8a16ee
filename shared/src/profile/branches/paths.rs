//! Counts paths in batches, on a second thread if the platform has threads.
//!
//! A path is a range together with the branch that ends it. Keying on both costs one table update
//! per branch entry, where separate tables of edges and ranges would cost two. The entry's cycles
//! belong to both anyway.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

use super::FirstSeen;
use super::path_table::{PackedRun, PathCounts, PathTable};

/// A batch holds more runs than one record can, but few enough to stay in the cache.
const LOCAL_BATCH_RUNS: usize = 1 << 12;
/// Batches for the counting thread are larger, so that the two threads seldom wake each other.
const THREAD_BATCH_RUNS: usize = 1 << 14;
/// The reader can get this many batches ahead of the counting thread before it has to wait.
const SPARE_BATCHES: usize = 4;

/// Runs that wait to be counted.
struct Batch {
    runs: Vec<PackedRun>,
    /// How many of `runs` are in use.
    len: usize,
    /// For each sample, the index of its first run and its time.
    samples: Vec<(usize, FirstSeen)>,
}

impl Batch {
    fn new(size: usize) -> Self {
        Batch {
            runs: vec![PackedRun::default(); size],
            len: 0,
            samples: Vec::new(),
        }
    }

    fn drain_into(&mut self, table: &mut PathTable) {
        let time_of = |run: usize| {
            let next_sample = self.samples.partition_point(|&(first, _)| first <= run);
            let (_, time) = self.samples[next_sample - 1];
            time
        };
        table.add(&self.runs[..self.len], time_of);

        self.samples.clear();
        self.len = 0;
    }
}

/// A thread that owns the table. It sends each batch back empty, with the number of paths so far.
struct CountingThread {
    full: Sender<Batch>,
    empty: Receiver<(Batch, usize)>,
    thread: JoinHandle<PathTable>,
}

impl CountingThread {
    /// Returns `None` if no thread can be spawned, as in a browser.
    fn start() -> Option<CountingThread> {
        let (full_sender, full_receiver) = channel::<Batch>();
        let (empty_sender, empty_receiver) = channel();

        let count = move || {
            let mut table = PathTable::default();
            let spares =
                std::iter::repeat_with(|| Batch::new(THREAD_BATCH_RUNS)).take(SPARE_BATCHES);
            for mut batch in spares.chain(full_receiver) {
                batch.drain_into(&mut table);
                // Sending fails only if the pass has failed and dropped the receiver.
                let _ = empty_sender.send((batch, table.len()));
            }
            table
        };

        Some(CountingThread {
            full: full_sender,
            empty: empty_receiver,
            thread: std::thread::Builder::new().spawn(count).ok()?,
        })
    }
}

/// Which thread counts the batches.
enum TableOwner {
    /// No batch has been full yet. A short recording never needs a thread.
    Undecided,
    ThisThread(PathTable),
    OtherThread(CountingThread),
}

pub(super) struct Paths {
    batch: Batch,
    owner: TableOwner,
    len: usize,
}

impl Default for Paths {
    fn default() -> Self {
        Paths {
            batch: Batch::new(LOCAL_BATCH_RUNS),
            owner: TableOwner::Undecided,
            len: 0,
        }
    }
}

impl Paths {
    /// The number of distinct paths, not counting those that still wait in a batch.
    #[inline]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Starts a sample, and makes room for up to `runs` runs.
    #[inline]
    pub fn begin_sample(&mut self, runs: usize, time: FirstSeen) {
        if self.batch.len.max(self.batch.samples.len()) + runs > self.batch.runs.len() {
            self.count_batch();
        }
        self.batch.samples.push((self.batch.len, time));
    }

    #[inline]
    pub fn add(&mut self, run: PackedRun) {
        self.batch.runs[self.batch.len] = run;
        self.batch.len += 1;
    }

    /// Adds runs up to the first `None`, and returns how many it added.
    #[inline(always)]
    pub fn add_while(&mut self, runs: impl Iterator<Item = Option<PackedRun>>) -> usize {
        // Zipping with the unused part of the batch avoids a bounds check for each run.
        let places = self.batch.runs[self.batch.len..].iter_mut();
        let added = places
            .zip(runs)
            .map_while(|(place, run)| run.map(|run| *place = run))
            .count();
        self.batch.len += added;
        added
    }

    /// All paths, sorted so that those with the same source and target are adjacent.
    pub fn finish(mut self) -> Vec<(PathCounts, FirstSeen)> {
        let mut table = match self.owner {
            TableOwner::Undecided => PathTable::default(),
            TableOwner::ThisThread(table) => table,
            TableOwner::OtherThread(CountingThread { full, thread, .. }) => {
                // Closing the channel ends the thread's loop.
                drop(full);
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            }
        };

        self.batch.drain_into(&mut table);
        table.finish()
    }

    #[inline(never)]
    fn count_batch(&mut self) {
        const ALIVE: &str = "the thread runs until it is told to stop";

        match &mut self.owner {
            TableOwner::Undecided => {
                self.owner = match CountingThread::start() {
                    Some(thread) => TableOwner::OtherThread(thread),
                    None => TableOwner::ThisThread(PathTable::default()),
                };
                self.count_batch();
            }
            TableOwner::ThisThread(table) => {
                self.batch.drain_into(table);
                self.len = table.len();
            }
            TableOwner::OtherThread(thread) => {
                let (empty, len) = thread.empty.recv().expect(ALIVE);
                let full = std::mem::replace(&mut self.batch, empty);
                thread.full.send(full).expect(ALIVE);
                self.len = len;
            }
        }
    }
}
