//! The open counters of a plan.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, anyhow};
use perf_event_open_sys::bindings::{
    PERF_FORMAT_GROUP, PERF_FORMAT_TOTAL_TIME_ENABLED, PERF_FORMAT_TOTAL_TIME_RUNNING,
};
use pmuscope_shared::counters::{Class, Event, Group, Plan, Pmu};
use pmuscope_shared::run::{Interval, Reading, Sum};

use super::residency::Residency;
use super::scopes::Scopes;
use super::times::Times;
use crate::kernel::{Descriptor, Place, Refusal, attribute};
use crate::machine::Machine;
use crate::target::{Target, Watch};

/// A group reads as its size, its times enabled and running, and then its counts.
pub const READ_FORMAT: u32 = PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;

/// What to open, and where its counts go.
pub struct Layout<'a> {
    pub plan: &'a Plan,
    pub scopes: &'a Scopes,
    pub columns: usize,
    /// Only the groups of this pass, or all.
    pub pass: Option<usize>,
}

/// One group at one place.
struct Source {
    /// The leader first.
    descriptors: Vec<Box<dyn Descriptor>>,
    /// The cells of each member, and whether it is a snapshot.
    cells: Vec<(Range<usize>, bool)>,
    last: Vec<u64>,
    starts_on_exec: bool,
    clock: Clock,
}

/// The time that a source's counts stand for.
#[derive(Clone, Copy)]
enum Clock {
    /// All the time that it was enabled.
    Enabled,
    /// The time that it ran. It never waits for a counter, so it stops only on CPUs that it was not asked to count.
    Running,
    /// The time on one core type, by the residency with this index.
    Residency(usize),
}

pub struct Session<'a> {
    machine: &'a Machine,
    target: &'a Target,
    sources: Vec<Source>,
    residencies: Vec<Residency>,
    /// The index of the residency of each thread on each set of CPUs.
    residency_of: HashMap<(i32, Vec<u32>), usize>,
    times: Times,
    cells: usize,
    started: Instant,
}

impl<'a> Session<'a> {
    pub fn open(
        machine: &'a Machine,
        target: &'a Target,
        places: &[(Place, usize)],
        layout: &Layout,
    ) -> anyhow::Result<Self> {
        let times = Times::new(target, layout.scopes, layout.columns);
        let cells = layout.scopes.list.len() * layout.columns;
        let mut session = Session {
            machine,
            target,
            sources: Vec::new(),
            residencies: Vec::new(),
            residency_of: HashMap::new(),
            times,
            cells,
            started: Instant::now(),
        };
        let counts_cores = layout.plan.groups.iter().any(|group| group.leader().class == Class::Core);
        let hybrid = counts_cores && Pmu::all(&machine.sys).iter().filter(|pmu| pmu.class == Class::Core).count() > 1;
        let mut next = 0;
        for group in &layout.plan.groups {
            let take = |names: usize| {
                next += names;
                next - names..next
            };
            let columns: Vec<_> = group.members.iter().map(|member| member.names.len()).map(take).collect();
            match group.leader().class {
                _ if layout.pass.is_some_and(|pass| pass != group.pass) => {}
                Class::Tool(tool) => session.times.add(tool, columns[0].clone()),
                _ => {
                    for instance in 0..group.leader().attrs.len() {
                        for (place, cgroup) in places_of(group.leader(), instance, places) {
                            let Some(scope) = layout.scopes.of(place.cpu(), cgroup) else { continue };
                            let cells = columns
                                .iter()
                                .map(|it| scope * layout.columns + it.start..scope * layout.columns + it.end);
                            session.add(group, instance, place, cells, hybrid)?;
                        }
                    }
                }
            }
        }
        Ok(session)
    }

    fn add(
        &mut self,
        group: &Group,
        instance: usize,
        place: Place,
        cells: impl Iterator<Item = Range<usize>>,
        hybrid: bool,
    ) -> anyhow::Result<()> {
        let (leader, events) = (group.leader(), group.events().collect::<Vec<_>>());
        let opened = open_group(self.machine, &events, instance, place, Some(self.target)).and_then(|descriptors| {
            let clock = match (place, &leader.attrs[instance].cpus) {
                _ if leader.class == Class::Software => Clock::Running,
                (Place::Thread { tid, .. }, Some(cpus)) if hybrid => Clock::Residency(self.residency(tid, cpus)?),
                _ => Clock::Enabled,
            };
            Ok((descriptors, clock))
        });
        match opened {
            Ok((descriptors, clock)) => self.sources.push(Source {
                descriptors,
                cells: cells.zip(events.iter().map(|event| event.snapshot)).collect(),
                last: vec![0; 3 + events.len()],
                starts_on_exec: self.target.starts_on_exec(place),
                clock,
            }),
            // The thread ended after it was listed.
            Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
            Err(error) => {
                let refusal = Refusal {
                    error: &error,
                    class: leader.class,
                    place,
                    in_kernel: leader.modifiers.kernel || !leader.modifiers.chooses_levels(),
                };
                return Err(anyhow!("can't count {}: {}", leader.name, refusal.explain(self.machine)));
            }
        }
        Ok(())
    }

