//! The hash table that every entry of every branch stack goes through.
//!
//! A path is a range together with the branch that ends it. Keying on both costs one update an entry where separate
//! tables of edges and ranges would cost two, and the entry's cycles belong to both anyway.

use std::hash::BuildHasher;

use super::locate::Place;

const FIRST_SLOTS: usize = 1 << 13;
const EMPTY: u32 = u32::MAX;
/// A table of more paths than this no longer fits in a core's cache, and is updated in batches.
const CACHED_PATHS: usize = 1 << 13;
const BATCH: usize = 128;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Key {
    pub from: Place,
    pub to: Place,
    /// Whatever else tells two paths apart.
    pub detail: u64,
}

pub(super) struct Path {
    pub key: Key,
    pub count: u64,
    pub mispredicts: u64,
    pub cycles: u64,
    /// Samples come in order of time, so this is the time of the one that added the path.
    pub first_time: u64,
}

/// One run of a path.
#[derive(Clone, Copy)]
pub(super) struct Run {
    pub key: Key,
    pub mispredicted: bool,
    pub cycles: u16,
    pub time: u64,
}

/// Open addressing over indices, kept at most a quarter full so that the first probe nearly always decides.
pub(super) struct Paths {
    list: Vec<Path>,
    batch: Vec<Run>,
    slots: Vec<u32>,
    shift: u32,
    /// Random, so that no file can be made to collide.
    multipliers: [u64; 3],
}

impl Default for Paths {
    fn default() -> Self {
        let state = foldhash::quality::RandomState::default();
        let multipliers = [1, 2, 3].map(|n: u64| state.hash_one(n) | 1);
        let (slots, shift) = (vec![EMPTY; FIRST_SLOTS], 64 - FIRST_SLOTS.ilog2());
        Paths { list: Vec::new(), batch: Vec::new(), slots, shift, multipliers }
    }
}

impl Paths {
    pub fn len(&self) -> usize {
        self.list.len()
    }

    #[inline(always)]
    pub fn add(&mut self, run: Run) {
        if self.list.len() <= CACHED_PATHS {
            return self.update(run);
        }
        self.batch.push(run);
        if self.batch.len() == BATCH {
            self.flush();
        }
    }

    pub fn finish(mut self) -> Vec<Path> {
        self.flush();
        self.list
    }

    /// Reads what the batch will need in loops that have no branch to mispredict, so that the cache misses overlap.
    #[inline(never)]
    fn flush(&mut self) {
        let mut batch = std::mem::take(&mut self.batch);
        let mut found = [0; BATCH];
        for (index, run) in found.iter_mut().zip(&batch) {
            *index = self.slots[self.home(run.key)] as usize;
        }
        if let Some(last) = self.list.len().checked_sub(1) {
            let paths = found.iter().map(|&index| &self.list[index.min(last)]);
            std::hint::black_box(paths.fold(0, |all, path| all ^ path.key.from.0 ^ path.cycles));
        }
        batch.drain(..).for_each(|run| self.update(run));
        self.batch = batch;
    }

    #[inline(always)]
    fn update(&mut self, Run { key, mispredicted, cycles, time }: Run) {
        let index = self.slots[self.home(key)];
        let path = match self.list.get_mut(index as usize) {
            Some(path) if path.key == key => path,
            _ => self.probe(key.from, key.to, key.detail, time),
        };
        path.count += 1;
        path.mispredicts += u64::from(mispredicted);
        path.cycles += u64::from(cycles);
    }

    #[inline(always)]
    fn home(&self, key: Key) -> usize {
        let [a, b, c] = self.multipliers;
        let sum = key.from.0.wrapping_mul(a).wrapping_add(key.to.0.wrapping_mul(b)).wrapping_add(key.detail);
        // Without this second round, evenly spaced keys fall into long runs under an unlucky multiplier.
        ((sum ^ sum >> 32).wrapping_mul(c) >> self.shift) as usize
    }

    /// Takes the key in parts, so that they can stay in registers in the caller's loop.
    #[cold]
    fn probe(&mut self, from: Place, to: Place, detail: u64, time: u64) -> &mut Path {
        let key = Key { from, to, detail };
        if self.list.len() >= self.slots.len() / 4 {
            self.grow();
        }
        let slot = self.slot_for(key);
        if self.slots[slot] == EMPTY {
            self.slots[slot] = self.list.len() as u32;
            self.list.push(Path { key, count: 0, mispredicts: 0, cycles: 0, first_time: time });
        }
        &mut self.list[self.slots[slot] as usize]
    }

    /// The slot that has `key`, or else the empty one where it belongs.
    fn slot_for(&self, key: Key) -> usize {
        let mut slot = self.home(key);
        while self.list.get(self.slots[slot] as usize).is_some_and(|path| path.key != key) {
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        slot
    }

    fn grow(&mut self) {
        (self.slots, self.shift) = (vec![EMPTY; self.slots.len() * 2], self.shift - 1);
        for index in 0..self.list.len() {
            let slot = self.slot_for(self.list[index].key);
            self.slots[slot] = index as u32;
        }
    }
}
