//! The hash table that every entry of every branch stack goes through.

use std::hash::BuildHasher;

use super::locate::{Place, WINDOW_BITS};
use super::{FirstSeen, Weight};
use crate::perfdata::{BranchFlags, BranchKind};

const FIRST_SLOTS: usize = 1 << 12;
/// A larger table no longer fits in a core's cache.
const CACHED_SLOTS: usize = 1 << 15;
/// As many runs as have their slots fetched together.
const FETCHED: usize = 256;

/// The first bit of each field of a key's second word. With the first two, no sum mixes the known with the unknown.
const HAS_PREDICTION: u32 = 0;
const IS_TIMED: u32 = 1;
const KIND: u32 = 2;
const LENGTH: u32 = 6;
const TO_WINDOW: u32 = FROM_WINDOW - WINDOW_BITS;
const FROM_WINDOW: u32 = 64 - WINDOW_BITS;

/// What tells two paths apart, in two words.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Key {
    lows: u64,
    fields: u64,
}

impl Key {
    pub fn places(self) -> [Place; 2] {
        [
            Place {
                window: self.field(FROM_WINDOW, WINDOW_BITS),
                low: (self.lows >> 32) as u32,
            },
            Place {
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

/// One run of a path.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    /// Without what the flags tell.
    key: Key,
    flags: BranchFlags,
}

impl Run {
    /// `length` is that of the range before the branch, and has at most 22 bits.
    #[inline(always)]
    pub fn new(from: Place, to: Place, length: u32, flags: BranchFlags) -> Self {
        let lows = u64::from(from.low) << 32 | u64::from(to.low);
        let windows = u64::from(from.window) << FROM_WINDOW | u64::from(to.window) << TO_WINDOW;
        Run {
            key: Key {
                lows,
                fields: windows | u64::from(length) << LENGTH,
            },
            flags,
        }
    }

    #[inline(always)]
    fn whole_key(&self) -> Key {
        let told = u64::from(self.flags.kind_number()) << KIND
            | u64::from(self.flags.cycles() != 0) << IS_TIMED
            | u64::from(self.flags.has_prediction()) << HAS_PREDICTION;
        Key {
            fields: self.key.fields | told,
            ..self.key
        }
    }
}

/// A path's place in the table, which never spans two cache lines. It is empty if the count is 0.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct Slot(Path);

#[derive(Clone, Copy, Default)]
pub(super) struct Path {
    pub key: Key,
    count: u32,
    mispredicts: u32,
    cycles: u64,
}

impl Path {
    pub fn weight(&self) -> Weight {
        let count = u64::from(self.count);
        let [predictions, timed] =
            [HAS_PREDICTION, IS_TIMED].map(|bit| count * u64::from(self.key.field(bit, 1)));
        let mispredicts = (predictions > 0).then_some(self.mispredicts.into());
        Weight {
            count,
            mispredicts,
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

/// Open addressing, with linear probing.
pub(super) struct Table {
    slots: Vec<Slot>,
    /// For each slot. Samples come in order of time, so it is that of the one that added the path.
    first_seen: Vec<FirstSeen>,
    len: usize,
    /// The paths whose counts were full, and have begun again.
    full: Vec<(Path, FirstSeen)>,
    /// Random, so that no file can be made to collide.
    multipliers: [u64; 2],
}

impl Default for Table {
    fn default() -> Self {
        let state = foldhash::quality::RandomState::default();
        Table {
            slots: vec![Slot::default(); FIRST_SLOTS],
            first_seen: vec![FirstSeen::default(); FIRST_SLOTS],
            len: 0,
            full: Vec::new(),
            multipliers: [1, 2].map(|n: u64| state.hash_one(n) | 1),
        }
    }
}

impl Table {
    pub fn len(&self) -> usize {
        self.len
    }

    /// Counts `runs`. `time_of` gives the time of one by its index.
    pub fn add(&mut self, runs: &[Run], time_of: impl Fn(usize) -> FirstSeen) {
        for (runs, first) in runs.chunks(FETCHED).zip((0..).step_by(FETCHED)) {
            if self.slots.len() > CACHED_SLOTS {
                // With no branch to mispredict, this has many cache misses under way at once.
                let count = |run: &Run| {
                    self.slots[home(self.slots.len(), self.multipliers, run.key)]
                        .0
                        .count
                };
                std::hint::black_box(runs.iter().map(count).fold(0, u32::wrapping_add));
            }
            let mut done = 0;
            while let Some(known) = add_known(&mut self.slots, self.multipliers, &runs[done..]) {
                let run = runs[done + known];
                self.begin(run.whole_key(), time_of(first + done + known))
                    .add(run.flags);
                done += known + 1;
            }
        }
    }

    /// The paths, with those that have the same two places next to each other.
    pub fn finish(self) -> Vec<(Path, FirstSeen)> {
        let mut paths = self.full;
        paths.reserve_exact(self.len);
        paths.extend(in_use(self.slots, self.first_seen));
        paths.sort_unstable_by_key(|(path, _)| (path.key.fields >> TO_WINDOW, path.key.lows));
        paths
    }

    /// Gives `key` a path that has room for a run.
    fn begin(&mut self, key: Key, time: FirstSeen) -> &mut Path {
        // While that is cheap, the table is so sparse that the first probe nearly always decides.
        let slots_for_each = if self.slots.len() < CACHED_SLOTS {
            8
        } else {
            2
        };
        if self.len * slots_for_each >= self.slots.len() {
            self.grow();
        }
        let slot = find(&self.slots, self.multipliers, key);
        match std::mem::replace(
            &mut self.slots[slot].0,
            Path {
                key,
                ..Path::default()
            },
        ) {
            Path { count: 0, .. } => self.len += 1,
            full => self.full.push((full, self.first_seen[slot])),
        }
        self.first_seen[slot] = time;
        &mut self.slots[slot].0
    }

    fn grow(&mut self) {
        let size = self.slots.len() * 2;
        let slots = std::mem::replace(&mut self.slots, vec![Slot::default(); size]);
        let times = std::mem::replace(&mut self.first_seen, vec![FirstSeen::default(); size]);
        for (path, time) in in_use(slots, times) {
            let slot = find(&self.slots, self.multipliers, path.key);
            (self.slots[slot], self.first_seen[slot]) = (Slot(path), time);
        }
    }
}

fn in_use(slots: Vec<Slot>, times: Vec<FirstSeen>) -> impl Iterator<Item = (Path, FirstSeen)> {
    slots
        .into_iter()
        .map(|Slot(path)| path)
        .zip(times)
        .filter(|(path, _)| path.count > 0)
}

/// Counts `runs` up to the first that has no path with room, and gives its index. Making no call, the loop keeps all
/// that it needs in registers.
#[inline(never)]
fn add_known(slots: &mut [Slot], multipliers: [u64; 2], runs: &[Run]) -> Option<usize> {
    runs.iter().position(|run| {
        let path = &mut slots[find(slots, multipliers, run.whole_key())].0;
        let has_room = (1..u32::MAX).contains(&path.count);
        if has_room {
            path.add(run.flags);
        }
        !has_room
    })
}

/// The slot that has `key`, or else the empty one where it belongs.
#[inline(always)]
fn find(slots: &[Slot], multipliers: [u64; 2], key: Key) -> usize {
    let mut slot = home(slots.len(), multipliers, key);
    while slots[slot].0.key != key && slots[slot].0.count > 0 {
        slot = (slot + 1) & (slots.len() - 1);
    }
    slot
}

/// The first of `slots` to try. It goes by the top bits, so a table is filled in order when it doubles.
#[inline(always)]
fn home(slots: usize, [first, second]: [u64; 2], key: Key) -> usize {
    let sum = key
        .lows
        .wrapping_mul(first)
        .wrapping_add(key.fields >> LENGTH);
    // Without this second round, evenly spaced keys fall into long runs under an unlucky multiplier.
    ((sum ^ sum >> 32).wrapping_mul(second) >> (64 - slots.trailing_zeros())) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_goes_on_past_32_bits() {
        let (mut table, run) = (
            Table::default(),
            Run::new(Place::UNMAPPED, Place::UNMAPPED, 7, BranchFlags::default()),
        );
        table.begin(run.key, FirstSeen::default()).count = u32::MAX - 1;
        table.add(&[run; 6], |_| FirstSeen::default());
        let total: u64 = table
            .finish()
            .iter()
            .map(|(path, _)| u64::from(path.count))
            .sum();
        assert_eq!(total, u64::from(u32::MAX) + 5);
    }
}
