//! What can be wrong with a recording.

use crate::text::{bytes, thousands};

/// Why a recording gives no result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("this is not a perf.data file: {0}")]
    NotPerfData(&'static str),
    #[error("the recording ends within its {0}, before any sample")]
    EndsEarly(&'static str),
    #[error("the recording's header is damaged: {0}")]
    BadHeader(String),
    #[error("the recording's {what} takes more than the limit of {}", bytes(*limit))]
    TooLarge { what: &'static str, limit: u64 },
    #[error("the recording has more than {} events", thousands(*.0 as u64))]
    TooManyEvents(usize),
    #[error(
        "this recording has its event descriptions after its samples, so it can't be piped: give \
         its file name"
    )]
    NeedsSeeking,
    #[error(
        "the compressed records grow more than {0} times when unpacked, which no real recording \
         does"
    )]
    Expands(u64),
}

/// Why a result may hold less than was recorded.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Warning {
    #[error(
        "the recording was never finished (was the recorder killed?), so it has no build ids or \
         event names"
    )]
    Unfinished,
    #[error("the recording is cut short at byte {}, of {} that it should have", thousands(*at), thousands(*expected))]
    Truncated { at: u64, expected: u64 },
    #[error("the last {} bytes of the data are not a whole record, and were left out", thousands(*.0))]
    PartialRecord(u64),
    #[error("the record at byte {} claims {size} bytes, so nothing after it could be read", thousands(*at))]
    BadRecord { at: u64, size: u16 },
    #[error(
        "the compressed records are damaged, so those near and after the damage could not be \
         read: {0}"
    )]
    BadCompression(String),
    #[error(
        "the description of the recording (build ids, host, event names) is missing or damaged in \
         part"
    )]
    BadFeatures,
    #[error(
        "this file is one part of a recording made with `perf record --threads`: join the parts \
         with `perf inject -i DIRECTORY -o perf.data`"
    )]
    Directory,
    #[error(
        "{} changes of mapping came too long after their time to be put in order, \
         so some addresses may be unmapped or in the wrong module",
        thousands(*.0)
    )]
    Late(u64),
}
