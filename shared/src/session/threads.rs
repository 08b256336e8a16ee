//! The threads that were sampled, and their names.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

/// The kernel's names have 15 bytes at most, and Android's some dozens.
const MAX_NAME: usize = 128;
/// The pid and the tid in the samples of a task that has all but ended.
const NO_TASK: u32 = u32::MAX;

/// An index into a profile's threads.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct ThreadId(pub u32);

/// A thread, for as long as its process had one name. After an `exec` it is another.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Thread {
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    pub process_name: Option<Arc<str>>,
    /// The name that it had at its last sample.
    pub name: Option<Arc<str>>,
}

#[derive(Default)]
pub(crate) struct Threads {
    pub list: Vec<Thread>,
    /// By pid, tid and the name of the process.
    index: HashMap<Thread, ThreadId>,
    /// Of the threads that are alive, by tid.
    names: HashMap<u32, Arc<str>>,
}

impl Threads {
    /// How many threads and names are held, for a caller that bounds its memory.
    pub fn held(&self) -> usize {
        self.list.len().max(self.names.len())
    }

    pub fn rename(&mut self, tid: u32, name: &[u8]) {
        let name = String::from_utf8_lossy(&name[..name.len().min(MAX_NAME)]);
        self.names.insert(tid, name.into());
    }

    /// Starts a thread, which has the name of the one that made it.
    pub fn fork(&mut self, tid: u32, parent_tid: u32) {
        match self.names.get(&parent_tid) {
            Some(name) => self.names.insert(tid, name.clone()),
            None => self.names.remove(&tid),
        };
    }

    pub fn exit(&mut self, tid: u32) {
        self.names.remove(&tid);
    }

    /// Whether a thread has begun and not yet ended, as far as the records tell.
    pub fn is_alive(&self, tid: u32) -> bool {
        self.names.contains_key(&tid)
    }

    /// The thread that a sample is of, which is added if it is new.
    pub fn find(
        &mut self,
        pid: Option<u32>,
        tid: Option<u32>,
        process_name: Option<Arc<str>>,
    ) -> ThreadId {
        let key = Thread {
            pid: pid.filter(|&pid| pid != NO_TASK),
            tid: tid.filter(|&tid| tid != NO_TASK),
            process_name,
            name: None,
        };
        let id = *self.index.entry(key).or_insert_with_key(|thread| {
            self.list.push(thread.clone());
            ThreadId(self.list.len() as u32 - 1)
        });

        // Samples can follow a thread's exit record, and then it keeps the name that it had.
        if let Some(name) = tid.and_then(|tid| self.names.get(&tid)) {
            self.list[id.0 as usize].name = Some(name.clone());
        }
        id
    }
}
