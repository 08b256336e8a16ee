//! Handing each sample that the filter admits to each kind of sum.

mod waits;

use std::collections::{BTreeMap, BTreeSet};

use super::branches::BranchSums;
use super::jit::JitSchedule;
use super::limits::{
    Error, MAX_ACTIVITIES, MAX_LOGGED, MAX_MAPPINGS, MAX_PATH_BYTES, MAX_PATHS, MAX_STACK_ENTRIES,
    MAX_WINDOWS, SumError,
};
use super::samples::{Activities, AddressTable};
use super::stacks::{StackRecorder, StackUnwinder};
use super::waits::{Tracker, choose_event, named_event};
use super::{
    Dropped, EventSummary, FirstSeen, PassOptions, ProcessSummary, Profile, SampleSum,
    SampledEvent, Summary,
};
use crate::perfdata::layout::field;
use crate::perfdata::{Event, Outcome, Record, SampleRecord, WaitRole};
use crate::session::{Session, ThreadId, Weighed, Weigher};

/// How many samples pass between two looks at the limits. So few can't add much to any table.
const SAMPLES_BETWEEN_CHECKS: u64 = 16;

/// What the pass keeps for each event.
struct EventState {
    sums: SampledEvent,
    /// Its sample records, whatever the filter.
    records: u64,
    every_branch: bool,
    wait_role: Option<WaitRole>,
}

/// What the pass keeps for each thread.
struct ThreadState {
    /// Its sample records, whatever the filter.
    records: u64,
    is_process_admitted: bool,
    is_admitted: bool,
}

pub(super) struct Accumulator {
    options: PassOptions,
    session: Session,
    weigher: Weigher,
    /// The samples of the record at hand.
    samples: Vec<Weighed>,
    events: Vec<EventState>,
    threads: Vec<ThreadState>,
    records: u64,
    /// The times of the first sample and of the last.
    times: Option<(u64, u64)>,
    dropped: Dropped,
    branches: BranchSums,
    addresses: AddressTable,
    activities: Activities,
    stacks: Option<StackRecorder>,
    waits: Option<Tracker>,
    /// Whether the events of waits pass the filter, and which of them it names.
    shows_waits: bool,
    wait_event: Option<&'static str>,
    jit: JitSchedule,
    inodes: BTreeMap<String, BTreeSet<u64>>,
    /// Once a limit is passed, no more records are taken.
    refusal: Option<Error>,
}

impl Accumulator {
    pub fn new(mut options: PassOptions) -> Self {
        // The events of waits are made of the others, which must all be summed for them.
        let wait_event = named_event(&options.filter);
        if wait_event.is_some() {
            options.filter.events.clear();
            options.waits = true;
            options.stacks = true;
        }
        Accumulator {
            waits: None,
            shows_waits: options.filter.events.is_empty(),
            wait_event,
            session: Session::default(),
            weigher: Weigher::default(),
            samples: Vec::new(),
            events: Vec::new(),
            threads: Vec::new(),
            records: 0,
            times: None,
            dropped: Dropped::default(),
            branches: BranchSums::default(),
            addresses: AddressTable::default(),
            activities: Activities::default(),
            stacks: options.stacks.then(|| StackRecorder::new(&options)),
            jit: JitSchedule::default(),
            inodes: BTreeMap::new(),
            refusal: None,
            options,
        }
    }

    /// Fails if the recording has passed a limit.
    pub fn check(&self) -> Result<(), Error> {
        match self.refusal.clone().or_else(|| self.passed_limit()) {
            Some(refusal) => Err(refusal),
            None => Ok(()),
        }
    }

