//! Runs in a local directory, which one server at a time may have open.
//!
//! A run is a directory, `runs/ID`, with the uploaded file, its summary and an entry that describes
//! it. It is put together under `incoming`, synced, and then renamed into place, so a crash leaves
//! it whole or not at all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, ensure};
use pmuscope_shared::run::api::RunQuery;

use super::backend::{Backend, Part};
use super::binaries::{BinaryName, StoredBinary};
use super::files::{self, if_found, replace, sync};
use super::index::Index;
use super::record::Unreadable;
use super::{Error, INCOMING, Record, Staged, inspect};
use crate::terminal;

/// That of the directory's layout, and the file that holds it.
const LAYOUT_VERSION: u32 = 1;
const LAYOUT: &str = "version";
const ENTRY: &str = "entry.json";
pub const RUNS: &str = "runs";
const BINARIES: &str = "binaries";

pub struct Directory {
    root: PathBuf,
    index: Index,
    /// Held while a run's directory changes.
    changing: Mutex<()>,
    _lock: File,
}

impl Directory {
    /// Opens the store at `root`, or makes one that only this user can read.
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let has_version = check_layout(root)?;
        for name in [RUNS, INCOMING, BINARIES] {
            files::make_private(&root.join(name))?;
        }
        let lock = files::lock(&root.join(RUNS))?.with_context(|| super::in_use(root))?;
        if !has_version {
            replace(root, LAYOUT, format!("{LAYOUT_VERSION}\n").as_bytes())
                .with_context(|| format!("can't write in {}", root.display()))?;
        }
        files::clear_temporary(&root.join(INCOMING))?;

        Ok(Directory {
            root: root.into(),
            index: read_index(root)?,
            changing: Mutex::default(),
            _lock: lock,
        })
    }

    /// Only for ids that are listed or were just computed: a client's text never becomes a path.
    fn run(&self, id: &str) -> PathBuf {
        self.root.join(RUNS).join(id)
    }

    fn binary_path(&self, name: BinaryName) -> PathBuf {
        self.root.join(BINARIES).join(name.to_string())
    }

    fn listed(&self, id: &str) -> Result<Arc<Record>, Error> {
        let record = self.index.get(id);
        record.ok_or_else(|| Error::NoSuchRun(id.into()))
    }

    fn changing(&self) -> MutexGuard<'_, ()> {
        self.changing.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Backend for Directory {
    fn index(&self) -> &Index {
        &self.index
    }

    fn put(&self, staged: &Staged, mut record: Record) -> Result<bool, Error> {
        let directory = self.run(record.id());
        let data = directory.join(Part::Data.name());
        // Reading the kept copy can take long, so other changes go on meanwhile.
        let was_whole = inspect::id_of(&data).is_ok_and(|id| id == record.id());
        for part in [Part::Data, Part::Summary] {
            if_found(sync(&staged.part(part)))?;
        }
        replace(staged.folder(), ENTRY, &record.to_json())?;

        let _changing = self.changing();
        // The entry is read from the disk, since the run may have been copied in since the start.
        let was_listed = self.index.get(record.id()).is_some();
        let is_duplicate = match read_record(&directory) {
            Err(newer @ Unreadable::Version(_)) => return Err(Error::Kept(newer)),
            Err(_) if !directory.exists() => {
                fs::rename(staged.folder(), &directory)?;
                false
            }
            kept => {
                let has_entry = kept.is_ok();
                if let Ok(kept) = kept {
                    record.entry = kept.entry;
                    record.extras.pinned = kept.extras.pinned;
                }
                // Another upload of this file may have come in since the copy was looked for.
                let is_whole = was_whole
                    || (was_listed && inspect::id_of(&data).is_ok_and(|id| id == record.id()));
                for part in [Part::Data, Part::Summary] {
                    if_found(fs::rename(staged.part(part), directory.join(part.name())))?;
                }
                replace(&directory, ENTRY, &record.to_json())?;
                has_entry && is_whole
            }
        };
        sync(&self.root.join(RUNS))?;
        self.index.insert(record);
        Ok(is_duplicate)
    }

    fn update(&self, id: &str, change: &dyn Fn(&mut Record)) -> Result<Arc<Record>, Error> {
        let _changing = self.changing();
        let mut record = Record::clone(&*self.listed(id)?);
        change(&mut record);
        replace(&self.run(id), ENTRY, &record.to_json())?;
        Ok(self.index.insert(record))
    }

    fn delete(&self, id: &str, unless_pinned: bool) -> Result<bool, Error> {
        let changing = self.changing();
        if self.listed(id)?.extras.pinned && unless_pinned {
            return Ok(false);
        }
        let name = format!(".tmp-deleted-{id}-{}", self.index.revision());
        let leaving = self.root.join(INCOMING).join(name);
        // Renaming needs no free space, so this works on a full disk.
        if_found(fs::rename(self.run(id), &leaving))?;
        self.index.remove(id);
        drop(changing);

        sync(&self.root.join(RUNS))?;
        if_found(fs::remove_dir_all(leaving))?;
        Ok(true)
    }

    fn file(&self, record: &Record, part: Part) -> Result<PathBuf, Error> {
        Ok(self.run(record.id()).join(part.name()))
    }

    fn put_summary(&self, record: &Record, summary: &[u8]) -> Result<(), Error> {
        let directory = self.run(record.id());
        Ok(replace(&directory, Part::Summary.name(), summary)?)
    }

    fn has_binary(&self, name: BinaryName) -> Result<bool, Error> {
        Ok(self.binary_path(name).try_exists()?)
    }

    fn binary(&self, name: BinaryName) -> Result<Option<PathBuf>, Error> {
        Ok(self.has_binary(name)?.then(|| self.binary_path(name)))
    }

    fn put_binary(&self, name: BinaryName, file: &Path) -> Result<(), Error> {
        sync(file)?;
        fs::rename(file, self.binary_path(name))?;
        Ok(sync(&self.root.join(BINARIES))?)
    }

    fn binaries(&self) -> Result<Vec<StoredBinary>, Error> {
        let mut binaries = Vec::new();
        for file in fs::read_dir(self.root.join(BINARIES))? {
            let file = file?;
            if let Ok(name) = file.file_name().to_string_lossy().parse()
                && let Some(facts) = if_found(file.metadata())?
            {
                binaries.push(StoredBinary {
                    name,
                    bytes: facts.len(),
                    stored_ms: files::modified_ms(&facts)?,
                });
            }
        }
        Ok(binaries)
    }

    fn delete_binary(&self, name: BinaryName) -> Result<(), Error> {
        if_found(fs::remove_file(self.binary_path(name)))?;
        Ok(())
    }
}

