//! Decoded instructions, kept from one path to the next.
//!
//! An entry is used only while its bytes are still in memory, so the cache stays right across
//! processes, and when code is rewritten. The program pushes it out of the CPU's caches between two
//! paths, so entries lie in the order in which they first ran, which the CPU can prefetch.

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

use super::super::memory::PAGE_SIZE;
use super::super::{End, Memory, Step};
use super::decode::{Decoded, instruction};

/// As many as a slot can number.
const MAX_ENTRIES: usize = 1 << 16;

pub struct Cache {
    entries: Vec<Decoded>,
    /// For each hash of an address, the newest entry with that hash.
    slots: Vec<u16>,
    /// The entry that was used last.
    last: usize,
}

impl Default for Cache {
    fn default() -> Self {
        Cache {
            entries: Vec::new(),
            slots: vec![0; 2 * MAX_ENTRIES],
            last: 0,
        }
    }
}

impl Cache {
    #[inline]
    pub fn decode(&mut self, ip: u64, memory: &mut Memory) -> Step<&Decoded> {
        let (bytes, available) = memory.code(ip)?;
        let fits = |index: usize| {
            self.entries
                .get(index)
                .is_some_and(|it| it.is_at(ip, bytes, available))
        };

        let mut index = self.last + 1;
        if !fits(index) {
            let slot = (ip ^ ip >> 17) as usize % (2 * MAX_ENTRIES);
            index = self.slots[slot].into();
            self.prefetch(index);
            if !fits(index) {
                index = self.insert(slot, decode_afresh(ip, bytes, available, memory)?);
            }
        }
        self.last = index;
        Ok(&self.entries[index])
    }

    /// Asks for the next few entries at once, and not for each when it is missed.
    #[inline]
    fn prefetch(&self, index: usize) {
        let start = self.entries.as_ptr().wrapping_add(index).cast::<i8>();
        for line in 1..8 {
            // SAFETY: a prefetch reads nothing, so any address will do.
            unsafe { _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(64 * line)) };
        }
    }

    fn insert(&mut self, slot: usize, decoded: Decoded) -> usize {
        if self.entries.len() == MAX_ENTRIES {
            self.entries.clear();
        }
        let index = self.entries.len();
        self.entries.push(decoded);
        self.slots[slot] = index as u16;
        index
    }
}

#[cold]
fn decode_afresh(ip: u64, bytes: u128, available: usize, memory: &mut Memory) -> Step<Decoded> {
    let next = ip.wrapping_add(available as u64);
    let reaches_next_page = (1..16).contains(&available) && next.is_multiple_of(PAGE_SIZE as u64);
    match instruction(ip, &bytes.to_le_bytes()[..available]) {
        Err(End::UnknownCode) if reaches_next_page => {
            let (rest, more) = memory.code(next)?;
            let bytes = bytes & ((1 << (8 * available)) - 1) | rest << (8 * available);
            let whole = instruction(ip, &bytes.to_le_bytes()[..(available + more).min(16)])?;
            Ok(Decoded::new(&whole, bytes))
        }
        decoded => Ok(Decoded::new(&decoded?, bytes)),
    }
}
