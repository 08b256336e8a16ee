//! Finding modules by name, and edges and ranges by place.

use super::{Edge, ExecutedRange, Profile};
use crate::address::ModuleId;
use crate::session::{Module, list_modules};

/// Why a name picks no module. Each has the modules that the user may have meant.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum ModuleError {
    #[error("no module matches `{0}`. The hottest are:\n{1}")]
    Unknown(String, String),
    #[error("several modules match `{0}`; give a whole path or a build id:\n{1}")]
    Ambiguous(String, String),
}

impl Profile {
    /// The module that has this path, or else this file name, start of a build id, or part of a
    /// path.
    pub fn find_module(&self, wanted: &str) -> Result<ModuleId, ModuleError> {
        find_module(&self.modules, wanted)
    }

    /// The edges that start in a module.
    pub(crate) fn edges_from(&self, module: ModuleId) -> &[Edge] {
        between(&self.edges, module, module + 1, |edge| edge.from_module)
    }

    /// The edges that have both ends in a module.
    pub(crate) fn edges_inside(&self, module: ModuleId) -> impl Iterator<Item = &Edge> {
        self.edges_from(module)
            .iter()
            .filter(move |edge| edge.to_module == module)
    }

    /// The edges whose sources are from `begin` up to `end` of a module.
    pub(crate) fn edges_within(&self, module: ModuleId, begin: u64, end: u64) -> &[Edge] {
        between(&self.edges, (module, begin), (module, end), |edge| {
            (edge.from_module, edge.from.0)
        })
    }

    pub(crate) fn ranges_of(&self, module: ModuleId) -> &[ExecutedRange] {
        between(&self.ranges, module, module + 1, |range| range.module)
    }
}

/// The items of a sorted list whose keys are from `first` up to `end`.
pub(crate) fn between<T, K: Ord>(list: &[T], first: K, end: K, key: impl Fn(&T) -> K) -> &[T] {
    &list[list.partition_point(|item| key(item) < first)
        ..list.partition_point(|item| key(item) < end)]
}

pub(crate) fn find_module(modules: &[Module], wanted: &str) -> Result<ModuleId, ModuleError> {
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
            .zip(modules)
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
        list_modules(modules.iter()),
    ))
}
