//! The functions of a binary, by address.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use gimli::{BaseAddresses, CieOrFde, EhFrame, UnwindSection};
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol, SectionFlags, SymbolKind};

use super::dwarf::{endian, place_in};
use super::{compressed, kernel_module, plt};
use crate::address::VirtualAddress;

/// perf records the address of one of these symbols to show where the kernel was loaded.
const ANCHORS: [&str; 2] = ["_text", "_stext"];

/// The class of a symbol that has no type and is not exported. See [`Symbols::add`].
const LOCAL_LABEL: u8 = 8;
/// The class of a section of stubs, whose name stands for the parts that have no better one.
const STUB_SECTION: u8 = 9;

/// A function.
#[derive(Clone, Debug, PartialEq)]
pub struct Symbol<'a> {
    pub address: VirtualAddress,
    pub size: u64,
    /// The mangled name. It is empty if the file is stripped and the function is known only from
    /// its unwind information.
    pub name: &'a [u8],
}

struct SymbolEntry {
    address: u64,
    /// This is 0 for a symbol without a size, until [`Symbols::sorted`] infers one.
    size: u64,
    /// The name's position in the file or, past the file's end, in [`Symbols::other_names`]. A name
    /// is copied only if the profile needs it.
    name: Range<usize>,
    /// Among aliases at one address, the entry with the lowest rank is kept.
    rank: (u8, usize),
}

#[derive(Default)]
pub(super) struct Symbols {
    entries: Vec<SymbolEntry>,
    /// The names that are not in the file as they are.
    other_names: Vec<u8>,
    /// The address of each of [`ANCHORS`].
    anchors: [Option<u64>; 2],
    /// The address of each kernel module's first function, by the module's name.
    kernel_modules: HashMap<Vec<u8>, u64>,
}

impl Symbols {
    pub fn of_elf(content: &[u8]) -> Symbols {
        let mut symbols = Symbols::default();
        let Ok(file) = object::File::parse(content) else {
            return symbols;
        };
        let layout = (file.kind() == ObjectKind::Relocatable).then(|| kernel_module::layout(&file));
        let start_of = |section: &object::Section| match &layout {
            Some(layout) => layout.get(&section.index()).copied(),
            None => Some(section.address()),
        };
        let extent =
            |section| Some(start_of(&section)?..start_of(&section)?.saturating_add(section.size()));
        let code: Vec<Range<u64>> = file
            .sections()
            .filter(holds_code)
            .filter_map(extent)
            .collect();

        symbols.add_symbol_tables(content, &file, layout.as_ref());
        symbols.add_stubs(content, &file);
        let is_stripped = file.symbols().next().is_none();
        if is_stripped {
            symbols.add_mini_debug_info(content, &file);
            symbols.add_unwound_functions(&file);
        }

        let section_end = |address: u64| {
            let section = code.iter().find(|range| range.contains(&address));
            section.map_or(address, |range| range.end)
        };
        symbols.sorted(section_end)
    }

    pub fn unless_empty(self) -> Option<Self> {
        (!self.entries.is_empty()).then_some(self)
    }

