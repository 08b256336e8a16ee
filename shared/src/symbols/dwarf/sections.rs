//! The debug sections of a file, which may be compressed.

use std::borrow::Cow;
use std::ops::Range;

use gimli::{DwarfSections, SectionId};
use object::{CompressedData, CompressionFormat, Object, ObjectSection};

use super::place_in;
use crate::text::bytes;

/// The most that the compressed sections of a file may hold together.
const MAX_UNPACKED: u64 = 2 << 30;
/// Debug information shrinks some five times. Memory is taken on a section's word, so its claim
/// must be believable.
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

/// The bytes of a section.
pub(in crate::symbols) enum Section {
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
pub(in crate::symbols) fn unpacked_limit(packed: u64) -> u64 {
    (packed * MAX_RATIO).clamp(ALWAYS_UNPACKED, MAX_UNPACKED)
}

/// The section with this id, unless it tells only of variables, types or macros, as some of the
/// largest do.
fn needed<'data>(
    file: &object::File<'data>,
    id: SectionId,
) -> object::Result<Option<CompressedData<'data>>> {
    use SectionId::*;
    let is_needed = !matches!(
        id,
        DebugLoc | DebugLocLists | DebugTypes | DebugMacinfo | DebugMacro
    );
    // A split file has its own names for the sections, and none of the usual ones.
    file.section_by_name(id.name())
        .or_else(|| file.section_by_name(id.dwo_name()?))
        .filter(|_| is_needed)
        .map(|section| section.compressed_data())
        .transpose()
}

/// Holds the compressed sections against the limits, by their headers alone.
pub(in crate::symbols) fn check_size(file: &object::File) -> Result<(), Oversized> {
    let mut packed = 0;
    let mut unpacked = 0_u64;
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

/// The section with this id, or an empty one.
pub(super) fn section(
    file: &object::File,
    content: &[u8],
    id: SectionId,
) -> object::Result<Section> {
    match needed(file, id)? {
        Some(packed) => Section::unpack(content, packed),
        None => Ok(Section::InFile(0..0)),
    }
}
