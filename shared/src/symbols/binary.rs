//! An ELF file, or a list of symbols.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use object::{Architecture, Object, ObjectKind, ObjectSection, ObjectSegment};

use super::dwarf::{Dwarf, Oversized, check_size};
use super::index::Symbols;
use super::jitdump::{self, JitDump};
use super::{Arch, Companions, Frame, SourceChecksum, Symbol, compressed, kernel_module, lists};
use crate::address::{BuildId, FileOffset, VirtualAddress};

/// A file's content, however the caller holds it. A mapped file is only read where the profile
/// touches it.
pub type Bytes = Rc<dyn AsRef<[u8]>>;

/// Why a file gives no symbols.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "it is not an ELF file, a copy of /proc/kallsyms in UTF-8, or a JIT compiler's \
         perf-PID.map or jit-PID.dump"
    )]
    Unknown,
    #[error("the ELF file is damaged: {0}")]
    Damaged(#[from] object::Error),
    #[error("it is an object file, which is not linked, so its symbols have no addresses")]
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
    /// The code that a JIT compiler made in this process: its map, or its jitdump.
    JitMap {
        pid: u32,
    },
}

impl Format {
    /// Of a file with this path that starts with these bytes, 512 if it has them.
    pub fn of(path: &str, start: &[u8]) -> Option<Format> {
        match lists::jit_pid(path) {
            _ if start.starts_with(b"\x7fELF") => Some(Format::Elf),
            _ if path.contains(".ko.") && compressed::is_compressed(start) => Some(Format::Elf),
            _ if jitdump::is_jitdump(start) => Some(Format::JitMap {
                pid: jitdump::pid_in_name(path)?,
            }),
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

/// What kind of ELF file a binary is.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// A program, a library, a kernel, or their debug information.
    Linked,
    KernelModule,
    /// A `.dwo`, a `.dwp`, or the supplementary file of `dwz`.
    Companion,
}

/// A program, a library, a kernel, or a file of their debug information. Only its headers are read
/// at first.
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
    pub companions: Companions,
    role: Role,
    /// The CRC-32 of the file that `debug_link` names.
    debug_link_checksum: Option<u32>,
    jit_dump: Option<JitDump>,
    bytes: Bytes,
    /// Empty for a file of debug information, whose offsets are not the program's.
    segments: Vec<Segment>,
    symbols: OnceCell<Symbols>,
    dwarf: OnceCell<Result<Dwarf, String>>,
}

impl Binary {
    pub fn parse(name: String, mut bytes: Bytes) -> Result<Binary, Error> {
        let format = Format::of(&name, (*bytes).as_ref()).ok_or(Error::Unknown)?;
        if format == Format::Elf && compressed::is_compressed((*bytes).as_ref()) {
            bytes = Rc::new(compressed::unpack((*bytes).as_ref()).ok_or(Error::Unknown)?);
        }

        let content = (*bytes).as_ref();
        let mut binary = Binary {
            name,
            build_id: None,
            arch: None,
            debug_link: None,
            has_dwarf: false,
            oversized: None,
            format,
            companions: Companions::default(),
            role: Role::Linked,
            debug_link_checksum: None,
            jit_dump: None,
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
            Format::JitMap { .. } if jitdump::is_jitdump(content) => {
                binary.read_jit_dump(content)?
            }
            Format::JitMap { .. } => {
                binary.symbols = lists::jit_map(content).ok_or(Error::EmptyMap)?.into()
            }
        }
        Ok(binary)
    }

    fn read_headers(&mut self, file: &object::File) -> Result<(), Error> {
        self.build_id = file.build_id()?.and_then(BuildId::new);
        self.role = role_of(file, self.build_id.is_some()).ok_or(Error::NotLinked)?;
        if let Some((name, checksum)) = file.gnu_debuglink()? {
            self.debug_link = Some(String::from_utf8_lossy(name).into_owned());
            self.debug_link_checksum = Some(checksum);
        }
        self.oversized = check_size(file).err();
        // A kernel module's debug information is of no use until its relocations are applied.
        self.has_dwarf =
            self.role == Role::Linked && file.has_debug_symbols() && self.oversized.is_none();
        self.arch = match file.architecture() {
            Architecture::X86_64 | Architecture::X86_64_X32 => Some(Arch::X86_64),
            Architecture::I386 => Some(Arch::X86),
            Architecture::Aarch64 => Some(Arch::Aarch64),
            _ => None,
        };

        let text = file.section_by_name(".text");
        if text.is_none_or(|text| text.file_range().is_some()) {
            self.segments = match self.role {
                Role::Linked => executable_segments(file),
                Role::KernelModule => laid_out_sections(file),
                Role::Companion => Vec::new(),
            };
        }
        Ok(())
    }

