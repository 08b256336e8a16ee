//! The open sampling events, and the ring buffer that they share on each CPU.

use std::collections::{BTreeMap, HashMap};
use std::os::fd::RawFd;

use anyhow::{Context, Result, bail};
use pmuscope_shared::perfdata::{Encoder, EventDescription};

use super::Output;
use super::trial::Sampled;
use crate::kernel::{Descriptor, Place, Ring, attribute_bytes};
use crate::machine::{Machine, Refusal};
use crate::target::Target;

/// With its control page, this is the 516 KiB a CPU that any user may lock.
const DEFAULT_BYTES: usize = 512 << 10;

/// An event, open at all of its places.
pub struct Open {
    pub name: String,
    attr: perf_event_open_sys::bindings::perf_event_attr,
    leads: bool,
    descriptors: HashMap<Place, Box<dyn Descriptor>>,
    /// Of each descriptor, in the order of their opening.
    ids: Vec<(Place, u64)>,
}

struct Buffer {
    owner: RawFd,
    ring: Box<dyn Ring>,
    tail: u64,
}

pub struct Rings {
    /// The last is the tracker.
    events: Vec<Open>,
    buffers: BTreeMap<u32, Buffer>,
    starts_on_exec: bool,
    /// Records on their way out of a ring, where one may wrap around.
    records: Vec<u8>,
}

impl Rings {
    /// Opens the last of `events` at the `tracked` places, and the others at the `sampled` ones.
    pub fn open(
        machine: &Machine,
        target: &Target,
        events: &[Sampled],
        (sampled, tracked): (&[Place], &[Place]),
        pages: Option<usize>,
    ) -> Result<Self> {
        let starts_on_exec = matches!(target, Target::Command);
        let mut rings = Rings {
            events: Vec::new(),
            buffers: BTreeMap::new(),
            starts_on_exec,
            records: Vec::new(),
        };
        for (at, event) in events.iter().enumerate() {
            let open = rings.open_event(
                machine,
                target,
                event,
                if at + 1 == events.len() {
                    tracked
                } else {
                    sampled
                },
                pages,
            )?;
            anyhow::ensure!(!open.ids.is_empty(), "the process has ended");
            rings.events.push(open);
        }
        Ok(rings)
    }

    fn open_event(
        &mut self,
        machine: &Machine,
        target: &Target,
        event: &Sampled,
        places: &[Place],
        pages: Option<usize>,
    ) -> Result<Open> {
        let name = event.name.clone();
        let leads = event.leader.is_none();
        let mut open = Open {
            name,
            attr: event.attr,
            leads,
            descriptors: HashMap::new(),
            ids: Vec::new(),
        };

        let is_its_cpu = |cpu: &u32| event.cpus.as_ref().is_none_or(|cpus| cpus.contains(cpu));
        for &place in places {
            let Some(cpu) = place.cpu().filter(is_its_cpu) else {
                continue;
            };
            let leader = event
                .leader
                .and_then(|leader| self.events[leader].descriptors.get(&place));
            // A member can't be opened where its leader was not.
            if !leads && leader.is_none() {
                continue;
            }

            target.follow(&mut open.attr, place, leads);
            let descriptor =
                match machine
                    .kernel
                    .open(&open.attr, place, leader.map(|leader| leader.fd()))
                {
                    Ok(descriptor) => descriptor,
                    // The thread ended after it was listed.
                    Err(error) if error.raw_os_error() == Some(libc::ESRCH) => continue,
                    Err(error) => {
                        let refusal = Refusal {
                            error: &error,
                            class: event.class,
                            place,
                            attr: &open.attr,
                        };
                        bail!("can't sample {}: {}", event.name, refusal.explain(machine));
                    }
                };

            self.attach(cpu, &*descriptor, pages)?;
            open.ids.push((place, descriptor.id()?));
            open.descriptors.insert(place, descriptor);
        }
        Ok(open)
    }

