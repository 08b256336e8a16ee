//! The rules by which a file is taken to be a module's.

use super::{Image, Module, list_modules};
use crate::address::{BuildId, ModuleId};
use crate::symbols::{Binary, Format, shared_parts};

/// Why a file is not used.
#[derive(Debug, thiserror::Error)]
pub enum Mismatch {
    #[error(
        "it is another build of {path}: the recording has build id {recorded}, and the file has {}",
        shown(found)
    )]
    OtherBuild {
        path: String,
        recorded: BuildId,
        found: Option<BuildId>,
    },
    #[error(
        "no module has its name or its build id ({}). The hottest are:\n{modules}",
        shown(found)
    )]
    Unrelated {
        found: Option<BuildId>,
        modules: String,
    },
    #[error("it lists the symbols of no module that ran. The hottest are:\n{modules}")]
    NotListed { modules: String },
}

impl Mismatch {
    /// Whether [`Leniency::force`] would overrule it.
    pub fn can_be_forced(&self) -> bool {
        !matches!(self, Mismatch::NotListed { .. })
    }
}

fn shown(id: &Option<BuildId>) -> String {
    id.as_ref().map_or("none".into(), BuildId::to_string)
}

/// How sure it is that a file is the one that ran.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Evidence {
    #[default]
    BuildId,
    /// The recording has no build id to hold the file against.
    Name,
    Forced,
}

/// What to do with a file that does not match by build id.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Leniency {
    /// The module that it is meant for, whatever its name.
    pub module: Option<ModuleId>,
    /// Use it even if it is of another build, and for the hottest module if nothing else tells.
    pub force: bool,
}

/// Why a file is not used.
pub(crate) enum Refusal {
    Mismatch(Mismatch),
    /// It has the right name, but may not be the right file. This tells why, for people.
    Doubt(String),
}

impl From<Mismatch> for Refusal {
    fn from(mismatch: Mismatch) -> Self {
        Refusal::Mismatch(mismatch)
    }
}

/// Modules, each with the files that it has so far.
#[derive(Clone, Copy)]
pub(crate) struct Candidates<'a> {
    pub modules: &'a [Module],
    pub images: &'a [Image],
}

type Owners = Vec<(usize, Evidence)>;

