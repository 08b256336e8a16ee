//! Adding profiles together, and putting a profile's lists in their order.

use std::cmp::Reverse;

use foldhash::HashMap;

use super::branches::add_known;
use super::limits::{Error, MAX_SUMMED};
use super::{Edge, Profile, Summary};
use crate::address::FileOffset;
use crate::session::Module;

/// What makes two modules one: the build id, or without one the path.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Build(Vec<u8>),
    Path(String),
}

impl Module {
    fn identity(&self) -> Identity {
        match &self.build_id {
            Some(id) => Identity::Build(id.significant().into()),
            None => Identity::Path(self.path.clone()),
        }
    }

    /// What to add to this module's offsets to have them as `other`'s: each boot puts the kernel somewhere else.
    fn shift_to(&self, other: &Module) -> u64 {
        let anchors = self.anchor.as_ref().zip(other.anchor.as_ref());
        anchors.map_or(0, |(ours, theirs)| {
            theirs.address.0.wrapping_sub(ours.address.0)
        })
    }
}

/// Profiles that are being added up. Modules with one build id become one, whatever their paths; those with none go
/// by path.
#[derive(Default)]
pub struct Sum {
    profile: Profile,
    modules: HashMap<Identity, u32>,
    /// The profile's size when its lists were last summed. They may grow by a third before they are summed again, so
    /// that adding a profile takes time in proportion to its own size.
    summed_size: usize,
}

impl Sum {
    pub fn add(&mut self, mut other: Profile) -> Result<(), Error> {
        let sum = &mut self.profile;
        if sum.summary.recordings == 0 {
            self.modules = other
                .modules
                .iter()
                .map(Module::identity)
                .zip(0..)
                .collect();
            (self.summed_size, *sum) = (other.size(), other);
            return Ok(());
        }
        let target = |module: Module| {
            let index = *self
                .modules
                .entry(module.identity())
                .or_insert(sum.modules.len() as u32);
            let shift = sum
                .modules
                .get(index as usize)
                .map(|known| module.shift_to(known));
            sum.modules.extend(shift.is_none().then_some(module));
            (index, shift.unwrap_or(0))
        };
        let targets: Vec<_> = other.modules.drain(..).map(target).collect();
        other.renumber(&targets);
        sum.edges.extend(other.edges);
        sum.ranges.extend(other.ranges);
        sum.addresses.extend(other.addresses);
        sum.summary.merge(other.summary);
        if sum.size() > MAX_SUMMED.min(self.summed_size + self.summed_size / 3) {
            sum.sum_lists();
            self.summed_size = sum.size();
        }
        if self.summed_size > MAX_SUMMED {
            Err(Error::TooMuchToSum)
        } else {
            Ok(())
        }
    }

    pub fn finish(mut self) -> Profile {
        if self.profile.summary.recordings > 1 {
            self.profile.normalize();
        }
        self.profile
    }
}

impl Profile {
    fn size(&self) -> usize {
        self.edges.len() + self.ranges.len() + self.addresses.len()
    }

    /// Drops the modules that nothing touches, puts the hottest first, and sorts and sums the lists.
    pub(crate) fn normalize(&mut self) {
        let mut touched = vec![false; self.modules.len()];
        let no_samples = (!self.addresses.is_empty()).then_some(0);
        self.modules
            .iter_mut()
            .for_each(|module| (module.branches, module.samples) = (0, no_samples));
        for edge in &self.edges {
            self.modules[edge.from_module as usize].branches += edge.weight.count;
            (
                touched[edge.from_module as usize],
                touched[edge.to_module as usize],
            ) = (true, true);
        }
        self.ranges
            .iter()
            .for_each(|range| touched[range.module as usize] = true);
        for address in &self.addresses {
            *self.modules[address.module as usize]
                .samples
                .get_or_insert(0) += address.count;
            touched[address.module as usize] = true;
        }
        let mut kept: Vec<_> = self
            .modules
            .drain(..)
            .enumerate()
            .filter(|(old, _)| touched[*old])
            .collect();
        kept.sort_by_cached_key(|(_, m)| {
            (
                Reverse((m.branches, m.samples)),
                m.path.clone(),
                m.build_id.clone(),
            )
        });
        let mut targets = vec![(0, 0); touched.len()];
        for (old, module) in kept {
            targets[old].0 = self.modules.len() as u32;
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

    fn sum_lists(&mut self) {
        sum_by_key(&mut self.edges, Edge::ends, Edge::add);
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
                (sum.count, sum.first_time) = (
                    sum.count + address.count,
                    sum.first_time.min(address.first_time),
                );
            },
        );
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
fn sum_by_key<T, K: Ord>(list: &mut Vec<T>, key: impl Fn(&T) -> K, add: impl Fn(&mut T, &T)) {
    // The stable sort merges the stretches that are in order already.
    list.sort_by_key(&key);
    list.dedup_by(|item, sum| (key(item) == key(sum)).then(|| add(sum, item)).is_some());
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
        self.seconds = self
            .seconds
            .zip(other.seconds)
            .map(|(ours, theirs)| ours + theirs);
        self.dropped += other.dropped;
        self.processes.append(&mut other.processes);
        self.warnings.append(&mut other.warnings);
        self.events.append(&mut other.events);
        sum_by_key(
            &mut self.events,
            |event| {
                (
                    event.name.clone(),
                    event.branch_stacks,
                    event.every_branch,
                    event.stepped,
                )
            },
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
