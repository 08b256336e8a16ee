//! What each process has mapped, as of the records seen so far.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::space::{Mapping, Space};
use crate::address::RuntimeAddress;
use crate::perfdata::Task;

/// Samples can follow a process's exit record, so the mappings of this many ended processes are kept.
const KEPT_AFTER_EXIT: usize = 1024;

/// The kernel's names have 15 bytes at most, and Android's some dozens.
const LONGEST_NAME: usize = 128;

#[derive(Default)]
struct Process {
    space: Space,
    name: Option<Arc<str>>,
    other_threads: u32,
    main_thread_ended: bool,
}

impl Process {
    fn has_ended(&self) -> bool {
        self.main_thread_ended && self.other_threads == 0
    }
}

/// The address spaces of the kernel and of every process.
#[derive(Default)]
pub struct AddressSpaces {
    kernel: Space,
    processes: HashMap<u32, Process>,
    ended: VecDeque<u32>,
    held: usize,
}

impl AddressSpaces {
    /// The mapping that holds `address` for a process: its own, or else the kernel's.
    pub fn find(&self, pid: Option<u32>, address: RuntimeAddress) -> Option<Mapping> {
        let process = pid.and_then(|pid| self.processes.get(&pid));
        process
            .and_then(|process| process.space.find(address))
            .or_else(|| self.kernel.find(address))
    }

    /// The name of the process's main thread.
    pub fn name(&self, pid: u32) -> Option<&Arc<str>> {
        self.processes.get(&pid)?.name.as_ref()
    }

    /// At least as many as the mappings and processes that are held, for callers that bound their memory.
    pub fn held(&self) -> usize {
        self.held + self.processes.len()
    }

    /// Adds a mapping to a process, or with no `pid` to the kernel. It replaces what it overlaps.
    pub fn map(&mut self, pid: Option<u32>, mapping: Mapping) {
        if mapping.start >= mapping.end {
            return;
        }
        let space = match pid {
            Some(pid) => &mut self.processes.entry(pid).or_default().space,
            None => &mut self.kernel,
        };
        self.held -= space.held_alone();
        space.insert(mapping);
        self.held += space.held_alone();
    }

    /// Names a process's main thread. One that had ended is back: another thread took its place by exec.
    pub fn rename(&mut self, pid: u32, name: &[u8]) {
        let name = String::from_utf8_lossy(&name[..name.len().min(LONGEST_NAME)]);
        let process = self.processes.entry(pid).or_default();
        (process.name, process.main_thread_ended) = (Some(name.into()), false);
    }

    /// Starts a thread, or a process with its parent's name and, if it `inherits`, mappings.
    pub fn fork(&mut self, task: Task, inherits: bool) {
        if task.pid != task.tid || task.pid == task.parent_pid {
            let process = self.processes.entry(task.pid).or_default();
            process.other_threads = process
                .other_threads
                .saturating_add((task.pid != task.tid).into());
            return;
        }
        let parent = self.processes.get(&task.parent_pid);
        let space = parent
            .filter(|_| inherits)
            .map(|parent| parent.space.clone())
            .unwrap_or_default();
        self.held += space.held_alone();
        let child = Process {
            space,
            name: parent.and_then(|parent| parent.name.clone()),
            ..Process::default()
        };
        let former = self.processes.insert(task.pid, child);
        self.release(former);
    }

    /// Ends a thread. Processes that ended long ago are forgotten, so that memory does not grow with their number.
    pub fn exit(&mut self, task: Task) {
        let Some(process) = self.processes.get_mut(&task.pid) else {
            return;
        };
        match task.pid == task.tid {
            true => process.main_thread_ended = true,
            false => process.other_threads = process.other_threads.saturating_sub(1),
        }
        if process.has_ended() {
            self.ended.push_back(task.pid);
        }
        if self.ended.len() > KEPT_AFTER_EXIT
            && let Some(pid) = self.ended.pop_front()
            && self.processes.get(&pid).is_some_and(Process::has_ended)
        {
            let former = self.processes.remove(&pid);
            self.release(former);
        }
    }

    fn release(&mut self, process: Option<Process>) {
        self.held -= process.map_or(0, |process| process.space.held_alone());
    }
}
