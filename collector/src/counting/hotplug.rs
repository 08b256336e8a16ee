//! Keeps counting on CPUs that go offline and come back.

use std::collections::BTreeMap;
use std::io;
use std::time::{Duration, Instant};

use super::source::{Source, Stopped};
use crate::kernel::Place;
use crate::machine::{Machine, Sentinel, Topology};
use crate::target::{Target, ranges};
use crate::terminal;

/// How often to look for CPUs that have gone, and for the return of those that have.
const LOOK_FOR_LOSS: Duration = Duration::from_secs(1);
const LOOK_FOR_RETURN: Duration = Duration::from_millis(100);

enum State<'a> {
    Online(Sentinel),
    Offline(Vec<Stopped<'a>>),
}

/// The CPUs that a session has events on.
pub struct Hotplug<'a> {
    cpus: BTreeMap<u32, State<'a>>,
    /// The CPUs that are measured, or that the user was warned are not. This is set only if the
    /// whole machine is measured.
    known: Option<Vec<u32>>,
    last_look: Instant,
}

impl<'a> Hotplug<'a> {
    pub fn watch(
        machine: &Machine,
        topology: &Topology,
        target: &Target,
        sources: &[Source],
    ) -> io::Result<Self> {
        let mut cpus = BTreeMap::new();
        for cpu in sources.iter().filter_map(bound_cpu) {
            if let std::collections::btree_map::Entry::Vacant(entry) = cpus.entry(cpu) {
                entry.insert(State::Online(Sentinel::post(machine, cpu)?));
            }
        }

        let measured = target.whole_cpus().map(<[u32]>::to_vec);
        Ok(Hotplug {
            cpus,
            known: measured.filter(|cpus| cpus.len() == topology.0.len()),
            last_look: Instant::now(),
        })
    }

    /// When to [`look`](Self::look) again. Never, if all events follow threads.
    pub fn next_look(&self) -> Option<Instant> {
        let is_offline = |state: &State| matches!(state, State::Offline(_));
        let period = if self.cpus.values().any(is_offline) {
            LOOK_FOR_RETURN
        } else {
            LOOK_FOR_LOSS
        };
        (!self.cpus.is_empty()).then(|| self.last_look + period)
    }

    /// Closes the sources of CPUs that have been offline, and adds new ones for those that are
    /// back. The session is `now` nanoseconds old.
    pub fn look(
        &mut self,
        machine: &Machine,
        target: &Target,
        sources: &mut Vec<Source<'a>>,
        now: u64,
    ) -> io::Result<()> {
        let since_last = std::mem::replace(&mut self.last_look, Instant::now()).elapsed();
        let mut lost = Vec::new();
        for (&cpu, state) in &mut self.cpus {
            if matches!(state, State::Online(sentinel) if sentinel.saw_offline()) {
                let is_there = |it: &&mut Source| bound_cpu(it) == Some(cpu) && !it.is_closed();
                let stopped = sources.iter_mut().filter(is_there);
                let stopped = stopped.filter_map(|it| it.close_if_stopped(now).transpose());
                *state = State::Offline(stopped.collect::<io::Result<_>>()?);
                lost.push(cpu);
            }

            // Opening events fails on a CPU that is still offline or only partly back. It is tried
            // again later.
            if let State::Offline(stopped) = state
                && let Ok(sentinel) = Sentinel::post(machine, cpu)
                && let Ok(resumed) = stopped
                    .iter()
                    .map(|stopped| stopped.resume(machine, target, now, since_last))
                    .collect::<io::Result<Vec<_>>>()
            {
                sources.extend(resumed);
                *state = State::Online(sentinel);
            }
        }

        if !lost.is_empty() {
            terminal::warn(format_args!(
                "CPU {} went offline. It is counted again once it is back",
                ranges(&lost)
            ));
        }
        self.warn_of_new_cpus(machine);
        Ok(())
    }

    fn warn_of_new_cpus(&mut self, machine: &Machine) {
        let Some(known) = &mut self.known else { return };
        let mut new = Topology::online(&machine.sys).unwrap_or_default();
        new.retain(|cpu| known.binary_search(cpu).is_err());
        if !new.is_empty() {
            terminal::warn(format_args!(
                "CPU {} came online after the start, and is not counted",
                ranges(&new)
            ));
            known.extend(new);
            known.sort();
        }
    }
}

/// The CPU that a source's events belong to. A thread's events belong to the thread, and outlast
/// any CPU.
fn bound_cpu(source: &Source) -> Option<u32> {
    match source.assignment.place {
        Place::Cpu(cpu) | Place::Cgroup { cpu, .. } => Some(cpu),
        Place::Thread { .. } => None,
    }
}
