//! The state of the recorded machine, as of the records seen so far.

use super::threads::{ThreadId, Threads};
use super::{AddressSpaces, Mapping, Modules};
use crate::address::{RuntimeAddress, Spot};
use crate::perfdata::{Mmap, Record};

/// How many threads are remembered by their tid. Samples alternate between as many as there are
/// CPUs.
const RECENT_THREADS: usize = 64;

#[derive(Clone, Copy)]
struct RecentThread {
    pid: Option<u32>,
    tid: Option<u32>,
    generation: u64,
    id: ThreadId,
}

pub(crate) struct Session {
    pub spaces: AddressSpaces,
    pub modules: Modules,
    pub threads: Threads,
    /// The process and the module of each jitdump that has been mapped, until the pass takes it.
    pub jit_dumps: Vec<(u32, u32)>,
    /// Grows with every change, so that what was looked up before it is known to be stale.
    generation: u64,
    recent_threads: [Option<RecentThread>; RECENT_THREADS],
    /// The process whose addresses are looked up.
    pid: Option<u32>,
    /// Its mappings that were used last, the latest first. A stack seldom visits more.
    recent_mappings: [Option<Mapping>; 4],
}

impl Default for Session {
    fn default() -> Self {
        Session {
            spaces: AddressSpaces::default(),
            modules: Modules::default(),
            threads: Threads::default(),
            jit_dumps: Vec::new(),
            generation: 0,
            recent_threads: [None; RECENT_THREADS],
            pid: None,
            recent_mappings: [None; 4],
        }
    }
}

impl Session {
    /// Takes in a change to the processes or their mappings.
    pub fn apply(&mut self, record: Record) {
        match record {
            Record::Sample(_) => return,
            Record::Mmap(mmap) => self.map(mmap),
            Record::Comm { pid, tid, name } => {
                self.threads.rename(tid, name);
                if pid == tid {
                    self.spaces.rename(pid, name);
                }
            }
            Record::Fork { task, inherits } => {
                self.spaces.fork(task, inherits);
                self.threads.fork(task.tid, task.parent_tid);
            }
            Record::Exit(task) => {
                self.spaces.exit(task);
                self.threads.exit(task.tid);
            }
        }
        self.note_change();
    }

    fn map(&mut self, mmap: Mmap) {
        let pid = mmap.pid;
        let mapping = self.modules.mapping(mmap);
        self.spaces.map(pid, mapping);

        let module = &self.modules.list[mapping.module as usize];
        match pid {
            // A JIT compiler maps its dump only so that a recording names it.
            Some(pid) if module.jit_dump_of().is_some() => {
                self.jit_dumps.push((pid, mapping.module))
            }
            Some(pid) if module.anonymous_of().is_none() => {
                self.spaces.unmap_jit_code(pid, mapping)
            }
            _ => {}
        }
    }

    /// Adds a function that a JIT compiler has made to a process.
    pub fn map_jit_code(&mut self, pid: u32, function: Mapping) {
        self.spaces.map_jit_code(pid, function);
        self.note_change();
    }

    fn note_change(&mut self) {
        self.generation += 1;
        self.recent_mappings = [None; 4];
    }

    pub fn generation(&self) -> u64 {
        self.generation
    }

    /// How many mappings, processes, threads and modules are held, for a caller that bounds its
    /// memory.
    pub fn held(&self) -> usize {
        self.spaces.held() + self.modules.list.len() + self.threads.held() + self.jit_dumps.len()
    }

    /// Gives the thread of a sample, and makes its process the one whose addresses are looked up.
    #[inline]
    pub fn enter(&mut self, pid: Option<u32>, tid: Option<u32>) -> ThreadId {
        if pid != self.pid {
            self.pid = pid;
            self.recent_mappings = [None; 4];
        }

        let slot = tid.unwrap_or(0) as usize % RECENT_THREADS;
        match self.recent_threads[slot] {
            Some(recent)
                if (recent.pid, recent.tid, recent.generation) == (pid, tid, self.generation) =>
            {
                recent.id
            }
            _ => self.find_thread(pid, tid, slot),
        }
    }

    #[inline(never)]
    fn find_thread(&mut self, pid: Option<u32>, tid: Option<u32>, slot: usize) -> ThreadId {
        let process_name = pid.and_then(|pid| self.spaces.name(pid)).cloned();
        let id = self.threads.find(pid, tid, process_name);
        self.recent_threads[slot] = Some(RecentThread {
            pid,
            tid,
            generation: self.generation,
            id,
        });
        id
    }

    /// What the process that was entered last has at `address`.
    #[inline]
    pub fn locate(&mut self, address: RuntimeAddress) -> Option<Spot> {
        let mut recent = self.recent_mappings.iter().flatten();
        let mapping = match recent.find(|mapping| (mapping.start..mapping.end).contains(&address)) {
            Some(mapping) => *mapping,
            None => self.find_mapping(address)?,
        };
        Some(Spot {
            module: mapping.module,
            offset: mapping.offset_of(address),
        })
    }

    #[inline(never)]
    fn find_mapping(&mut self, address: RuntimeAddress) -> Option<Mapping> {
        let mapping = self.spaces.find(self.pid, address)?;
        self.recent_mappings.rotate_right(1);
        self.recent_mappings[0] = Some(mapping);
        Some(mapping)
    }
}
