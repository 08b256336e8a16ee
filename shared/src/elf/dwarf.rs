//! Source lines and inlined functions. A compilation unit is parsed when an address in it is first asked for.

use std::borrow::Cow;
use std::error::Error;
use std::ops::Range;

use gimli::{DwarfSections, EndianSlice, RunTimeEndian, SectionId};
use object::{Object, ObjectSection};
use serde::{Deserialize, Serialize};

use super::{Bytes, demangle};
use crate::perfdata::VirtualAddress;
use crate::text::bytes;

/// The most that a compressed section may claim to hold.
const MAX_UNPACKED: u64 = 1 << 30;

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
        Some(format!("{}:{}", self.file.as_ref()?.rsplit('/').next()?, self.line?))
    }
}

impl std::fmt::Display for Frame {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(self.function.as_deref().unwrap_or("?"))?;
        self.file.iter().try_for_each(|file| write!(f, " at {file}"))?;
        self.line.iter().try_for_each(|line| write!(f, ":{line}"))
    }
}

enum Section {
    InFile(Range<usize>),
    Unpacked(Vec<u8>),
}

type Context<'a> = addr2line::Context<EndianSlice<'a, RunTimeEndian>>;

self_cell::self_cell! {
    pub(super) struct Dwarf {
        owner: (Bytes, DwarfSections<Section>),
        #[not_covariant]
        dependent: Context,
    }
}

pub(super) fn endian(file: &object::File) -> RunTimeEndian {
    if file.is_little_endian() { RunTimeEndian::Little } else { RunTimeEndian::Big }
}

impl Dwarf {
    pub(super) fn load(bytes: Bytes) -> Result<Dwarf, String> {
        let load = || {
            let content = (*bytes).as_ref();
            let file = object::File::parse(content)?;
            let sections = DwarfSections::load(|id| section(&file, content, id))?;
            Ok::<_, Box<dyn Error>>(Dwarf::try_new((bytes.clone(), sections), |(bytes, sections)| {
                Context::from_dwarf(sections.borrow(|section| match section {
                    Section::InFile(range) => EndianSlice::new(&(**bytes).as_ref()[range.clone()], endian(&file)),
                    Section::Unpacked(data) => EndianSlice::new(data, endian(&file)),
                }))
            })?)
        };
        load().map_err(|error| error.to_string())
    }

    pub(super) fn line_at(&self, address: VirtualAddress) -> Option<(String, u32)> {
        self.with_dependent(|_, context| {
            let location = context.find_location(address.0).ok()??;
            Some((location.file?.to_owned(), location.line?))
        })
    }

    pub(super) fn frames_at(&self, address: VirtualAddress) -> Vec<Frame> {
        self.with_dependent(|_, context| {
            let Ok(mut frames) = context.find_frames(address.0).skip_all_loads() else { return Vec::new() };
            let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| Frame {
                function: frame.function.and_then(|function| Some(demangle(&function.raw_name().ok()?))),
                file: frame.location.as_ref().and_then(|location| location.file).map(str::to_owned),
                line: frame.location.and_then(|location| location.line),
            });
            frames.collect()
        })
    }
}

fn section(file: &object::File, content: &[u8], id: SectionId) -> Result<Section, Box<dyn Error>> {
    use SectionId::*;
    // These are large, and tell only of variables, types and macros.
    let is_needed = !matches!(id, DebugLoc | DebugLocLists | DebugTypes | DebugMacinfo | DebugMacro);
    let Some(section) = file.section_by_name(id.name()).filter(|_| is_needed) else { return Ok(Section::InFile(0..0)) };
    let packed = section.compressed_data()?;
    if packed.uncompressed_size > MAX_UNPACKED.max(packed.data.len() as u64) {
        let (size, limit) = (bytes(packed.uncompressed_size), bytes(MAX_UNPACKED));
        return Err(format!("{} unpacks to {size}, and the limit is {limit}", id.name()).into());
    }
    Ok(match packed.decompress()? {
        Cow::Owned(data) => Section::Unpacked(data),
        Cow::Borrowed(data) => {
            let start = data.first().and_then(|first| content.element_offset(first)).unwrap_or(0);
            Section::InFile(start..start + data.len())
        }
    })
}
