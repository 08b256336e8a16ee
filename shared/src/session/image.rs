//! A module together with its files, and the rules by which a file is taken to be a module's.

use std::rc::Rc;

use super::{Anchor, Module, list_modules};
use crate::address::{BuildId, FileOffset, RuntimeAddress, VirtualAddress};
use crate::symbols::{Binary, Format, Frame, Instruction};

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
    pub module: Option<u32>,
    /// Use it even if it is of another build, and for the hottest module if nothing else tells.
    pub force: bool,
}

/// What is known of a module's code.
#[derive(Clone, Default)]
pub struct Image {
    /// The file that was mapped, or for the kernel and a JIT compiler's output a list of symbols.
    pub program: Option<Rc<Binary>>,
    /// Its separate debug information.
    pub debug: Option<Rc<Binary>>,
    pub evidence: Evidence,
    anchor: Option<Anchor>,
    loaded_at: Option<RuntimeAddress>,
}

/// A function of a binary, in a module's offsets.
pub(crate) struct Extent<'a> {
    pub begin: u64,
    pub end: u64,
    /// Empty in a stripped file.
    pub symbol: &'a [u8],
}

impl Image {
    /// The image of a module before any of its files are known.
    pub fn of(module: &Module) -> Self {
        Image {
            anchor: module.anchor.clone(),
            loaded_at: module.loaded_at,
            ..Image::default()
        }
    }

    pub(crate) fn add(&mut self, binary: &Rc<Binary>, evidence: Evidence) {
        let has_code = self
            .program
            .as_ref()
            .is_some_and(|program| program.has_code());
        if !has_code && (binary.has_code() || binary.format != Format::Elf) {
            (self.program, self.evidence) = (Some(binary.clone()), evidence);
        } else if !self.has_lines() && binary.format == Format::Elf {
            self.debug = Some(binary.clone());
        }
    }

    pub(crate) fn warning(&self, module: &Module) -> Option<String> {
        match (&self.program, &self.debug) {
            (None, Some(debug)) => Some(format!(
                "{} has only debug information: {} is needed too",
                debug.name, module.path
            )),
            (Some(program), _) if self.evidence == Evidence::Forced => Some(format!(
                "{} is used by force, so its symbols may be wrong",
                program.name
            )),
            _ => self.files().find_map(|file| {
                Some(format!(
                    "{} gives no source lines: {}",
                    file.name,
                    file.oversized.as_ref()?
                ))
            }),
        }
    }

    /// The files, the one that knows most first.
    pub(crate) fn files(&self) -> impl Iterator<Item = &Binary> {
        self.debug
            .iter()
            .chain(&self.program)
            .map(|binary| &**binary)
    }

    pub fn has_lines(&self) -> bool {
        self.files().any(|file| file.has_dwarf)
    }

    /// The address that the binary has for an offset. The kernel's are moved by as much as it was at boot.
    pub(crate) fn address_of(&self, offset: FileOffset) -> Option<VirtualAddress> {
        let Some(anchor) = &self.anchor else {
            let program = self.program.as_ref()?;
            return match program.format {
                Format::Elf => program.address_of(offset),
                _ => Some(VirtualAddress(
                    offset.0.wrapping_add(self.loaded_at.unwrap_or_default().0),
                )),
            };
        };
        let linked = self.files().find_map(|file| file.anchor(&anchor.symbol))?;
        Some(VirtualAddress(
            offset
                .0
                .wrapping_sub(anchor.address.0)
                .wrapping_add(linked.0),
        ))
    }

    pub(crate) fn function_at(&self, offset: u64) -> Option<Extent<'_>> {
        let address = self.address_of(FileOffset(offset))?;
        let symbol = self.files().find_map(|file| file.function_at(address))?;
        let begin = offset.checked_sub(address.0 - symbol.address.0)?;
        Some(Extent {
            begin,
            end: begin.saturating_add(symbol.size),
            symbol: symbol.name,
        })
    }

    /// The instructions from `offset` on, each with its offset.
    pub(crate) fn decode(&self, offset: u64) -> Option<impl Iterator<Item = (u64, Instruction)>> {
        let (program, address) = (self.program.as_ref()?, self.address_of(FileOffset(offset))?);
        let instructions = program.arch?.decode(program.code_at(address)?, address);
        Some(instructions.map(move |it| {
            (
                offset.wrapping_add(it.address.0.wrapping_sub(address.0)),
                it,
            )
        }))
    }

    pub(crate) fn instruction_at(&self, offset: u64) -> Option<Instruction> {
        self.decode(offset)?
            .next()
            .map(|(_, instruction)| instruction)
    }

    pub(crate) fn disassemble(&self, address: VirtualAddress) -> Option<String> {
        let program = self.program.as_ref()?;
        Some(
            program
                .arch?
                .disassemble(program.code_at(address)?, address),
        )
    }

    /// The innermost function first.
    pub(crate) fn frames_at(&self, offset: FileOffset) -> Vec<Frame> {
        let file = self.files().find(|file| file.has_dwarf);
        file.zip(self.address_of(offset))
            .map(|(file, address)| file.frames_at(address))
            .unwrap_or_default()
    }

    pub(crate) fn line_at(&self, offset: FileOffset) -> Option<(String, u32)> {
        self.files()
            .find(|file| file.has_dwarf)?
            .line_at(self.address_of(offset)?)
    }
}

