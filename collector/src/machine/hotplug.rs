//! Notices that a CPU has been offline, as all but the first are during a suspend.
//!
//! The kernel then switches off the CPU's events for good, and takes their groups apart. Nothing
//! else tells of it once the CPU is back.

use std::io;

use perf_event_open_sys::bindings::PERF_FORMAT_GROUP;

use super::Machine;
use crate::kernel::{Descriptor, Place, dummy};

/// A group of two events on one CPU. They are never enabled, so reading them does not interrupt
/// that CPU.
pub struct Sentinel {
    leader: Box<dyn Descriptor>,
    _member: Box<dyn Descriptor>,
}

impl Sentinel {
    /// Opens a sentinel on `cpu`. This fails with ENODEV while the CPU is offline.
    pub fn post(machine: &Machine, cpu: u32) -> io::Result<Self> {
        let mut attr = dummy();
        attr.read_format = PERF_FORMAT_GROUP.into();
        attr.set_disabled(1);
        let leader = machine.kernel.open(&attr, Place::Cpu(cpu), None)?;
        let member = machine
            .kernel
            .open(&attr, Place::Cpu(cpu), Some(leader.fd()))?;
        Ok(Sentinel {
            leader,
            _member: member,
        })
    }

    /// Whether the CPU has been offline since this was posted.
    pub fn saw_offline(&self) -> bool {
        let mut size_and_counts = [0; 3];
        let filled = self.leader.read(&mut size_and_counts);
        filled.is_ok_and(|filled| filled < size_and_counts.len())
    }
}
