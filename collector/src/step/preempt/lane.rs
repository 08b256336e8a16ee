//! One CPU's ring buffer, and the work on its samples.

use std::fs::File;
use std::os::fd::RawFd;
use std::os::unix::fs::FileExt;

use anyhow::{Context, Result};
use pmuscope_shared::perfdata::layout::field;

use super::super::Job;
use super::super::interpreter::{PredictedPath, Registers};
use super::super::predictor::Predictor;

use super::super::samples::Samples;
use super::super::tally::Miss;
use super::records::{Record, Sample, Switch};
use crate::kernel::{self, Descriptor, Place, Ring};
use crate::machine::Machine;

const RING_BYTES: usize = 256 << 10;
/// The most nanoseconds from a sample to the preemption that it causes. In a virtual machine the
/// interrupts alone take tens of microseconds. A later preemption has another cause, such as a
/// tick.
const MAX_LATENCY: u64 = 250_000;

pub struct Lane<'m> {
    machine: &'m Machine,
    cpu: u32,
    /// An event of our own, since one of the program's could not be waited on once its thread
    /// ended.
    owner: Box<dyn Descriptor>,
    ring: Box<dyn Ring>,
    tail: u64,
    predictor: Predictor,
    pub samples: Samples,
}

/// The newest sample, and what its thread has done since.
struct Candidate {
    sample: Sample,
    /// How often the thread has got the CPU or lost it.
    switches: usize,
    was_preempted_at_once: bool,
}

impl Candidate {
    fn note(&mut self, switch: &Switch) {
        if switch.thread == self.sample.thread {
            let latency = switch.time.saturating_sub(self.sample.time);
            self.switches += 1;
            self.was_preempted_at_once = switch.is_preemption && latency < MAX_LATENCY;
        }
    }

    fn is_held(&self) -> bool {
        self.switches == 1 && self.was_preempted_at_once
    }
}

impl<'m> Lane<'m> {
    pub fn open(machine: &'m Machine, job: &Job, cpu: u32) -> Result<Self> {
        let mut attr = kernel::dummy();
        attr.set_disabled(1);
        let place = Place::Thread {
            tid: 0,
            cpu: Some(cpu),
        };
        let owner = super::open_event(machine, &attr, place)?.context("can't open an event")?;
        let ring = owner
            .map((RING_BYTES / kernel::page_size()).max(1))
            .context(
                "can't lock a buffer for each CPU: end other recordings, or raise \
                 kernel.perf_event_mlock_kb",
            )?;

        Ok(Lane {
            machine,
            cpu,
            owner,
            ring,
            tail: 0,
            predictor: Predictor::new(machine, job),
            samples: Samples::new(job),
        })
    }

    pub fn cpu_and_ring(&self) -> (u32, RawFd) {
        (self.cpu, self.owner.fd())
    }

    /// All records so far, for a thread that is not the lane's own.
    pub fn take_records(&mut self) -> Vec<u8> {
        self.drain(false);
        std::mem::take(&mut self.samples.records)
    }

    /// Empties the ring. If the caller `has_the_cpu`, the last sample's thread may still be where
    /// it was sampled, and gets its path.
    pub fn drain(&mut self, has_the_cpu: bool) {
        let bytes = self.take_from_ring();
        let has_call_chain = self.samples.encoder.sample_type & field::CALLCHAIN != 0;
        let mut candidate: Option<Candidate> = None;

        let mut rest = &bytes[..];
        while let [_, _, _, _, _, _, low, high, ..] = *rest
            && let size @ 8.. = usize::from(u16::from_le_bytes([low, high]))
            && let Some((record, after)) = rest.split_at_checked(size)
        {
            rest = after;
            match Record::parse(record, has_call_chain) {
                Some(Record::Sample(sample)) => {
                    self.give_up(candidate.take());
                    candidate = Some(Candidate {
                        sample,
                        switches: 0,
                        was_preempted_at_once: false,
                    });
                }
                Some(Record::Switch(switch)) => {
                    if let Some(candidate) = &mut candidate {
                        candidate.note(&switch);
                    }
                }
                Some(Record::Lost) => {
                    self.give_up(candidate.take());
                    self.samples.records.extend(record);
                }
                Some(Record::Other) => self.samples.records.extend(record),
                None => {}
            }
        }

        match candidate {
            Some(held) if has_the_cpu && held.is_held() => {
                let path = self.predict(&held.sample);
                self.finish(&held.sample, path);
            }
            other => self.give_up(other),
        }
    }

    fn take_from_ring(&mut self) -> Vec<u8> {
        let head = self.ring.head();
        let start = (self.tail % self.ring.size() as u64) as usize;
        let length = (head - self.tail) as usize;
        let before_end = length.min(self.ring.size() - start);

        let mut bytes = self.ring.bytes(start..start + before_end).to_vec();
        bytes.extend(self.ring.bytes(0..length - before_end));
        self.ring.release(head);
        self.tail = head;
        bytes
    }

    fn predict(&mut self, sample: &Sample) -> Result<PredictedPath, Miss> {
        let registers = Registers::from_sample(&sample.registers).ok_or(Miss::Not64Bit)?;
        let stat = sample
            .thread
            .open(&self.machine.proc, "stat")
            .map_err(|_| Miss::RanOn)?;

        // The thread may be moved to an idle CPU meanwhile. If it runs on this one, the ring gets a
        // record of that.
        let is_held = || cpu_in(&stat) == Some(self.cpu) && self.ring.head() == self.tail;
        self.predictor
            .predict(sample.thread, registers, &sample.stack, &is_held)
    }

    fn give_up(&mut self, candidate: Option<Candidate>) {
        if let Some(candidate) = candidate {
            self.finish(&candidate.sample, Err(Miss::RanOn));
        }
    }

    fn finish(&mut self, sample: &Sample, path: Result<PredictedPath, Miss>) {
        self.samples
            .add(sample.thread, sample.time, &sample.chain, path);
    }
}

/// The CPU that a thread runs on or waits for, from its `stat` file.
fn cpu_in(stat: &File) -> Option<u32> {
    let mut text = [0; 1024];
    let size = stat.read_at(&mut text, 0).ok()?;
    let after_name = text[..size].rsplit(|&byte| byte == b')').next()?;
    // It is field 39 in proc(5), and the name is field 2.
    let field = after_name.split(|&byte| byte == b' ').nth(39 - 2)?;
    str::from_utf8(field).ok()?.parse().ok()
}
