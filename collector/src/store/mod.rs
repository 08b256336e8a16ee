//! The server's runs on disk.
//!
//! A run is a directory, `runs/ID`, with the uploaded file and an entry that describes it. It is
//! put together under `incoming`, synced, and then renamed into place, so a crash leaves it whole
//! or not at all.

mod files;
mod inspect;

use std::cmp::Reverse;
use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, bail};
pub use files::replace;
use files::{
    Unreadable, check_layout, read_entries, read_entry, sync_directory, write_entry, write_layout,
};
use pmuscope_shared::run::api::{BadText, Description, Entry, Filter, Receipt};
use pmuscope_shared::{perfdata, run};
use tempfile::TempDir;

use crate::counting::now_ms;

const DATA: &str = "data";

/// Why the store can't do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no run `{0}`: it may have been deleted")]
    NoSuchRun(String),
    #[error(transparent)]
    Run(#[from] run::Error),
    #[error("the file is neither a pmuscope run nor a recording that can be read: {0}")]
    Recording(#[from] perfdata::Error),
    #[error(transparent)]
    Text(#[from] BadText),
    #[error("the server has this file already, but {0}")]
    Kept(Unreadable),
    #[error("the server can't use its data directory: {0}")]
    Io(#[from] io::Error),
}

/// A file on its way into the store. Dropping it removes it.
pub struct Staged(TempDir);

impl Staged {
    /// Where to write the file.
    pub fn path(&self) -> PathBuf {
        self.0.path().join(DATA)
    }
}

/// A data directory, which one server at a time may have open.
pub struct Store {
    root: PathBuf,
    entries: Mutex<HashMap<String, Entry>>,
    revision: AtomicU64,
    _lock: File,
}

impl Store {
    /// Opens the store at `root`, or makes one that only this user can read.
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let has_version = check_layout(root)?;
        let (runs, incoming) = (root.join("runs"), root.join("incoming"));
        for directory in [&runs, &incoming] {
            let made = DirBuilder::new()
                .recursive(true)
                .mode(0o700)
                .create(directory);
            made.with_context(|| format!("can't make {}", directory.display()))?;
        }
        let lock = File::open(&runs)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            bail!(
                "another server is using {}: stop it, or name another directory with --data",
                root.display()
            );
        }
        if !has_version {
            write_layout(root).with_context(|| format!("can't write in {}", root.display()))?;
        }
        for left in fs::read_dir(&incoming)? {
            let left = left?;
            if left.file_name().as_encoded_bytes().starts_with(b".tmp") {
                fs::remove_dir_all(left.path())?;
            }
        }
        // A million changes for each millisecond leave the last server's revisions behind.
        let (entries, revision) = (
            Mutex::new(read_entries(root)?),
            AtomicU64::new(now_ms() << 20),
        );
        Ok(Store {
            root: root.into(),
            entries,
            revision,
            _lock: lock,
        })
    }

    /// The runs that match, newest first.
    pub fn list(&self, filter: &Filter) -> Vec<Entry> {
        matching(&self.entries(), filter)
    }

    /// A number that is another after every change, and after a restart.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::SeqCst)
    }

    /// A run's entry and the path of its file.
    pub fn get(&self, id: &str) -> Result<(Entry, PathBuf), Error> {
        let entry = self
            .entries()
            .get(id)
            .cloned()
            .ok_or_else(|| Error::NoSuchRun(id.into()))?;
        Ok((entry, self.directory(id).join(DATA)))
    }

    pub fn stage(&self) -> io::Result<Staged> {
        TempDir::new_in(self.root.join("incoming")).map(Staged)
    }

    /// Checks and stores a staged file. Once this returns, the run survives a crash or a power cut.
    pub fn commit(&self, staged: Staged, description: Description) -> Result<Receipt, Error> {
        let entry = inspect::describe(&staged.path(), description)?;
        File::open(staged.path())?.sync_all()?;
        write_entry(staged.0.path(), &entry)?;
        let receipt = Receipt {
            id: entry.id.clone(),
            duplicate: self.place(&staged, entry)?,
        };
        sync_directory(&self.root.join("runs"))?;
        Ok(receipt)
    }

    /// Moves a staged run to its directory and lists it, unless the store has it already, which
    /// gives `true`.
    fn place(&self, staged: &Staged, entry: Entry) -> Result<bool, Error> {
        let (directory, mut entries) = (self.directory(&entry.id), self.entries());
        let (entry, duplicate) = match read_entry(&directory) {
            // It may have been copied in since the start.
            Ok(kept) => (kept, true),
            Err(newer @ Unreadable::Version(_)) => return Err(Error::Kept(newer)),
            Err(_) if directory.exists() => {
                fs::rename(staged.path(), directory.join(DATA))?;
                write_entry(&directory, &entry)?;
                (entry, false)
            }
            Err(_) => {
                fs::rename(staged.0.path(), &directory)?;
                (entry, false)
            }
        };
        entries.insert(entry.id.clone(), entry);
        self.revision.fetch_add(1, Ordering::SeqCst);
        Ok(duplicate)
    }

    pub fn rename(&self, id: &str, name: String) -> Result<Entry, Error> {
        let mut entries = self.entries();
        let entry = entries
            .get_mut(id)
            .ok_or_else(|| Error::NoSuchRun(id.into()))?;
        let renamed = Entry {
            name,
            ..entry.clone()
        };
        write_entry(&self.directory(id), &renamed)?;
        entry.clone_from(&renamed);
        self.revision.fetch_add(1, Ordering::SeqCst);
        Ok(renamed)
    }

    pub fn delete(&self, id: &str) -> Result<(), Error> {
        let leaving = self
            .root
            .join(format!("incoming/.tmp-deleted-{id}-{}", self.revision()));
        let mut entries = self.entries();
        if !entries.contains_key(id) {
            return Err(Error::NoSuchRun(id.into()));
        }
        // Renaming needs no free space, so this works on a full disk.
        fs::rename(self.directory(id), &leaving)?;
        entries.remove(id);
        self.revision.fetch_add(1, Ordering::SeqCst);
        drop(entries);
        sync_directory(&self.root.join("runs"))?;
        Ok(fs::remove_dir_all(leaving)?)
    }

    /// Only for ids that are listed or were just computed: a client's text never becomes a path.
    fn directory(&self, id: &str) -> PathBuf {
        self.root.join("runs").join(id)
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The place of `name` among this user's own files, if there is a home folder.
pub fn user_file(name: &str) -> Option<PathBuf> {
    Some(dirs::data_dir()?.join("pmuscope").join(name))
}

/// The data directory that is `named`, or else the user's own.
pub fn root(named: Option<&Path>) -> anyhow::Result<PathBuf> {
    let root = named.map(PathBuf::from).or_else(|| user_file("server"));
    root.context("there is no home folder to keep runs in: name one with --data")
}

/// The files of the runs that match, oldest first. It takes no lock, so a server may be running.
pub fn find(named: Option<&Path>, filter: &Filter) -> anyhow::Result<Vec<PathBuf>> {
    let root = root(named)?;
    check_layout(&root)?;
    let found = matching(&read_entries(&root)?, filter);
    Ok(found
        .iter()
        .rev()
        .map(|entry| root.join("runs").join(&entry.id).join(DATA))
        .collect())
}

/// Newest first.
fn matching(entries: &HashMap<String, Entry>, filter: &Filter) -> Vec<Entry> {
    let mut found: Vec<_> = entries
        .values()
        .filter(|entry| filter.matches(entry))
        .collect();
    found.sort_unstable_by_key(|entry| Reverse((entry.received_ms, &entry.id)));
    found
        .into_iter()
        .take(filter.limit.unwrap_or(usize::MAX))
        .cloned()
        .collect()
}
