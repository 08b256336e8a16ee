//! The open counters of a plan.

use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::time::Instant;

use anyhow::{Context, bail, ensure};
use pmuscope_shared::counters::{Class, Event, Group, Plan, Pmu};
use pmuscope_shared::run::{Interval, ReadingSum};

use super::group::explain;
use super::hotplug::Hotplug;
use super::places::{self, Opening};
use super::residency::Residency;
use super::scopes::Scopes;
use super::source::{Assignment, Clock, Source};
use super::times::Times;
use crate::kernel::Place;
use crate::machine::{Machine, Topology};
use crate::target::{Target, Watch};

const UNREADABLE: &str = "can't read a counter";

/// What to open, and where its counts go.
pub struct Layout<'a, 'b> {
    pub machine: &'a Machine,
    pub topology: &'b Topology,
    pub target: &'a Target,
    pub places: &'b [(Place, usize)],
    pub plan: &'a Plan,
    pub scopes: &'b Scopes,
    pub columns: usize,
    /// The pass whose groups are opened, or `None` for all groups.
    pub pass: Option<usize>,
}

pub struct Session<'a> {
    machine: &'a Machine,
    target: &'a Target,
    sources: Vec<Source<'a>>,
    residencies: Vec<Residency>,
    hotplug: Hotplug<'a>,
    times: Times,
    cells: usize,
    started: Instant,
    /// The nanoseconds from `started` to the beginning of the run, and to the latest reading.
    origin: u64,
    latest: u64,
}

impl<'a> Session<'a> {
    pub fn open(layout: &Layout<'a, '_>) -> anyhow::Result<Self> {
        let Layout {
            machine, target, ..
        } = *layout;
        let mut opener = Opener::new(layout);
        let mut times = Times::new(target, layout.scopes, layout.columns);

        let mut next_column = 0;
        for group in &layout.plan.groups {
            let mut columns = Vec::new();
            for member in &group.members {
                columns.push(next_column..next_column + member.names.len());
                next_column += member.names.len();
            }
            match group.leader().class {
                _ if layout.pass.is_some_and(|pass| pass != group.pass) => {}
                Class::Tool(tool) => times.add(tool, columns[0].clone()),
                _ => opener.open_everywhere(group, &columns)?,
            }
        }

        let hotplug = Hotplug::watch(machine, layout.topology, target, &opener.sources);
        Ok(Session {
            machine,
            target,
            hotplug: hotplug.context("can't open an event on each CPU")?,
            sources: opener.sources,
            residencies: opener.residencies,
            times,
            cells: layout.scopes.list.len() * layout.columns,
            started: Instant::now(),
            origin: 0,
            latest: 0,
        })
    }

    /// Switches the counters on and starts the command.
    pub fn start(&mut self, watch: &mut Watch) -> anyhow::Result<()> {
        self.times.refresh(self.machine, self.target);
        self.times.advance();
        self.started = Instant::now();

        for source in &self.sources {
            if !self.target.starts_on_exec(source.assignment.place) {
                source.start().context("can't start a counter")?;
            }
        }
        if !matches!(self.target, Target::Command) {
            self.residencies
                .iter()
                .try_for_each(Residency::start)
                .context("can't start a counter")?;
        }

        self.times.command = watch.start()?;
        Ok(())
    }

    /// The moment from which intervals are measured.
    pub fn origin(&self) -> Instant {
        self.started + std::time::Duration::from_nanos(self.origin)
    }

    /// Forgets what has been counted, so that the run begins now.
    pub fn restart(&mut self) -> anyhow::Result<()> {
        self.read()?;
        self.origin = self.latest;
        Ok(())
    }

    /// When [`Self::follow_cpus`] is due.
    pub fn next_look(&self) -> Option<Instant> {
        self.hotplug.next_look()
    }

    /// Stops counting on CPUs that have gone offline, and starts again on those that are back.
    pub fn follow_cpus(&mut self) -> anyhow::Result<()> {
        let now = self.started.elapsed().as_nanos() as u64;
        self.hotplug
            .look(self.machine, self.target, &mut self.sources, now)
            .context(UNREADABLE)
    }

    /// The counts of the interval so far. The interval goes on.
    pub fn peek(&mut self) -> anyhow::Result<Interval> {
        self.follow_cpus()?;
        let now = self.started.elapsed().as_nanos() as u64;
        for residency in &mut self.residencies {
            residency.refresh().context(UNREADABLE)?;
        }

        let mut sums = vec![ReadingSum::default(); self.cells];
        for source in &mut self.sources {
            source.refresh(now).context(UNREADABLE)?;
            source.add_to(&mut sums, &self.residencies);
        }

        self.times.refresh(self.machine, self.target);
        self.times.add_to(&mut sums, now - self.latest);
        Ok(Interval {
            end: now - self.origin,
            cells: sums.into_iter().map(ReadingSum::reading).collect(),
        })
    }

