//! Why a run can't be read.

use super::frame::VERSION;
use super::loaded::{MAX_TABLE_BYTES, Run};
use super::reader::MAX_CELLS;
use crate::text::{bytes, thousands};

/// A fault in the bytes of a run, or a limit that it is past.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this is not a pmuscope run: make one with `pmuscope stat -o FILE`")]
    NotARun,
    #[error(
        "this run has format version {0}, and this pmuscope reads version {VERSION}: use a newer \
         pmuscope"
    )]
    Version(u32),
    #[error("the run is damaged at byte {offset}: {fault}")]
    Damaged { offset: u64, fault: String },
    #[error("the run's header can't be read: {0}")]
    Header(serde_json::Error),
    #[error(
        "the run has {scopes} scopes by {columns} events; it must have 1 to {} counts in an interval",
        thousands(MAX_CELLS as u64)
    )]
    Cells { scopes: usize, columns: usize },
    #[error(
        "the run is past the limit of {} for opening one: count with a longer -I, or with fewer \
         scopes or events",
        bytes(Run::MAX_BYTES)
    )]
    TooLarge,
    #[error(
        "the run's {} rows of {columns} events are past the limit of {} for a table: only its totals can be shown",
        thousands(*rows),
        bytes(MAX_TABLE_BYTES)
    )]
    Table { rows: u64, columns: usize },
}
