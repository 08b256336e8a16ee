//! The rules by which a branch stack becomes edges and ranges.

use super::locate::{Locator, Place};
use super::paths::{Key, Path, Paths, Run};
use super::{Address, Dropped, Edge, Profile, Range, Weight};
use crate::perfdata::{AddressSpaces, Branch, BranchKind, FileOffset, RuntimeAddress, Sample};

/// No compiler emits this much code without a taken branch: a longer range spans entries that were lost.
const MAX_RANGE: u64 = 1 << 20;

/// The low half of a key's `detail` is the length of the range before the branch, or one of these.
const NO_RANGE: u32 = u32::MAX;
const UNMAPPED_RANGE: u32 = u32::MAX - 1;
const BACKWARD_RANGE: u32 = u32::MAX - 2;
const LONG_RANGE: u32 = u32::MAX - 3;
/// The high half tells what is known of the entry, so that its sums never mix the known with the unknown.
const HAS_PREDICTION: u32 = 32;
const IS_TIMED: u32 = 33;
const KIND: u32 = 40;

/// The sums of a pass so far.
#[derive(Default)]
pub(super) struct Sums {
    pub locator: Locator,
    pub dropped: Dropped,
    paths: Paths,
    addresses: Paths,
}

impl Sums {
    /// How many distinct things are being counted.
    pub fn held(&self) -> usize {
        self.paths.len() + self.addresses.len()
    }

    /// Counts the address at which a sample was taken.
    #[inline]
    pub fn add_address(&mut self, spaces: &AddressSpaces, pid: Option<u32>, address: RuntimeAddress, time: u64) {
        let mut span = self.locator.enter(pid);
        let place = self.locator.locate(spaces, &mut span, address);
        self.addresses.add(Run {
            key: Key { from: place, to: place, detail: 0 },
            mispredicted: false,
            cycles: 0,
            time,
        });
    }

    /// Counts a sample's stack. Ranges need a stack that holds `every_branch` that was taken.
    pub fn add_stack(&mut self, spaces: &AddressSpaces, sample: &Sample, every_branch: bool, time: u64) {
        let mut entries = sample.branches.iter();
        let mut newest = entries.clone();
        if let (true, Some(first), Some(second)) = (every_branch, newest.next(), newest.next())
            && (first.from, first.to) == (second.from, second.to)
            && first.from < first.to
        {
            // A forward branch can't be taken twice with no other between.
            self.dropped.repeated_entries += 1;
            entries.next();
        }
        let mut span = self.locator.enter(sample.pid);
        // Where the older entry went, if it was kept.
        let mut begin = None;
        for entry in entries.rev() {
            if entry.is_wrong_path() || entry.from.0 | entry.to.0 == 0 {
                self.reject(entry.is_wrong_path());
                begin = None;
                continue;
            }
            let from = self.locator.locate(spaces, &mut span, entry.from);
            let length = match begin {
                None => NO_RANGE,
                Some(begin) if from != Place::UNMAPPED && (span.mapping_start..=entry.from.0).contains(&begin) => {
                    if entry.from.0 - begin <= MAX_RANGE {
                        (entry.from.0 - begin) as u32
                    } else {
                        LONG_RANGE
                    }
                }
                Some(begin) => why_no_range(spaces, sample.pid, RuntimeAddress(begin), entry.from),
            };
            let to = self.locator.locate(spaces, &mut span, entry.to);
            let key = Key { from, to, detail: detail(entry, length) };
            self.paths.add(Run { key, mispredicted: entry.mispredicted(), cycles: entry.cycles(), time });
            begin = every_branch.then_some(entry.to.0);
        }
    }

    #[cold]
    fn reject(&mut self, is_wrong_path: bool) {
        *if is_wrong_path { &mut self.dropped.wrong_path_entries } else { &mut self.dropped.empty_entries } += 1;
    }

    /// Takes the paths apart. The profile's lists are in no order, and hold a key many times.
    pub fn finish(self) -> Profile {
        let Sums { locator, mut dropped, paths, addresses } = self;
        let mut profile = Profile::default();
        for Path { key, count, mispredicts, cycles, first_time } in paths.finish() {
            let count_if = |bit: u32| count * (key.detail >> bit & 1);
            let (predictions, timed) = (count_if(HAS_PREDICTION), count_if(IS_TIMED));
            let (mispredicts, cycles) = ((predictions > 0).then_some(mispredicts), (timed > 0).then_some(cycles));
            let source = locator.resolve(key.from);
            profile.summary.branches += count;
            match source.zip(locator.resolve(key.to)) {
                Some(((from_module, from), (to_module, to))) => {
                    let weight = Weight { count, mispredicts, predictions, cycles, timed };
                    let kind = BranchKind::from_number((key.detail >> KIND) as u8);
                    profile.edges.push(Edge { from_module, from, to_module, to, weight, kind, first_time });
                }
                None => dropped.unmapped_edges += count,
            }
            match (key.detail as u32, source) {
                (NO_RANGE, _) => {}
                (BACKWARD_RANGE, _) => dropped.backward_ranges += count,
                (LONG_RANGE, _) => dropped.long_ranges += count,
                (length, Some((module, end))) if length != UNMAPPED_RANGE && end.0 >= length.into() => {
                    let begin = FileOffset(end.0 - u64::from(length));
                    profile.ranges.push(Range { module, begin, end, count, cycles, timed });
                }
                _ => dropped.unmapped_ranges += count,
            }
        }
        for Path { key, count, first_time, .. } in addresses.finish() {
            match locator.resolve(key.from) {
                Some((module, address)) => profile.addresses.push(Address { module, address, count, first_time }),
                None => dropped.unmapped_addresses += count,
            }
        }
        profile.summary.dropped = dropped;
        profile
    }
}

#[inline(always)]
fn detail(entry: Branch, length: u32) -> u64 {
    u64::from(length)
        | u64::from(entry.has_prediction()) << HAS_PREDICTION
        | u64::from(entry.cycles() != 0) << IS_TIMED
        | u64::from(entry.kind_number()) << KIND
}

#[cold]
fn why_no_range(spaces: &AddressSpaces, pid: Option<u32>, begin: RuntimeAddress, end: RuntimeAddress) -> u32 {
    let in_one_mapping = spaces.find(pid, end).is_some_and(|mapping| (mapping.start..mapping.end).contains(&begin));
    if in_one_mapping { BACKWARD_RANGE } else { UNMAPPED_RANGE }
}
