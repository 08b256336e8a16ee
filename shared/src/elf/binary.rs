//! An ELF file, or the kernel's list of symbols.

use std::cell::OnceCell;
use std::rc::Rc;

use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSegment};

use super::dwarf::Dwarf;
use super::symbols::Symbols;
use super::{Arch, Frame, Symbol};
use crate::perfdata::{BuildId, FileOffset, VirtualAddress};

/// A file's content, however the caller holds it. A mapped file is only read where the profile touches it.
pub type Bytes = Rc<dyn AsRef<[u8]>>;

/// Why a file gives no symbols.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is neither an ELF file nor a copy of /proc/kallsyms")]
    Unknown,
    #[error("the ELF file is damaged: {0}")]
    Damaged(#[from] object::Error),
    #[error("it is an object file or a kernel module, which is not linked, so its symbols have no addresses")]
    NotLinked,
    #[error("its addresses are all zero: read /proc/kallsyms as root")]
    HiddenAddresses,
}

/// The part of a file that is loaded as code.
struct Segment {
    offset: u64,
    size: u64,
    address: u64,
}

/// A program, a library, a kernel, or a file of their debug information. Only its headers are read at first.
pub struct Binary {
    /// What the caller calls the file.
    pub name: String,
    pub build_id: Option<BuildId>,
    /// `None` for one whose instructions we can't decode.
    pub arch: Option<Arch>,
    /// The file name of its separate debug information.
    pub debug_link: Option<String>,
    /// Whether it has source lines.
    pub has_dwarf: bool,
    pub is_kallsyms: bool,
    bytes: Bytes,
    /// Empty for a file of debug information, whose offsets are not the program's.
    segments: Vec<Segment>,
    symbols: OnceCell<Symbols>,
    dwarf: OnceCell<Result<Dwarf, String>>,
}

impl Binary {
    /// Whether a file that starts with these bytes, 32 if it has them, is one for [`Self::parse`].
    pub fn recognizes(start: &[u8]) -> bool {
        let digits = start.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
        let is_kallsyms =
            matches!((digits, &start[digits..]), (8 | 16, [b' ', kind, b' ', ..]) if kind.is_ascii_alphabetic());
        is_kallsyms || start.starts_with(b"\x7fELF")
    }

    pub fn parse(name: String, bytes: Bytes) -> Result<Binary, Error> {
        let content = (*bytes).as_ref();
        if !Self::recognizes(content) {
            return Err(Error::Unknown);
        }
        let mut binary = Binary {
            name,
            build_id: None,
            arch: None,
            debug_link: None,
            has_dwarf: false,
            is_kallsyms: !content.starts_with(b"\x7fELF"),
            bytes: bytes.clone(),
            segments: Vec::new(),
            symbols: OnceCell::new(),
            dwarf: OnceCell::new(),
        };
        if binary.is_kallsyms {
            binary.symbols = Symbols::of_kallsyms(content).ok_or(Error::HiddenAddresses)?.into();
            return Ok(binary);
        }
        let file = object::File::parse(content)?;
        if file.kind() == ObjectKind::Relocatable {
            return Err(Error::NotLinked);
        }
        binary.build_id = file.build_id()?.and_then(BuildId::new);
        binary.debug_link = file.gnu_debuglink()?.map(|(name, _checksum)| String::from_utf8_lossy(name).into_owned());
        binary.has_dwarf = file.has_debug_symbols();
        binary.arch = match file.architecture() {
            Architecture::X86_64 | Architecture::X86_64_X32 => Some(Arch::X86_64),
            Architecture::I386 => Some(Arch::X86),
            Architecture::Aarch64 => Some(Arch::Aarch64),
            _ => None,
        };
        if file.section_by_name(".text").is_none_or(|text| text.file_range().is_some()) {
            binary.segments.extend(file.segments().filter(|segment| segment.permissions().executable()).map(
                |segment| {
                    let (offset, size) = segment.file_range();
                    Segment { offset, size, address: segment.address() }
                },
            ));
        }
        Ok(binary)
    }

    /// The whole file.
    pub fn content(&self) -> &[u8] {
        (*self.bytes).as_ref()
    }

    /// Whether it holds code, as a file of debug information and kallsyms don't.
    pub fn has_code(&self) -> bool {
        !self.segments.is_empty()
    }

    /// The address of the first executable segment.
    pub fn code_start(&self) -> Option<VirtualAddress> {
        self.segments.first().map(|segment| VirtualAddress(segment.address))
    }

    /// Through the executable segment that holds the offset. Segments need not be aligned to any page size.
    pub fn address_of(&self, FileOffset(offset): FileOffset) -> Option<VirtualAddress> {
        let segment = self.segments.iter().find(|segment| offset.wrapping_sub(segment.offset) < segment.size)?;
        Some(VirtualAddress(segment.address.wrapping_add(offset.wrapping_sub(segment.offset))))
    }

    /// The code from `address` to the end of its segment.
    pub fn code_at(&self, VirtualAddress(address): VirtualAddress) -> Option<&[u8]> {
        let segment = self.segments.iter().find(|segment| address.wrapping_sub(segment.address) < segment.size)?;
        let code = self.content().get(usize::try_from(segment.offset).ok()?..)?.get(..segment.size.try_into().ok()?)?;
        code.get(address.wrapping_sub(segment.address) as usize..)
    }

    /// The function that holds `address`.
    pub fn function_at(&self, address: VirtualAddress) -> Option<Symbol<'_>> {
        self.symbols().find(self.content(), address)
    }

    /// The address of one of the symbols that mark the start of the kernel, such as `_text`.
    pub fn anchor(&self, name: &str) -> Option<VirtualAddress> {
        self.symbols().anchor(name)
    }

    /// Where the instruction at `address` came from: the innermost function first, then those it was inlined into.
    pub fn frames_at(&self, address: VirtualAddress) -> Vec<Frame> {
        self.dwarf().and_then(|dwarf| dwarf.as_ref().ok()).map(|dwarf| dwarf.frames_at(address)).unwrap_or_default()
    }

    /// The file and line of the innermost frame, which are far cheaper to find than all the frames.
    pub fn line_at(&self, address: VirtualAddress) -> Option<(String, u32)> {
        self.dwarf()?.as_ref().ok()?.line_at(address)
    }

    /// Why its debug information can't be read, if it has some.
    pub fn dwarf_fault(&self) -> Option<&str> {
        self.dwarf()?.as_ref().err().map(String::as_str)
    }

    fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::of_elf(self.content()))
    }

    fn dwarf(&self) -> Option<&Result<Dwarf, String>> {
        self.has_dwarf.then(|| self.dwarf.get_or_init(|| Dwarf::load(self.bytes.clone())))
    }
}
