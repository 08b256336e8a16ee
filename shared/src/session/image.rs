//! A module together with its files.

use std::rc::Rc;

use super::{Anchor, Evidence, Module};
use crate::address::{BuildId, FileOffset, RuntimeAddress, VirtualAddress};
use crate::symbols::{Binary, Format, Frame, Instruction};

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
        // The right build takes the place of one that was forced.
        let is_better = self.evidence == Evidence::Forced && evidence == Evidence::BuildId;
        if is_better && binary.has_code() {
            self.debug = None;
        }
        if (!has_code || is_better) && (binary.has_code() || binary.format != Format::Elf) {
            self.program = Some(binary.clone());
            self.evidence = evidence;
        } else if !self.has_lines() && binary.format == Format::Elf {
            self.debug = Some(binary.clone());
        }
    }

    /// The build id of `module`, whose image this is: by the recording, or else by its program.
    pub fn build_id<'a>(&'a self, module: &'a Module) -> Option<&'a BuildId> {
        let program = self
            .program
            .as_ref()
            .filter(|_| self.evidence != Evidence::Forced);
        module
            .build_id
            .as_ref()
            .or_else(|| program?.build_id.as_ref())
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
    pub fn files(&self) -> impl Iterator<Item = &Binary> {
        self.debug
            .iter()
            .chain(&self.program)
            .map(|binary| &**binary)
    }

    pub fn has_lines(&self) -> bool {
        self.files().any(|file| file.has_dwarf)
    }

    /// The address that the binary has for an offset. The kernel's are moved by as much as it was
    /// at boot.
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
        let mut symbols = self.files().filter_map(|file| file.function_at(address));
        let mut symbol = symbols.next()?;
        if symbol.name.is_empty() {
            symbol = symbols.next().unwrap_or(symbol);
        }
        let begin = offset.checked_sub(address.0 - symbol.address.0)?;
        Some(Extent {
            begin,
            end: begin.saturating_add(symbol.size),
            symbol: symbol.name,
        })
    }

    /// The instructions from `offset` on, each with its offset.
    pub(crate) fn decode(&self, offset: u64) -> Option<impl Iterator<Item = (u64, Instruction)>> {
        let program = self.program.as_ref()?;
        let address = self.address_of(FileOffset(offset))?;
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
