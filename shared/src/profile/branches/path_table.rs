//! The hash table that every entry of every branch stack goes through.

use std::hash::BuildHasher;

use super::locate::{WINDOW_BITS, WindowOffset};
use super::{FirstSeen, Weight};
use crate::perfdata::{BranchFlags, BranchKind};

const INITIAL_SLOTS: usize = 1 << 12;
/// A larger table no longer fits in a core's cache.
const MAX_CACHED_SLOTS: usize = 1 << 15;
/// The slots of this many runs are prefetched together.
const PREFETCH_RUNS: usize = 256;

// The lowest bit of each field in `PathKey::fields`. The first two are part of the key so that
// entries without a prediction or a cycle count are never summed with entries that have one.
const HAS_PREDICTION: u32 = 0;
const IS_TIMED: u32 = 1;
const KIND: u32 = 2;
const LENGTH: u32 = 6;
const TO_WINDOW: u32 = FROM_WINDOW - WINDOW_BITS;
const FROM_WINDOW: u32 = 64 - WINDOW_BITS;

/// The identity of a path, packed into two words.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct PathKey {
    /// The low 32 bits of the branch's source, then those of its target.
    lows: u64,
    /// The windows of both, the range's length, the branch's kind and two flags.
    fields: u64,
}

impl PathKey {
    /// The branch's source and target.
    pub fn places(self) -> [WindowOffset; 2] {
        [
            WindowOffset {
                window: self.field(FROM_WINDOW, WINDOW_BITS),
                low: (self.lows >> 32) as u32,
            },
            WindowOffset {
                window: self.field(TO_WINDOW, WINDOW_BITS),
                low: self.lows as u32,
            },
        ]
    }

    pub fn length(self) -> u32 {
        self.field(LENGTH, TO_WINDOW - LENGTH)
    }

    pub fn kind(self) -> Option<BranchKind> {
        BranchKind::from_number(self.field(KIND, LENGTH - KIND) as u8)
    }

    fn field(self, first: u32, bits: u32) -> u32 {
        ((self.fields >> first) % (1 << bits)) as u32
    }
}

/// One execution of a path.
#[derive(Clone, Copy, Default)]
pub(super) struct PackedRun {
    /// The key lacks the fields that come from `flags`. [`Run::whole_key`] adds them.
    key: PathKey,
    flags: BranchFlags,
}

impl PackedRun {
    /// `length` is that of the range before the branch, and has at most 22 bits.
    #[inline(always)]
    pub fn new(from: WindowOffset, to: WindowOffset, length: u32, flags: BranchFlags) -> Self {
        let lows = u64::from(from.low) << 32 | u64::from(to.low);
        let windows = u64::from(from.window) << FROM_WINDOW | u64::from(to.window) << TO_WINDOW;
        PackedRun {
            key: PathKey {
                lows,
                fields: windows | u64::from(length) << LENGTH,
            },
            flags,
        }
    }

    #[inline(always)]
    fn whole_key(&self) -> PathKey {
        let from_flags = u64::from(self.flags.kind_number()) << KIND
            | u64::from(self.flags.cycles() != 0) << IS_TIMED
            | u64::from(self.flags.has_prediction()) << HAS_PREDICTION;
        PathKey {
            fields: self.key.fields | from_flags,
            ..self.key
        }
    }
}

/// A slot is empty if its count is 0. It is aligned so that it never spans two cache lines.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Slot(PathCounts);

/// The sums over the runs of one path.
#[derive(Clone, Copy, Default)]
pub(super) struct PathCounts {
    pub key: PathKey,
    count: u32,
    mispredicts: u32,
    cycles: u64,
}

impl PathCounts {
    pub fn weight(&self) -> Weight {
        let count = u64::from(self.count);
        let predictions = count * u64::from(self.key.field(HAS_PREDICTION, 1));
        let timed = count * u64::from(self.key.field(IS_TIMED, 1));

        Weight {
            count,
            mispredicts: (predictions > 0).then_some(self.mispredicts.into()),
            predictions,
            cycles: (timed > 0).then_some(self.cycles),
            timed,
        }
    }

    #[inline(always)]
    fn add(&mut self, flags: BranchFlags) {
        self.count += 1;
        self.mispredicts += u32::from(flags.mispredicted());
        self.cycles += u64::from(flags.cycles());
    }
}

/// A hash table of paths, with open addressing and linear probing.
pub(super) struct PathTable {
    slots: Vec<Slot>,
    /// When each slot's path first ran. Samples arrive in time order, so this is set on insertion.
    first_seen: Vec<FirstSeen>,
    len: usize,
    /// Paths whose 32-bit count was about to overflow. Their slots have restarted from zero.
    saturated: Vec<(PathCounts, FirstSeen)>,
    /// The hash's multipliers are random, so that no file can be crafted to cause collisions.
    multipliers: [u64; 2],
}

impl Default for PathTable {
    fn default() -> Self {
        let state = foldhash::quality::RandomState::default();
        PathTable {
            slots: vec![Slot::default(); INITIAL_SLOTS],
            first_seen: vec![FirstSeen::default(); INITIAL_SLOTS],
            len: 0,
            saturated: Vec::new(),
            multipliers: [1, 2].map(|n: u64| state.hash_one(n) | 1),
        }
    }
}

