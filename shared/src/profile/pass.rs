//! One pass over a recording.

use std::sync::Arc;

use foldhash::HashMap;

use super::branches::Sums;
use super::limits::{Error, MAX_MAPPINGS, MAX_PATH_BYTES, MAX_PATHS, MAX_WINDOWS};
use super::{EventSummary, FirstSeen, ProcessSummary, Profile};
use crate::perfdata::layout::field;
use crate::perfdata::{Access, Event, Outcome, Reader, Record, Sample, Sink};
use crate::session::{AddressSpaces, Filter, Modules};

/// A refusal comes after no more input than this.
const CHECK_EVERY: usize = 1 << 20;
/// The pid in the samples of a task that has all but ended.
const NO_PROCESS: u32 = u32::MAX;

/// Sums a recording into a [`Profile`], in memory that depends on the code that ran and not on the file's size.
/// It is driven as a [`Reader`] is.
pub struct Pass(Reader<Accumulator>);

impl Pass {
    /// A pass over the samples that `filter` admits, which also counts the `sampled_addresses` if asked.
    pub fn new(access: Access, filter: Filter, sampled_addresses: bool) -> Self {
        Pass(Reader::new(
            access,
            Accumulator {
                filter,
                sampled_addresses,
                ..Accumulator::default()
            },
        ))
    }

    /// The profile of a recording that is all in memory.
    pub fn read_all(recording: &[u8], filter: Filter) -> Result<Profile, Error> {
        let mut pass = Pass::new(Access::Random, filter, true);
        while let Some(offset) = pass.wanted() {
            pass.feed(
                offset,
                &recording[offset.min(recording.len() as u64) as usize..],
            )?;
        }
        pass.finish()
    }

    /// The offset of the next byte that is needed, or `None` when all has been read.
    pub fn wanted(&self) -> Option<u64> {
        self.0.wanted()
    }

