//! The open counters of a plan.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use pmuscope_shared::counters::{Class, Event, Group, Plan, Pmu};
use pmuscope_shared::run::{Interval, Reading, Sum};

use super::group::{open_group, read_group};
use super::residency::Residency;
use super::scopes::Scopes;
use super::times::Times;
use crate::kernel::{Descriptor, Place};
use crate::machine::{Machine, Refusal};
use crate::target::{Target, Watch, ranges};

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
    /// The time that it ran. It never waits for a counter, so it stops only on CPUs that it was not
    /// asked to count.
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
    /// Threads may run on cores of several types.
    hybrid: bool,
    started: Instant,
}

impl<'a> Session<'a> {
    pub fn open(
        machine: &'a Machine,
        target: &'a Target,
        places: &[(Place, usize)],
        layout: &Layout,
    ) -> anyhow::Result<Self> {
        let counts_cores = layout
            .plan
            .groups
            .iter()
            .any(|group| group.leader().class == Class::Core);
        let hybrid = counts_cores
            && Pmu::all(&machine.sys)
                .iter()
                .filter(|pmu| pmu.class == Class::Core)
                .count()
                > 1;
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
            hybrid,
            started: Instant::now(),
        };
        let mut next = 0;
        for group in &layout.plan.groups {
            let take = |names: usize| {
                next += names;
                next - names..next
            };
            let columns: Vec<_> = group
                .members
                .iter()
                .map(|member| member.names.len())
                .map(take)
                .collect();
            match group.leader().class {
                _ if layout.pass.is_some_and(|pass| pass != group.pass) => {}
                Class::Tool(tool) => session.times.add(tool, columns[0].clone()),
                _ => session.add_group(group, &columns, places, layout)?,
            }
        }
        Ok(session)
    }

    /// Opens `group` on each instance of its PMU, at each place. `columns` are its members'.
    fn add_group(
        &mut self,
        group: &Group,
        columns: &[Range<usize>],
        places: &[(Place, usize)],
        layout: &Layout,
    ) -> anyhow::Result<()> {
        let (leader, before) = (group.leader(), self.sources.len());
        for instance in 0..leader.attrs.len() {
            for (place, cgroup) in places_of(leader, instance, places) {
                let Some(row) = layout
                    .scopes
                    .of(place.cpu(), cgroup)
                    .map(|scope| scope * layout.columns)
                else {
                    continue;
                };
                self.add(
                    group,
                    instance,
                    place,
                    columns.iter().map(|it| row + it.start..row + it.end),
                )?;
            }
        }
        ensure!(
            leader.class != Class::Uncore || self.sources.len() > before,
            "can't count {}: it is read on CPU {}, which is in none of the rows. Add that to -C, or sum the rows",
            leader.name,
            ranges(leader.attrs[0].cpus.as_deref().unwrap_or_default())
        );
        Ok(())
    }

    fn add(
        &mut self,
        group: &Group,
        instance: usize,
        place: Place,
        cells: impl Iterator<Item = Range<usize>>,
    ) -> anyhow::Result<()> {
        let (leader, events) = (group.leader(), group.events().collect::<Vec<_>>());
        let opened = open_group(self.machine, &events, instance, place, Some(self.target))
            .and_then(|descriptors| {
                let clock = match (place, &leader.attrs[instance].cpus) {
                    _ if leader.class == Class::Software => Clock::Running,
                    (Place::Thread { tid, .. }, Some(cpus)) if self.hybrid => {
                        Clock::Residency(self.residency(tid, cpus)?)
                    }
                    _ => Clock::Enabled,
                };
                Ok((descriptors, clock))
            });
        match opened {
            Ok((descriptors, clock)) => self.sources.push(Source {
                descriptors,
                cells: cells
                    .zip(events.iter().map(|event| event.snapshot))
                    .collect(),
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
                    in_kernel: leader.modifiers.includes_kernel(),
                };
                bail!(
                    "can't count {}: {}",
                    leader.name,
                    refusal.explain(self.machine)
                );
            }
        }
        Ok(())
    }

    fn residency(&mut self, tid: i32, cpus: &[u32]) -> io::Result<usize> {
        let key = (tid, cpus.to_vec());
        if let Some(&known) = self.residency_of.get(&key) {
            return Ok(known);
        }
        self.residencies
            .push(Residency::open(self.machine, self.target, tid, cpus)?);
        self.residency_of.insert(key, self.residencies.len() - 1);
        Ok(self.residencies.len() - 1)
    }

    /// Switches the counters on and starts the command. Gives the moment from which intervals are
    /// measured.
    pub fn start(&mut self, watch: &mut Watch) -> anyhow::Result<Instant> {
        self.times.start(self.machine, self.target);
        self.started = Instant::now();
        for source in self.sources.iter().filter(|source| !source.starts_on_exec) {
            source.descriptors[0]
                .set_enabled(true)
                .context("can't start a counter")?;
        }
        if !matches!(self.target, Target::Command) {
            self.residencies
                .iter()
                .try_for_each(Residency::start)
                .context("can't start a counter")?;
        }
        self.times.command = watch.start()?;
        Ok(self.started)
    }

    /// The counts since the last reading.
    pub fn read(&mut self) -> anyhow::Result<Interval> {
        let end = self.started.elapsed().as_nanos() as u64;
        let mut sums = vec![Sum::default(); self.cells];
        let resident = self
            .residencies
            .iter_mut()
            .map(Residency::read)
            .collect::<io::Result<Vec<_>>>();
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
                sums[cells.clone()]
                    .iter_mut()
                    .for_each(|sum| sum.add(reading));
            }
            source.last.clone_from(&words);
        }
        self.times.read(self.machine, self.target, end, &mut sums);
        Ok(Interval {
            end,
            cells: sums.into_iter().map(Sum::reading).collect(),
        })
    }
}

/// Where one instance of `event` is opened, given the target's places.
fn places_of(event: &Event, instance: usize, places: &[(Place, usize)]) -> Vec<(Place, usize)> {
    let Some(cpus) = &event.attrs[instance].cpus else {
        return places.to_vec();
    };
    if event.class == Class::Uncore {
        return cpus.iter().map(|&cpu| (Place::Cpu(cpu), 0)).collect();
    }
    let narrow = |&(place, cgroup): &(Place, usize)| match place {
        Place::Thread { tid, .. } if event.class == Class::Software => cpus
            .iter()
            .map(|&cpu| {
                (
                    Place::Thread {
                        tid,
                        cpu: Some(cpu),
                    },
                    cgroup,
                )
            })
            .collect(),
        _ => Vec::from_iter(
            place
                .cpu()
                .is_none_or(|cpu| cpus.contains(&cpu))
                .then_some((place, cgroup)),
        ),
    };
    places.iter().flat_map(narrow).collect()
}
