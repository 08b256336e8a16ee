//! Files that travel at the end of a recording, so that one file opens anywhere with its symbols
//! and source.
//!
//! They follow the feature sections, where perf does not look: the files' bytes, an index in JSON,
//! the index's size as a little-endian 64-bit number, and [`MARK`].

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::bytes::ByteCursor;
use super::header::{FileHeader, recognize};
use super::layout::PIPE_HEADER_SIZE;
use crate::address::BuildId;
use crate::text::bytes;

/// Ends a recording that has attachments. Its last byte is the version of this format.
const MARK: [u8; 8] = *b"PMUFILE1";
/// The index's size and the mark.
pub const FOOTER_SIZE: u64 = 16;
const MAX_INDEX: u64 = 16 << 20;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// The path that the file had on the recorded machine.
    pub path: String,
    pub kind: Kind,
    /// Where its bytes are in the recording.
    pub offset: u64,
    pub size: u64,
}

/// An attachment with all of its fields in the index.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Entry {
    #[serde(flatten)]
    pub file: Attachment,
    /// For a source file, the build ids of the programs that it was checked against. The first
    /// release wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub builds: Option<Vec<BuildId>>,
}

impl Entry {
    pub fn new(file: Attachment, builds: Option<Vec<BuildId>>) -> Self {
        Entry { file, builds }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Binary,
    Source,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("the list of the files that are packed into the recording is damaged")]
    Damaged,
    #[error(
        "the list of the files that are packed into the recording takes more than the limit of {}",
        bytes(MAX_INDEX)
    )]
    TooLong,
    #[error("the files that are packed into the recording need a newer pmuscope")]
    Newer,
}

/// Whether a recording's header records where its data ends, so that files can be appended after
/// it.
pub fn can_follow(recording: &[u8]) -> bool {
    let data = || {
        let mut cursor = ByteCursor::new(recording.get(8..)?, recognize(recording).ok()?);
        let size = cursor.u64().filter(|&size| size > PIPE_HEADER_SIZE)?;
        Some(
            FileHeader::parse(ByteCursor::new(
                cursor.take(size - PIPE_HEADER_SIZE)?,
                cursor.order,
            ))?
            .data,
        )
    };
    data().is_some_and(|data| !data.is_empty() && data.end <= recording.len() as u64)
}

/// What follows the bytes of `attachments`.
pub fn trailer(attachments: &[Attachment]) -> Result<Vec<u8>, Error> {
    trailer_of(&Vec::from_iter(
        attachments
            .iter()
            .map(|file| Entry::new(file.clone(), None)),
    ))
}

/// What follows the bytes of the files that `entries` describe.
pub fn trailer_of(entries: &[Entry]) -> Result<Vec<u8>, Error> {
    let index = serde_json::to_vec(entries).expect("attachments are plain data");
    let size = index.len() as u64;
    if size > MAX_INDEX {
        Err(Error::TooLong)
    } else {
        Ok([&index[..], &size.to_le_bytes(), &MARK].concat())
    }
}

/// Where the index is in a file of `size` bytes that ends with `footer`. `None` if nothing is
/// attached.
pub fn find_index(footer: &[u8], size: u64) -> Result<Option<Range<u64>>, Error> {
    let Some((footer, mark)) = footer
        .split_last_chunk::<8>()
        .filter(|(_, mark)| mark[..7] == MARK[..7])
    else {
        return Ok(None);
    };
    let end = size.saturating_sub(FOOTER_SIZE);
    match footer.last_chunk().copied().map(u64::from_le_bytes) {
        _ if *mark != MARK => Err(Error::Newer),
        Some(size) if size <= end.min(MAX_INDEX) => Ok(Some(end - size..end)),
        Some(size) if size <= end => Err(Error::TooLong),
        _ => Err(Error::Damaged),
    }
}

/// The attachments that an index at `offset` lists. They lie before it, one after another.
pub fn parse_index(index: &[u8], offset: u64) -> Result<Vec<Attachment>, Error> {
    Ok(files_of(parse_entries(index, offset)?))
}

/// Like [`parse_index`], but returns all the fields of each entry.
pub fn parse_entries(index: &[u8], offset: u64) -> Result<Vec<Entry>, Error> {
    let entries: Vec<Entry> = serde_json::from_slice(index).or(Err(Error::Damaged))?;
    let end = entries.iter().try_fold(0, |end, Entry { file, .. }| {
        file.offset
            .checked_add(file.size)
            .filter(|_| file.offset >= end)
    });
    if end.is_some_and(|end| end <= offset) {
        Ok(entries)
    } else {
        Err(Error::Damaged)
    }
}

/// The attachments of a recording that is entirely in memory.
pub fn list(recording: &[u8]) -> Result<Vec<Attachment>, Error> {
    Ok(files_of(entries(recording)?))
}

/// Like [`list`], but returns all the fields of each entry.
pub fn entries(recording: &[u8]) -> Result<Vec<Entry>, Error> {
    let Some(index) = find_index(recording, recording.len() as u64)? else {
        return Ok(Vec::new());
    };
    parse_entries(
        &recording[index.start as usize..index.end as usize],
        index.start,
    )
}

fn files_of(entries: Vec<Entry>) -> Vec<Attachment> {
    entries.into_iter().map(|entry| entry.file).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// As the first release wrote it. Later ones must still read it.
    const VERSION_1: &[u8] =
        b"dataint x;[{\"path\":\"/a.c\",\"kind\":\"source\",\"offset\":4,\"size\":6}]\x35\0\0\0\0\0\0\0PMUFILE1";

    #[test]
    fn the_first_version_is_read_and_written() {
        let source = [Attachment {
            path: "/a.c".into(),
            kind: Kind::Source,
            offset: 4,
            size: 6,
        }];
        assert_eq!(list(VERSION_1).unwrap(), source);
        assert_eq!(trailer(&source).unwrap(), VERSION_1[10..]);
        assert_eq!(list(b"a recording with nothing attached"), Ok(Vec::new()));
    }

    #[test]
    fn the_builds_of_a_source_file_are_a_further_field_of_the_same_version() {
        let stored = b"int x;[{\"path\":\"/a.c\",\"kind\":\"source\",\"offset\":0,\"size\":6,\"builds\":[\"0a0b\"]}]\x47\0\0\0\0\0\0\0PMUFILE1";
        let entries = entries(stored).unwrap();
        assert_eq!(
            entries[0].builds,
            Some(vec![BuildId::new(&[10, 11]).unwrap()])
        );
        assert_eq!(trailer_of(&entries).unwrap(), stored[6..]);
    }

    #[test]
    fn files_outside_the_recording_are_refused() {
        assert_eq!(list(&VERSION_1[1..]), Err(Error::Damaged));
        assert_eq!(list(&VERSION_1[20..]), Err(Error::Damaged));
    }

    #[test]
    fn a_later_version_is_not_taken_for_none() {
        assert_eq!(list(b"data\0\0\0\0\0\0\0\0PMUFILE2"), Err(Error::Newer));
    }
}
