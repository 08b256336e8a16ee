//! The rules by which a branch stack becomes edges and ranges.

use super::locate::{Locator, Span, WindowOffset};
use super::path_table::PackedRun;
use super::paths::Paths;
use super::{Edge, ExecutedRange, Weight};
use crate::address::{FileOffset, RuntimeAddress};
use crate::perfdata::{Branch, BranchStack, Sample};
use crate::profile::{Dropped, FirstSeen, Profile, SumError};
use crate::session::AddressSpaces;

/// No compiler emits this much code without a taken branch: a longer range spans entries that were
/// lost.
const MAX_RANGE: u32 = 1 << 20;

/// In place of the length of the range before a branch, why there is none.
const NO_RANGE: u32 = MAX_RANGE + 1;
const UNMAPPED_RANGE: u32 = MAX_RANGE + 2;
const BACKWARD_RANGE: u32 = MAX_RANGE + 3;
const LONG_RANGE: u32 = MAX_RANGE + 4;

/// The edges and ranges of a pass so far.
#[derive(Default)]
pub(crate) struct BranchSums {
    locator: Locator,
    dropped: Dropped,
    paths: Paths,
}

impl BranchSums {
    /// How many distinct things are being counted.
    pub fn held(&self) -> usize {
        self.paths.len()
    }

    /// How many windows of modules the branches have touched.
    pub fn windows(&self) -> usize {
        self.locator.windows()
    }

    /// To be called when any mapping changes.
    pub fn forget_mappings(&mut self) {
        self.locator.forget();
    }

    /// Counts a sample's branch stack. Ranges need one that holds `every_branch` that was taken.
    #[inline]
    pub fn add(
        &mut self,
        spaces: &AddressSpaces,
        sample: &Sample,
        every_branch: bool,
        time: FirstSeen,
    ) {
        let mut stack = sample.branches;
        let mut newest = stack.iter();
        if newest.len() == 0 {
            return;
        }

        if let (true, Some(first), Some(second)) = (every_branch, newest.next(), newest.next())
            && (first.from, first.to) == (second.from, second.to)
            && first.from < first.to
        {
            // A forward branch can't be taken twice with no other between.
            self.dropped.repeated_entries += 1;
            stack = stack.without_newest();
        }
        self.locator.enter(sample.pid);
        self.paths.begin_sample(stack.iter().len(), time);
        // Where the older entry went, if it was kept.
        let mut begin = None;
        while let Some(entry) = stack.iter().next_back() {
            stack = stack.without_oldest(1);
            self.add_entry(spaces, sample.pid, begin, entry);
            begin = (every_branch && is_kept(entry)).then_some(entry.to);
            if let Some(begin) = &mut begin {
                stack = stack.without_oldest(add_usual_entries(
                    &mut self.paths,
                    self.locator.latest(),
                    begin,
                    stack,
                ));
            }
        }
    }

    /// Counts any entry. `begin` is where the older one went.
    #[inline]
    fn add_entry(
        &mut self,
        spaces: &AddressSpaces,
        pid: Option<u32>,
        begin: Option<RuntimeAddress>,
        entry: Branch,
    ) {
        if !is_kept(entry) {
            if entry.flags.is_wrong_path() {
                self.dropped.wrong_path_entries += 1;
            } else {
                self.dropped.empty_entries += 1;
            }
            return;
        }

        let from = self.locator.locate(spaces, entry.from);
        let up_to_source = self.locator.latest().mapping_start..=entry.from.0;
        let length = match begin {
            None => NO_RANGE,
            Some(_) if from == WindowOffset::UNMAPPED => UNMAPPED_RANGE,
            Some(begin) if up_to_source.contains(&begin.0) => {
                length(begin, entry.from).unwrap_or(LONG_RANGE)
            }
            Some(begin) => match spaces.find(pid, entry.from) {
                Some(mapping) if (mapping.start..mapping.end).contains(&begin) => BACKWARD_RANGE,
                _ => UNMAPPED_RANGE,
            },
        };

        self.paths.add(PackedRun::new(
            from,
            self.locator.locate(spaces, entry.to),
            length,
            entry.flags,
        ));
    }

    /// Takes the paths apart. The profile's lists are in no order, and may hold a key several
    /// times.
    pub fn finish(self, max_paths: usize) -> Result<Profile, SumError> {
        let BranchSums {
            locator,
            mut dropped,
            paths,
        } = self;
        let mut profile = Profile::default();
        let paths = paths.finish();
        if paths.len() > max_paths {
            return Err(SumError::TooManyPaths);
        }

        for (path, first_time) in paths {
            let key = path.key;
            let weight = path.weight();
            let Weight {
                count,
                cycles,
                timed,
                ..
            } = weight;
            let [source, target] = key.places().map(|place| locator.resolve(place));
            profile.summary.branches += count;

            if let Some(((from_module, from), (to_module, to))) = source.zip(target) {
                let edge = Edge {
                    from_module,
                    from,
                    to_module,
                    to,
                    weight,
                    kind: key.kind(),
                    first_time,
                };
                match profile.edges.last_mut() {
                    Some(last) if last.ends() == edge.ends() => last.add(&edge),
                    _ => profile.edges.push(edge),
                }
            } else {
                dropped.unmapped_edges += count;
            }

            match (key.length(), source) {
                (NO_RANGE, _) => {}
                (BACKWARD_RANGE, _) => dropped.backward_ranges += count,
                (LONG_RANGE, _) => dropped.long_ranges += count,
                (length, Some((module, end)))
                    if length != UNMAPPED_RANGE && end.0 >= length.into() =>
                {
                    let begin = FileOffset(end.0 - u64::from(length));
                    profile.ranges.push(ExecutedRange {
                        module,
                        begin,
                        end,
                        count,
                        cycles,
                        timed,
                    });
                }
                _ => dropped.unmapped_ranges += count,
            }
        }

        profile.summary.dropped = dropped;
        Ok(profile)
    }
}

/// The short way, which nearly all entries take. Counts the oldest entries of `stack` for as long
/// as they are kept and have both ends and their range in `span`, and gives their number. `begin`
/// follows where each went.
#[inline(never)]
fn add_usual_entries(
    paths: &mut Paths,
    span: Span,
    begin: &mut RuntimeAddress,
    stack: BranchStack,
) -> usize {
    let mut last = *begin;
    if !span.holds(last) {
        return 0;
    }
    let added = paths.add_while(stack.iter().rev().map(|entry| {
        let is_usual = is_kept(entry) && span.holds(entry.from) && span.holds(entry.to);
        let length = length(last, entry.from).filter(|_| is_usual)?;
        last = entry.to;
        Some(PackedRun::new(
            span.place(entry.from),
            span.place(entry.to),
            length,
            entry.flags,
        ))
    }));
    *begin = last;
    added
}

#[inline(always)]
fn is_kept(entry: Branch) -> bool {
    !entry.flags.is_wrong_path() && entry.from.0 | entry.to.0 != 0
}

/// The length of a range, unless it is backward or too long.
#[inline(always)]
fn length(begin: RuntimeAddress, end: RuntimeAddress) -> Option<u32> {
    let length = end.0.wrapping_sub(begin.0);
    (length <= MAX_RANGE.into()).then_some(length as u32)
}
