//! Runs in an object store, which several servers share. docs/run-format.md gives the layout.
//!
//! A run exists once its entry does, and the entry is written last. Entries change only by
//! conditional writes, so two servers never undo each other's work. Each upload puts its files
//! under a name of its own, so deleting a run can't take away the files of a later upload of the
//! same bytes.

mod cache;
mod follow;
mod objects;

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, ensure};
use object_store::UpdateVersion;
use serde::{Deserialize, Serialize};

use self::cache::Cache;
use self::follow::{Follower, marker_key};
use self::objects::Objects;
use super::backend::{Backend, Part};
use super::binaries::{BinaryName, StoredBinary};
use super::index::Index;
use super::record::Unreadable;
use super::{Error, INCOMING, Record, Staged, directory, files, inspect};
use crate::counting::now_ms;
use crate::terminal;

const LAYOUT_VERSION: u32 = 1;
const LAYOUT: &str = "layout.json";
const ENTRIES: &str = "entries";
const RUNS: &str = "runs";
const BINARIES: &str = "binaries";
/// A conditional write is tried so often while other servers change the same entry.
const TRIES: usize = 8;
/// A deletion that began longer ago than this has been cut short.
const DELETION_MS: u64 = 120_000;
/// An upload whose files are older than this, and that has no entry, has been cut short.
const UPLOAD_MS: u64 = 24 * 3_600_000;

#[derive(Serialize, Deserialize)]
struct Layout {
    version: u32,
    #[serde(default)]
    id: String,
}

pub struct Bucket {
    objects: Objects,
    cache: Cache,
    index: Index,
    store_id: String,
    /// Why the last look for changes failed.
    trouble: Mutex<Option<String>>,
    is_verified: AtomicBool,
    _lock: File,
}

/// What is at the key of a run's entry.
struct Kept {
    record: Result<Record, Unreadable>,
    version: UpdateVersion,
}

fn entry_key(id: &str) -> String {
    format!("{ENTRIES}/{id}.json")
}

fn copy_name(record: &Record) -> String {
    let copy = record.extras.copy.as_deref().unwrap_or_default();
    format!("{}-{copy}", record.id())
}

fn part_key(record: &Record, part: Part) -> String {
    format!("{RUNS}/{}/{}", copy_name(record), part.name())
}

fn binary_key(name: BinaryName) -> String {
    format!("{BINARIES}/{name}")
}

fn random_name() -> String {
    format!(
        "{:016x}",
        getrandom::u64().unwrap_or_else(|_| fastrand::u64(..))
    )
}

fn too_busy(id: &str) -> Error {
    Error::Unavailable(format!(
        "another server is changing the run {id}: try again"
    ))
}

/// What is at `key`, which becomes `fresh` if no server has written it yet.
fn first_written(objects: &Objects, key: &str, fresh: Vec<u8>) -> anyhow::Result<Vec<u8>> {
    if let Some(kept) = objects.get(key)? {
        return Ok(kept.bytes);
    }
    objects.put_if(key, fresh, None)?;
    let kept = objects.get(key)?;
    Ok(kept
        .with_context(|| format!("{} does not keep {key}", objects.url))?
        .bytes)
}

