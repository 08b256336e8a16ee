//! The call frame information of one program or library.

use std::ops::Range;
use std::rc::Rc;

use gimli::{
    AArch64, BaseAddresses, CfaRule, CieOrFde, DebugFrame, EhFrame, EndianSlice, LittleEndian,
    RegisterRule, UnwindContext, UnwindExpression, UnwindSection,
};
use object::{Object, ObjectSection};

use super::machine::{Machine, REGISTERS};
use super::rule::{FrameAddress, FrameKind, Rule, Saved};
use crate::address::{FileOffset, VirtualAddress};
use crate::symbols::dwarf::Section;
use crate::symbols::{Arch, Binary};

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// The function that an entry describes, and where the entry is in its section.
struct FunctionEntry {
    code: Range<u64>,
    offset: usize,
}

/// `.eh_frame` or `.debug_frame`.
struct FrameSection {
    file: Rc<Binary>,
    data: Section,
    is_eh_frame: bool,
    bases: BaseAddresses,
    /// In order of address.
    entries: Vec<FunctionEntry>,
}

pub(crate) struct UnwindTable {
    machine: &'static Machine,
    program: Rc<Binary>,
    eh_frame: Option<FrameSection>,
    /// The files that may have a `.debug_frame`, until an address turns up that `.eh_frame` lacks.
    unread: Vec<Rc<Binary>>,
    debug_frames: Vec<FrameSection>,
    /// The addresses of the PLT, for which some linkers write no unwind information.
    stubs: Vec<Range<u64>>,
    context: UnwindContext<usize>,
}

impl UnwindTable {
    /// Returns `None` unless `program` is an ELF file with code for this machine.
    pub fn new(
        machine: &'static Machine,
        program: Rc<Binary>,
        debug: Option<Rc<Binary>>,
    ) -> Option<Self> {
        if program.arch != Some(machine.arch) {
            return None;
        }
        let file = object::File::parse(program.content()).ok()?;
        let stubs = file
            .sections()
            .filter(|section| section.name().is_ok_and(|name| name.starts_with(".plt")));
        let stubs = stubs
            .map(|section| section.address()..section.address().saturating_add(section.size()));

        Some(UnwindTable {
            machine,
            eh_frame: FrameSection::read(&program, true),
            unread: std::iter::once(program.clone()).chain(debug).collect(),
            debug_frames: Vec::new(),
            stubs: stubs.collect(),
            context: UnwindContext::new(),
            program: program.clone(),
        })
    }

    /// The rule for a frame at `offset` of the program.
    pub fn rule_at(&mut self, offset: FileOffset, is_return_address: bool) -> Rule {
        let machine = self.machine;

        // The kernel's own signal return on AArch64 has no unwind information, and neither has
        // musl's.
        let code = self
            .program
            .address_of(offset)
            .and_then(|address| self.program.code_at(address));
        if code.is_some_and(|code| code.starts_with(machine.signal_return)) {
            return Rule::at_signal_return(machine);
        }

        let instruction = FileOffset(offset.0.saturating_sub(is_return_address.into()));
        let Some(VirtualAddress(address)) = self.program.address_of(instruction) else {
            return Rule {
                kind: FrameKind::NotCode,
                ..Rule::at_entry(machine)
            };
        };
        match self.described_rule(address) {
            Some(rule) => rule,
            None if self.stubs.iter().any(|stubs| stubs.contains(&address)) => {
                Rule::at_entry(machine)
            }
            // AArch64's vDSO has no unwind information, and its functions make no frame record.
            None if !is_return_address && self.is_in_leaf(VirtualAddress(address)) => {
                Rule::in_leaf(machine)
            }
            // Code that was not made by a compiler, such as V8's built-in functions, keeps frame
            // pointers.
            None => Rule::by_frame_pointer(machine),
        }
    }

    /// Whether `address` is in an AArch64 function that makes no call and does not use the stack.
    fn is_in_leaf(&self, address: VirtualAddress) -> bool {
        let code = self.program.function_at(address).and_then(|function| {
            let size = usize::try_from(function.size).ok()?;
            self.program.code_at(function.address)?.get(..size)
        });
        let is_leaf = |code: &[u8]| {
            let (words, _) = code.as_chunks();
            !words
                .iter()
                .map(|&word| u32::from_le_bytes(word))
                .any(needs_frame)
        };
        self.machine.arch == Arch::Aarch64 && code.is_some_and(is_leaf)
    }

    fn described_rule(&mut self, address: u64) -> Option<Rule> {
        let eh_frame = self.eh_frame.as_ref();
        if let Some(rule) =
            eh_frame.and_then(|section| section.rule_at(self.machine, address, &mut self.context))
        {
            return Some(rule);
        }

        let unread = self.unread.drain(..);
        self.debug_frames
            .extend(unread.filter_map(|file| FrameSection::read(&file, false)));
        let mut sections = self.debug_frames.iter();
        sections.find_map(|section| section.rule_at(self.machine, address, &mut self.context))
    }
}

