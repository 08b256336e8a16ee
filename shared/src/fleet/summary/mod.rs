//! The summary of a run: all that a question over many runs needs of it, in a few kilobytes.
//!
//! docs/run-format.md gives the layout. The types in this folder are that layout, field by field,
//! so a change to one of them takes a new version.

mod figures;
mod profile;
#[cfg(test)]
mod tests;

use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use self::figures::Figure;
use self::profile::{Detail, Overview};
use crate::profile::Profile;
use crate::text;

const MAGIC: &[u8; 8] = b"PMUSUMRY";
const VERSION: u32 = 1;
/// A profile at all of its limits takes about half of this.
const MAX_SECTION_BYTES: usize = 512 << 20;
/// Higher levels take twice as long, and save a twentieth.
const COMPRESSION_LEVEL: u8 = 3;

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum RunSummary {
    /// The totals and the metrics of a run of counts.
    Counts(Vec<Figure>),
    /// The sums of one or more recordings, by address. They have no timeline.
    Profile(Box<Profile>),
    /// The reason why the run has no summary, such as a limit.
    Refused(String),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SummaryError {
    #[error("the summary is damaged, or unpacks to more than {}", text::bytes(MAX_SECTION_BYTES as u64))]
    Damaged,
    #[error(
        "the summary has version {0}, and this pmuscope reads version {VERSION}: use a newer \
         pmuscope"
    )]
    Version(u32),
    #[error("the summary is not of a recording")]
    NoProfile,
}

/// The first section. A profile's details follow it in a second one, which a trend skips.
#[derive(Serialize, Deserialize)]
enum Head {
    Counts(Vec<Figure>),
    Profile(Box<Overview>),
    Refused(String),
}

/// Whether a file that begins with `start` is a summary.
pub fn is_summary(start: &[u8]) -> bool {
    start.starts_with(MAGIC)
}

/// Takes apart summaries that were written one after another.
pub fn split_summaries(mut bytes: &[u8]) -> Result<Vec<&[u8]>, SummaryError> {
    let mut summaries = Vec::new();
    while !bytes.is_empty() {
        let (_, rest) = sections(bytes)?;
        summaries.push(&bytes[..bytes.len() - rest.len()]);
        bytes = rest;
    }
    Ok(summaries)
}

impl RunSummary {
    pub fn to_bytes(&self) -> Vec<u8> {
        let (head, detail) = match self {
            RunSummary::Counts(figures) => (Head::Counts(figures.clone()), None),
            RunSummary::Refused(why) => (Head::Refused(why.clone()), None),
            RunSummary::Profile(profile) => (
                Head::Profile(Overview::of(profile).into()),
                Some(Detail::of(profile)),
            ),
        };

        let mut bytes = [&MAGIC[..], &VERSION.to_le_bytes()].concat();
        for section in [pack(&head), detail.as_ref().map(pack).unwrap_or_default()] {
            bytes.extend((section.len() as u64).to_le_bytes());
            bytes.extend(section);
        }
        bytes
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, SummaryError> {
        RunSummary::parse_sections(bytes, true)
    }

    /// As [`Self::parse`], but a profile has only its sampled addresses, which is far quicker.
    pub fn parse_overview(bytes: &[u8]) -> Result<Self, SummaryError> {
        RunSummary::parse_sections(bytes, false)
    }

    pub fn into_profile(self) -> Result<Profile, SummaryError> {
        match self {
            RunSummary::Profile(profile) => Ok(*profile),
            _ => Err(SummaryError::NoProfile),
        }
    }

    fn parse_sections(bytes: &[u8], with_detail: bool) -> Result<Self, SummaryError> {
        let ([head, detail], []) = sections(bytes)? else {
            return Err(SummaryError::Damaged);
        };
        Ok(match unpack(head)? {
            Head::Counts(figures) => RunSummary::Counts(figures),
            Head::Refused(why) => RunSummary::Refused(why),
            Head::Profile(overview) => {
                let detail = with_detail.then(|| unpack(detail)).transpose()?;
                let profile = profile::restore(*overview, detail).ok_or(SummaryError::Damaged)?;
                RunSummary::Profile(profile.into())
            }
        })
    }
}

/// The two sections of the summary that `bytes` begin with, and what follows it.
fn sections(bytes: &[u8]) -> Result<([&[u8]; 2], &[u8]), SummaryError> {
    let after_magic = bytes.strip_prefix(MAGIC);
    let (version, mut rest) = after_magic
        .and_then(<[u8]>::split_first_chunk)
        .ok_or(SummaryError::Damaged)?;
    let version = u32::from_le_bytes(*version);
    if version != VERSION {
        return Err(SummaryError::Version(version));
    }

    let mut next = || {
        let (size, body) = rest.split_first_chunk()?;
        let section;
        (section, rest) = body.split_at_checked(u64::from_le_bytes(*size).try_into().ok()?)?;
        Some(section)
    };
    let (head, detail) = next().zip(next()).ok_or(SummaryError::Damaged)?;
    Ok(([head, detail], rest))
}

fn pack(section: &impl Serialize) -> Vec<u8> {
    let plain = postcard::to_allocvec(section).expect("writing to memory cannot fail");
    compress_to_vec_zlib(&plain, COMPRESSION_LEVEL)
}

fn unpack<T: DeserializeOwned>(section: &[u8]) -> Result<T, SummaryError> {
    let plain = decompress_to_vec_zlib_with_limit(section, MAX_SECTION_BYTES)
        .or(Err(SummaryError::Damaged))?;
    postcard::from_bytes(&plain).or(Err(SummaryError::Damaged))
}
