//! Local copies of a bucket's objects, and of its index. All of it may be deleted while no server
//! runs.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use crate::store::files::{self, if_found};
use crate::store::{Error, Record};

const FILES: &str = "cache";
/// A snapshot of another layout has another name, and is passed over.
const SNAPSHOT: &str = "index-1";
/// A file that was handed out this recently may be about to be opened.
const IN_USE: Duration = Duration::from_secs(120);

/// The index at some moment.
#[derive(Serialize, Deserialize)]
pub struct Snapshot<R = Record> {
    /// That of the bucket, which is another if the bucket has been made anew.
    pub store_id: String,
    /// It has all changes up to this time, in milliseconds since 1970 UTC.
    pub time_ms: u64,
    /// Each with the tag of its entry's object.
    pub records: Vec<(R, String)>,
}

pub struct Cache {
    root: PathBuf,
    max_bytes: u64,
}

impl Cache {
    pub fn open(root: &Path, max_bytes: u64) -> anyhow::Result<Self> {
        files::make_private(&root.join(FILES))?;
        Ok(Cache {
            root: root.into(),
            max_bytes,
        })
    }

    /// Where the copy of the object with this key is, or would be.
    pub fn path(&self, key: &str) -> PathBuf {
        self.root.join(FILES).join(key.replace('/', "-"))
    }

    /// Whether there is a copy, which then counts as just used.
    pub fn has(&self, key: &str) -> bool {
        let used = File::open(self.path(key)).map(|file| file.set_modified(SystemTime::now()));
        used.is_ok()
    }

    /// Keeps what `fill` writes, if it gives `true`.
    pub fn add(
        &self,
        key: &str,
        fill: impl FnOnce(&mut NamedTempFile) -> Result<bool, Error>,
    ) -> Result<bool, Error> {
        let mut file = NamedTempFile::new_in(self.root.join(FILES))?;
        let is_filled = fill(&mut file)?;
        if is_filled {
            file.persist(self.path(key)).map_err(io::Error::from)?;
        }
        Ok(is_filled)
    }

    pub fn forget(&self, key: &str) -> io::Result<()> {
        if_found(fs::remove_file(self.path(key))).map(drop)
    }

    /// Removes the copies that were used longest ago, until the rest fit.
    pub fn trim(&self) -> io::Result<()> {
        let mut copies = Vec::new();
        for file in fs::read_dir(self.root.join(FILES))? {
            let file = file?;
            if let Some(facts) = if_found(file.metadata())? {
                copies.push((facts.modified()?, facts.len(), file.path()));
            }
        }
        copies.sort_unstable();

        let mut total: u64 = copies.iter().map(|&(_, size, _)| size).sum();
        for (used, size, path) in copies {
            if total <= self.max_bytes || used.elapsed().is_ok_and(|idle| idle < IN_USE) {
                break;
            }
            if_found(fs::remove_file(path))?;
            total -= size;
        }
        Ok(())
    }

    /// `None` if there is none that can be read.
    pub fn snapshot(&self) -> Option<Snapshot> {
        postcard::from_bytes(&fs::read(self.root.join(SNAPSHOT)).ok()?).ok()
    }

    pub fn save(&self, snapshot: &Snapshot<&Record>) -> io::Result<()> {
        let bytes = postcard::to_allocvec(snapshot).map_err(io::Error::other)?;
        files::replace(&self.root, SNAPSHOT, &bytes)
    }
}