    fn read_jit_dump(&mut self, content: &[u8]) -> Result<(), Error> {
        let (dump, symbols) = JitDump::parse(content).ok_or(Error::Unknown)?;
        self.arch = dump.arch;
        self.has_dwarf = dump.has_lines();
        self.symbols = symbols.into();
        self.jit_dump = Some(dump);
        self.segments.push(Segment {
            offset: 0,
            size: content.len() as u64,
            address: 0,
        });
        Ok(())
    }

    /// Whether it holds only a part of another file's debug information.
    pub fn is_companion(&self) -> bool {
        self.role == Role::Companion
    }

    pub fn is_kernel_module(&self) -> bool {
        self.role == Role::KernelModule
    }

    pub(crate) fn jit_dump(&self) -> Option<&JitDump> {
        self.jit_dump.as_ref()
    }

    /// Whether `debug` has the checksum that this file's debug link gives. `None` if it has no
    /// link.
    pub fn links_to(&self, debug: &Binary) -> Option<bool> {
        Some(self.debug_link_checksum? == crc32fast::hash(debug.content()))
    }

    pub(super) fn bytes(&self) -> Bytes {
        self.bytes.clone()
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

    /// Through the executable segment that holds the offset. Segments need not be aligned to any
    /// page size.
    pub fn address_of(&self, FileOffset(offset): FileOffset) -> Option<VirtualAddress> {
        // A recording knows a kernel module's code by its place in memory, and not in the file.
        if self.is_kernel_module() {
            return Some(VirtualAddress(offset));
        }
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

    /// Where the instruction at `address` came from: the innermost function first, then those it
    /// was inlined into.
    pub fn frames_at(&self, address: VirtualAddress) -> Vec<Frame> {
        if let Some(Ok(dwarf)) = self.dwarf() {
            return dwarf.frames_at(self, address);
        }
        let frame = self.line_at(address).map(|(file, line)| Frame {
            function: self
                .function_at(address)
                .map(|it| String::from_utf8_lossy(it.name).into()),
            file: Some(file),
            line: Some(line),
        });
        Vec::from_iter(frame)
    }

    /// The file and line of the innermost frame, which are far cheaper to find than all the frames.
    pub fn line_at(&self, address: VirtualAddress) -> Option<(String, u32)> {
        match &self.jit_dump {
            Some(dump) => dump.line_at(self.content(), address.0),
            None => self.dwarf()?.as_ref().ok()?.line_at(address),
        }
    }

    /// The checksums that its debug information has for some of these source files.
    pub fn source_checksums(&self, paths: &BTreeSet<String>) -> BTreeMap<String, SourceChecksum> {
        match self.dwarf() {
            Some(Ok(dwarf)) => dwarf.checksums(paths),
            _ => BTreeMap::new(),
        }
    }

    /// Why its debug information can't be read, if it has some.
    pub fn dwarf_fault(&self) -> Option<&str> {
        self.dwarf()?.as_ref().err().map(String::as_str)
    }

    fn symbols(&self) -> &Symbols {
        self.symbols.get_or_init(|| Symbols::of_elf(self.content()))
    }

    fn dwarf(&self) -> Option<&Result<Dwarf, String>> {
        let has_dwarf = self.has_dwarf && self.format == Format::Elf;
        has_dwarf.then(|| self.dwarf.get_or_init(|| Dwarf::load(self)))
    }
}

/// `None` for a plain object file.
fn role_of(file: &object::File, has_build_id: bool) -> Option<Role> {
    let has = |name| file.section_by_name(name).is_some();
    if has(".debug_info.dwo") && !has(".debug_info") {
        Some(Role::Companion)
    } else if file.kind() != ObjectKind::Relocatable {
        Some(Role::Linked)
    } else if kernel_module::is_kernel_module(file) {
        Some(Role::KernelModule)
    } else {
        (has_build_id && !has(".text")).then_some(Role::Companion)
    }
}

fn executable_segments(file: &object::File) -> Vec<Segment> {
    let executable = file.segments().filter(|it| it.permissions().executable());
    let segment = |segment: object::Segment| {
        let (offset, size) = segment.file_range();
        Segment {
            offset,
            size,
            address: segment.address(),
        }
    };
    executable.map(segment).collect()
}

fn laid_out_sections(file: &object::File) -> Vec<Segment> {
    let layout = kernel_module::layout(file);
    let segment = |section: object::Section| {
        let (offset, size) = section.file_range()?;
        Some(Segment {
            offset,
            size,
            address: *layout.get(&section.index())?,
        })
    };
    file.sections().filter_map(segment).collect()
}