impl Bucket {
    /// Opens the store at `url`, or makes one in a bucket that exists. Its cache is in `root`.
    pub fn open(url: &str, root: &Path, cache_bytes: u64) -> anyhow::Result<Arc<Self>> {
        ensure!(
            !root.join(directory::RUNS).exists(),
            "{} is a store of its own, and with --store, --data names a cache: give another folder",
            root.display()
        );
        let objects = Objects::connect(url)?;
        let incoming = root.join(INCOMING);
        files::make_private(&incoming)?;
        let lock = files::lock(&incoming)?.with_context(|| super::in_use(root))?;
        files::clear_temporary(&incoming)?;
        let cache = Cache::open(root, cache_bytes)?;

        let fresh = serde_json::to_vec(&Layout {
            version: LAYOUT_VERSION,
            id: random_name(),
        })?;
        let Layout { version, id } =
            serde_json::from_slice(&first_written(&objects, LAYOUT, fresh)?)
                .with_context(|| format!("{LAYOUT} in {url} is not that of a pmuscope store"))?;
        ensure!(
            version == LAYOUT_VERSION,
            "the store in {url} has version {version}, and this pmuscope reads version \
             {LAYOUT_VERSION}: use a newer pmuscope"
        );

        let snapshot = cache.snapshot().filter(|snapshot| snapshot.store_id == id);
        let time_ms = snapshot.as_ref().map_or(0, |snapshot| snapshot.time_ms);
        let mut tags = std::collections::HashMap::new();
        let records = snapshot.into_iter().flat_map(|snapshot| snapshot.records);
        let index = Index::new(records.map(|(record, tag)| {
            tags.insert(record.id().to_owned(), tag);
            record
        }));
        let bucket = Arc::new(Bucket {
            objects,
            cache,
            index,
            store_id: id,
            trouble: Mutex::default(),
            is_verified: AtomicBool::default(),
            _lock: lock,
        });
        Follower::new(bucket.clone(), tags, time_ms).start()?;
        Ok(bucket)
    }

    /// The secret that all of the bucket's servers have under `name`. The first one's is `fresh`.
    pub fn shared_secret(&self, name: &str, fresh: &str) -> anyhow::Result<Vec<u8>> {
        first_written(&self.objects, &format!("tokens/{name}"), fresh.into())
    }

    fn set_health(&self, outcome: Result<(), Error>) {
        let mut trouble = self.trouble.lock().unwrap_or_else(PoisonError::into_inner);
        match (&*trouble, &outcome) {
            (None, Err(error)) => terminal::warn(error),
            (Some(_), Ok(())) => terminal::note("the object store answers again"),
            _ => {}
        }
        *trouble = outcome.err().map(|error| match error {
            Error::Unavailable(why) => why,
            other => other.to_string(),
        });
    }

    fn kept(&self, id: &str) -> Result<Option<Kept>, Error> {
        // A client's text must not become a key.
        if !inspect::is_id(id) {
            return Ok(None);
        }
        let object = self.objects.get(&entry_key(id))?;
        Ok(object.map(|object| Kept {
            record: Record::from_json(id, &object.bytes),
            version: object.version,
        }))
    }

    /// The run as the bucket has it now, and the version of its entry.
    fn current(&self, id: &str) -> Result<(Record, UpdateVersion), Error> {
        self.check_health()?;
        match self.kept(id)? {
            Some(Kept {
                record: Ok(record),
                version,
            }) if record.extras.deleted_ms.is_none() => Ok((record, version)),
            _ => Err(Error::NoSuchRun(id.into())),
        }
    }

    fn write_entry(&self, record: &Record, old: Option<UpdateVersion>) -> Result<bool, Error> {
        let key = entry_key(record.id());
        self.objects.put_if(&key, record.to_json(), old)
    }

    /// Tells the other servers that a run has changed.
    fn announce(&self, id: &str) -> Result<(), Error> {
        self.objects.put(&marker_key(id), Vec::new())
    }

    fn publish(&self, record: Record) -> Result<Arc<Record>, Error> {
        self.announce(record.id())?;
        Ok(self.index.insert(record))
    }

    fn upload_parts(&self, staged: &Staged, record: &Record, parts: &[Part]) -> Result<(), Error> {
        for &part in parts.iter().filter(|&&part| staged.part(part).exists()) {
            let key = part_key(record, part);
            self.objects.upload(&key, &staged.part(part))?;
            self.cache.forget(&key)?;
        }
        Ok(())
    }

    fn delete_parts(&self, record: &Record) -> Result<(), Error> {
        let keys = [Part::Data, Part::Summary].map(|part| part_key(record, part));
        keys.iter().try_for_each(|key| self.cache.forget(key))?;
        self.objects.delete(keys.map(Into::into))
    }

