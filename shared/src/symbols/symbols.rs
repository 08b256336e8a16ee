//! The functions of a binary, by address.

use std::ops::Range;

use foldhash::HashMap;
use gimli::{BaseAddresses, CieOrFde, EhFrame, UnwindSection};
use object::{Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::dwarf::{endian, place_in};
use crate::address::VirtualAddress;

/// The symbols by which perf tells where the kernel was loaded.
const ANCHORS: [&str; 2] = ["_text", "_stext"];

/// A function.
#[derive(Clone, Debug, PartialEq)]
pub struct Symbol<'a> {
    pub address: VirtualAddress,
    pub size: u64,
    /// Not demangled. Empty for a function of a stripped file, which only its unwind information tells of.
    pub name: &'a [u8],
}

struct Entry {
    address: u64,
    /// 0 until it is known.
    size: u64,
    /// Where the name is in the file, so that none is copied unless the profile touches it.
    name: Range<usize>,
    /// Of several at one address, the one with the lowest is kept.
    rank: (u8, usize),
}

#[derive(Default)]
pub(super) struct Symbols {
    entries: Vec<Entry>,
    anchors: [Option<u64>; 2],
    /// The address of the first function of each.
    kernel_modules: HashMap<Vec<u8>, u64>,
}

impl Symbols {
    pub fn of_elf(content: &[u8]) -> Symbols {
        let mut symbols = Symbols::default();
        let Ok(file) = object::File::parse(content) else {
            return symbols;
        };
        let sections: Vec<_> = file
            .sections()
            .filter(|section| section.kind() == SectionKind::Text)
            .collect();
        for symbol in file
            .symbols()
            .chain(file.dynamic_symbols())
            .filter(|symbol| !symbol.is_undefined())
        {
            let Ok(name) = symbol.name_bytes() else {
                continue;
            };
            // Functions in assembly often have no type.
            let is_label = symbol.kind() == SymbolKind::Unknown
                && symbol.is_global()
                && sections
                    .iter()
                    .any(|section| Some(section.index()) == symbol.section_index());
            symbols.note_anchor(name, symbol.address());
            if symbol.kind() == SymbolKind::Text || is_label {
                let class = u8::from(symbol.size() == 0) * 2 + u8::from(!symbol.is_global());
                symbols.add(content, name, symbol.address(), symbol.size(), class);
            }
        }
        for section in &sections {
            let name = section.name_bytes().unwrap_or_default();
            if name.starts_with(b".plt") {
                symbols.add(content, name, section.address(), section.size(), 0);
            }
        }
        if file.symbols().next().is_none() {
            symbols.add_unwound_functions(&file);
        }
        let section_end = |address: u64| {
            let mut ranges = sections
                .iter()
                .map(|section| section.address()..section.address().saturating_add(section.size()));
            ranges
                .find(|range| range.contains(&address))
                .map_or(address, |range| range.end)
        };
        symbols.sorted(section_end)
    }

    pub fn unless_empty(self) -> Option<Self> {
        (!self.entries.is_empty()).then_some(self)
    }

    pub fn find<'a>(
        &self,
        content: &'a [u8],
        VirtualAddress(address): VirtualAddress,
    ) -> Option<Symbol<'a>> {
        let entry = self.entries[..self
            .entries
            .partition_point(|entry| entry.address <= address)]
            .last()?;
        let symbol = Symbol {
            address: VirtualAddress(entry.address),
            size: entry.size,
            name: &content[entry.name.clone()],
        };
        (address - entry.address < entry.size).then_some(symbol)
    }

    pub fn anchor(&self, name: &str) -> Option<VirtualAddress> {
        self.anchors[ANCHORS.iter().position(|&anchor| anchor == name)?].map(VirtualAddress)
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

    /// Of aliases, `malloc` is a better name than `__libc_malloc`.
    pub fn add(&mut self, content: &[u8], name: &[u8], address: u64, size: u64, class: u8) {
        let underscores = name.iter().take_while(|&&byte| byte == b'_').count();
        self.entries.push(Entry {
            address,
            size,
            name: place_in(content, name),
            rank: (class, underscores),
        });
    }

    /// Adds a function that takes the place of any that was at its address before.
    pub fn add_latest(&mut self, content: &[u8], name: &[u8], address: u64, size: u64) {
        let rank = (0, usize::MAX - self.entries.len());
        self.entries.push(Entry {
            address,
            size,
            name: place_in(content, name),
            rank,
        });
    }

    /// A stripped file still tells where each function begins and ends, since exceptions must unwind them.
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

    /// Leaves one entry for each address, none overlapping the next. One without a size reaches at most to `limit`.
    pub fn sorted(mut self, limit: impl Fn(u64) -> u64) -> Self {
        self.entries
            .sort_unstable_by_key(|entry| (entry.address, entry.rank, entry.name.start));
        let mut covered = 0;
        self.entries.dedup_by_key(|entry| entry.address);
        // A label inside a function is not another function.
        self.entries.retain(|entry| {
            let is_inside = entry.size == 0 && entry.address < covered;
            covered = covered.max(entry.address.saturating_add(entry.size));
            !is_inside
        });
        let mut next = u64::MAX;
        for entry in self.entries.iter_mut().rev() {
            let end = if entry.size == 0 {
                limit(entry.address)
            } else {
                entry.address.saturating_add(entry.size)
            };
            (entry.size, next) = (end.min(next) - entry.address, entry.address);
        }
        self
    }
}
