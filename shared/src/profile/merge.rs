//! Adding profiles together.

use foldhash::HashMap;

use super::limits::{Error, MAX_ACTIVITIES, MAX_LOGGED, MAX_STACK_ENTRIES, MAX_SUMMED, SumError};
use super::normalize::{Target, sum_by_key};
use super::samples::{Activities, same_events};
use super::stacks::StackTable;
use super::{Activity, Profile, SampledEvent, Summary};
use crate::address::ModuleId;
use crate::session::{EventId, Module, Thread, ThreadId};

/// What makes two modules one: the build id, or without one the path.
#[derive(PartialEq, Eq, Hash)]
enum Identity {
    Build(Vec<u8>),
    Path(String),
}

impl Identity {
    fn of(module: &Module) -> Self {
        match &module.build_id {
            Some(id) => Identity::Build(id.significant().into()),
            None => Identity::Path(module.path.clone()),
        }
    }
}

/// What to add to the offsets of `module` to have them as those of `known`. Each boot puts the
/// kernel somewhere else.
fn shift(module: &Module, known: &Module) -> u64 {
    match (&module.anchor, &known.anchor) {
        (Some(ours), Some(theirs)) => theirs.address.0.wrapping_sub(ours.address.0),
        _ => 0,
    }
}

/// Profiles that are being added up. Modules with one build id become one, whatever their paths,
/// and those with none go by path. Events go by name.
#[derive(Default)]
pub struct Merger {
    /// The first profile, until there is a second. One alone needs no work.
    first: Option<Profile>,
    has_begun: bool,
    sum: Profile,
    modules: HashMap<Identity, ModuleId>,
    events: HashMap<(String, usize), EventId>,
    threads: HashMap<Thread, ThreadId>,
    activities: Activities,
    stacks: StackTable,
    /// The size of the sum when its lists were last summed. They may grow by a third before they
    /// are summed again, so that adding a profile takes time in proportion to its own size.
    summed_size: usize,
}

impl Merger {
    pub fn add(&mut self, profile: Profile) -> Result<(), Error> {
        if let Some(first) = self.first.take() {
            self.merge(first)?;
        } else if !self.has_begun {
            self.has_begun = true;
            self.first = Some(profile);
            return Ok(());
        }
        self.merge(profile)
    }

    pub fn finish(mut self) -> Profile {
        if let Some(first) = self.first {
            return first;
        }
        self.sum.activities = self.activities.list;
        self.sum.bucket_nanoseconds = self.activities.bucket_nanoseconds;
        self.sum.stacks = self.stacks.finish();
        self.sum.normalize();
        self.sum
    }

    fn merge(&mut self, mut other: Profile) -> Result<(), Error> {
        let modules = std::mem::take(&mut other.modules);
        let targets: Vec<Target> = modules
            .into_iter()
            .map(|module| self.module(module))
            .collect();
        other.renumber(&targets);
        let keys = same_events(&other.events).into_iter();
        let events: Vec<EventId> = keys
            .zip(&other.events)
            .map(|(key, event)| self.event(key, event))
            .collect();
        let threads: Vec<ThreadId> = other
            .threads
            .drain(..)
            .map(|thread| self.thread(thread))
            .collect();

        for address in &mut other.addresses {
            address.event = events[address.event.0 as usize];
        }
        for activity in other.activities {
            let event = events[activity.event.0 as usize];
            let thread = threads[activity.thread.0 as usize];
            self.activities.merge(
                &Activity {
                    event,
                    thread,
                    ..activity
                },
                other.bucket_nanoseconds,
            );
        }
        self.stacks.merge(&other.stacks, &events, &threads);
        for (path, inodes) in other.inodes {
            self.sum.inodes.entry(path).or_default().extend(inodes);
        }
        self.sum.edges.append(&mut other.edges);
        self.sum.ranges.append(&mut other.ranges);
        self.sum.addresses.append(&mut other.addresses);
        merge_summaries(&mut self.sum.summary, other.summary);

        if self.size() > MAX_SUMMED.min(self.summed_size + self.summed_size / 3) {
            self.sum.sum_lists();
            self.summed_size = self.size();
        }
        self.check()
    }

    fn size(&self) -> usize {
        self.sum.edges.len() + self.sum.ranges.len() + self.sum.addresses.len()
    }

    fn check(&self) -> Result<(), Error> {
        if self.summed_size > MAX_SUMMED {
            Err(SumError::TooMuchToSum.into())
        } else if self.stacks.held() > MAX_STACK_ENTRIES {
            Err(Error::TooManyStacks)
        } else if self.stacks.logged() > MAX_LOGGED {
            Err(Error::TooManySamples)
        } else if self.activities.held() > MAX_ACTIVITIES {
            Err(Error::TooManyThreads)
        } else {
            Ok(())
        }
    }

    fn module(&mut self, module: Module) -> Target {
        let known = &mut self.sum.modules;
        let index = *self
            .modules
            .entry(Identity::of(&module))
            .or_insert(known.len() as u32);
        match known.get(index as usize) {
            Some(known) => Target {
                module: index,
                shift: shift(&module, known),
            },
            None => {
                known.push(module);
                Target {
                    module: index,
                    shift: 0,
                }
            }
        }
    }

    fn event(&mut self, key: (String, usize), event: &SampledEvent) -> EventId {
        let known = &mut self.sum.events;
        let id = *self.events.entry(key).or_insert_with(|| {
            known.push(SampledEvent::default());
            EventId(known.len() as u32 - 1)
        });
        known[id.0 as usize].add(event);
        id
    }

    fn thread(&mut self, thread: Thread) -> ThreadId {
        *self.threads.entry(thread).or_insert_with_key(|thread| {
            self.sum.threads.push(thread.clone());
            ThreadId(self.sum.threads.len() as u32 - 1)
        })
    }
}

fn merge_summaries(sum: &mut Summary, mut other: Summary) {
    if sum.recordings == 0 {
        *sum = other;
        return;
    }

    sum.recordings += other.recordings;
    sum.samples += other.samples;
    sum.branches += other.branches;
    sum.seconds = sum
        .seconds
        .zip(other.seconds)
        .map(|(ours, theirs)| ours + theirs);
    sum.dropped += other.dropped;
    sum.processes.append(&mut other.processes);
    sum.warnings.append(&mut other.warnings);
    sum.events.append(&mut other.events);
    sum_by_key(
        &mut sum.events,
        |event| {
            (
                event.name.clone(),
                event.branch_stacks,
                event.every_branch,
                event.stepped,
            )
        },
        |sum, event| sum.samples += event.samples,
    );

    let ours = &mut sum.info;
    let theirs = &other.info;
    keep_if_same(&mut ours.host, &theirs.host);
    keep_if_same(&mut ours.kernel, &theirs.kernel);
    keep_if_same(&mut ours.recorder, &theirs.recorder);
    keep_if_same(&mut ours.arch, &theirs.arch);
    keep_if_same(&mut ours.cpus, &theirs.cpus);
    keep_if_same(&mut ours.cpu, &theirs.cpu);
    keep_if_same(&mut ours.cpu_id, &theirs.cpu_id);
    keep_if_same(&mut ours.command, &theirs.command);
}

fn keep_if_same<T: PartialEq + Default>(ours: &mut T, theirs: &T) {
    if ours != theirs {
        *ours = T::default();
    }
}