    fn residency(&mut self, tid: i32, cpus: &[u32]) -> io::Result<usize> {
        let key = (tid, cpus.to_vec());
        if let Some(&known) = self.residency_of.get(&key) {
            return Ok(known);
        }
        self.residencies.push(Residency::open(self.machine, self.target, tid, cpus)?);
        self.residency_of.insert(key, self.residencies.len() - 1);
        Ok(self.residencies.len() - 1)
    }

    /// Switches the counters on and starts the command. Gives the moment from which intervals are measured.
    pub fn start(&mut self, watch: &mut Watch) -> anyhow::Result<Instant> {
        self.times.start(self.machine, self.target);
        self.started = Instant::now();
        for source in self.sources.iter().filter(|source| !source.starts_on_exec) {
            source.descriptors[0].set_enabled(true).context("can't start a counter")?;
        }
        if !matches!(self.target, Target::Command) {
            self.residencies.iter().try_for_each(Residency::start).context("can't start a counter")?;
        }
        self.times.command = watch.start()?;
        Ok(self.started)
    }

    /// The counts since the last reading.
    pub fn read(&mut self) -> anyhow::Result<Interval> {
        let end = self.started.elapsed().as_nanos() as u64;
        let mut sums = vec![Sum::default(); self.cells];
        let resident = self.residencies.iter_mut().map(Residency::read).collect::<io::Result<Vec<_>>>();
        let (resident, mut words) = (resident.context("can't read a counter")?, Vec::new());
        for source in &mut self.sources {
            words.resize(source.last.len(), 0);
            match read_group(&*source.descriptors[0], &mut words) {
                // A pinned group that lost its counters: wanted, but never run.
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
                    words.clone_from(&source.last);
                    words[1] = words[1].max(end);
                }
                read => read.context("can't read a counter")?,
            }
            let change = |at: usize| words[at].saturating_sub(source.last[at]);
            let (enabled, running) = match source.clock {
                Clock::Enabled => (change(1), change(2)),
                Clock::Running => (change(2), change(2)),
                Clock::Residency(at) => (Residency::wanted(resident[at], change(2)), change(2)),
            };
            for (at, (cells, snapshot)) in (3..).zip(&source.cells) {
                let reading = if *snapshot {
                    Reading::new(words[at], running, running)
                } else {
                    Reading::new(change(at), enabled, running)
                };
                sums[cells.clone()].iter_mut().for_each(|sum| sum.add(reading));
            }
            source.last.clone_from(&words);
        }
        self.times.read(self.machine, self.target, end, &mut sums);
        Ok(Interval { end, cells: sums.into_iter().map(Sum::reading).collect() })
    }
}

/// Where one instance of `event` is opened, given the target's places.
fn places_of(event: &Event, instance: usize, places: &[(Place, usize)]) -> Vec<(Place, usize)> {
    let Some(cpus) = &event.attrs[instance].cpus else { return places.to_vec() };
    if event.class == Class::Uncore {
        return cpus.iter().map(|&cpu| (Place::Cpu(cpu), 0)).collect();
    }
    let narrow = |&(place, cgroup): &(Place, usize)| match place {
        Place::Thread { tid, .. } if event.class == Class::Software => {
            cpus.iter().map(|&cpu| (Place::Thread { tid, cpu: Some(cpu) }, cgroup)).collect()
        }
        _ => Vec::from_iter(place.cpu().is_none_or(|cpu| cpus.contains(&cpu)).then_some((place, cgroup))),
    };
    places.iter().flat_map(narrow).collect()
}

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
        descriptors.push(machine.kernel.open(&attr, place, descriptors.first().map(|leader| leader.fd()))?);
    }
    Ok(descriptors)
}

/// Reads a group. The kernel gives ECHILD for the moment in which an exiting child has lost only part of its copy.
pub fn read_group(leader: &dyn Descriptor, words: &mut [u64]) -> io::Result<()> {
    for _ in 0..1000 {
        match leader.read(words) {
            Err(error) if error.raw_os_error() == Some(libc::ECHILD) => {
                std::thread::sleep(std::time::Duration::from_micros(100))
            }
            read => return read,
        }
    }
    leader.read(words)
}
