//! An ELF file, or a list of symbols.

use std::cell::OnceCell;
use std::rc::Rc;

use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSegment};

use super::dwarf::{Dwarf, Oversized, check_size};
use super::index::Symbols;
use super::{Arch, Frame, Symbol, lists};
use crate::address::{BuildId, FileOffset, VirtualAddress};

/// A file's content, however the caller holds it. A mapped file is only read where the profile touches it.
pub type Bytes = Rc<dyn AsRef<[u8]>>;

/// Why a file gives no symbols.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "it is not an ELF file, a copy of /proc/kallsyms in UTF-8, or a JIT compiler's perf-PID.map"
    )]
    Unknown,
    #[error("the ELF file is damaged: {0}")]
    Damaged(#[from] object::Error),
    #[error(
        "it is an object file or a kernel module, which is not linked, so its symbols have no addresses. A module's are in /proc/kallsyms"
    )]
    NotLinked,
    #[error("its addresses are all zero: read /proc/kallsyms as root")]
    HiddenAddresses,
    #[error("no line of it is `START SIZE NAME`, with the numbers in hexadecimal")]
    EmptyMap,
}

/// The kinds of file that give symbols.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Elf,
    Kallsyms,
    /// The names of the code that a JIT compiler made in this process.
    JitMap {
        pid: u32,
    },
}

impl Format {
    /// Of a file with this path that starts with these bytes, 512 if it has them.
    pub fn of(path: &str, start: &[u8]) -> Option<Format> {
        match lists::jit_pid(path) {
            _ if start.starts_with(b"\x7fELF") => Some(Format::Elf),
            Some(pid) => Some(Format::JitMap { pid }),
            None => lists::is_kallsyms(start).then_some(Format::Kallsyms),
        }
    }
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
    /// Why its source lines are not read, though it has them.
    pub oversized: Option<Oversized>,
    pub format: Format,
    bytes: Bytes,
    /// Empty for a file of debug information, whose offsets are not the program's.
    segments: Vec<Segment>,
    symbols: OnceCell<Symbols>,
    dwarf: OnceCell<Result<Dwarf, String>>,
}

impl Binary {
    pub fn parse(name: String, bytes: Bytes) -> Result<Binary, Error> {
        let content = (*bytes).as_ref();
        let format = Format::of(&name, content).ok_or(Error::Unknown)?;
        let mut binary = Binary {
            name,
            build_id: None,
            arch: None,
            debug_link: None,
            has_dwarf: false,
            oversized: None,
            format,
            bytes: bytes.clone(),
            segments: Vec::new(),
            symbols: OnceCell::new(),
            dwarf: OnceCell::new(),
        };
        match format {
            Format::Elf => binary.read_headers(&object::File::parse(content)?)?,
            Format::Kallsyms => {
                binary.symbols = lists::kallsyms(content)
                    .ok_or(Error::HiddenAddresses)?
                    .into()
            }
            Format::JitMap { .. } => {
                binary.symbols = lists::jit_map(content).ok_or(Error::EmptyMap)?.into()
            }
        }
        Ok(binary)
    }

    fn read_headers(&mut self, file: &object::File) -> Result<(), Error> {
        if file.kind() == ObjectKind::Relocatable {
            return Err(Error::NotLinked);
        }
        self.build_id = file.build_id()?.and_then(BuildId::new);
        self.debug_link = file
            .gnu_debuglink()?
            .map(|(name, _checksum)| String::from_utf8_lossy(name).into_owned());
        self.oversized = check_size(file).err();
        self.has_dwarf = file.has_debug_symbols() && self.oversized.is_none();
        self.arch = match file.architecture() {
            Architecture::X86_64 | Architecture::X86_64_X32 => Some(Arch::X86_64),
            Architecture::I386 => Some(Arch::X86),
            Architecture::Aarch64 => Some(Arch::Aarch64),
            _ => None,
        };
        if file
            .section_by_name(".text")
            .is_none_or(|text| text.file_range().is_some())
        {
            self.segments.extend(
                file.segments()
                    .filter(|segment| segment.permissions().executable())
                    .map(|segment| {
                        let (offset, size) = segment.file_range();
                        Segment {
                            offset,
                            size,
                            address: segment.address(),
                        }
                    }),
            );
        }
        Ok(())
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
        self.segments
            .first()
            .map(|segment| VirtualAddress(segment.address))
    }

    /// Through the executable segment that holds the offset. Segments need not be aligned to any page size.
    pub fn address_of(&self, FileOffset(offset): FileOffset) -> Option<VirtualAddress> {
        let segment = self
            .segments
            .iter()
            .find(|segment| offset.wrapping_sub(segment.offset) < segment.size)?;
        Some(VirtualAddress(
            segment
                .address
                .wrapping_add(offset.wrapping_sub(segment.offset)),
        ))
    }

    /// The code from `address` to the end of its segment.
    pub fn code_at(&self, VirtualAddress(address): VirtualAddress) -> Option<&[u8]> {
        let segment = self
            .segments
            .iter()
            .find(|segment| address.wrapping_sub(segment.address) < segment.size)?;
        let code = self
            .content()
            .get(usize::try_from(segment.offset).ok()?..)?
            .get(..segment.size.try_into().ok()?)?;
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

    /// The address of the first function that kallsyms has for a module of the kernel.
    pub fn kernel_module_start(&self, name: &str) -> Option<VirtualAddress> {
        self.symbols().kernel_module_start(name)
    }

    /// Where the instruction at `address` came from: the innermost function first, then those it was inlined into.
    pub fn frames_at(&self, address: VirtualAddress) -> Vec<Frame> {
        self.dwarf()
            .and_then(|dwarf| dwarf.as_ref().ok())
            .map(|dwarf| dwarf.frames_at(address))
            .unwrap_or_default()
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
        self.has_dwarf
            .then(|| self.dwarf.get_or_init(|| Dwarf::load(self.bytes.clone())))
    }
}
