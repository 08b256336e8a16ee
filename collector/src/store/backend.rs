//! What a store needs of the place that holds its runs: a directory, or a bucket.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::binaries::{BinaryName, StoredBinary};
use super::index::Index;
use super::{Error, Record, Staged};

/// The files of a run.
#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Data,
    Summary,
}

impl Part {
    pub fn name(self) -> &'static str {
        ["data", "summary"][self as usize]
    }
}

/// Each change has reached lasting storage, and the index, by the time that its method returns.
pub trait Backend: Send + Sync {
    fn index(&self) -> &Index;

    /// Fails if the index may be out of date, or nothing can be stored at present.
    fn check_health(&self) -> Result<(), Error> {
        Ok(())
    }

    /// Whether the index has been held against all that is stored. Retention waits for that.
    fn is_verified(&self) -> bool {
        true
    }

    /// A run that the index lacks, since another server has only just stored it.
    fn find_unlisted(&self, _id: &str) -> Result<Option<Arc<Record>>, Error> {
        Ok(None)
    }

    /// Stores the staged files of a run, or with them mends the copy that is there. Gives whether
    /// that copy was whole.
    fn put(&self, staged: &Staged, record: Record) -> Result<bool, Error>;

    fn update(&self, id: &str, change: &dyn Fn(&mut Record)) -> Result<Arc<Record>, Error>;

    /// Gives whether it has deleted the run.
    fn delete(&self, id: &str, unless_pinned: bool) -> Result<bool, Error>;

    /// A local file with this part of the run. There may be none at that path.
    fn file(&self, record: &Record, part: Part) -> Result<PathBuf, Error>;

    /// Has the summaries of `records` ready for [`Self::file`].
    fn prefetch(&self, _records: &[Arc<Record>]) -> Result<(), Error> {
        Ok(())
    }

    fn put_summary(&self, record: &Record, summary: &[u8]) -> Result<(), Error>;

    fn has_binary(&self, name: BinaryName) -> Result<bool, Error>;

    fn binary(&self, name: BinaryName) -> Result<Option<PathBuf>, Error>;

    /// Stores `file`, and may move it to do so.
    fn put_binary(&self, name: BinaryName, file: &Path) -> Result<(), Error>;

    fn binaries(&self) -> Result<Vec<StoredBinary>, Error>;

    fn delete_binary(&self, name: BinaryName) -> Result<(), Error>;

    /// Removes what uploads and deletions that were cut short have left.
    fn sweep(&self) -> Result<(), Error> {
        Ok(())
    }
}