    pub fn find<'a>(
        &'a self,
        content: &'a [u8],
        VirtualAddress(address): VirtualAddress,
    ) -> Option<Symbol<'a>> {
        let after = self
            .entries
            .partition_point(|entry| entry.address <= address);
        let entry = self.entries[..after].last()?;
        if address - entry.address >= entry.size {
            return None;
        }

        Some(Symbol {
            address: VirtualAddress(entry.address),
            size: entry.size,
            name: self.name(content, entry),
        })
    }

    fn name<'a>(&'a self, content: &'a [u8], entry: &SymbolEntry) -> &'a [u8] {
        match entry.name.start.checked_sub(content.len()) {
            Some(start) => &self.other_names[start..][..entry.name.len()],
            None => &content[entry.name.clone()],
        }
    }

    pub fn anchor(&self, name: &str) -> Option<VirtualAddress> {
        let index = ANCHORS.iter().position(|&anchor| anchor == name)?;
        self.anchors[index].map(VirtualAddress)
    }

    pub fn kernel_module_start(&self, name: &str) -> Option<VirtualAddress> {
        self.kernel_modules
            .get(name.as_bytes())
            .copied()
            .map(VirtualAddress)
    }

    pub fn note_kernel_module(&mut self, name: &[u8], address: u64) {
        let first = self.kernel_modules.entry(name.into()).or_insert(address);
        *first = address.min(*first);
    }

    pub fn note_anchor(&mut self, name: &[u8], address: u64) {
        if let Some(index) = ANCHORS.iter().position(|anchor| anchor.as_bytes() == name) {
            self.anchors[index] = Some(address);
        }
    }

    /// Adds a function whose `name` is a slice of `content`. Among aliases the lowest `class` wins,
    /// then the fewest leading underscores and then the longest name, all as in perf.
    pub fn add(&mut self, content: &[u8], name: &[u8], address: u64, size: u64, class: u8) {
        let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
        let shortness = usize::from(u16::MAX).saturating_sub(name.len());
        self.entries.push(SymbolEntry {
            address,
            size,
            name: place_in(content, name),
            rank: (class, underscores.min(0xff) << 16 | shortness),
        });
    }

    /// Keeps a name that is not in `content`, and gives its place for an entry.
    fn keep_name(&mut self, content: &[u8], parts: &[&[u8]]) -> Range<usize> {
        let start = content.len() + self.other_names.len();
        self.other_names.extend(parts.iter().copied().flatten());
        start..content.len() + self.other_names.len()
    }

    /// Adds a function that replaces any that was added at the same address before.
    pub fn add_latest(&mut self, content: &[u8], name: &[u8], address: u64, size: u64) {
        let rank = (0, usize::MAX - self.entries.len());
        self.entries.push(SymbolEntry {
            address,
            size,
            name: place_in(content, name),
            rank,
        });
    }

    /// Adds the functions in `.symtab` and `.dynsym`. A kernel module's are placed by its `layout`.
    fn add_symbol_tables(
        &mut self,
        content: &[u8],
        file: &object::File,
        layout: Option<&HashMap<object::SectionIndex, u64>>,
    ) {
        let code_sections: HashSet<_> = file
            .sections()
            .filter(holds_code)
            .map(|it| it.index())
            .collect();
        for symbol in file.symbols().chain(file.dynamic_symbols()) {
            let Some(name) = symbol.name_bytes().ok().filter(|_| !symbol.is_undefined()) else {
                continue;
            };
            let section = symbol.section_index();
            let start = layout.map_or(Some(&0), |layout| layout.get(&section?));
            let Some(address) = start.map(|start| start.wrapping_add(symbol.address())) else {
                continue;
            };
            self.note_anchor(name, address);

            // Functions that were written in assembly often have no symbol type. Names that start
            // with a dollar sign or a dot are the assembler's own.
            let is_label = symbol.kind() == SymbolKind::Unknown
                && !matches!(name.first(), None | Some(b'$' | b'.'))
                && section.is_some_and(|section| code_sections.contains(&section));
            if is_label && !symbol.is_global() {
                self.add(content, name, address, 0, LOCAL_LABEL);
            } else if symbol.kind() == SymbolKind::Text || is_label {
                // Among aliases, one with a size is preferred, then a strong one, then a global
                // one.
                let flaws = [symbol.size() == 0, symbol.is_weak(), !symbol.is_global()];
                let class = flaws
                    .into_iter()
                    .fold(0, |class, flaw| class * 2 + u8::from(flaw));
                self.add(content, name, address, symbol.size(), class);
            }
        }
    }

    /// Adds the stubs of the PLT, as `name@plt`.
    fn add_stubs(&mut self, content: &[u8], file: &object::File) {
        for stub in plt::stubs(file) {
            // The stubs of a damaged file could all name one huge symbol.
            if self.other_names.len() > content.len() {
                break;
            }
            let name = self.keep_name(content, &[stub.callee, b"@plt"]);
            self.entries.push(SymbolEntry {
                address: stub.address,
                size: stub.size,
                name,
                rank: (0, 0),
            });
        }
        // In a debug file these sections are empty, and their names would hide the program's stubs.
        let sections = file.sections().filter(plt::holds_stubs);
        for section in sections.filter(|section| section.file_range().is_some()) {
            let name = section.name_bytes().unwrap_or_default();
            self.add(
                content,
                name,
                section.address(),
                section.size(),
                STUB_SECTION,
            );
        }
    }

    /// Adds the functions that Fedora and Android keep in a stripped file, as a compressed ELF
    /// file.
    fn add_mini_debug_info(&mut self, content: &[u8], file: &object::File) -> Option<()> {
        let inner = compressed::unpack(file.section_by_name(".gnu_debugdata")?.data().ok()?)?;
        let mut functions = Symbols::default();
        functions.add_symbol_tables(&inner, &object::File::parse(&*inner).ok()?, None);

        // Names can share their bytes, so the whole is kept, and not a copy of each.
        let start = self.keep_name(content, &[&inner]).start;
        self.entries
            .extend(functions.entries.into_iter().map(|entry| SymbolEntry {
                name: start + entry.name.start..start + entry.name.end,
                ..entry
            }));
        Some(())
    }

    /// Adds the functions in `.eh_frame`. A stripped file keeps that section, because exceptions
    /// need it for unwinding.
    fn add_unwound_functions(&mut self, file: &object::File) -> Option<()> {
        let section = file.section_by_name(".eh_frame")?;
        let mut frames = EhFrame::new(section.data().ok()?, endian(file));
        frames.set_address_size(if file.is_64() { 8 } else { 4 });
        let bases = BaseAddresses::default().set_eh_frame(section.address());

        let mut entries = frames.entries(&bases);
        while let Some(entry) = entries.next().ok()? {
            if let CieOrFde::Fde(partial) = entry {
                let function = partial.parse(EhFrame::cie_from_offset).ok()?;
                self.add(
                    &[],
                    &[],
                    function.initial_address(),
                    function.len(),
                    u8::MAX,
                );
            }
        }
        Some(())
    }

    /// Sorts the entries, keeps one for each address, and ends each before the next begins.
    /// An entry without a size extends at most to `limit(address)`.
    pub fn sorted(mut self, limit: impl Fn(u64) -> u64) -> Self {
        self.entries
            .sort_unstable_by_key(|entry| (entry.address, entry.rank, entry.name.start));
        self.entries.dedup_by_key(|entry| entry.address);

        // A label inside a function is not another function. If the function has no size, its own
        // labels are taken to be those that are not exported.
        let mut covered = 0;
        let mut follows_unsized = false;
        self.entries.retain(|entry| {
            let is_local_label = entry.rank.0 == LOCAL_LABEL;
            let is_inside = entry.size == 0 && entry.address < covered;
            if is_inside || (is_local_label && follows_unsized) {
                return false;
            }
            covered = covered.max(entry.address.saturating_add(entry.size));
            follows_unsized = entry.size == 0 && !is_local_label;
            true
        });

        let mut next_start = u64::MAX;
        for entry in self.entries.iter_mut().rev() {
            let end = if entry.size == 0 {
                limit(entry.address)
            } else {
                entry.address.saturating_add(entry.size)
            };
            entry.size = end.min(next_start) - entry.address;
            next_start = entry.address;
        }
        self
    }
}

/// Whether the section is executable. In a separate debug file it is, although it has no bytes.
pub(super) fn holds_code(section: &object::Section) -> bool {
    match section.flags() {
        SectionFlags::Elf { sh_flags, .. } => sh_flags.contains(object::elf::SHF_EXECINSTR),
        _ => false,
    }
}