    fn passed_limit(&self) -> Option<Error> {
        let stacks = self.stacks.as_ref().map(|stacks| &stacks.table);
        if self.branches.held() + self.addresses.len() > MAX_PATHS {
            Some(Error::Sums(SumError::TooManyPaths))
        } else if self.branches.windows() > MAX_WINDOWS {
            Some(Error::Sums(SumError::TooManyModules))
        } else if self.session.held() + self.weigher.held() + self.jit.held() > MAX_MAPPINGS {
            Some(Error::Sums(SumError::TooManyMappings))
        } else if self.session.modules.path_bytes > MAX_PATH_BYTES {
            Some(Error::Sums(SumError::PathsTooLong))
        } else if self.activities.held() + self.waits.as_ref().map_or(0, Tracker::held)
            > MAX_ACTIVITIES
        {
            Some(Error::TooManyThreads)
        } else if stacks.is_some_and(|stacks| stacks.held() > MAX_STACK_ENTRIES) {
            Some(Error::TooManyStacks)
        } else if stacks.is_some_and(|stacks| stacks.logged() > MAX_LOGGED) {
            Some(Error::TooManySamples)
        } else {
            None
        }
    }

    /// Takes in a record that is not a sample.
    pub fn apply(&mut self, record: Record) {
        if self.refusal.is_none() {
            self.session.apply(record);
            self.branches.forget_mappings();
            self.refusal = self.passed_limit();
        }
    }

    pub fn note_inode(&mut self, path: &[u8], inode: u64) {
        if self.refusal.is_none() {
            let inodes = self
                .inodes
                .entry(String::from_utf8_lossy(path).into())
                .or_default();
            // Two are enough to tell that no one file can be all of them.
            if inodes.len() < 2 {
                inodes.insert(inode);
            }
        }
    }

    #[inline(always)]
    pub fn add(&mut self, record: &SampleRecord, mut unwinder: Option<&mut StackUnwinder>) {
        if self.refusal.is_some() {
            return;
        }
        self.records += 1;
        if self.records.is_multiple_of(SAMPLES_BETWEEN_CHECKS) {
            self.refusal = self.passed_limit();
        }

        let sample = &record.sample;
        if self.jit.is_due(&self.session, sample.time) {
            self.jit
                .advance(record, &mut self.session, unwinder.as_deref_mut());
            self.branches.forget_mappings();
        }
        let time = sample.time.map(|time| self.since_first_sample(time));
        let thread = self.session.enter(sample.pid, record.tid());
        if self.events.len() < record.events().len() || self.threads.len() <= thread.0 as usize {
            self.meet_newcomers(record.events());
        }
        self.events[sample.event].records += 1;
        self.threads[thread.0 as usize].records += 1;

        if let Some(now) = time.filter(|_| self.waits.is_some()) {
            self.track_sample(record, thread, now, unwinder.as_deref_mut());
        }
        // A look stands for a wait of any length, so looks make no profile of their own.
        if self.events[sample.event].wait_role == Some(WaitRole::Looked) {
            return;
        }

        self.weigher.weigh(record, &mut self.samples);
        let passes = self.add_to_totals(record, thread, time);
        let is_admitted = |sample: &Weighed| self.events[sample.event.0 as usize].sums.is_admitted;
        self.samples.retain(is_admitted);
        let is_wanted = !self.samples.is_empty() || self.events[sample.event].sums.is_admitted;
        if !(passes && is_wanted) {
            self.dropped.filtered_samples += 1;
            return;
        }
        if sample.guest {
            self.dropped.guest_samples += 1;
            return;
        }

        let first_seen = FirstSeen::new(time, self.records);
        let every_branch = self.events[sample.event].every_branch;
        self.branches
            .add(&self.session.spaces, sample, every_branch, first_seen);
        if self.options.addresses {
            self.add_address(record, first_seen);
        }
        if let Some(stacks) = self.stacks.as_mut().filter(|_| !self.samples.is_empty()) {
            // Samples without a time are spaced evenly, which keeps their order.
            let nanoseconds = time.unwrap_or(self.records * 1_000_000);
            let (stack, end) = stacks.stack_of(record, thread, &mut self.session, unwinder);
            stacks.add(stack, end, &self.samples, thread, nanoseconds);
            if let Some(tracker) = &mut self.waits {
                tracker.add_samples(thread, &self.samples, stack, end);
            }
        }
    }

