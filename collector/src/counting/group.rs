//! Opening and reading one group of events at one place.

use std::io;
use std::time::Duration;

use perf_event_open_sys::bindings::{
    PERF_FORMAT_GROUP, PERF_FORMAT_TOTAL_TIME_ENABLED, PERF_FORMAT_TOTAL_TIME_RUNNING,
};
use pmuscope_shared::counters::Event;

use crate::kernel::{Descriptor, Place, attribute};
use crate::machine::Machine;
use crate::target::Target;

/// A group reads as its size, its times enabled and running, and then its counts.
pub const READ_FORMAT: u32 =
    PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

/// Opens `events` as a group that is switched off. With a target, the group follows it.
pub fn open_group(
    machine: &Machine,
    events: &[&Event],
    instance: usize,
    place: Place,
    target: Option<&Target>,
) -> io::Result<Vec<Box<dyn Descriptor>>> {
    let mut descriptors: Vec<Box<dyn Descriptor>> = Vec::new();
    for event in events {
        let leads = descriptors.is_empty();
        let mut attr = attribute(&event.attrs[instance], event.modifiers);
        attr.read_format = READ_FORMAT.into();
        attr.set_disabled(leads.into());
        attr.set_pinned((leads && event.modifiers.pinned).into());
        attr.set_exclusive((leads && event.modifiers.exclusive).into());
        if let Some(target) = target {
            target.follow(&mut attr, place, leads);
        }
        descriptors.push(machine.kernel.open(
            &attr,
            place,
            descriptors.first().map(|leader| leader.fd()),
        )?);
    }
    Ok(descriptors)
}

/// Reads a group. The kernel gives ECHILD for the moment in which an exiting child has lost only
/// part of its copy.
pub fn read_group(leader: &dyn Descriptor, words: &mut [u64]) -> io::Result<()> {
    for _ in 0..1000 {
        match leader.read(words) {
            Err(error) if error.raw_os_error() == Some(libc::ECHILD) => {
                std::thread::sleep(Duration::from_micros(100))
            }
            read => return read,
        }
    }
    leader.read(words)
}
