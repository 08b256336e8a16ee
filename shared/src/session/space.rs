//! The mappings of one process.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::address::{FileOffset, RuntimeAddress};

/// A space that has laid more mappings than this over what it shares takes a copy of its own.
const MOST_LAID_OVER: usize = 256;

/// A run of addresses that show a part of one module.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mapping {
    pub start: RuntimeAddress,
    /// The first address past it.
    pub end: RuntimeAddress,
    /// What `start` shows.
    pub offset: FileOffset,
    /// The caller's number for the module.
    pub module: u32,
}

impl Mapping {
    /// What `address` shows.
    pub fn offset_of(&self, address: RuntimeAddress) -> FileOffset {
        FileOffset(
            address
                .0
                .wrapping_sub(self.start.0)
                .wrapping_add(self.offset.0),
        )
    }

    fn starting_at(self, start: RuntimeAddress) -> Mapping {
        Mapping {
            start,
            offset: self.offset_of(start),
            ..self
        }
    }
}

/// Mappings that don't overlap, by their start.
#[derive(Clone, Default)]
struct Layer(BTreeMap<RuntimeAddress, Mapping>);

impl Layer {
    /// The last that starts at or before `address`.
    fn before(&self, address: RuntimeAddress) -> Option<Mapping> {
        self.0
            .range(..=address)
            .next_back()
            .map(|(_, mapping)| *mapping)
    }

    fn insert(&mut self, new: Mapping) {
        while let Some((_, &old)) = self
            .0
            .range(..new.end)
            .next_back()
            .filter(|(_, old)| old.end > new.start)
        {
            self.0.remove(&old.start);
            if old.start < new.start {
                self.0.insert(
                    old.start,
                    Mapping {
                        end: new.start,
                        ..old
                    },
                );
            }
            if old.end > new.end {
                self.0.insert(new.end, old.starting_at(new.end));
            }
        }
        self.0.insert(new.start, new);
    }
}

/// A clone shares most of the mappings. So the many children of a large process, which each map a few libraries,
/// cost no more than those.
#[derive(Clone, Default)]
pub(super) struct Space {
    shared: Arc<Layer>,
    own: Layer,
}

impl Space {
    pub fn find(&self, address: RuntimeAddress) -> Option<Mapping> {
        let own = self.own.before(address);
        if own.is_some_and(|own| address < own.end) {
            return own;
        }
        // Only the part of a shared mapping that lies between two of its own is left.
        let shared = self
            .shared
            .before(address)
            .filter(|shared| address < shared.end)?;
        let start = own.map_or(shared.start, |own| own.end.max(shared.start));
        let end = self
            .own
            .0
            .range(address..shared.end)
            .next()
            .map_or(shared.end, |(next, _)| *next);
        Some(Mapping {
            end,
            ..shared.starting_at(start)
        })
    }

    /// Adds a mapping, which replaces what it overlaps.
    pub fn insert(&mut self, mapping: Mapping) {
        self.own.insert(mapping);
        if Arc::strong_count(&self.shared) == 1 || self.own.0.len() > MOST_LAID_OVER {
            let shared = Arc::make_mut(&mut self.shared);
            std::mem::take(&mut self.own.0)
                .into_values()
                .for_each(|mapping| shared.insert(mapping));
        }
    }

    /// How many mappings no other space has a share in.
    pub fn held_alone(&self) -> usize {
        self.own.0.len()
            + if Arc::strong_count(&self.shared) == 1 {
                self.shared.0.len()
            } else {
                0
            }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn sharing_never_shows(steps in prop::collection::vec((0..60u64, 1..20u64, any::<bool>()), 1..20)) {
            let (mut forked, mut alone, mut children) = (Space::default(), Space::default(), Vec::new());
            for ((start, size, forks), module) in steps.into_iter().zip(0..) {
                children.extend(forks.then(|| (forked.clone(), Space { shared: Arc::new(Layer::clone(&alone.shared)), ..Space::default() })));
                let mapping = Mapping { start: RuntimeAddress(start), end: RuntimeAddress(start + size), offset: FileOffset(7), module };
                [&mut forked, &mut alone].into_iter().for_each(|space| space.insert(mapping));
            }
            for (forked, alone) in children.into_iter().chain([(forked, alone)]) {
                for address in (0..80).map(RuntimeAddress) {
                    prop_assert_eq!(forked.find(address), alone.find(address));
                }
            }
        }
    }
}
