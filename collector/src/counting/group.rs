//! Opening and reading one group of events at one place.

use std::io;
use std::time::Duration;

use perf_event_open_sys::bindings::{
    PERF_FORMAT_GROUP, PERF_FORMAT_TOTAL_TIME_ENABLED, PERF_FORMAT_TOTAL_TIME_RUNNING,
};
use pmuscope_shared::counters::Event;

use crate::kernel::{Descriptor, Place, attribute, lead};
use crate::machine::{Machine, Refusal};
use crate::target::Target;

/// A group reads as its size, its times enabled and running, and then its counts.
pub const READ_FORMAT: u32 =
    PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

/// The words of a group's reading that come before its counts.
pub const READ_HEAD: usize = 3;

/// Opens `events` as a disabled group. If there is a target, the group follows it.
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
        if leads {
            lead(&mut attr, event.modifiers);
        }
        if let Some(target) = target {
            target.follow(&mut attr, place, leads);
        }

        let leader = descriptors.first().map(|leader| leader.fd());
        descriptors.push(machine.kernel.open(&attr, place, leader)?);
    }
    Ok(descriptors)
}

/// Why one instance of `event` did not open at `place`, and what to do.
pub fn explain(machine: &Machine, error: &io::Error, event: &Event, place: Place) -> String {
    let refusal = Refusal {
        error,
        class: event.class,
        place,
        attr: &attribute(&event.attrs[0], event.modifiers),
    };
    refusal.explain(machine)
}

/// Reads a group, and returns how many words it filled. It retries on ECHILD, which the kernel
/// returns briefly while an exiting child has lost only part of its copy of the group.
pub fn read_group(leader: &dyn Descriptor, words: &mut [u64]) -> io::Result<usize> {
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
