//! The server's runs on disk.
//!
//! A run is a directory, `runs/ID`, with the uploaded file and an entry that describes it. It is put together under
//! `incoming`, synced, and then renamed into place, so a crash leaves it whole or not at all.

mod files;
mod inspect;

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use anyhow::{Context, bail};
use files::{read_entries, replace, sync_directory, write_entry};
use pmuscope_shared::run::api::{Description, Entry, Filter, Receipt};
use tempfile::TempDir;

const DATA: &str = "data";

/// Why the store can't do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("there is no run `{0}`: it may have been deleted")]
    NoSuchRun(String),
    #[error("{0}")]
    Refused(String),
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
    _lock: File,
}

impl Store {
    /// Opens the store at `root`, or makes one that only this user can read.
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let (runs, incoming) = (root.join("runs"), root.join("incoming"));
        for directory in [&runs, &incoming] {
            let made = DirBuilder::new().recursive(true).mode(0o700).create(directory);
            made.with_context(|| format!("can't make {}", directory.display()))?;
        }
        let lock = File::open(&runs)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another server is using {}: stop it, or name another directory with --data", root.display());
        }
        for left in fs::read_dir(&incoming)? {
            let left = left?;
            if left.file_name().as_encoded_bytes().starts_with(b".tmp") {
                fs::remove_dir_all(left.path())?;
            }
        }
        Ok(Store { root: root.into(), entries: Mutex::new(read_entries(root)?), _lock: lock })
    }

    /// The runs that match, newest first.
    pub fn list(&self, filter: &Filter) -> Vec<Entry> {
        let mut found: Vec<_> = self.entries().values().filter(|entry| filter.matches(entry)).cloned().collect();
        found.sort_by(|a, b| (b.received_ms, &b.id).cmp(&(a.received_ms, &a.id)));
        found
    }

    /// A run's entry and the path of its file.
    pub fn get(&self, id: &str) -> Result<(Entry, PathBuf), Error> {
        let entry = self.entries().get(id).cloned().ok_or_else(|| Error::NoSuchRun(id.into()))?;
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
        let id = entry.id.clone();
        let duplicate = {
            let mut entries = self.entries();
            let duplicate = entries.contains_key(&id);
            if !duplicate {
                fs::rename(staged.0.path(), self.directory(&id))?;
                entries.insert(id.clone(), entry);
            }
            duplicate
        };
        sync_directory(&self.root.join("runs"))?;
        Ok(Receipt { id, duplicate })
    }

    pub fn rename(&self, id: &str, name: &str) -> Result<Entry, Error> {
        let name = inspect::checked_name(name)?;
        let mut entries = self.entries();
        let entry = entries.get_mut(id).ok_or_else(|| Error::NoSuchRun(id.into()))?;
        let renamed = Entry { name, ..entry.clone() };
        write_entry(&self.directory(id), &renamed)?;
        entry.clone_from(&renamed);
        Ok(renamed)
    }

    pub fn delete(&self, id: &str) -> Result<(), Error> {
        let leaving = self.root.join(format!("incoming/.tmp-deleted-{id}"));
        let mut entries = self.entries();
        if !entries.contains_key(id) {
            return Err(Error::NoSuchRun(id.into()));
        }
        // Renaming needs no free space, so this works on a full disk.
        fs::rename(self.directory(id), &leaving)?;
        entries.remove(id);
        sync_directory(&self.root.join("runs"))?;
        Ok(fs::remove_dir_all(leaving)?)
    }

    /// The secret in the file `name`, which is made on first use.
    pub fn secret(&self, name: &str) -> anyhow::Result<String> {
        let path = self.root.join(name);
        if !path.exists() {
            let mut bytes = [0; 24];
            getrandom::fill(&mut bytes).map_err(io::Error::other)?;
            replace(&self.root, name, format!("{}\n", hex::encode(bytes)).as_bytes())?;
        }
        let file = File::open(&path).with_context(|| format!("can't read {}", path.display()))?;
        // Whoever made or can read the file could use the server, which may be root's.
        let found = file.metadata()?;
        // SAFETY: `geteuid` has no arguments and cannot fail.
        if found.uid() != unsafe { libc::geteuid() } || found.mode() & 0o077 != 0 {
            bail!(
                "{} must be this user's alone: run `chmod 600` on it, or delete it to have a new one made",
                path.display()
            );
        }
        Ok(io::read_to_string(file)?.trim_start_matches('\u{feff}').trim().into())
    }

    /// Only for ids that are listed or were just computed: a client's text never becomes a path.
    fn directory(&self, id: &str) -> PathBuf {
        self.root.join("runs").join(id)
    }

    fn entries(&self) -> MutexGuard<'_, HashMap<String, Entry>> {
        self.entries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where the runs and tokens are kept unless `--data` says otherwise.
pub fn default_root() -> anyhow::Result<PathBuf> {
    Ok(dirs::data_dir()
        .context("there is no home folder to keep runs in: name one with --data")?
        .join("pmuscope/server"))
}

/// The files of the runs that match, oldest first. It takes no lock, so a server may be running.
pub fn find(root: Option<&Path>, filter: &Filter) -> anyhow::Result<Vec<PathBuf>> {
    let root = root.map_or_else(default_root, |root| Ok(root.into()))?;
    let mut found: Vec<_> = read_entries(&root)?.into_values().filter(|entry| filter.matches(entry)).collect();
    found.sort_by(|a, b| (a.received_ms, &a.id).cmp(&(b.received_ms, &b.id)));
    Ok(found.iter().map(|entry| root.join("runs").join(&entry.id).join(DATA)).collect())
}
