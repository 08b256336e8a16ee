//! The result of a pass: what ran, by module and file offset.

pub(crate) mod branches;
mod first_seen;
mod limits;
mod merge;
mod pass;
mod summary;
#[cfg(test)]
pub(crate) mod tests;

use serde::Serialize;

pub use self::branches::{Edge, MISPREDICT_STEPS, Range, Weight, mispredict_step};
pub use self::first_seen::FirstSeen;
pub use self::limits::Error;
pub use self::merge::Sum;
pub use self::pass::Pass;
pub use self::summary::{Dropped, EventSummary, ProcessSummary, Summary};

use crate::address::FileOffset;
use crate::session::{Module, list_modules};

/// The sums of one or more recordings. A module is an index into `modules`, which has the hottest first.
/// The other lists are sorted by module and offset, and hold each key once.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Profile {
    #[serde(flatten)]
    pub summary: Summary,
    pub modules: Vec<Module>,
    pub edges: Vec<Edge>,
    pub ranges: Vec<Range>,
    pub addresses: Vec<Address>,
}

/// An instruction at which samples were taken.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Address {
    pub module: u32,
    pub address: FileOffset,
    pub count: u64,
    pub first_time: FirstSeen,
}

/// Why a name picks no module. Each has the modules that the user may have meant.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ModuleError {
    #[error("no module matches `{0}`. The hottest are:\n{1}")]
    Unknown(String, String),
    #[error("several modules match `{0}`; give a whole path or a build id:\n{1}")]
    Ambiguous(String, String),
}

impl Profile {
    /// The module that has this path, or else this file name, start of a build id, or part of a path.
    pub fn find_module(&self, wanted: &str) -> Result<u32, ModuleError> {
        let id = wanted.to_ascii_lowercase();
        let tests: [&dyn Fn(&Module) -> bool; 4] = [
            &|module| module.path == wanted,
            &|module| module.name() == wanted,
            &|module| {
                id.len() >= 6
                    && module
                        .build_id
                        .as_ref()
                        .is_some_and(|own| own.to_string().starts_with(&id))
            },
            &|module| module.path.contains(wanted),
        ];
        for test in tests {
            let found: Vec<_> = (0..)
                .zip(&self.modules)
                .filter(|(_, module)| test(module))
                .collect();
            match found[..] {
                [] => {}
                [(index, _)] => return Ok(index),
                _ => {
                    return Err(ModuleError::Ambiguous(
                        wanted.into(),
                        list_modules(found.iter().map(|(_, module)| *module)),
                    ));
                }
            }
        }
        Err(ModuleError::Unknown(
            wanted.into(),
            list_modules(self.modules.iter()),
        ))
    }

    /// Keeps only what touches a module. The modules keep their numbers.
    pub fn restrict(&mut self, module: u32) {
        self.edges
            .retain(|edge| edge.from_module == module || edge.to_module == module);
        self.ranges.retain(|range| range.module == module);
        self.addresses.retain(|address| address.module == module);
    }

    /// The edges that start in a module.
    pub(crate) fn edges_from(&self, module: u32) -> &[Edge] {
        between(&self.edges, module, module + 1, |edge| edge.from_module)
    }

    /// The edges that have both ends in a module.
    pub(crate) fn edges_inside(&self, module: u32) -> impl Iterator<Item = &Edge> {
        self.edges_from(module)
            .iter()
            .filter(move |edge| edge.to_module == module)
    }

    /// The edges whose sources are from `begin` up to `end` of a module.
    pub(crate) fn edges_within(&self, module: u32, begin: u64, end: u64) -> &[Edge] {
        between(&self.edges, (module, begin), (module, end), |edge| {
            (edge.from_module, edge.from.0)
        })
    }

    pub(crate) fn addresses_within(&self, module: u32, begin: u64, end: u64) -> &[Address] {
        between(&self.addresses, (module, begin), (module, end), |address| {
            (address.module, address.address.0)
        })
    }

    pub(crate) fn ranges_of(&self, module: u32) -> &[Range] {
        between(&self.ranges, module, module + 1, |range| range.module)
    }

    pub(crate) fn addresses_of(&self, module: u32) -> &[Address] {
        between(&self.addresses, module, module + 1, |address| {
            address.module
        })
    }
}

/// The items of a sorted list whose keys are from `first` up to `end`.
fn between<T, K: Ord>(list: &[T], first: K, end: K, key: impl Fn(&T) -> K) -> &[T] {
    &list[list.partition_point(|item| key(item) < first)
        ..list.partition_point(|item| key(item) < end)]
}