impl PathTable {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Counts `runs`. `time_of` gives the time of one by its index.
    pub fn add(&mut self, runs: &[PackedRun], time_of: impl Fn(usize) -> FirstSeen) {
        for (runs, first) in runs.chunks(PREFETCH_RUNS).zip((0..).step_by(PREFETCH_RUNS)) {
            if self.slots.len() > MAX_CACHED_SLOTS {
                self.prefetch(runs);
            }

            // The inner loop stops at each run whose path is new or saturated.
            let mut done = 0;
            while let Some(known) = count_known(&mut self.slots, self.multipliers, &runs[done..]) {
                let run = runs[done + known];
                let time = time_of(first + done + known);
                self.start_path(run.whole_key(), time).add(run.flags);
                done += known + 1;
            }
        }
    }

    /// Loads the home slot of each run into the cache. The loop has no branch to mispredict, so
    /// many cache misses are in flight at once.
    #[inline(always)]
    fn prefetch(&self, runs: &[PackedRun]) {
        let count = |run: &PackedRun| {
            let slot = home_slot(self.slots.len(), self.multipliers, run.key);
            self.slots[slot].0.count
        };
        std::hint::black_box(runs.iter().map(count).fold(0, u32::wrapping_add));
    }

    /// All paths, sorted so that those with the same source and target are adjacent.
    pub fn finish(self) -> Vec<(PathCounts, FirstSeen)> {
        let mut paths = self.saturated;
        paths.reserve_exact(self.len);
        paths.extend(occupied(self.slots, self.first_seen));

        paths.sort_unstable_by_key(|(path, _)| (path.key.fields >> TO_WINDOW, path.key.lows));
        paths
    }

    /// Gives `key` a slot with zero counts. If it had a saturated one, those counts are set aside.
    fn start_path(&mut self, key: PathKey, time: FirstSeen) -> &mut PathCounts {
        // While the table fits in the cache, it is kept so sparse that one probe is nearly always
        // enough.
        let min_slots_per_path = if self.slots.len() < MAX_CACHED_SLOTS {
            8
        } else {
            2
        };
        if self.len * min_slots_per_path >= self.slots.len() {
            self.grow();
        }

        let slot = find_slot(&self.slots, self.multipliers, key);
        let fresh = PathCounts {
            key,
            ..PathCounts::default()
        };
        let previous = std::mem::replace(&mut self.slots[slot].0, fresh);
        if previous.count == 0 {
            self.len += 1;
        } else {
            self.saturated.push((previous, self.first_seen[slot]));
        }

        self.first_seen[slot] = time;
        &mut self.slots[slot].0
    }

    fn grow(&mut self) {
        let size = self.slots.len() * 2;
        let slots = std::mem::replace(&mut self.slots, vec![Slot::default(); size]);
        let times = std::mem::replace(&mut self.first_seen, vec![FirstSeen::default(); size]);

        for (path, time) in occupied(slots, times) {
            let slot = find_slot(&self.slots, self.multipliers, path.key);
            self.slots[slot] = Slot(path);
            self.first_seen[slot] = time;
        }
    }
}

fn occupied(
    slots: Vec<Slot>,
    times: Vec<FirstSeen>,
) -> impl Iterator<Item = (PathCounts, FirstSeen)> {
    slots
        .into_iter()
        .map(|Slot(path)| path)
        .zip(times)
        .filter(|(path, _)| path.count > 0)
}

/// Counts `runs` up to the first whose path is new or saturated, and returns that run's index.
/// The loop makes no calls, so it keeps all of its state in registers.
#[inline(never)]
fn count_known(slots: &mut [Slot], multipliers: [u64; 2], runs: &[PackedRun]) -> Option<usize> {
    runs.iter().position(|run| {
        let path = &mut slots[find_slot(slots, multipliers, run.whole_key())].0;
        let has_room = (1..u32::MAX).contains(&path.count);
        if has_room {
            path.add(run.flags);
        }
        !has_room
    })
}

/// The slot that has `key`, or else the empty one where it belongs.
#[inline(always)]
fn find_slot(slots: &[Slot], multipliers: [u64; 2], key: PathKey) -> usize {
    let mut slot = home_slot(slots.len(), multipliers, key);
    while slots[slot].0.key != key && slots[slot].0.count > 0 {
        slot = (slot + 1) & (slots.len() - 1);
    }
    slot
}

/// The first slot to probe in a table of `slots` slots. It comes from the top bits of the hash, so
/// rehashing into a doubled table writes the slots in order.
#[inline(always)]
fn home_slot(slots: usize, [first, second]: [u64; 2], key: PathKey) -> usize {
    let sum = key
        .lows
        .wrapping_mul(first)
        .wrapping_add(key.fields >> LENGTH);
    // Without this second round, an unlucky multiplier makes evenly spaced keys form long clusters.
    ((sum ^ sum >> 32).wrapping_mul(second) >> (64 - slots.trailing_zeros())) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_goes_on_past_32_bits() {
        let mut table = PathTable::default();
        let run = PackedRun::new(
            WindowOffset::UNMAPPED,
            WindowOffset::UNMAPPED,
            7,
            BranchFlags::default(),
        );
        table.start_path(run.key, FirstSeen::default()).count = u32::MAX - 1;
        table.add(&[run; 6], |_| FirstSeen::default());

        let total: u64 = table
            .finish()
            .iter()
            .map(|(path, _)| u64::from(path.count))
            .sum();
        assert_eq!(total, u64::from(u32::MAX) + 5);
    }
}
