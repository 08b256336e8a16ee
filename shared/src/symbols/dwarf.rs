//! Source lines and inlined functions. A compilation unit is parsed when an address in it is first asked for.

use std::borrow::Cow;
use std::error::Error;
use std::ops::Range;

use gimli::{DwarfSections, EndianSlice, RunTimeEndian, SectionId};
use object::{CompressedData, CompressionFormat, Object, ObjectSection};
use serde::{Deserialize, Serialize};

use super::{Bytes, demangle};
use crate::address::VirtualAddress;
use crate::text::bytes;

/// The most that the compressed sections of a file may hold together.
const MAX_UNPACKED: u64 = 2 << 30;
/// Debug information shrinks some five times. Memory is taken on a section's word, so its claim must be believable.
const MAX_RATIO: u64 = 200;
/// Sections this small may claim any ratio.
const ALWAYS_UNPACKED: u64 = 16 << 20;

/// Compressed debug information that is past the limits.
#[derive(Debug, thiserror::Error)]
#[error("its {} of compressed debug information claim to hold {}, and the limit for them is {}", bytes(*packed), bytes(*unpacked), bytes(*limit))]
pub struct Oversized {
    packed: u64,
    unpacked: u64,
    limit: u64,
}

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

/// The bytes of a section.
pub(super) enum Section {
    InFile(Range<usize>),
    Unpacked(Vec<u8>),
}

impl Section {
    /// One section of the file with this `content`, unless it is damaged or claims too much.
    pub fn within_limits(content: &[u8], section: &object::Section) -> Option<Section> {
        let packed = section.compressed_data().ok()?;
        let is_plain = packed.format == CompressionFormat::None;
        if !is_plain && packed.uncompressed_size > unpacked_limit(packed.data.len() as u64) {
            return None;
        }
        Section::unpack(content, packed).ok()
    }

    fn unpack(content: &[u8], packed: CompressedData) -> object::Result<Section> {
        Ok(match packed.decompress()? {
            Cow::Owned(data) => Section::Unpacked(data),
            Cow::Borrowed(data) => Section::InFile(place_in(content, data)),
        })
    }

    pub fn bytes<'a>(&'a self, content: &'a [u8]) -> &'a [u8] {
        match self {
            Section::InFile(range) => &content[range.clone()],
            Section::Unpacked(data) => data,
        }
    }
}

/// The most that so many `packed` bytes may claim to hold.
fn unpacked_limit(packed: u64) -> u64 {
    (packed * MAX_RATIO).clamp(ALWAYS_UNPACKED, MAX_UNPACKED)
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
    pub(super) fn load(bytes: Bytes) -> Result<Dwarf, String> {
        let load = || {
            let content = (*bytes).as_ref();
            let file = object::File::parse(content)?;
            let sections = DwarfSections::load(|id| section(&file, content, id))?;
            Ok::<_, Box<dyn Error>>(Dwarf::try_new(
                (bytes.clone(), sections),
                |(bytes, sections)| {
                    Context::from_dwarf(sections.borrow(|section| {
                        EndianSlice::new(section.bytes((**bytes).as_ref()), endian(&file))
                    }))
                },
            )?)
        };
        load().map_err(|error| error.to_string())
    }

    pub(super) fn line_at(&self, address: VirtualAddress) -> Option<(String, u32)> {
        self.with_dependent(|_, context| {
            let location = context.find_location(probe(address)).ok()??;
            Some((location.file?.to_owned(), location.line?))
        })
    }

    pub(super) fn frames_at(&self, address: VirtualAddress) -> Vec<Frame> {
        self.with_dependent(|_, context| {
            let Ok(mut frames) = context.find_frames(probe(address)).skip_all_loads() else {
                return Vec::new();
            };
            let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| Frame {
                function: frame
                    .function
                    .and_then(|function| Some(demangle(&function.raw_name().ok()?))),
                file: frame
                    .location
                    .as_ref()
                    .and_then(|location| location.file)
                    .map(str::to_owned),
                line: frame.location.and_then(|location| location.line),
            });
            frames.collect()
        })
    }
}

/// addr2line adds 1 to an address, which overflows for the last one. No code is at either of the last two.
fn probe(VirtualAddress(address): VirtualAddress) -> u64 {
    address.min(u64::MAX - 1)
}

/// The section with this id, unless it tells only of variables, types or macros, as some of the largest do.
fn needed<'data>(
    file: &object::File<'data>,
    id: SectionId,
) -> object::Result<Option<CompressedData<'data>>> {
    use SectionId::*;
    let is_needed = !matches!(
        id,
        DebugLoc | DebugLocLists | DebugTypes | DebugMacinfo | DebugMacro
    );
    file.section_by_name(id.name())
        .filter(|_| is_needed)
        .map(|section| section.compressed_data())
        .transpose()
}

/// Holds the compressed sections against the limits, by their headers alone.
pub(super) fn check_size(file: &object::File) -> Result<(), Oversized> {
    let (mut packed, mut unpacked) = (0, 0_u64);
    DwarfSections::load(|id| {
        if let Ok(Some(section)) = needed(file, id)
            && section.format != CompressionFormat::None
        {
            packed += section.data.len() as u64;
            unpacked = unpacked.saturating_add(section.uncompressed_size);
        }
        let limit = unpacked_limit(packed);
        if unpacked > limit {
            Err(Oversized {
                packed,
                unpacked,
                limit,
            })
        } else {
            Ok(())
        }
    })
    .map(drop)
}

fn section(file: &object::File, content: &[u8], id: SectionId) -> object::Result<Section> {
    match needed(file, id)? {
        Some(packed) => Section::unpack(content, packed),
        None => Ok(Section::InFile(0..0)),
    }
}