    /// Takes what it needs of `bytes`, which are those at `offset`. No bytes mean that the input ends there or before.
    pub fn feed(&mut self, offset: u64, bytes: &[u8]) -> Result<(), Error> {
        if bytes.is_empty() {
            self.0.feed(offset, bytes)?;
        }
        for (offset, piece) in (offset..)
            .step_by(CHECK_EVERY)
            .zip(bytes.chunks(CHECK_EVERY))
        {
            self.0.feed(offset, piece)?;
            self.0.sink().refusal.clone().map_or(Ok(()), Err)?;
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Profile, Error> {
        let (accumulator, outcome) = self.0.finish()?;
        accumulator.finish(outcome)
    }
}

/// A process under one name.
struct Process {
    pid: Option<u32>,
    name: Option<Arc<str>>,
    samples: u64,
    admitted: bool,
}

struct EventState {
    samples: u64,
    admitted: bool,
    every_branch: bool,
}

#[derive(Default)]
struct Accumulator {
    filter: Filter,
    sampled_addresses: bool,
    spaces: AddressSpaces,
    modules: Modules,
    sums: Sums,
    events: Vec<EventState>,
    processes: Vec<Process>,
    process_index: HashMap<(Option<u32>, Option<Arc<str>>), usize>,
    /// The process of the last sample, unless a name may have changed since.
    last_process: Option<usize>,
    samples: u64,
    /// Of the first sample and of the last.
    times: Option<(u64, u64)>,
    /// Once a limit is passed, no more records are taken.
    refusal: Option<Error>,
}

impl Sink for Accumulator {
    #[inline(always)]
    fn record(&mut self, events: &[Event], record: Record) {
        if self.refusal.is_some() {
            return;
        }
        self.add(events, record);
        if let Err(error) = self.check_limits() {
            self.refusal = Some(error);
        }
    }
}

impl Accumulator {
    #[inline(always)]
    fn add(&mut self, events: &[Event], record: Record) {
        match record {
            Record::Sample(sample) => return self.add_sample(events, sample),
            Record::Mmap(mmap) => self.spaces.map(mmap.pid, self.modules.mapping(mmap)),
            Record::Comm { pid, tid, name } if pid == tid => self.spaces.rename(pid, name),
            Record::Comm { .. } => {}
            Record::Fork { task, inherits } => self.spaces.fork(task, inherits),
            Record::Exit(task) => self.spaces.exit(task),
        }
        self.sums.locator.forget();
        self.last_process = None;
    }

    #[inline]
    fn check_limits(&self) -> Result<(), Error> {
        if self.sums.held() > MAX_PATHS {
            Err(Error::TooManyPaths)
        } else if self.sums.locator.windows() > MAX_WINDOWS {
            Err(Error::TooManyModules)
        } else if self.spaces.held() + self.modules.list.len() + self.processes.len() > MAX_MAPPINGS
        {
            Err(Error::TooManyMappings)
        } else if self.modules.path_bytes > MAX_PATH_BYTES {
            Err(Error::PathsTooLong)
        } else {
            Ok(())
        }
    }

    #[inline(always)]
    fn add_sample(&mut self, events: &[Event], mut sample: Sample) {
        let time = sample.time.map(|time| {
            let (first, last) = self.times.get_or_insert((time, time));
            *last = time.max(*last);
            time.saturating_sub(*first)
        });
        for event in &events[self.events.len()..] {
            let (admitted, every_branch) = (
                self.filter.admits_event(&event.name),
                event.records_every_branch(),
            );
            self.events.push(EventState {
                samples: 0,
                admitted,
                every_branch,
            });
        }
        let process = self.process_of(sample.pid);
        let (process, event) = (&mut self.processes[process], &mut self.events[sample.event]);
        process.samples += 1;
        event.samples += 1;
        self.samples += 1;
        if !(process.admitted && event.admitted && self.filter.admits_time(time.unwrap_or(0))) {
            self.sums.dropped.filtered_samples += 1;
        } else if sample.guest {
            self.sums.dropped.guest_samples += 1;
        } else {
            sample.ip = sample.ip.filter(|_| self.sampled_addresses);
            self.sums.add(
                &self.spaces,
                &sample,
                event.every_branch,
                FirstSeen::new(time, self.samples),
            );
        }
    }

    #[inline(always)]
    fn process_of(&mut self, pid: Option<u32>) -> usize {
        if let Some(last) = self
            .last_process
            .filter(|&last| self.processes[last].pid == pid)
        {
            return last;
        }
        self.find_process(pid)
    }

    #[inline(never)]
    fn find_process(&mut self, pid: Option<u32>) -> usize {
        let name = pid.and_then(|pid| self.spaces.name(pid)).cloned();
        let index = *self
            .process_index
            .entry((pid, name))
            .or_insert_with_key(|(_, name)| {
                let admitted = self.filter.admits_process(pid, name.as_deref());
                self.processes.push(Process {
                    pid,
                    name: name.clone(),
                    samples: 0,
                    admitted,
                });
                self.processes.len() - 1
            });
        *self.last_process.insert(index)
    }

    fn finish(
        self,
        Outcome {
            events,
            mut info,
            tally,
            warnings,
        }: Outcome,
    ) -> Result<Profile, Error> {
        self.refusal.map_or(Ok(()), Err)?;
        let mut profile = self.sums.finish()?;
        profile.modules = self.modules.finish(&std::mem::take(&mut info.build_ids));
        let summary = &mut profile.summary;
        (summary.recordings, summary.samples, summary.info) = (1, tally.samples, info);
        // Samples that were made from a trace without timestamps all have one time.
        summary.seconds = self
            .times
            .filter(|(first, last)| first < last)
            .map(|(first, last)| (last - first) as f64 / 1e9);
        summary.warnings = warnings.iter().map(ToString::to_string).collect();
        summary.events.extend(
            events
                .iter()
                .enumerate()
                .map(|(index, event)| EventSummary {
                    name: event.name.clone(),
                    samples: self.events.get(index).map_or(0, |state| state.samples),
                    branch_stacks: event.has(field::BRANCH_STACK),
                    every_branch: event.has(field::BRANCH_STACK) && event.records_every_branch(),
                    stepped: event.is_stepped(),
                }),
        );
        summary
            .processes
            .extend(self.processes.into_iter().filter_map(
                |Process {
                     pid, name, samples, ..
                 }| {
                    Some(ProcessSummary {
                        pid: pid.filter(|&pid| pid != NO_PROCESS)?,
                        name: name.map(|name| name.to_string()),
                        samples,
                    })
                },
            ));
        let dropped = &mut summary.dropped;
        (dropped.lost_samples, dropped.throttles, dropped.trace_bytes) =
            (tally.lost, tally.throttles, tally.trace_bytes);
        (dropped.unreadable_samples, dropped.unreadable_records) =
            (tally.bad_samples, tally.bad_records);
        dropped.unknown_records = tally.unknown_records;
        if profile.summary.is_from_etm() {
            profile
                .edges
                .iter_mut()
                .for_each(|edge| (edge.weight.mispredicts, edge.weight.predictions) = (None, 0));
        }
        profile.normalize();
        Ok(profile)
    }
}
