//! The folder in which runs wait to be sent. docs/run-format.md gives its layout.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::run::api::Description;
use pmuscope_shared::text::{bytes, counted};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::builds::BuildFile;
use crate::counting::now_ms;
use crate::store::files::{self, if_found};
use crate::store::{BinaryName, Timing, Upload};
use crate::terminal;

const MANIFEST_VERSION: u32 = 1;
const MANIFEST: &str = "manifest.json";
const DATA: &str = "data";
const RUNS: &str = "runs";
const BINARIES: &str = "binaries";
/// A small file takes a whole block of the disk.
const BLOCK_BYTES: u64 = 4096;

/// What goes to the server with a run's file.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    pub version: u32,
    pub name: Option<String>,
    pub catalog: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub timing: Option<Timing>,
    pub builds: Vec<BuildFile>,
}

impl Default for Manifest {
    fn default() -> Self {
        Manifest {
            version: MANIFEST_VERSION,
            name: None,
            catalog: None,
            labels: BTreeMap::new(),
            timing: None,
            builds: Vec::new(),
        }
    }
}

impl Manifest {
    pub fn upload(&self) -> Upload {
        Upload {
            description: Description {
                name: self.name.clone(),
                catalog: self.catalog.clone(),
                labels: self.labels.clone(),
            },
            timing: self.timing,
        }
    }
}

/// A run that is being written. Dropping it removes it.
pub struct Draft(TempDir);

impl Draft {
    pub fn data(&self) -> PathBuf {
        self.0.path().join(DATA)
    }
}

/// A run that waits.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Item(PathBuf);

impl Item {
    pub fn data(&self) -> PathBuf {
        self.0.join(DATA)
    }

    pub fn manifest(&self) -> Result<Manifest> {
        let manifest: Manifest = serde_json::from_slice(&fs::read(self.0.join(MANIFEST))?)?;
        ensure!(
            manifest.version == MANIFEST_VERSION,
            "it has version {}, which needs a newer pmuscope",
            manifest.version
        );
        Ok(manifest)
    }
}

/// The room that each thing in the spool takes.
#[derive(Default)]
struct Contents {
    /// The oldest first.
    runs: BTreeMap<Item, u64>,
    binary_bytes: u64,
}

pub struct Spool {
    root: PathBuf,
    max_bytes: u64,
    contents: Mutex<Contents>,
    changed: Condvar,
    _lock: File,
}

fn room_of(folder: &Path) -> io::Result<u64> {
    let sizes =
        fs::read_dir(folder)?.map(|file| Ok(file?.metadata()?.len().next_multiple_of(BLOCK_BYTES)));
    sizes.sum()
}

