//! Adding profiles together, and putting a profile's lists in their order.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::profile::add_known;
use super::{Module, Profile, Summary};
use crate::perfdata::FileOffset;

/// What makes two modules one: the build id, or without one the path.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Build(&'a [u8]),
    Path(&'a str),
}

impl Module {
    fn identity(&self) -> Identity<'_> {
        self.build_id.as_ref().map_or(Identity::Path(&self.path), |id| Identity::Build(id.significant()))
    }

    /// What to add to this module's offsets to have them as `other`'s: each boot puts the kernel somewhere else.
    fn shift_to(&self, other: &Module) -> u64 {
        let anchors = self.anchor.as_ref().zip(other.anchor.as_ref());
        anchors.map_or(0, |(ours, theirs)| theirs.address.0.wrapping_sub(ours.address.0))
    }
}

impl Profile {
    /// Adds `other`. Modules with one build id become one, whatever their paths; those with none go by path.
    pub fn merge(&mut self, mut other: Profile) {
        if self.summary.recordings == 0 {
            *self = other;
            return;
        }
        let (mut targets, known) = (Vec::new(), self.modules.len());
        self.modules.append(&mut other.modules);
        let mut first_of = HashMap::default();
        for (index, module) in self.modules.iter().enumerate() {
            let first = *first_of.entry(module.identity()).or_insert(index);
            if index >= known {
                targets.push((first as u32, module.shift_to(&self.modules[first])));
            }
        }
        other.renumber(&targets);
        self.edges.append(&mut other.edges);
        self.ranges.append(&mut other.ranges);
        self.addresses.append(&mut other.addresses);
        self.summary.merge(other.summary);
        self.normalize();
    }

    /// Drops the modules that nothing touches, puts the hottest first, and sorts and sums the lists.
    pub(super) fn normalize(&mut self) {
        let mut touched = vec![false; self.modules.len()];
        self.modules.iter_mut().for_each(|module| (module.branches, module.samples) = (0, 0));
        for edge in &self.edges {
            self.modules[edge.from_module as usize].branches += edge.weight.count;
            (touched[edge.from_module as usize], touched[edge.to_module as usize]) = (true, true);
        }
        self.ranges.iter().for_each(|range| touched[range.module as usize] = true);
        for address in &self.addresses {
            self.modules[address.module as usize].samples += address.count;
            touched[address.module as usize] = true;
        }
        let mut kept: Vec<_> = self.modules.drain(..).enumerate().filter(|(old, _)| touched[*old]).collect();
        kept.sort_by_cached_key(|(_, m)| (Reverse((m.branches, m.samples)), m.path.clone(), m.build_id.clone()));
        let mut targets = vec![(0, 0); touched.len()];
        for (old, module) in kept {
            targets[old].0 = self.modules.len() as u32;
            self.modules.push(module);
        }
        self.renumber(&targets);

        sum_by_key(
            &mut self.edges,
            |edge| (edge.from_module, edge.from, edge.to_module, edge.to),
            |sum, edge| {
                sum.weight += edge.weight;
                sum.first_time = sum.first_time.min(edge.first_time);
                sum.kind = sum.kind.max(edge.kind);
            },
        );
        sum_by_key(
            &mut self.ranges,
            |range| (range.module, range.begin, range.end),
            |sum, range| {
                (sum.count, sum.timed) = (sum.count + range.count, sum.timed + range.timed);
                sum.cycles = add_known(sum.cycles, range.cycles);
            },
        );
        sum_by_key(
            &mut self.addresses,
            |address| (address.module, address.address),
            |sum, address| {
                (sum.count, sum.first_time) = (sum.count + address.count, sum.first_time.min(address.first_time));
            },
        );
        let processes = &mut self.summary.processes;
        sum_by_key(processes, |process| (process.pid, process.name.clone()), |sum, more| sum.samples += more.samples);
        processes.sort_by_key(|process| Reverse(process.samples));
    }

    /// Gives each module the number in `targets`, and moves its offsets by the amount beside that.
    fn renumber(&mut self, targets: &[(u32, u64)]) {
        let place = |module: u32, offset: FileOffset| {
            let (module, shift) = targets[module as usize];
            (module, FileOffset(offset.0.wrapping_add(shift)))
        };
        for edge in &mut self.edges {
            (edge.from_module, edge.from) = place(edge.from_module, edge.from);
            (edge.to_module, edge.to) = place(edge.to_module, edge.to);
        }
        for range in &mut self.ranges {
            range.end = place(range.module, range.end).1;
            (range.module, range.begin) = place(range.module, range.begin);
        }
        for address in &mut self.addresses {
            (address.module, address.address) = place(address.module, address.address);
        }
    }
}

/// Sorts `list` by `key`, and folds the items that share one into the first of them.
pub(super) fn sum_by_key<T, K: Ord>(list: &mut Vec<T>, key: impl Fn(&T) -> K, add: impl Fn(&mut T, &T)) {
    list.sort_unstable_by_key(&key);
    list.dedup_by(|item, sum| (key(item) == key(sum)).then(|| add(sum, item)).is_some());
    list.shrink_to_fit();
}

impl Summary {
    fn merge(&mut self, mut other: Summary) {
        fn keep_if_same<T: PartialEq + Default>(ours: &mut T, theirs: &T) {
            if ours != theirs {
                *ours = T::default();
            }
        }
        self.recordings += other.recordings;
        self.samples += other.samples;
        self.branches += other.branches;
        self.seconds = self.seconds.zip(other.seconds).map(|(ours, theirs)| ours + theirs);
        self.dropped += other.dropped;
        self.processes.append(&mut other.processes);
        self.warnings.append(&mut other.warnings);
        self.events.append(&mut other.events);
        sum_by_key(
            &mut self.events,
            |event| (event.name.clone(), event.branch_stacks, event.every_branch, event.stepped),
            |sum, event| sum.samples += event.samples,
        );
        let (ours, theirs) = (&mut self.info, &other.info);
        keep_if_same(&mut ours.host, &theirs.host);
        keep_if_same(&mut ours.kernel, &theirs.kernel);
        keep_if_same(&mut ours.recorder, &theirs.recorder);
        keep_if_same(&mut ours.arch, &theirs.arch);
        keep_if_same(&mut ours.cpus, &theirs.cpus);
        keep_if_same(&mut ours.cpu, &theirs.cpu);
        keep_if_same(&mut ours.cpu_id, &theirs.cpu_id);
        keep_if_same(&mut ours.command, &theirs.command);
    }
}
