//! Keeps a server's index in step with what other servers do to the bucket.
//!
//! After each change a server writes an empty marker, whose name has the time and the run's id. All
//! servers list the newest markers every second, and read those runs' entries again. Now and then
//! they also list all entries, which finds a change whose server died before it wrote the marker.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use object_store::ObjectMeta;

use super::cache::Snapshot;
use super::{Bucket, ENTRIES, entry_key};
use crate::counting::now_ms;
use crate::store::{Error, Record};
use crate::terminal;

const MARKERS: &str = "changes";
const FOLLOW_PERIOD: Duration = Duration::from_secs(1);
const LISTING_PERIOD: Duration = Duration::from_secs(600);
/// That of saving the index and of trimming the cache.
const SAVING_PERIOD: Duration = Duration::from_secs(60);
/// A marker can appear this long after the time in its name, by a slow write or a wrong clock.
const LATENESS_MS: u64 = 60_000;
/// A server that has been away for longer lists all entries before it answers.
const MARKER_LIFE_MS: u64 = 3_600_000;
/// So many entries are held in memory before they go into the index.
const ENTRIES_AT_ONCE: usize = 4096;

/// The key of a new marker for the run `id`.
pub fn marker_key(id: &str) -> String {
    format!("{MARKERS}/{:013}-{:08x}-{id}", now_ms(), fastrand::u32(..))
}

/// The tag of each run's entry, by the run's id.
type Tags = HashMap<String, String>;

/// Stores differ in whether a listing has the quotes of a tag.
fn plain_tag(tag: Option<&str>) -> String {
    tag.unwrap_or_default().trim_matches('"').into()
}

fn name_of(object: &ObjectMeta) -> &str {
    object.location.filename().unwrap_or_default()
}

/// Only this reads entries in the background, so an older reading never follows a newer one.
pub struct Follower {
    bucket: Arc<Bucket>,
    tags: Tags,
    /// The index has all changes up to this time.
    time_ms: u64,
    /// The markers that have been acted on, of those that are still listed.
    seen: HashSet<String>,
    saved_revision: Option<u64>,
}

impl Follower {
    pub fn new(bucket: Arc<Bucket>, tags: Tags, time_ms: u64) -> Self {
        Follower {
            bucket,
            tags,
            time_ms,
            seen: HashSet::new(),
            saved_revision: None,
        }
    }

    /// Brings the index up to date, and then keeps it so on threads of its own.
    pub fn start(mut self) -> Result<(), Error> {
        self.follow()?;
        let was_listed = self.bucket.is_verified.load(Ordering::SeqCst);
        if was_listed {
            self.save();
        }

        let (listings, received) = mpsc::sync_channel(1);
        let bucket = self.bucket.clone();
        std::thread::spawn(move || list_now_and_then(&bucket, &listings, was_listed));
        std::thread::spawn(move || self.run(&received));
        Ok(())
    }

    fn run(mut self, listings: &mpsc::Receiver<Tags>) -> ! {
        let mut saved = Instant::now();
        let mut listing = None;
        loop {
            std::thread::sleep(FOLLOW_PERIOD);
            listing = listings.try_recv().ok().or(listing);
            let mut outcome = self.follow();
            if let Some(tags) = listing.as_ref().filter(|_| outcome.is_ok()) {
                outcome = self.hold_against(tags);
                listing = listing.filter(|_| outcome.is_err());
            }
            self.bucket.set_health(outcome);

            if saved.elapsed() > SAVING_PERIOD {
                saved = Instant::now();
                self.save();
            }
        }
    }

    fn follow(&mut self) -> Result<(), Error> {
        let now = now_ms();
        if now.saturating_sub(self.time_ms) > MARKER_LIFE_MS - 2 * LATENESS_MS {
            self.hold_against(&list_entries(&self.bucket)?)?;
            self.time_ms = now;
        }

        let since = format!("{:013}", self.time_ms.min(now).saturating_sub(LATENESS_MS));
        let markers = self.bucket.objects.list(MARKERS, Some(&since))?;
        let names = HashSet::from_iter(markers.iter().map(|marker| name_of(marker).to_owned()));
        let new = names.difference(&self.seen);
        let ids = new.filter_map(|name| Some(name.rsplit_once('-')?.1.to_owned()));
        self.read_entries(ids.collect())?;
        self.seen = names;
        self.time_ms = now;
        Ok(())
    }