impl Spool {
    /// Opens the spool at `root`, with what an earlier agent has left there.
    pub fn open(root: &Path, max_bytes: u64) -> Result<Self> {
        for name in [RUNS, BINARIES] {
            files::make_private(&root.join(name))?;
        }
        let lock = files::lock(&root.join(RUNS))?.with_context(|| {
            format!(
                "another agent is using {}: name another folder with --spool",
                root.display()
            )
        })?;
        files::clear_temporary(&root.join(RUNS))?;

        let mut contents = Contents {
            binary_bytes: room_of(&root.join(BINARIES))?,
            ..Contents::default()
        };
        for folder in fs::read_dir(root.join(RUNS))? {
            let item = Item(folder?.path());
            match item.manifest() {
                Ok(_) => drop(contents.runs.insert(item.clone(), room_of(&item.0)?)),
                Err(error) => {
                    terminal::warn(format_args!("{} is not sent: {error:#}", item.0.display()))
                }
            }
        }
        Ok(Spool {
            root: root.into(),
            max_bytes,
            contents: Mutex::new(contents),
            changed: Condvar::new(),
            _lock: lock,
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn draft(&self) -> Result<Draft> {
        let folder = TempDir::new_in(self.root.join(RUNS));
        Ok(Draft(folder.with_context(|| {
            format!("can't write in {}", self.root.display())
        })?))
    }

    /// Has a run sent. If the spool is then too large, its oldest runs are dropped.
    pub fn add(&self, draft: Draft, manifest: &Manifest) -> Result<()> {
        files::sync(&draft.data())?;
        files::replace(draft.0.path(), MANIFEST, &serde_json::to_vec(manifest)?)?;
        let name = format!("{:013}-{:08x}", now_ms(), fastrand::u32(..));
        let item = Item(self.root.join(RUNS).join(name));
        let size = room_of(draft.0.path())?;
        fs::rename(draft.0.path(), &item.0)?;

        let mut contents = self.contents();
        contents.runs.insert(item, size);
        self.changed.notify_all();
        Ok(self.make_room(&mut contents)?)
    }

    fn make_room(&self, contents: &mut Contents) -> io::Result<()> {
        let mut total = contents.binary_bytes + contents.runs.values().sum::<u64>();
        let mut dropped = 0;
        while total > self.max_bytes
            && let Some((oldest, size)) = contents.runs.pop_first()
        {
            if_found(fs::remove_dir_all(oldest.0))?;
            total -= size;
            dropped += 1;
        }
        if dropped > 0 {
            terminal::warn(format_args!(
                "the spool is full at {}, so the oldest is lost: {}",
                bytes(self.max_bytes),
                counted(dropped, "run")
            ));
        }
        Ok(())
    }

    /// Waits until there is a run, and gives the oldest.
    pub fn oldest(&self) -> Item {
        let mut contents = self.contents();
        loop {
            if let Some(item) = contents.runs.keys().next() {
                return item.clone();
            }
            contents = self
                .changed
                .wait(contents)
                .unwrap_or_else(PoisonError::into_inner);
        }
    }

    /// The runs that came after `item`, or all.
    pub fn after(&self, item: Option<&Item>) -> Vec<Item> {
        let contents = self.contents();
        contents
            .runs
            .keys()
            .filter(|&it| Some(it) > item)
            .cloned()
            .collect()
    }

    pub fn remove(&self, item: &Item) -> io::Result<()> {
        let mut contents = self.contents();
        contents.runs.remove(item);
        self.changed.notify_all();
        if_found(fs::remove_dir_all(&item.0))?;
        if contents.runs.is_empty() && std::mem::take(&mut contents.binary_bytes) > 0 {
            for file in fs::read_dir(self.root.join(BINARIES))? {
                fs::remove_file(file?.path())?;
            }
        }
        Ok(())
    }

    /// Where the copy of a binary is, if there is one.
    pub fn binary_path(&self, name: BinaryName) -> PathBuf {
        self.root.join(BINARIES).join(name.to_string())
    }

    /// Copies a binary, unless binaries would then take more than half of the spool.
    pub fn keep_binary(&self, name: BinaryName, mut file: File) -> io::Result<()> {
        let size = file.metadata()?.len().next_multiple_of(BLOCK_BYTES);
        if self.contents().binary_bytes + size > self.max_bytes / 2 {
            return Ok(());
        }
        let mut copy = tempfile::NamedTempFile::new_in(self.root.join(BINARIES))?;
        io::copy(&mut file, &mut copy)?;
        copy.as_file().sync_all()?;
        copy.persist(self.binary_path(name))?;

        let mut contents = self.contents();
        contents.binary_bytes += size;
        self.make_room(&mut contents)
    }

    pub fn wait_until_empty(&self, limit: Duration) {
        drop(
            self.changed
                .wait_timeout_while(self.contents(), limit, |it| !it.runs.is_empty()),
        );
    }

    /// Tells of the runs that are left for the next start.
    pub fn note_waiting(&self) {
        if let waiting @ 1.. = self.contents().runs.len() {
            terminal::note(format_args!(
                "left {} in {}, to be sent at the next start",
                counted(waiting, "run"),
                self.root.display()
            ));
        }
    }

    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::FileKind;

    /// A manifest as the first release that had an agent wrote it. Never change it.
    const VERSION_1: &str = r#"{"version":1,"name":"all CPUs","catalog":"6.12","labels":{"host":"db1"},"timing":{"started_ms":1790000000000,"seconds":10.5},"builds":[{"id":"0123abcd","kind":"debuginfo","path":"/usr/lib/debug/db"}]}"#;

    #[test]
    fn a_spool_of_version_1_opens_whole_and_a_later_one_is_left_alone() {
        let root = TempDir::new().unwrap();
        for (name, manifest) in [("1-a", VERSION_1), ("2-b", r#"{"version":2}"#)] {
            let folder = root.path().join(RUNS).join(name);
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(MANIFEST), manifest).unwrap();
        }
        let spool = Spool::open(root.path(), 1 << 20).unwrap();
        let manifest = spool.oldest().manifest().unwrap();
        assert_eq!(manifest.builds[0].kind, FileKind::Debuginfo);
        assert_eq!(serde_json::to_string(&manifest).unwrap(), VERSION_1);

        spool.remove(&spool.oldest()).unwrap();
        assert!(spool.after(None).is_empty() && root.path().join("runs/2-b").exists());
    }

    #[test]
    fn a_full_spool_drops_its_oldest_runs() {
        let root = TempDir::new().unwrap();
        // A run takes a block for its file, and one for its manifest.
        let spool = Spool::open(root.path(), 3 * 2 * BLOCK_BYTES).unwrap();
        for number in 0..5 {
            let draft = spool.draft().unwrap();
            fs::write(draft.data(), number.to_string()).unwrap();
            spool.add(draft, &Manifest::default()).unwrap();
            std::thread::sleep(Duration::from_millis(2));
        }
        let kept = spool
            .after(None)
            .into_iter()
            .map(|it| fs::read_to_string(it.data()).unwrap());
        assert_eq!(kept.collect::<String>(), "234");
        assert_eq!(fs::read_dir(root.path().join(RUNS)).unwrap().count(), 3);
        assert!(
            Spool::open(root.path(), 1).is_err(),
            "one agent has it at a time"
        );
    }
}