    /// Ends the interval, and gives its counts.
    pub fn read(&mut self) -> anyhow::Result<Interval> {
        let interval = self.peek()?;
        self.latest = self.origin + interval.end;

        self.sources.retain(|source| !source.is_closed());
        for source in &mut self.sources {
            source.advance();
        }
        for residency in &mut self.residencies {
            residency.advance();
        }
        self.times.advance();
        Ok(interval)
    }
}

/// Opens the groups of a session.
struct Opener<'a, 'b> {
    layout: &'b Layout<'a, 'b>,
    sources: Vec<Source<'a>>,
    residencies: Vec<Residency>,
    /// The index of the residency of each thread on each set of CPUs.
    residency_of: HashMap<(i32, Vec<u32>), usize>,
    /// Whether threads may run on cores of several types.
    is_hybrid: bool,
}

impl<'a, 'b> Opener<'a, 'b> {
    fn new(layout: &'b Layout<'a, 'b>) -> Self {
        let mut groups = layout.plan.groups.iter();
        let core_types = || {
            let pmus = Pmu::all(&layout.machine.sys);
            pmus.iter().filter(|pmu| pmu.class == Class::Core).count()
        };
        Opener {
            layout,
            sources: Vec::new(),
            residencies: Vec::new(),
            residency_of: HashMap::new(),
            is_hybrid: groups.any(|it| it.leader().class == Class::Core) && core_types() > 1,
        }
    }

    /// Opens `group` on each instance of its PMU, at each place. `columns` are its members'.
    fn open_everywhere(
        &mut self,
        group: &'a Group,
        columns: &[Range<usize>],
    ) -> anyhow::Result<()> {
        let Layout {
            machine,
            topology,
            target,
            ..
        } = *self.layout;
        let leader = group.leader();
        let opened_before = self.sources.len();

        for instance in 0..leader.attrs.len() {
            let openings = if leader.class == Class::Uncore {
                places::of_box(machine, topology, leader, instance, target.whole_cpus())
            } else {
                places::of_event(leader, instance, self.layout.places)
            };
            for opening in openings {
                match self.open(group, instance, &opening, columns) {
                    Ok(()) => {}
                    // The thread ended after it was listed.
                    Err(error) if error.raw_os_error() == Some(libc::ESRCH) => {}
                    Err(error) => {
                        let reason = explain(machine, &error, leader, opening.place);
                        bail!("can't count {}: {reason}", leader.name);
                    }
                }
            }
        }

        ensure!(
            leader.class != Class::Uncore || self.sources.len() > opened_before,
            "can't count {}: no box of its unit serves the measured CPUs. Count it with -a",
            leader.name
        );
        Ok(())
    }

    fn open(
        &mut self,
        group: &'a Group,
        instance: usize,
        opening: &Opening,
        columns: &[Range<usize>],
    ) -> io::Result<()> {
        let counted_at = opening.serves.map_or(opening.place, Place::Cpu);
        let Some(scope) = self.layout.scopes.of(counted_at, opening.cgroup) else {
            return Ok(());
        };

        let row = scope * self.layout.columns;
        let assignment = Assignment {
            group,
            instance,
            place: opening.place,
            cells: columns
                .iter()
                .map(|it| row + it.start..row + it.end)
                .collect(),
            clock: self.clock(group.leader(), instance, opening.place)?,
        };
        let source = Source::open(self.layout.machine, self.layout.target, assignment)?;
        self.sources.push(source);
        Ok(())
    }

    fn clock(&mut self, leader: &Event, instance: usize, place: Place) -> io::Result<Clock> {
        Ok(match (place, &leader.attrs[instance].cpus) {
            _ if leader.class == Class::Software => Clock::Running,
            (Place::Thread { tid, .. }, Some(cpus)) if self.is_hybrid => {
                Clock::Residency(self.residency(tid, cpus)?)
            }
            _ => Clock::Enabled,
        })
    }

    fn residency(&mut self, tid: i32, cpus: &[u32]) -> io::Result<usize> {
        let key = (tid, cpus.to_vec());
        if let Some(&known) = self.residency_of.get(&key) {
            return Ok(known);
        }
        let residency = Residency::open(self.layout.machine, self.layout.target, tid, cpus)?;
        self.residencies.push(residency);

        self.residency_of.insert(key, self.residencies.len() - 1);
        Ok(self.residencies.len() - 1)
    }
}