impl Candidates<'_> {
    /// The modules that `binary` belongs to: by build id, and failing that by name.
    pub fn owners(self, binary: &Binary, leniency: Leniency) -> Result<Owners, Refusal> {
        let with =
            |indexes: Vec<usize>, evidence| indexes.into_iter().map(|at| (at, evidence)).collect();
        if binary.format != Format::Elf {
            let listed = self.matching(|index| lists_symbols_of(binary, &self.modules[index]));
            if listed.is_empty() {
                let modules = list_modules(self.modules.iter());
                return Err(Mismatch::NotListed { modules }.into());
            }
            return Ok(with(listed, Evidence::Name));
        }

        let by_id = self.matching(|index| {
            let ids = self.build_id(index).zip(binary.build_id.as_ref());
            ids.is_some_and(|(ours, theirs)| ours.matches(theirs))
        });
        if by_id.is_empty() {
            return Ok(vec![self.owner_by_name(binary, leniency)?]);
        }

        // A module without a build id may be a copy of one that has been matched.
        let is_copy =
            |&meant: &usize| self.build_id(meant).is_none() && self.has_name_of(meant, binary);
        let copy = leniency
            .module
            .map(|module| module as usize)
            .filter(is_copy);
        let mut owners: Owners = with(by_id, Evidence::BuildId);
        owners.extend(copy.map(|index| (index, Evidence::Name)));
        Ok(owners)
    }

    fn owner_by_name(
        self,
        binary: &Binary,
        leniency: Leniency,
    ) -> Result<(usize, Evidence), Refusal> {
        let found = binary.build_id.clone();
        let meant = leniency.module.map(|module| module as usize);
        let namesake = self.namesake(binary, meant, leniency.force)?;
        let hottest = (leniency.force && !self.modules.is_empty()).then_some(0);
        let Some(index) = namesake.or(meant).or(hottest) else {
            let modules = list_modules(self.modules.iter());
            return Err(Mismatch::Unrelated { found, modules }.into());
        };

        let module = &self.modules[index];
        let program = self.images[index].program.as_ref();
        let is_stale =
            || !binary.has_code() && program.is_some_and(|it| it.links_to(binary) == Some(false));
        match self.build_id(index) {
            None if namesake.is_none() && meant.is_none() => Ok((index, Evidence::Forced)),
            None if !is_stale() => Ok((index, Evidence::Name)),
            _ if leniency.force => Ok((index, Evidence::Forced)),
            None => Err(Refusal::Doubt(format!(
                "it is the debug information of another build of {}, whose debug link has another \
                 checksum",
                module.path
            ))),
            Some(recorded) => Err(Refusal::Mismatch(Mismatch::OtherBuild {
                path: module.path.clone(),
                recorded: recorded.clone(),
                found,
            })),
        }
    }

    /// The module that has the file's name. Of several, it is the one that the file is `meant` for,
    /// or else the one that shares most of its path.
    fn namesake(
        self,
        binary: &Binary,
        meant: Option<usize>,
        force: bool,
    ) -> Result<Option<usize>, Refusal> {
        let named = self.matching(|index| self.has_name_of(index, binary));
        if let Some(meant) = meant.filter(|meant| named.contains(meant)) {
            return Ok(Some(meant));
        }

        // Of several builds under one name, one whose id is unknown may be this one.
        let mut unverified = named.clone();
        unverified.retain(|&index| self.build_id(index).is_none());
        let path = binary.name.trim_end_matches(".debug");
        let fit = |index: usize| shared_parts(path, self.modules[index].file_path());
        let best = unverified.iter().map(|&index| fit(index)).max();
        unverified.retain(|&index| Some(fit(index)) == best);

        match unverified[..] {
            [] => Ok(named.first().copied()),
            [first, second, ..] if !force => Err(Refusal::Doubt(format!(
                "the recording has no build ids to tell whether it is {} or {}. Give it with its \
                 folder",
                self.modules[first].path, self.modules[second].path
            ))),
            [first, ..] => Ok(Some(first)),
        }
    }

    fn has_name_of(self, index: usize, binary: &Binary) -> bool {
        let module = &self.modules[index];
        let name = binary.name.rsplit('/').next().unwrap_or_default();
        if module.anchor.is_some() {
            return name.starts_with("vmlinux");
        }
        if module.loaded_at.is_some() && binary.is_kernel_module() {
            return module.kernel_name() == Module::kernel_name_of(name);
        }
        let program = self.images[index].program.as_ref();
        module.name().trim_end_matches(" (deleted)") == name.trim_end_matches(".debug")
            || program.is_some_and(|program| program.debug_link.as_deref() == Some(name))
    }

    /// The module's build id, by the recording or else by its program.
    fn build_id(&self, index: usize) -> Option<&BuildId> {
        self.images[index].build_id(&self.modules[index])
    }

    fn matching(self, test: impl Fn(usize) -> bool) -> Vec<usize> {
        (0..self.modules.len())
            .filter(|&index| test(index))
            .collect()
    }
}

/// Whether a list of symbols is of `module`. The kernel's modules are put elsewhere each time that
/// they are loaded.
fn lists_symbols_of(list: &Binary, module: &Module) -> bool {
    /// A module's code can start with padding that has no symbol.
    const SLACK: u64 = 4096;
    match (list.format, module.loaded_at) {
        (Format::JitMap { pid }, _) if list.jit_dump().is_some() => {
            module.jit_dump_of() == Some(pid)
        }
        (Format::JitMap { pid }, _) => module.anonymous_of() == Some(pid),
        (_, None) => module.anchor.is_some(),
        (_, Some(start)) => list
            .kernel_module_start(&module.kernel_name())
            .is_some_and(|first| first.0.wrapping_sub(start.0) < SLACK),
    }
}
