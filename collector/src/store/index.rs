//! The list of a store's runs, in memory.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pmuscope_shared::run::api::RunQuery;

use super::Record;
use crate::counting::now_ms;

pub struct Index {
    records: Mutex<HashMap<String, Arc<Record>>>,
    revision: AtomicU64,
}

impl Index {
    pub fn new(records: impl IntoIterator<Item = Record>) -> Self {
        let keyed = records.into_iter().map(|it| (it.id().into(), it.into()));
        Index {
            records: Mutex::new(keyed.collect()),
            // A million changes for each millisecond leave the last server's revisions behind.
            revision: AtomicU64::new(now_ms() << 20),
        }
    }

    pub fn get(&self, id: &str) -> Option<Arc<Record>> {
        self.records().get(id).cloned()
    }

    /// In no order.
    pub fn all(&self) -> Vec<Arc<Record>> {
        self.records().values().cloned().collect()
    }

    /// The runs that match, the last stored first.
    pub fn matching(&self, query: &RunQuery) -> Vec<Arc<Record>> {
        let mut found = self.all();
        found.retain(|record| query.matches(&record.entry));
        found.sort_unstable_by(|a, b| {
            let [a, b] = [a, b].map(|it| Reverse((it.entry.received_ms, it.id())));
            a.cmp(&b)
        });
        found.truncate(query.filter.limit.unwrap_or(usize::MAX));
        found
    }

    pub fn insert(&self, record: Record) -> Arc<Record> {
        let record = Arc::new(record);
        let old = self.records().insert(record.id().into(), record.clone());
        if old.as_ref() != Some(&record) {
            self.revision.fetch_add(1, Ordering::SeqCst);
        }
        record
    }

    pub fn remove(&self, id: &str) {
        if self.records().remove(id).is_some() {
            self.revision.fetch_add(1, Ordering::SeqCst);
        }
    }

    /// A number that is another after every change, and after a restart.
    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::SeqCst)
    }

    fn records(&self) -> MutexGuard<'_, HashMap<String, Arc<Record>>> {
        self.records.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