    /// Replaces the file of a run that is `kept` already, if it is damaged. Gives whether it was
    /// whole.
    fn mend(&self, staged: &Staged, kept: &Record) -> Result<bool, Error> {
        let mut hash = inspect::IdHash::default();
        self.objects
            .download(&part_key(kept, Part::Data), &mut hash)?;
        let is_whole = hash.id() == kept.id();
        if !is_whole {
            self.upload_parts(staged, kept, &[Part::Data, Part::Summary])?;
        }
        Ok(is_whole)
    }
}

impl Backend for Bucket {
    fn index(&self) -> &Index {
        &self.index
    }

    fn check_health(&self) -> Result<(), Error> {
        let trouble = self.trouble.lock().unwrap_or_else(PoisonError::into_inner);
        trouble.clone().map(Error::Unavailable).map_or(Ok(()), Err)
    }

    fn is_verified(&self) -> bool {
        self.is_verified.load(Ordering::SeqCst)
    }

    fn find_unlisted(&self, id: &str) -> Result<Option<Arc<Record>>, Error> {
        match self.current(id) {
            Err(Error::NoSuchRun(_)) => Ok(None),
            found => Ok(Some(found?.0.into())),
        }
    }

    fn put(&self, staged: &Staged, mut record: Record) -> Result<bool, Error> {
        self.check_health()?;
        record.extras.copy = Some(random_name());
        let mut has_uploaded = false;
        for _ in 0..TRIES {
            let replaced = match self.kept(record.id())? {
                None => None,
                Some(Kept {
                    record: kept,
                    version,
                }) => match kept {
                    Err(newer @ Unreadable::Version(_)) => return Err(Error::Kept(newer)),
                    Err(_) => Some(version),
                    Ok(kept) => match kept.extras.deleted_ms {
                        Some(time) if now_ms().saturating_sub(time) > DELETION_MS => Some(version),
                        // Its deletion is about to remove the entry, whatever that is by then.
                        Some(_) => return Err(too_busy(record.id())),
                        // The answer to the write of this very entry was lost.
                        None if kept.extras.copy == record.extras.copy => {
                            return self.publish(kept).map(|_| false);
                        }
                        None => {
                            if has_uploaded {
                                self.delete_parts(&record)?;
                            }
                            let was_whole = self.mend(staged, &kept)?;
                            return self.publish(kept).map(|_| was_whole);
                        }
                    },
                },
            };

            if !std::mem::replace(&mut has_uploaded, true) {
                self.upload_parts(staged, &record, &[Part::Data, Part::Summary])?;
            }
            if self.write_entry(&record, replaced)? {
                return self.publish(record).map(|_| false);
            }
        }
        Err(too_busy(record.id()))
    }

    fn update(&self, id: &str, change: &dyn Fn(&mut Record)) -> Result<Arc<Record>, Error> {
        for _ in 0..TRIES {
            let (mut record, version) = self.current(id)?;
            change(&mut record);
            if self.write_entry(&record, Some(version))? {
                return self.publish(record);
            }
        }
        Err(too_busy(id))
    }

    fn delete(&self, id: &str, unless_pinned: bool) -> Result<bool, Error> {
        for _ in 0..TRIES {
            let (mut record, version) = self.current(id)?;
            if unless_pinned && record.extras.pinned {
                return Ok(false);
            }
            // Not every store can delete on a condition. This write fails if the run was just
            // pinned.
            record.extras.deleted_ms = Some(now_ms());
            if self.write_entry(&record, Some(version))? {
                self.index.remove(id);
                self.objects.delete([entry_key(id).into()])?;
                self.announce(id)?;
                return self.delete_parts(&record).map(|()| true);
            }
        }
        Err(too_busy(id))
    }

