//! The mappings of one process.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::address::{FileOffset, ModuleId, RuntimeAddress};

/// Once a space has laid more mappings than this over its shared layer, it copies that layer.
const MAX_OVERLAY_MAPPINGS: usize = 256;

/// A range of addresses at which a part of one module is mapped.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mapping {
    pub start: RuntimeAddress,
    /// The first address past the mapping.
    pub end: RuntimeAddress,
    /// The file offset that is mapped at `start`.
    pub offset: FileOffset,
    /// The caller's number for the module.
    pub module: ModuleId,
}

impl Mapping {
    /// The file offset that is mapped at `address`.
    pub fn offset_of(&self, address: RuntimeAddress) -> FileOffset {
        let distance = address.0.wrapping_sub(self.start.0);
        FileOffset(self.offset.0.wrapping_add(distance))
    }

    fn starting_at(self, start: RuntimeAddress) -> Mapping {
        Mapping {
            start,
            offset: self.offset_of(start),
            ..self
        }
    }
}

/// Mappings that don't overlap, keyed by their start address.
#[derive(Clone, Default)]
pub(super) struct Layer(BTreeMap<RuntimeAddress, Mapping>);

impl Layer {
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// The mapping at `address`, with this layer laid over the one that `below` finds there.
    pub fn over(
        &self,
        address: RuntimeAddress,
        below: impl FnOnce() -> Option<Mapping>,
    ) -> Option<Mapping> {
        let own = self.before(address);
        if own.is_some_and(|own| address < own.end) {
            return own;
        }

        // This layer's mappings on either side of `address` hide parts of the one below.
        let below = below()?;
        let start = own.map_or(below.start, |own| own.end.max(below.start));
        let next_own = self.0.range(address..below.end).next();
        let end = next_own.map_or(below.end, |(&next_start, _)| next_start);
        Some(Mapping {
            end,
            ..below.starting_at(start)
        })
    }

    /// Removes what lies in the range of `mapping`.
    pub fn clear(&mut self, mapping: Mapping) {
        self.insert(mapping);
        self.0.remove(&mapping.start);
    }

    /// The last mapping that starts at or before `address`.
    fn before(&self, address: RuntimeAddress) -> Option<Mapping> {
        self.0
            .range(..=address)
            .next_back()
            .map(|(_, mapping)| *mapping)
    }

    /// Adds a mapping. Of those that it overlaps, only the parts outside it are kept.
    pub fn insert(&mut self, new: Mapping) {
        while let Some((_, &old)) = self.0.range(..new.end).next_back()
            && old.end > new.start
        {
            self.0.remove(&old.start);
            if old.start < new.start {
                let head = Mapping {
                    end: new.start,
                    ..old
                };
                self.0.insert(old.start, head);
            }
            if old.end > new.end {
                self.0.insert(new.end, old.starting_at(new.end));
            }
        }

        self.0.insert(new.start, new);
    }
}

/// The address space of one process: its own mappings, laid over a layer that its clones share.
/// When a large process forks many children, each costs only the few mappings that it adds.
#[derive(Clone, Default)]
pub(super) struct Space {
    shared: Arc<Layer>,
    own: Layer,
}

impl Space {
    pub fn find(&self, address: RuntimeAddress) -> Option<Mapping> {
        let shared = || {
            self.shared
                .before(address)
                .filter(|shared| address < shared.end)
        };
        self.own.over(address, shared)
    }

    /// Adds a mapping, which replaces what it overlaps.
    pub fn insert(&mut self, mapping: Mapping) {
        self.own.insert(mapping);

        // Merging the layers needs no copy if no other space uses the shared one.
        if self.is_sole_owner() || self.own.0.len() > MAX_OVERLAY_MAPPINGS {
            let shared = Arc::make_mut(&mut self.shared);
            for mapping in std::mem::take(&mut self.own.0).into_values() {
                shared.insert(mapping);
            }
        }
    }

    /// The number of mappings that are not shared with another space.
    pub fn held_alone(&self) -> usize {
        let mut count = self.own.0.len();
        if self.is_sole_owner() {
            count += self.shared.0.len();
        }
        count
    }

    fn is_sole_owner(&self) -> bool {
        Arc::strong_count(&self.shared) == 1
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn sharing_never_shows(
            steps in prop::collection::vec((0..60u64, 1..20u64, any::<bool>()), 1..20)
        ) {
            let mut forked = Space::default();
            let mut alone = Space::default();
            let mut children = Vec::new();
            for ((start, size, forks), module) in steps.into_iter().zip(0..) {
                if forks {
                    let shared = Arc::new(Layer::clone(&alone.shared));
                    let deep_copy = Space { shared, ..Space::default() };
                    children.push((forked.clone(), deep_copy));
                }

                let mapping = Mapping {
                    start: RuntimeAddress(start),
                    end: RuntimeAddress(start + size),
                    offset: FileOffset(7),
                    module,
                };
                forked.insert(mapping);
                alone.insert(mapping);
            }

            for (forked, alone) in children.into_iter().chain([(forked, alone)]) {
                for address in (0..80).map(RuntimeAddress) {
                    prop_assert_eq!(forked.find(address), alone.find(address));
                }
            }
        }
    }
}