/// Whether an AArch64 instruction is a call, moves the stack pointer, or loads or stores through
/// it.
fn needs_frame(instruction: u32) -> bool {
    const SP: u32 = 31;
    let is_call =
        instruction & 0xfc00_0000 == 0x9400_0000 || instruction & 0xfeff_0000 == 0xd63f_0000;
    let adds_to_sp = instruction & 0xbf80_0000 == 0x9100_0000 && instruction & 31 == SP;
    let is_load_or_store = instruction & 0x0a00_0000 == 0x0800_0000;
    is_call || adds_to_sp || (is_load_or_store && instruction >> 5 & 31 == SP)
}

impl FrameSection {
    fn read(binary: &Rc<Binary>, is_eh_frame: bool) -> Option<Self> {
        let file = object::File::parse(binary.content()).ok()?;
        let section = file.section_by_name(if is_eh_frame {
            ".eh_frame"
        } else {
            ".debug_frame"
        })?;
        let data = Section::within_limits(binary.content(), &section)?;
        let bases = BaseAddresses::default().set_eh_frame(section.address());

        let bytes = data.bytes(binary.content());
        let mut entries = if is_eh_frame {
            entries(&eh_frame(bytes), &bases)
        } else {
            entries(&debug_frame(bytes), &bases)
        };
        entries.sort_unstable_by_key(|entry| entry.code.start);
        Some(FrameSection {
            file: binary.clone(),
            data,
            is_eh_frame,
            bases,
            entries,
        })
    }

    fn rule_at(
        &self,
        machine: &Machine,
        address: u64,
        context: &mut UnwindContext<usize>,
    ) -> Option<Rule> {
        let before = &self.entries[..self
            .entries
            .partition_point(|entry| entry.code.start <= address)];
        let entry = before
            .last()
            .filter(|entry| entry.code.contains(&address))?;

        let bytes = self.data.bytes(self.file.content());
        if self.is_eh_frame {
            let mut section = eh_frame(bytes);
            section.set_vendor(machine.vendor);
            read_rule(&section, &self.bases, entry, machine, address, context)
        } else {
            let mut section = debug_frame(bytes);
            section.set_vendor(machine.vendor);
            read_rule(&section, &self.bases, entry, machine, address, context)
        }
    }
}

// gimli takes the size of an address from the machine that it runs on, which in a page is 4 bytes.
fn eh_frame(bytes: &[u8]) -> EhFrame<Slice<'_>> {
    let mut section = EhFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    section
}

fn debug_frame(bytes: &[u8]) -> DebugFrame<Slice<'_>> {
    let mut section = DebugFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    section
}

/// The entries of a section, up to the first that can't be found.
fn entries<'a, S: UnwindSection<Slice<'a>>>(
    section: &S,
    bases: &BaseAddresses,
) -> Vec<FunctionEntry> {
    let mut found = Vec::new();
    let mut entries = section.entries(bases);
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(function) = partial.parse(S::cie_from_offset)
            && function.len() > 0
        {
            found.push(FunctionEntry {
                code: function.initial_address()..function.end_address(),
                offset: function.offset(),
            });
        }
    }
    found
}

fn read_rule<'a, S: UnwindSection<Slice<'a>>>(
    section: &S,
    bases: &BaseAddresses,
    entry: &FunctionEntry,
    machine: &Machine,
    address: u64,
    context: &mut UnwindContext<usize>,
) -> Option<Rule> {
    let function = section
        .fde_from_offset(bases, entry.offset.into(), S::cie_from_offset)
        .ok()?;
    let row = function
        .unwind_info_for_address(section, bases, context, address)
        .ok()?;
    let code = |expression: &UnwindExpression<usize>| {
        Some(Box::from(expression.get(section).ok()?.0.slice()))
    };

    let frame_address = match row.cfa() {
        CfaRule::RegisterAndOffset { register, offset } => FrameAddress::Offset(*register, *offset),
        CfaRule::Expression(expression) => FrameAddress::Expression(code(expression)?),
    };

    let mut kind = if function.is_signal_trampoline() {
        FrameKind::Signal
    } else {
        FrameKind::Ordinary
    };
    let mut saved = Vec::new();
    for (register, rule) in row.registers() {
        let place = match rule {
            RegisterRule::Undefined if *register == machine.return_address => {
                kind = FrameKind::Root;
                break;
            }
            RegisterRule::Constant(1) if *register == AArch64::RA_SIGN_STATE => {
                kind = FrameKind::Signed;
                continue;
            }
            _ if usize::from(register.0) >= REGISTERS => continue,
            RegisterRule::SameValue => continue,
            RegisterRule::Offset(offset) => Saved::At(*offset),
            RegisterRule::ValOffset(offset) => Saved::Offset(*offset),
            RegisterRule::Register(other) => Saved::InRegister(*other),
            RegisterRule::Expression(expression) => Saved::AtExpression(code(expression)?),
            RegisterRule::ValExpression(expression) => Saved::Expression(code(expression)?),
            _ => Saved::Unknown,
        };
        saved.push((*register, place));
    }

    // A return address that stays in its register is a leaf's on AArch64. On x86-64 there is no
    // such register, so the function has no caller.
    let is_saved = saved
        .iter()
        .any(|(register, _)| *register == machine.return_address);
    if !is_saved && machine.return_address == machine.ip {
        kind = FrameKind::Root;
    }
    Some(Rule {
        kind,
        frame_address,
        saved,
    })
}