/// The files of the runs in the store at `root` that match, oldest first. It takes no lock, so a
/// server may be running.
pub fn find(root: &Path, query: &RunQuery) -> anyhow::Result<Vec<PathBuf>> {
    check_layout(root)?;
    let found = read_index(root)?.matching(query);
    let path = |record: &Arc<Record>| root.join(RUNS).join(record.id()).join(Part::Data.name());
    Ok(found.iter().rev().map(path).collect())
}

/// Refuses a store that a later release has laid out. Gives whether the store says its version.
fn check_layout(root: &Path) -> anyhow::Result<bool> {
    let path = root.join(LAYOUT);
    let read = if_found(fs::read_to_string(&path));
    let Some(version) = read.with_context(|| format!("can't read {}", path.display()))? else {
        return Ok(false);
    };
    let version: u32 = version
        .trim()
        .parse()
        .with_context(|| format!("{} is not a store's version", path.display()))?;
    ensure!(
        version == LAYOUT_VERSION,
        "the store in {} has version {version}, and this pmuscope reads version {LAYOUT_VERSION}: \
         use a newer pmuscope",
        root.display()
    );
    Ok(true)
}

/// Reads every entry, on all cores.
fn read_index(root: &Path) -> anyhow::Result<Index> {
    let listing = fs::read_dir(root.join(RUNS))
        .with_context(|| format!("can't read the runs in {}", root.display()))?;
    let directories = listing
        .map(|directory| Ok(directory?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;

    let read = |directory: &PathBuf| {
        let warn = |error: &Unreadable| {
            let name = directory.display();
            terminal::warn(format_args!("{name} is not listed: {error}"));
        };
        read_record(directory).inspect_err(warn).ok()
    };
    let shares = crate::threads::share_out(&directories, |share| {
        Vec::from_iter(share.iter().filter_map(read))
    });
    Ok(Index::new(shares.into_iter().flatten()))
}

fn read_record(directory: &Path) -> Result<Record, Unreadable> {
    let id = directory.file_name().unwrap_or_default().to_string_lossy();
    Record::from_json(&id, &fs::read(directory.join(ENTRY))?)
}