    fn file(&self, record: &Record, part: Part) -> Result<PathBuf, Error> {
        let key = part_key(record, part);
        if !self.cache.has(&key) {
            self.check_health()?;
            self.cache.add(&key, |file| {
                let is_found = self.objects.download(&key, file)?;
                // A summary has a checksum of its own.
                if is_found && part == Part::Data && inspect::id_of(file.path())? != record.id() {
                    return Err(Error::Damaged(record.id().into()));
                }
                Ok(is_found)
            })?;
        }
        Ok(self.cache.path(&key))
    }

    fn prefetch(&self, records: &[Arc<Record>]) -> Result<(), Error> {
        /// A larger one is fetched in parts, when it is read.
        const MAX_BYTES: u64 = 1 << 20;
        let small = records
            .iter()
            .filter(|it| it.extras.summary_bytes <= MAX_BYTES);
        let mut keys = Vec::from_iter(small.map(|record| part_key(record, Part::Summary)));
        keys.retain(|key| !self.cache.has(key));
        for (key, object) in keys.iter().zip(self.objects.get_all(keys.clone())?) {
            if let Some(object) = object {
                self.cache.add(key, |file| {
                    Ok(file.write_all(&object.bytes).map(|()| true)?)
                })?;
            }
        }
        Ok(())
    }

    fn put_summary(&self, record: &Record, summary: &[u8]) -> Result<(), Error> {
        let key = part_key(record, Part::Summary);
        self.objects.put(&key, summary.into())?;
        Ok(self.cache.forget(&key)?)
    }

    fn has_binary(&self, name: BinaryName) -> Result<bool, Error> {
        self.check_health()?;
        Ok(self.objects.size(&binary_key(name))?.is_some())
    }

    fn binary(&self, name: BinaryName) -> Result<Option<PathBuf>, Error> {
        let key = binary_key(name);
        let is_there = self.cache.has(&key) || {
            self.check_health()?;
            self.cache
                .add(&key, |file| self.objects.download(&key, file))?
        };
        Ok(is_there.then(|| self.cache.path(&key)))
    }

    fn put_binary(&self, name: BinaryName, file: &Path) -> Result<(), Error> {
        let key = binary_key(name);
        self.objects.upload(&key, file)?;
        Ok(self.cache.forget(&key)?)
    }

    fn binaries(&self) -> Result<Vec<StoredBinary>, Error> {
        let objects = self.objects.list(BINARIES, None)?;
        let binaries = objects.iter().filter_map(|object| {
            Some(StoredBinary {
                name: object.location.filename()?.parse().ok()?,
                bytes: object.size,
                stored_ms: object.last_modified.timestamp_millis().try_into().ok()?,
            })
        });
        Ok(binaries.collect())
    }

    fn delete_binary(&self, name: BinaryName) -> Result<(), Error> {
        let key = binary_key(name);
        self.cache.forget(&key)?;
        self.objects.delete([key.into()])
    }

    fn sweep(&self) -> Result<(), Error> {
        let listed: HashSet<_> = self.index.all().iter().map(|it| copy_name(it)).collect();
        for object in self.objects.list(RUNS, None)? {
            let folder = object.location.as_ref().split('/').nth(1);
            let folder = folder.unwrap_or_default();
            let written = object.last_modified.timestamp_millis();
            if listed.contains(folder) || (now_ms() as i64 - written) < UPLOAD_MS as i64 {
                continue;
            }
            let Some((id, _)) = folder.split_once('-').filter(|(id, _)| inspect::is_id(id)) else {
                continue;
            };
            // An entry that this release can't read may still name these files.
            let is_left_over = match self.kept(id)?.map(|kept| kept.record) {
                None => true,
                Some(Ok(kept)) => kept.extras.deleted_ms.is_some() || copy_name(&kept) != folder,
                Some(Err(_)) => false,
            };
            if is_left_over {
                self.objects.delete([object.location])?;
            }
        }
        Ok(())
    }
}