    /// Reads again each entry in which a listing and the index differ.
    fn hold_against(&mut self, listed: &Tags) -> Result<(), Error> {
        let changed = listed
            .iter()
            .filter(|&(id, tag)| self.tags.get(id) != Some(tag));
        let mut ids = HashSet::from_iter(changed.map(|(id, _)| id.clone()));
        let known = self.bucket.index.all();
        let known = known.iter().map(|record| record.id());
        ids.extend(
            known
                .filter(|id| !listed.contains_key(*id))
                .map(String::from),
        );

        if ids.len() > ENTRIES_AT_ONCE {
            let runs = pmuscope_shared::text::counted(ids.len(), "run");
            terminal::note(format_args!("reading the entries of {runs}"));
        }
        self.read_entries(ids)?;
        self.bucket.is_verified.store(true, Ordering::SeqCst);
        Ok(())
    }

    fn read_entries(&mut self, ids: HashSet<String>) -> Result<(), Error> {
        let Bucket { objects, index, .. } = &*self.bucket;
        for ids in Vec::from_iter(ids).chunks(ENTRIES_AT_ONCE) {
            let keys = ids.iter().map(|id| entry_key(id)).collect();
            for (id, object) in ids.iter().zip(objects.get_all(keys)?) {
                let Some(object) = object else {
                    self.tags.remove(id);
                    index.remove(id);
                    continue;
                };
                let tag = plain_tag(object.version.e_tag.as_deref());
                self.tags.insert(id.clone(), tag);
                match Record::from_json(id, &object.bytes) {
                    Ok(record) if record.extras.deleted_ms.is_none() => drop(index.insert(record)),
                    Ok(_) => index.remove(id),
                    Err(error) => {
                        terminal::warn(format_args!("the run {id} is not listed: {error}"));
                        index.remove(id);
                    }
                }
            }
        }
        Ok(())
    }

    fn save(&mut self) {
        let Bucket { cache, index, .. } = &*self.bucket;
        let mut outcome = cache.trim();
        let revision = Some(index.revision());
        // An idle bucket's snapshot is saved again before its markers' time is up.
        let is_aging = (self.time_ms / SAVING_PERIOD.as_millis() as u64).is_multiple_of(10);
        if self.saved_revision != revision || is_aging {
            let records = index.all();
            let tag = |record: &Record| self.tags.get(record.id()).cloned().unwrap_or_default();
            outcome = outcome.and(cache.save(&Snapshot {
                store_id: self.bucket.store_id.clone(),
                time_ms: self.time_ms,
                records: records.iter().map(|it| (&**it, tag(it))).collect(),
            }));
            self.saved_revision = revision;
        }
        if let Err(error) = outcome {
            terminal::warn(format_args!("can't keep the cache: {error}"));
        }
    }
}

fn list_entries(bucket: &Bucket) -> Result<Tags, Error> {
    let objects = bucket.objects.list(ENTRIES, None)?;
    let tags = objects.iter().filter_map(|object| {
        let id = name_of(object).strip_suffix(".json")?;
        Some((id.into(), plain_tag(object.e_tag.as_deref())))
    });
    Ok(tags.collect())
}

/// A listing of all entries takes long, so the markers are followed meanwhile.
fn list_now_and_then(bucket: &Bucket, listings: &mpsc::SyncSender<Tags>, was_listed: bool) {
    let mut pause = if was_listed {
        LISTING_PERIOD
    } else {
        Duration::ZERO
    };
    loop {
        std::thread::sleep(pause);
        // The follower tells of a store that is away.
        pause = 5 * FOLLOW_PERIOD;
        if let Ok(tags) = list_entries(bucket)
            && listings.send(tags).is_ok()
            && remove_old_markers(bucket).is_ok()
        {
            pause = LISTING_PERIOD;
        }
    }
}

fn remove_old_markers(bucket: &Bucket) -> Result<(), Error> {
    let limit = format!("{:013}", now_ms().saturating_sub(MARKER_LIFE_MS));
    let markers = bucket.objects.list(MARKERS, None)?.into_iter();
    let old = markers.filter(|marker| *name_of(marker) < *limit);
    bucket.objects.delete(old.map(|marker| marker.location))
}
