//! What each process has mapped, as of the records seen so far.

use std::collections::VecDeque;
use std::sync::Arc;

use foldhash::HashMap;

use super::space::{Layer, Mapping, Space};
use crate::address::RuntimeAddress;
use crate::perfdata::Task;

/// Samples can follow a process's exit record, so this many ended processes keep their mappings.
const MAX_ENDED_PROCESSES: usize = 1024;

/// The kernel limits a thread's name to 15 bytes. Names in Android's recordings have a few dozen.
const MAX_NAME_BYTES: usize = 128;

#[derive(Default)]
struct ProcessMappings {
    space: Space,
    /// The functions of a jitdump. They outlast changes to the permissions of the memory that they
    /// are in. Most processes have none, and so cost no allocation for them.
    jit_code: Option<Arc<Layer>>,
    name: Option<Arc<str>>,
    other_threads: u32,
    main_thread_ended: bool,
}

impl ProcessMappings {
    fn jit_code_held_alone(&self) -> usize {
        match &self.jit_code {
            Some(code) if Arc::strong_count(code) == 1 => code.len(),
            _ => 0,
        }
    }

    fn find(&self, address: RuntimeAddress) -> Option<Mapping> {
        match &self.jit_code {
            Some(code) => code.over(address, || self.space.find(address)),
            None => self.space.find(address),
        }
    }

    /// Changes the JIT functions, and gives how many more of them are then held.
    fn change_jit_code(&mut self, change: impl FnOnce(&mut Layer)) -> usize {
        let before = self.jit_code_held_alone();
        let code = Arc::make_mut(self.jit_code.get_or_insert_default());
        change(code);
        code.len().saturating_sub(before)
    }

    fn has_ended(&self) -> bool {
        self.main_thread_ended && self.other_threads == 0
    }
}

/// The address spaces of the kernel and of every process.
#[derive(Default)]
pub struct AddressSpaces {
    kernel: Space,
    processes: HashMap<u32, ProcessMappings>,
    /// The pids of ended processes, oldest first.
    ended: VecDeque<u32>,
    /// An upper bound on the number of mappings in memory.
    held: usize,
}

impl AddressSpaces {
    /// The mapping that holds `address` for a process: its own, or else the kernel's.
    pub fn find(&self, pid: Option<u32>, address: RuntimeAddress) -> Option<Mapping> {
        let process = pid.and_then(|pid| self.processes.get(&pid));
        process
            .and_then(|process| process.find(address))
            .or_else(|| self.kernel.find(address))
    }

    /// The name of the process's main thread.
    pub fn name(&self, pid: u32) -> Option<&Arc<str>> {
        self.processes.get(&pid)?.name.as_ref()
    }

    /// An upper bound on the number of mappings and processes in memory, for callers that limit it.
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

    /// Adds a function that a JIT compiler has made to a process.
    pub(crate) fn map_jit_code(&mut self, pid: u32, function: Mapping) {
        if let Some(process) = self
            .processes
            .get_mut(&pid)
            .filter(|_| function.start < function.end)
        {
            self.held += process.change_jit_code(|code| code.insert(function));
        }
    }

    /// Forgets the functions that a JIT compiler had where a process has now mapped a `file`.
    pub(crate) fn unmap_jit_code(&mut self, pid: u32, file: Mapping) {
        if let Some(process) = self.processes.get_mut(&pid)
            && process.jit_code.as_ref().is_some_and(|code| code.len() > 0)
            && file.start < file.end
        {
            self.held += process.change_jit_code(|code| code.clear(file));
        }
    }

    /// Names a process's main thread, and marks it as alive. If it had ended, another thread has
    /// called exec and taken its place.
    pub fn rename(&mut self, pid: u32, name: &[u8]) {
        let name = String::from_utf8_lossy(&name[..name.len().min(MAX_NAME_BYTES)]);
        let process = self.processes.entry(pid).or_default();
        process.name = Some(name.into());
        process.main_thread_ended = false;
    }

    /// Starts a thread or a process. A new process takes its parent's name and, if `inherits` is
    /// set, its parent's mappings.
    pub fn fork(&mut self, task: Task, inherits: bool) {
        if task.pid != task.tid {
            let process = self.processes.entry(task.pid).or_default();
            process.other_threads = process.other_threads.saturating_add(1);
            return;
        }
        // A main thread that names its own process as its parent must not reset that process.
        if task.pid == task.parent_pid {
            self.processes.entry(task.pid).or_default();
            return;
        }

        let mut child = ProcessMappings::default();
        if let Some(parent) = self.processes.get(&task.parent_pid) {
            child.name = parent.name.clone();
            if inherits {
                child.space = parent.space.clone();
                child.jit_code = parent.jit_code.clone();
            }
        }

        self.held += child.space.held_alone();
        if let Some(former) = self.processes.insert(task.pid, child) {
            self.held -= former.space.held_alone();
        }
    }

    /// Ends a thread. Processes that ended long ago are forgotten, so that memory does not grow
    /// with their number.
    pub fn exit(&mut self, task: Task) {
        let Some(process) = self.processes.get_mut(&task.pid) else {
            return;
        };
        if task.pid == task.tid {
            process.main_thread_ended = true;
        } else {
            process.other_threads = process.other_threads.saturating_sub(1);
        }
        if process.has_ended() {
            self.ended.push_back(task.pid);
        }

        // The oldest pid may have been reused by a process that still runs.
        if self.ended.len() > MAX_ENDED_PROCESSES
            && let Some(pid) = self.ended.pop_front()
            && self
                .processes
                .get(&pid)
                .is_some_and(ProcessMappings::has_ended)
            && let Some(former) = self.processes.remove(&pid)
        {
            self.held -= former.space.held_alone();
        }
    }
}