    #[inline]
    fn since_first_sample(&mut self, time: u64) -> u64 {
        let (first, last) = self.times.get_or_insert((time, time));
        *last = time.max(*last);
        time.saturating_sub(*first)
    }

    /// Holds the events and threads that are new against the filter.
    #[inline(never)]
    fn meet_newcomers(&mut self, events: &[Event]) {
        if self.events.len() < events.len() {
            self.start_waits(events);
        }
        let PassOptions { filter, tids, .. } = &self.options;
        for event in &events[self.events.len()..] {
            let sums = SampledEvent {
                is_admitted: filter.admits_event(event, events),
                ..SampledEvent::default()
            };
            self.events.push(EventState {
                sums,
                records: 0,
                every_branch: event.records_every_branch(),
                wait_role: event.wait_role(),
            });
        }
        for thread in &self.session.threads.list[self.threads.len()..] {
            let is_process_admitted =
                filter.admits_process(thread.pid, thread.process_name.as_deref());
            let is_chosen = tids.is_empty() || thread.tid.is_some_and(|tid| tids.contains(&tid));
            self.threads.push(ThreadState {
                records: 0,
                is_process_admitted,
                is_admitted: is_process_admitted && is_chosen,
            });
        }
    }

    /// Adds the record's samples to their events and their thread. Returns whether it passes the
    /// filters by process, thread, CPU and time.
    #[inline(always)]
    fn add_to_totals(
        &mut self,
        record: &SampleRecord,
        thread: ThreadId,
        time: Option<u64>,
    ) -> bool {
        let PassOptions {
            filter,
            cpus,
            timeline,
            ..
        } = &self.options;
        let state = &self.threads[thread.0 as usize];
        let is_on_cpu = cpus.is_empty() || record.cpu().is_some_and(|cpu| cpus.contains(&cpu));
        let passes = state.is_admitted && is_on_cpu && filter.admits_time(time.unwrap_or(0));
        let is_on_timeline =
            *timeline && state.is_process_admitted && is_on_cpu && !record.sample.guest;

        for &Weighed { event, period } in &self.samples {
            let sums = &mut self.events[event.0 as usize].sums;
            if sums.recorded.samples == 0 {
                describe(sums, record.event());
            }

            let activity = self.activities.of(thread, event);
            let sample = SampleSum::of_one(period);
            sums.recorded += sample;
            activity.recorded += sample;
            if passes && !record.sample.guest {
                sums.kept += sample;
                activity.kept += sample;
            }
            if let Some(time) = time.filter(|_| is_on_timeline && sums.is_admitted) {
                self.activities.add_to_timeline(thread, event, time, period);
            }
        }
        passes
    }

    #[inline(always)]
    fn add_address(&mut self, record: &SampleRecord, first_seen: FirstSeen) {
        let Some(address) = record.sample.ip else {
            return;
        };
        let Some(spot) = self.session.locate(address) else {
            self.dropped.unmapped_addresses += 1;
            return;
        };
        for &sample in &self.samples {
            self.addresses.add(spot, sample, first_seen);
        }
    }

    pub fn finish(mut self, outcome: Outcome) -> Result<Profile, Error> {
        self.meet_newcomers(&outcome.events);
        self.check()?;
        let summary = self.summary(&outcome);
        let waits = self.end_waits();

        let mut profile = self.branches.finish(MAX_PATHS - self.addresses.len())?;
        let of_branches = std::mem::replace(&mut profile.summary, summary);
        profile.summary.branches = of_branches.branches;
        profile.summary.dropped += of_branches.dropped;
        if profile.summary.is_from_etm() {
            for edge in &mut profile.edges {
                edge.weight.mispredicts = None;
                edge.weight.predictions = 0;
            }
        }

        // A pipe may name its events after their first samples.
        for (state, event) in self.events.into_iter().zip(&outcome.events) {
            profile.events.push(SampledEvent {
                name: event.name.clone(),
                has_records: state.records > 0,
                ..state.sums
            });
        }
        profile.modules = self.session.modules.finish(&outcome.info.build_ids);
        profile.threads = self.session.threads.list;
        profile.inodes = self.inodes;
        profile.addresses = self.addresses.finish();
        profile.activities = self.activities.list;
        profile.bucket_nanoseconds = self.activities.bucket_nanoseconds;
        let mut stacks = self.stacks.map(|stacks| stacks.table);
        if let Some(waits) = waits {
            waits.add_to(&mut profile, &outcome.events, stacks.as_mut());
        }
        profile.stacks = stacks.map(|table| table.finish()).unwrap_or_default();
        profile.normalize();
        if let Some(name) = self.wait_event {
            choose_event(&mut profile, name);
        }
        Ok(profile)
    }

