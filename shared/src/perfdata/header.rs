//! The first bytes of a recording.

use std::ops::Range;

use super::Error;
use super::bytes::{ByteCursor, Order};
use super::layout::MAGIC;

/// Where the parts of a seekable file are.
pub(super) struct FileHeader {
    /// The size of an event's attributes together with the place of its ids.
    pub attr_stride: u64,
    pub attrs: Range<u64>,
    /// The data section. It is empty if the recorder never finished the header.
    pub data: Range<u64>,
    /// The features that have a section, in the order of the table that follows the data.
    pub features: Vec<u32>,
}

impl FileHeader {
    /// Reads the header's bytes after the magic and its own size. The oldest files end before the
    /// features.
    pub fn parse(mut cursor: ByteCursor) -> Option<Self> {
        let attr_stride = cursor.u64()?;
        let attrs = section(&mut cursor)?;
        let data = section(&mut cursor)?;
        let _event_types = section(&mut cursor)?;

        let mut words: Vec<u64> = cursor.words().take(4).collect();
        // The bits are in `long`s, so a 32-bit big-endian machine has the halves of each word the
        // other way round.
        if cursor.order == Order::Big && words.first().is_some_and(|&word| word as u32 == 0) {
            for word in words.iter_mut() {
                *word = word.rotate_left(32);
            }
        }
        let features = (0..64 * words.len() as u32)
            .filter(|bit| words[*bit as usize / 64] >> (bit % 64) & 1 == 1);
        Some(FileHeader {
            attr_stride,
            attrs,
            data,
            features: features.collect(),
        })
    }
}

/// Reads a section's offset and size, and returns the range that it covers.
pub(super) fn section(cursor: &mut ByteCursor) -> Option<Range<u64>> {
    let offset = cursor.u64()?;
    let size = cursor.u64()?;
    Some(
        offset
            ..offset
                .checked_add(size)
                .filter(|&end| end <= i64::MAX as u64)?,
    )
}

/// The byte order of a recording that starts with `start`, or what the file is instead.
pub(super) fn recognize(start: &[u8]) -> Result<Order, Error> {
    const OTHERS: [(&[u8], &str); 8] = [
        (b"PERFFILE", "it has the format that perf gave up in 2012"),
        (b"\x7fELF", "it is an ELF program or library"),
        (
            b"\x1f\x8b",
            "it is compressed with gzip, so unpack it first",
        ),
        (
            b"\x28\xb5\x2f\xfd",
            "it is compressed with zstd, so unpack it first",
        ),
        (b"\xfd7zXZ", "it is compressed with xz, so unpack it first"),
        (b"BZh", "it is compressed with bzip2, so unpack it first"),
        (b"PK\x03\x04", "it is a zip archive, so unpack it first"),
        (
            b"SIMPLEPERF",
            "it is a report of simpleperf's, so give the perf.data that it was made from",
        ),
    ];

    if start.starts_with(&MAGIC.to_le_bytes()) {
        return Ok(Order::Little);
    }
    if start.starts_with(&MAGIC.to_be_bytes()) {
        return Ok(Order::Big);
    }

    Err(Error::NotPerfData(
        match OTHERS.iter().find(|(magic, _)| start.starts_with(magic)) {
            Some((_, what)) => what,
            None if start.is_empty() => "it is empty",
            None if start
                .iter()
                .all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) =>
            {
                "it is text, where the file that `perf record` writes is needed"
            }
            None => "it does not start with PERFILE2",
        },
    ))
}

/// Whether a file that starts with these bytes, eight if it has them, is a perf.data.
pub fn is_recording(start: &[u8]) -> bool {
    recognize(start).is_ok()
}
