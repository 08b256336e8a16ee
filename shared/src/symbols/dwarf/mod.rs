//! Source lines and inlined functions. A compilation unit is parsed when an address in it is first
//! asked for.

mod checksums;
mod sections;
mod split;

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::error::Error;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use addr2line::{LookupContinuation, LookupResult};
pub use checksums::SourceChecksum;
use gimli::{DwarfPackage, DwarfSections, EndianSlice, RunTimeEndian};
use object::Object;
pub use sections::Oversized;
pub(super) use sections::{Section, check_size, unpacked_limit};
use serde::{Deserialize, Serialize};
use typed_arena::Arena;

use super::{Binary, Bytes, Companion, demangle};
use crate::address::{BuildId, VirtualAddress};

/// A place in the source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frame {
    /// Demangled.
    pub function: Option<String>,
    pub file: Option<String>,
    pub line: Option<u32>,
}

impl Frame {
    /// As `sort.c:12`.
    pub fn short_line(&self) -> Option<String> {
        Some(format!(
            "{}:{}",
            self.file.as_ref()?.rsplit('/').next()?,
            self.line?
        ))
    }
}

impl std::fmt::Display for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.function.as_deref().unwrap_or("?"))?;
        self.file
            .iter()
            .try_for_each(|file| write!(f, " at {file}"))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

type Slice<'a> = EndianSlice<'a, RunTimeEndian>;

/// The debug sections of one file.
struct Loaded<S> {
    bytes: Bytes,
    endian: RunTimeEndian,
    sections: S,
}

impl<S> Loaded<S> {
    fn slice<'a>(&'a self, section: &'a Section) -> Slice<'a> {
        EndianSlice::new(section.bytes((*self.bytes).as_ref()), self.endian)
    }
}

impl Loaded<DwarfSections<Section>> {
    fn read(bytes: Bytes) -> object::Result<Self> {
        let content = (*bytes).as_ref();
        let file = object::File::parse(content)?;
        Ok(Loaded {
            endian: endian(&file),
            sections: DwarfSections::load(|id| sections::section(&file, content, id))?,
            bytes: bytes.clone(),
        })
    }

    fn dwarf(&self) -> gimli::Dwarf<Slice<'_>> {
        self.sections.borrow(|section| self.slice(section))
    }
}

/// All that the parsed units point into. Split files are added as their units are needed.
struct Files {
    own: Loaded<DwarfSections<Section>>,
    supplementary: Option<Loaded<DwarfSections<Section>>>,
    split: Arena<Loaded<DwarfSections<Section>>>,
    packages: Arena<Loaded<gimli::DwarfPackageSections<Section>>>,
}

struct Parsed<'a> {
    dwarf: Arc<gimli::Dwarf<Slice<'a>>>,
    context: addr2line::Context<Slice<'a>>,
    /// The `.dwp` files that may hold its split units, once one of those has been asked for.
    packages: OnceCell<Vec<(Rc<Binary>, DwarfPackage<Slice<'a>>)>>,
}

self_cell::self_cell! {
    pub(super) struct Dwarf {
        owner: Files,
        #[not_covariant]
        dependent: Parsed,
    }
}

pub(super) fn endian(file: &object::File) -> RunTimeEndian {
    if file.is_little_endian() {
        RunTimeEndian::Little
    } else {
        RunTimeEndian::Big
    }
}

/// Where `part` is in the `content` that it was cut from.
pub(super) fn place_in(content: &[u8], part: &[u8]) -> Range<usize> {
    let start = part
        .first()
        .and_then(|first| content.element_offset(first))
        .unwrap_or(0);
    start..start + part.len()
}

impl Dwarf {
    pub(super) fn load(binary: &Binary) -> Result<Dwarf, String> {
        let load = || {
            let supplementary = supplementary_file(binary).map(|file| Loaded::read(file.bytes()));
            let files = Files {
                own: Loaded::read(binary.bytes())?,
                supplementary: supplementary.transpose()?,
                split: Arena::new(),
                packages: Arena::new(),
            };
            Ok::<_, Box<dyn Error>>(Dwarf::try_new(files, |files| {
                let mut dwarf = files.own.dwarf();
                if let Some(supplementary) = &files.supplementary {
                    dwarf.set_sup(supplementary.dwarf());
                }
                let dwarf = Arc::new(dwarf);
                Ok::<_, gimli::Error>(Parsed {
                    context: addr2line::Context::from_arc_dwarf(dwarf.clone())?,
                    dwarf,
                    packages: OnceCell::new(),
                })
            })?)
        };
        load().map_err(|error| error.to_string())
    }

    pub(super) fn line_at(&self, address: VirtualAddress) -> Option<(String, u32)> {
        self.with_dependent(|_, parsed| {
            let location = parsed.context.find_location(probe(address)).ok()??;
            Some((location.file?.to_owned(), location.line?))
        })
    }

    /// `binary` is the file that this was loaded from.
    pub(super) fn frames_at(&self, binary: &Binary, address: VirtualAddress) -> Vec<Frame> {
        self.with_dependent(|files, parsed| {
            let mut lookup = parsed.context.find_frames(probe(address));
            let found = loop {
                lookup = match lookup {
                    LookupResult::Output(found) => break found,
                    LookupResult::Load { load, continuation } => {
                        continuation.resume(split::load(binary, files, parsed, &load))
                    }
                };
            };
            let Ok(mut frames) = found else {
                return Vec::new();
            };

            let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| {
                let name = frame.function.as_ref().and_then(|it| it.raw_name().ok());
                let location = frame.location.as_ref();
                Frame {
                    function: name.map(|name| demangle(&name)),
                    file: location
                        .and_then(|location| location.file)
                        .map(str::to_owned),
                    line: location.and_then(|location| location.line),
                }
            });
            frames.collect()
        })
    }

    pub(super) fn checksums(&self, paths: &BTreeSet<String>) -> BTreeMap<String, SourceChecksum> {
        self.with_dependent(|_, parsed| checksums::of_files(&parsed.dwarf, paths))
    }
}

/// The file into which `dwz` has moved what `binary` shares with others.
fn supplementary_file(binary: &Binary) -> Option<Rc<Binary>> {
    let file = object::File::parse(binary.content()).ok()?;
    let (path, id) = file.gnu_debugaltlink().ok()??;
    let build_id = BuildId::new(id)?;
    let wanted = Companion::Supplementary {
        path: String::from_utf8_lossy(path).into(),
        build_id: build_id.clone(),
    };

    let mut candidates = binary.companions.candidates(binary, &wanted).into_iter();
    let found = candidates.find(|file| file.build_id.as_ref() == Some(&build_id));
    binary.companions.note(&wanted, found.as_ref());
    found
}

/// addr2line adds 1 to an address, which overflows for the last one. No code is at either of the
/// last two.
fn probe(VirtualAddress(address): VirtualAddress) -> u64 {
    address.min(u64::MAX - 1)
}