    /// Tells of the filters that go by a field which the samples lack.
    fn unusable_filters(&self) -> Vec<String> {
        let mut warnings = Vec::new();
        let lacks_cpus =
            |event: &EventState| event.sums.recorded.samples > 0 && !event.sums.has_cpus;
        if !self.options.cpus.is_empty() && self.events.iter().any(lacks_cpus) {
            warnings.push(
                "the samples don't tell their CPUs, so none passes a filter by CPU: record with \
                 `--sample-cpu`"
                    .into(),
            );
        }
        if self.options.filter.time.is_some() && self.records > 0 && self.times.is_none() {
            warnings.push(
                "the samples have no times, so the filter takes them all to be at second 0".into(),
            );
        }
        warnings
    }

    /// The summary, but for what the branch stacks add to it.
    fn summary(
        &self,
        Outcome {
            events,
            info,
            tally,
            warnings,
        }: &Outcome,
    ) -> Summary {
        let events = events
            .iter()
            .zip(&self.events)
            .map(|(event, state)| EventSummary {
                name: event.name.clone(),
                samples: state.records,
                branch_stacks: event.has(field::BRANCH_STACK),
                every_branch: event.has(field::BRANCH_STACK) && event.records_every_branch(),
                stepped: event.is_stepped(),
            });
        let threads = self.session.threads.list.iter().zip(&self.threads);
        let processes = threads.filter_map(|(thread, state)| {
            let name = thread.process_name.as_deref().map(String::from);
            Some(ProcessSummary {
                pid: thread.pid?,
                name,
                samples: state.records,
            })
        });
        // Samples that were made from a trace without timestamps all have one time.
        let times = self.times.filter(|(first, last)| first < last);

        let mut info = info.clone();
        info.build_ids.clear();
        Summary {
            recordings: 1,
            samples: tally.samples,
            branches: 0,
            seconds: times.map(|(first, last)| (last - first) as f64 / 1e9),
            info,
            events: events.collect(),
            processes: processes.collect(),
            dropped: Dropped {
                lost_samples: tally.lost,
                throttles: tally.throttles,
                trace_bytes: tally.trace_bytes,
                unreadable_samples: tally.bad_samples,
                unreadable_records: tally.bad_records,
                unknown_records: tally.unknown_records,
                ..self.dropped
            },
            warnings: warnings
                .iter()
                .map(ToString::to_string)
                .chain(self.unusable_filters())
                .chain(self.jit.warnings.iter().cloned())
                .collect(),
        }
    }
}

/// Notes what an event's samples hold. A member of a group has the fields of its `leader`'s
/// records.
#[inline(never)]
fn describe(sums: &mut SampledEvent, leader: &Event) {
    sums.has_call_stacks = leader.has(field::CALLCHAIN)
        || leader.records_lbr_call_stacks()
        || leader.records_user_stacks()
        || leader.embeds_waits();
    sums.has_branch_stacks = leader.has(field::BRANCH_STACK) && !leader.records_lbr_call_stacks();
    sums.has_periods =
        leader.has(field::PERIOD) || leader.fixed_period.is_some() || leader.reads_group();
    sums.has_cpus = leader.has(field::CPU);
}
