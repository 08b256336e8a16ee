//! One pass over a recording.

use serde::{Deserialize, Serialize};

use super::accumulator::Accumulator;
use super::stacks::{FindImage, StackUnwinder};
use super::{Error, Profile};
use crate::perfdata::{Access, Event, Reader, Record, SampleRecord, Sink, Switch};
use crate::session::{Filter, Image};

/// A refusal comes after no more input than this.
const CHECK_EVERY: usize = 1 << 20;

/// Which samples a pass counts, and what it sums of them beside their branches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct PassOptions {
    pub filter: Filter,
    /// Only these threads, unless it is empty.
    pub tids: Vec<u32>,
    /// Only the samples that were taken on these CPUs, unless it is empty.
    pub cpus: Vec<u32>,
    /// Sum the sampled addresses.
    pub addresses: bool,
    /// Sum the call stacks.
    pub stacks: bool,
    /// Keep a timeline for each thread.
    pub timeline: bool,
    /// Keep each sample with its time and its stack. Memory then grows with the recording.
    pub log: bool,
    /// Sum each stack by slices of time too.
    pub slices: bool,
    /// If the recording has context switches, add the events `off-cpu` and `wall-time`.
    pub waits: bool,
}

impl PassOptions {
    /// The sampled addresses and the call stacks of what `filter` admits.
    pub fn new(filter: Filter) -> Self {
        PassOptions {
            filter,
            addresses: true,
            stacks: true,
            ..PassOptions::default()
        }
    }
}

/// Sums a recording into a [`Profile`], in memory that depends on the code that ran and not on the
/// file's size. It is driven as a [`Reader`] is.
pub struct Pass(Driver<StackUnwinder>);

impl Pass {
    /// `find_image` is asked for a module's files when a stack has to be unwound through it, and
    /// for each jitdump.
    pub fn new(access: Access, options: PassOptions, find_image: FindImage) -> Self {
        Pass(Driver::new(access, options, StackUnwinder::new(find_image)))
    }

    /// The profile of a recording that is all in memory, with no files to unwind by.
    pub fn read_all(recording: &[u8], options: PassOptions) -> Result<Profile, Error> {
        Pass::new(Access::Random, options, Box::new(|_, _| Image::default())).read(recording)
    }

    /// Takes a recording that is all in memory.
    pub fn read(self, recording: &[u8]) -> Result<Profile, Error> {
        self.0.read(recording)
    }

    /// The offset of the next byte that is needed, or `None` when all has been read.
    pub fn wanted(&self) -> Option<u64> {
        self.0.wanted()
    }

    /// Takes what it needs of `bytes`, which are those at `offset`. No bytes mean that the input
    /// ends there or before.
    pub fn feed(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        self.0.feed(offset, bytes)
    }

    pub fn finish(self) -> Result<Profile, Error> {
        self.0.finish()
    }
}

/// An unwinder holds binaries, which can't be sent to another thread. The first release's pass can
/// be, so it has `()` in this place.
pub(crate) trait Unwinding {
    fn unwinder(&mut self) -> Option<&mut StackUnwinder>;
}

impl Unwinding for StackUnwinder {
    fn unwinder(&mut self) -> Option<&mut StackUnwinder> {
        Some(self)
    }
}

impl Unwinding for () {
    fn unwinder(&mut self) -> Option<&mut StackUnwinder> {
        None
    }
}

struct Summing<U> {
    accumulator: Accumulator,
    unwinding: U,
}

impl<U: Unwinding> Sink for Summing<U> {
    fn record(&mut self, _: &[Event], record: Record) {
        self.accumulator.apply(record);
    }

    fn wants_switches(&self, events: &[Event]) -> bool {
        self.accumulator.wants_switches(events)
    }

    fn switch(&mut self, events: &[Event], switch: Switch) {
        self.accumulator.switch(events, switch);
    }

    fn time_of(&mut self, events: &[Event], record: &Record, time: u64) {
        self.accumulator.start_or_end(events, record, time);
    }

    fn inode(&mut self, path: &[u8], inode: u64) {
        self.accumulator.note_inode(path, inode);
    }

    #[inline(always)]
    fn sample(&mut self, record: &SampleRecord) {
        self.accumulator.add(record, self.unwinding.unwinder());
    }
}

/// Feeds a reader, and stops it at the limits.
pub(crate) struct Driver<U>(Reader<Summing<U>>);

impl<U: Unwinding> Driver<U> {
    pub fn new(access: Access, options: PassOptions, unwinding: U) -> Self {
        let accumulator = Accumulator::new(options);
        Driver(Reader::new(
            access,
            Summing {
                accumulator,
                unwinding,
            },
        ))
    }

    pub fn read(mut self, recording: &[u8]) -> Result<Profile, Error> {
        while let Some(offset) = self.wanted() {
            self.feed(
                offset,
                &recording[offset.min(recording.len() as u64) as usize..],
            )?;
        }
        self.finish()
    }

    pub fn wanted(&self) -> Option<u64> {
        self.0.wanted()
    }

    pub fn feed(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            self.0.feed(offset, bytes)?;
        }
        for (offset, piece) in (offset..)
            .step_by(CHECK_EVERY)
            .zip(bytes.chunks(CHECK_EVERY))
        {
            self.0.feed(offset, piece)?;
            self.0.sink().accumulator.check()?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Profile, Error> {
        let (summing, outcome) = self.0.finish()?;
        summing.accumulator.finish(outcome)
    }
}