    fn attach(
        &mut self,
        cpu: u32,
        descriptor: &dyn Descriptor,
        pages: Option<usize>,
    ) -> Result<()> {
        if let Some(buffer) = self.buffers.get(&cpu) {
            return descriptor
                .redirect(buffer.owner)
                .context("can't share a ring buffer");
        }
        let pages = pages
            .unwrap_or((DEFAULT_BYTES / crate::kernel::page_size()).max(1))
            .next_power_of_two();
        let ring = descriptor.map(pages).with_context(|| {
            format!(
                "can't lock a buffer of {pages} pages for each CPU: lower -m, end other \
                 recordings, or raise kernel.perf_event_mlock_kb"
            )
        })?;
        self.buffers.insert(
            cpu,
            Buffer {
                owner: descriptor.fd(),
                ring,
                tail: 0,
            },
        );
        Ok(())
    }

    pub fn sampled(&self) -> &[Open] {
        &self.events[..self.events.len() - 1]
    }

    fn tracker(&self) -> &Open {
        &self.events[self.events.len() - 1]
    }

    pub fn samples_kernel(&self) -> bool {
        self.sampled()
            .iter()
            .any(|event| event.attr.exclude_kernel() == 0)
    }

    pub fn descriptions(&self) -> Vec<EventDescription> {
        let describe = |event: &Open| EventDescription {
            name: event.name.clone(),
            attr: attribute_bytes(&event.attr),
            ids: event.ids.iter().map(|&(_, id)| id).collect(),
        };
        self.events.iter().map(describe).collect()
    }

    /// For records that are to look like the tracker's.
    pub fn encoder(&self) -> Encoder {
        Encoder {
            sample_type: self.tracker().attr.sample_type,
            id: self.tracker().ids[0].1,
        }
    }

    /// The descriptors that become readable when a buffer is half full.
    pub fn fds(&self) -> Vec<RawFd> {
        self.buffers.values().map(|buffer| buffer.owner).collect()
    }

    pub fn start_tracking(&self) -> Result<()> {
        self.switch(self.tracker(), true)
    }

    pub fn set_sampling(&self, on: bool) -> Result<()> {
        self.sampled()
            .iter()
            .try_for_each(|event| self.switch(event, on))
    }

    fn switch(&self, event: &Open, on: bool) -> Result<()> {
        if !event.leads || (on && self.starts_on_exec) {
            return Ok(());
        }
        event
            .descriptors
            .values()
            .try_for_each(|descriptor| descriptor.set_enabled(on))
            .context("can't switch an event")
    }

    /// Moves every buffer's records to `output`.
    pub fn drain(&mut self, output: &mut Output) -> Result<()> {
        let mut any = false;
        for Buffer { ring, tail, .. } in self.buffers.values_mut() {
            let size = ring.size();
            let head = ring.head();
            let from = (*tail % size as u64) as usize;
            let length = (head - *tail) as usize;
            let before_end = length.min(size - from);
            self.records.clear();
            self.records.extend(ring.bytes(from..from + before_end));
            self.records.extend(ring.bytes(0..length - before_end));
            ring.release(head);
            *tail = head;
            output.write(&mut self.records)?;
            any |= length > 0;
        }
        if any { output.end_round() } else { Ok(()) }
    }

    /// Writes each event's own count of lost samples, where the kernel keeps one.
    pub fn report_lost(&self, output: &mut Output) -> Result<()> {
        let mut total = 0;
        for event in self
            .sampled()
            .iter()
            .filter(|event| event.attr.read_format != 0)
        {
            for &(place, id) in &event.ids {
                let mut count_and_lost = [0; 2];
                event.descriptors[&place]
                    .read(&mut count_and_lost)
                    .context("can't read an event")?;
                if let [_, lost @ (1..)] = count_and_lost {
                    output.write_lost(id, lost)?;
                    total += lost;
                }
            }
        }
        output.summary.lost = output.summary.lost.max(total);
        Ok(())
    }
}
