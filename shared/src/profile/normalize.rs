//! Putting a profile's modules and lists in their order.

use std::cmp::Reverse;

use super::branches::add_known;
use super::{Edge, Profile, SampledAddress};
use crate::address::{FileOffset, ModuleId, Spot};

/// What becomes of a module: its new number, and what is added to its offsets.
#[derive(Clone, Copy, Default)]
pub(super) struct Target {
    pub module: ModuleId,
    pub shift: u64,
}

impl Profile {
    /// Drops the modules that nothing touches, puts the hottest first, and sorts and sums the
    /// lists.
    pub(crate) fn normalize(&mut self) {
        let touched = self.count_modules();
        let modules = std::mem::take(&mut self.modules).into_iter().enumerate();
        let mut kept: Vec<_> = modules.filter(|(old, _)| touched[*old]).collect();
        kept.sort_by_cached_key(|(_, module)| {
            (
                Reverse((module.branches, module.samples)),
                module.path.clone(),
                module.build_id.clone(),
            )
        });

        let mut targets = vec![Target::default(); touched.len()];
        for (old, module) in kept {
            targets[old].module = self.modules.len() as u32;
            self.modules.push(module);
        }
        self.renumber(&targets);
        self.sum_lists();

        let processes = &mut self.summary.processes;
        sum_by_key(
            processes,
            |process| (process.pid, process.name.clone()),
            |sum, more| sum.samples += more.samples,
        );
        processes.sort_by_key(|process| Reverse(process.samples));
    }

    /// Gives each module its counts of branches and of sample records, and tells which have any
    /// part in the profile.
    fn count_modules(&mut self) -> Vec<bool> {
        let mut touched = vec![false; self.modules.len()];
        for module in &mut self.modules {
            module.branches = 0;
            module.samples = (!self.addresses.is_empty()).then_some(0);
        }

        for edge in &self.edges {
            self.modules[edge.from_module as usize].branches += edge.weight.count;
            touched[edge.from_module as usize] = true;
            touched[edge.to_module as usize] = true;
        }
        for range in &self.ranges {
            touched[range.module as usize] = true;
        }
        let counts_records = self.counts_records();
        for address in &self.addresses {
            let module = address.spot.module as usize;
            touched[module] = true;
            if counts_records[address.event.0 as usize] {
                *self.modules[module].samples.get_or_insert(0) += address.sum.samples;
            }
        }
        for module in self.stacks.frames.iter().filter_map(|frame| frame.module) {
            touched[module as usize] = true;
        }
        touched
    }

    /// For each event, whether its samples count as records. The members of a group share their
    /// leader's, so one of them counts only where the filter has left all leaders out.
    pub(crate) fn counts_records(&self) -> Vec<bool> {
        let mut counts: Vec<bool> = self
            .events
            .iter()
            .map(|event| event.has_records && event.is_admitted)
            .collect();
        if !counts.contains(&true)
            && let Some(member) = self.events.iter().position(|event| event.is_admitted)
        {
            counts[member] = true;
        }
        counts
    }

    pub(super) fn sum_lists(&mut self) {
        sum_by_key(&mut self.edges, Edge::ends, Edge::add);
        sum_by_key(
            &mut self.ranges,
            |range| (range.module, range.begin, range.end),
            |sum, range| {
                sum.count += range.count;
                sum.timed += range.timed;
                sum.cycles = add_known(sum.cycles, range.cycles);
            },
        );
        sum_by_key(
            &mut self.addresses,
            |address| (address.spot, address.event),
            SampledAddress::add,
        );
    }

    /// Moves all that is in each module to its target.
    pub(super) fn renumber(&mut self, targets: &[Target]) {
        let moved = |module: ModuleId, offset: FileOffset| {
            let Target { module, shift } = targets[module as usize];
            Spot {
                module,
                offset: FileOffset(offset.0.wrapping_add(shift)),
            }
        };

        for edge in &mut self.edges {
            Spot {
                module: edge.from_module,
                offset: edge.from,
            } = moved(edge.from_module, edge.from);
            Spot {
                module: edge.to_module,
                offset: edge.to,
            } = moved(edge.to_module, edge.to);
        }
        for range in &mut self.ranges {
            range.end = moved(range.module, range.end).offset;
            Spot {
                module: range.module,
                offset: range.begin,
            } = moved(range.module, range.begin);
        }
        for address in &mut self.addresses {
            address.spot = moved(address.spot.module, address.spot.offset);
        }
        for frame in &mut self.stacks.frames {
            if let Some(module) = frame.module {
                let spot = moved(module, FileOffset(frame.address));
                frame.module = Some(spot.module);
                frame.address = spot.offset.0;
            }
        }
    }
}

/// Sorts `list` by `key`, and folds the items that share one into the first of them.
pub(crate) fn sum_by_key<T, K: Ord>(
    list: &mut Vec<T>,
    key: impl Fn(&T) -> K,
    add: impl Fn(&mut T, &T),
) {
    // The stable sort merges the stretches that are in order already.
    list.sort_by_key(&key);
    list.dedup_by(|item, sum| {
        let is_same = key(item) == key(sum);
        if is_same {
            add(sum, item);
        }
        is_same
    });
}