/// The modules that `binary` belongs to: by build id, and failing that by name.
pub(crate) fn owners(
    binary: &Binary,
    modules: &[Module],
    images: &[Image],
    leniency: Leniency,
) -> Result<Vec<(usize, Evidence)>, Mismatch> {
    let program = |index: usize| images[index].program.as_ref();
    let id_of = |index: usize| {
        modules[index]
            .build_id
            .as_ref()
            .or(program(index).and_then(|it| it.build_id.as_ref()))
    };
    let matching = |test: &dyn Fn(usize) -> bool| {
        (0..modules.len())
            .filter(|&index| test(index))
            .collect::<Vec<_>>()
    };
    if binary.format != Format::Elf {
        let owners = matching(&|index| lists_symbols_of(binary, &modules[index]));
        if owners.is_empty() {
            return Err(Mismatch::NotListed {
                modules: list_modules(modules.iter()),
            });
        }
        return Ok(owners
            .into_iter()
            .map(|index| (index, Evidence::Name))
            .collect());
    }
    let by_id = matching(&|index| {
        id_of(index)
            .zip(binary.build_id.as_ref())
            .is_some_and(|(a, b)| a.matches(b))
    });
    if !by_id.is_empty() {
        return Ok(by_id
            .into_iter()
            .map(|index| (index, Evidence::BuildId))
            .collect());
    }
    let name = binary.name.rsplit('/').next().unwrap_or_default();
    let by_name = matching(&|index| match modules[index].anchor {
        Some(_) => name.starts_with("vmlinux"),
        None => {
            modules[index].name().trim_end_matches(" (deleted)") == name.trim_end_matches(".debug")
                || program(index).is_some_and(|program| program.debug_link.as_deref() == Some(name))
        }
    });
    let chosen = leniency
        .module
        .map(|module| module as usize)
        .or((leniency.force && !modules.is_empty()).then_some(0));
    let found = binary.build_id.clone();
    // Of several builds under one name, one whose id is unknown may be this one.
    let unverified = by_name.iter().find(|&&index| id_of(index).is_none());
    let Some(index) = unverified.or(by_name.first()).copied().or(chosen) else {
        return Err(Mismatch::Unrelated {
            found,
            modules: list_modules(modules.iter()),
        });
    };
    match id_of(index) {
        None if by_name.is_empty() && leniency.module.is_none() => {
            Ok(vec![(index, Evidence::Forced)])
        }
        None => Ok(vec![(index, Evidence::Name)]),
        Some(_) if leniency.force => Ok(vec![(index, Evidence::Forced)]),
        Some(recorded) => Err(Mismatch::OtherBuild {
            path: modules[index].path.clone(),
            recorded: recorded.clone(),
            found,
        }),
    }
}

/// Whether a list of symbols is of `module`. The kernel's modules are put elsewhere each time that they are loaded.
fn lists_symbols_of(list: &Binary, module: &Module) -> bool {
    /// A module's code can start with padding that has no symbol.
    const SLACK: u64 = 4096;
    match (list.format, module.loaded_at) {
        (Format::JitMap { pid }, _) => module.anonymous_of() == Some(pid),
        (_, None) => module.anchor.is_some(),
        (_, Some(start)) => {
            // As `[nf_nat]`, or `/lib/modules/…/nf-nat.ko.xz`.
            let name = module
                .name()
                .split(".ko")
                .next()
                .unwrap_or_default()
                .trim_matches(['[', ']'])
                .replace('-', "_");
            list.kernel_module_start(&name)
                .is_some_and(|first| first.0.wrapping_sub(start.0) < SLACK)
        }
    }
}
