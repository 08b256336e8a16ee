//! One open group at one place, and what it has counted.

use std::io;
use std::ops::Range;
use std::time::Duration;

use pmuscope_shared::counters::{Class, Group};
use pmuscope_shared::run::{Reading, ReadingSum};

use super::group::{READ_HEAD, open_group, read_group};
use super::residency::Residency;
use crate::kernel::{Descriptor, Place};
use crate::machine::Machine;
use crate::target::Target;

/// The time that a source's counts stand for.
#[derive(Clone, Copy)]
pub enum Clock {
    /// The counts stand for all the time that the source was enabled.
    Enabled,
    /// The counts stand only for the time that the source ran. It is never multiplexed, so it stops
    /// only on CPUs that it was not asked to count.
    Running,
    /// The counts stand for the time on one core type, which the residency with this index
    /// measures.
    Residency(usize),
}

/// What a source counts, and where its counts go.
#[derive(Clone)]
pub struct Assignment<'a> {
    pub group: &'a Group,
    pub instance: usize,
    pub place: Place,
    /// The cells of each member.
    pub cells: Vec<Range<usize>>,
    pub clock: Clock,
}

pub struct Source<'a> {
    pub assignment: Assignment<'a>,
    /// The descriptors, with the leader first. There are none once the source's CPU has gone
    /// offline.
    descriptors: Vec<Box<dyn Descriptor>>,
    /// The group's reading at the start of this interval, and its latest.
    before: Vec<u64>,
    latest: Vec<u64>,
    /// When the source was enabled, in nanoseconds from the start of the session.
    started: u64,
    /// The nanoseconds of this interval that it should have counted, but was not yet open for.
    missed: u64,
}

impl<'a> Source<'a> {
    pub fn open(
        machine: &Machine,
        target: &Target,
        assignment: Assignment<'a>,
    ) -> io::Result<Self> {
        let events: Vec<_> = assignment.group.events().collect();
        let Assignment {
            instance, place, ..
        } = assignment;
        let zeros = vec![0; READ_HEAD + events.len()];
        Ok(Source {
            descriptors: open_group(machine, &events, instance, place, Some(target))?,
            assignment,
            before: zeros.clone(),
            latest: zeros,
            started: 0,
            missed: 0,
        })
    }

    pub fn start(&self) -> io::Result<()> {
        self.descriptors[0].set_enabled(true)
    }

    /// Takes a new reading, `now` nanoseconds into the session.
    pub fn refresh(&mut self, now: u64) -> io::Result<()> {
        let Some(leader) = self.descriptors.first() else {
            return Ok(());
        };
        let filled = read_group(&**leader, &mut self.latest)?;
        if filled == 0 {
            // A pinned group has lost its counters, so its enabled time grows while its running
            // time does not.
            self.latest[1] = self.latest[1].max(now - self.started);
        } else if filled < self.latest.len() {
            // The CPU has gone offline, and each member is now a group by itself.
            for (at, member) in self.descriptors.iter().enumerate().skip(1) {
                let mut alone = [0; READ_HEAD + 1];
                if member.read(&mut alone)? == alone.len() {
                    self.latest[READ_HEAD + at] = alone[READ_HEAD];
                }
            }
        }
        Ok(())
    }

    /// Adds what was counted in this interval to `sums`.
    pub fn add_to(&self, sums: &mut [ReadingSum], residencies: &[Residency]) {
        let change = |at: usize| self.latest[at].saturating_sub(self.before[at]);
        let running = change(2);
        let wanted = match self.assignment.clock {
            Clock::Enabled => change(1),
            Clock::Running => running,
            Clock::Residency(at) => residencies[at].wanted(running),
        };

        let members = self.assignment.group.events().zip(&self.assignment.cells);
        for (at, (event, cells)) in (READ_HEAD..).zip(members) {
            let reading = if event.snapshot {
                Reading::new(self.latest[at], running, running)
            } else {
                Reading::new(change(at), wanted, running)
            };
            for sum in &mut sums[cells.clone()] {
                sum.add(reading);
                if self.missed > 0 && !event.snapshot {
                    sum.add(Reading::unknown(self.missed));
                }
            }
        }
    }

    /// Begins the next interval at the latest reading.
    pub fn advance(&mut self) {
        self.before.clone_from(&self.latest);
        self.missed = 0;
    }

    pub fn is_closed(&self) -> bool {
        self.descriptors.is_empty()
    }

    /// Takes the last reading of a source whose CPU has been offline, and closes it. Gives what is
    /// needed to count again, or nothing if the kernel has moved the events to another CPU, as it
    /// does for an uncore unit.
    pub fn close_if_stopped(&mut self, now: u64) -> io::Result<Option<Stopped<'a>>> {
        self.refresh(now)?;
        if self.assignment.group.leader().class == Class::Uncore {
            let enabled = self.latest[1];
            self.refresh(now)?;
            if self.latest[1] > enabled {
                return Ok(None);
            }
        }

        self.descriptors.clear();
        Ok(Some(Stopped {
            assignment: self.assignment.clone(),
            at: self.started + self.latest[1],
        }))
    }
}

/// A source that waits for its CPU to come back.
pub struct Stopped<'a> {
    assignment: Assignment<'a>,
    /// When it stopped counting, in nanoseconds from the start of the session.
    at: u64,
}

impl<'a> Stopped<'a> {
    /// Counts again from `now` on. The CPU has been back for no longer than `back_for`. The counts
    /// of that time are estimated, and so marked.
    pub fn resume(
        &self,
        machine: &Machine,
        target: &Target,
        now: u64,
        back_for: Duration,
    ) -> io::Result<Source<'a>> {
        let mut source = Source::open(machine, target, self.assignment.clone())?;
        source.start()?;
        source.started = now;
        source.missed = match self.assignment.place {
            // A cgroup's time passes only while its tasks run, so there is nothing to scale by.
            Place::Cgroup { .. } => 1,
            _ => now
                .saturating_sub(self.at)
                .min(back_for.as_nanos() as u64)
                .max(1),
        };
        Ok(source)
    }
}
