//! Asks the kernel which groups fit on a PMU. Only it knows the constraints of cache and raw
//! events, the counters of an uncore unit that the catalog lacks, and what other programs hold.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant};

use pmuscope_shared::counters::{Class, Event, Group, Plan};

use super::group::{READ_HEAD, open_group, read_group};
use crate::kernel::{Descriptor, Place};
use crate::machine::Machine;

/// How long to wait for a group to be scheduled. At a 100 Hz tick, this is long enough even if it
/// is multiplexed with another profiler's.
const TURN: Duration = Duration::from_millis(30);
/// The most general counters that a plan can use.
const MAX_COUNTERS: usize = 32;
/// How many of a unit's events are tried, since one may be confined to some of its counters.
const MAX_PROBED_EVENTS: usize = 3;

/// A group that is opened and enabled only to see whether it gets scheduled.
struct Probe {
    descriptors: Vec<Box<dyn Descriptor>>,
}

impl Probe {
    fn start(machine: &Machine, events: &[&Event], place: Place) -> io::Result<Self> {
        let descriptors = open_group(machine, events, 0, place, None)?;
        descriptors[0].set_enabled(true)?;
        Ok(Probe { descriptors })
    }

    /// The nanoseconds for which it has been enabled, and has run.
    fn times(&self) -> io::Result<(u64, u64)> {
        let mut words = vec![0; READ_HEAD + self.descriptors.len()];
        if read_group(&*self.descriptors[0], &mut words)? < words.len() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        Ok((words[1], words[2]))
    }
}

/// Runs `trial` where events of the PMU of `event` count. `None` if this process may not run there.
fn where_it_counts<T: Send>(
    machine: &Machine,
    event: &Event,
    trial: impl Fn(Place) -> T + Sync,
) -> Option<T> {
    let cpus = event.attrs[0].cpus.as_deref().unwrap_or_default();
    match cpus.first() {
        Some(&cpu) if event.class == Class::Uncore => Some(trial(Place::Cpu(cpu))),
        Some(_) => {
            let mut outcome = None;
            let mut on_its_cores = || outcome = Some(trial(Place::OWN_THREAD));
            machine.kernel.run_on(cpus, &mut on_its_cores);
            outcome
        }
        None => Some(trial(Place::OWN_THREAD)),
    }
}

/// Whether the kernel accepts `events` as a group and gives it the counters. It accepts a group
/// that would fit if the PMU were empty, though the watchdog, a hypervisor or a pinned event may
/// hold a counter for good.
pub fn is_scheduled(machine: &Machine, events: &[&Event]) -> bool {
    let runs = |place| {
        let probe = Probe::start(machine, events, place)?;
        let end = Instant::now() + TURN;
        loop {
            let (enabled, running) = probe.times()?;
            // A busy machine may not let this thread run, which is no fault of the group's.
            let has_waited = Instant::now() > end && Duration::from_nanos(enabled) > TURN;
            if running > 0 || has_waited {
                return io::Result::Ok(running > 0);
            }
        }
    };

    let opens = || open_group(machine, events, 0, Place::OWN_THREAD, None).map(|_| true);
    where_it_counts(machine, events[0], runs)
        .unwrap_or_else(opens)
        .unwrap_or(false)
}

/// How many counters the PMU of `events` has, or the number of `events` if it has more.
pub fn count_counters(machine: &Machine, events: &[&Event]) -> u32 {
    let wanted = events.len().min(MAX_COUNTERS);
    let mut counters = 1;
    for &event in events.iter().take(MAX_PROBED_EVENTS) {
        while counters < wanted && is_scheduled(machine, &vec![event; counters + 1]) {
            counters += 1;
        }
    }
    counters as u32
}

/// Moves each group that would be multiplexed with the others of its pass to a pass where it is
/// not.
pub fn fit_passes(machine: &Machine, plan: &mut Plan) {
    let counted = plan.groups.iter().filter(|group| group.takes_counters());
    let pmus: BTreeSet<String> = counted.map(|group| group.leader().pmu.clone()).collect();
    for pmu in pmus {
        let mut groups: Vec<&mut Group> = plan.groups.iter_mut().collect();
        groups.retain(|group| group.takes_counters() && group.leader().pmu == pmu);

        for at in 0..groups.len() {
            let fits = |&pass: &usize| {
                let before = groups[..at].iter().filter(|group| group.pass == pass);
                let mut together: Vec<&Group> = before.map(|group| &**group).collect();
                together.push(groups[at]);
                together.len() == 1 || run_at_once(machine, &together)
            };
            let pass = (groups[at].pass..).find(fits);
            groups[at].pass = pass.expect("an empty pass has room");
        }
    }
}

/// Whether all of `groups`, which are of one PMU, are on the counters at the same time.
fn run_at_once(machine: &Machine, groups: &[&Group]) -> bool {
    let all_run = |place| {
        let start = |group: &&Group| Probe::start(machine, &Vec::from_iter(group.events()), place);
        let probes = groups.iter().map(start).collect::<io::Result<Vec<_>>>()?;
        let waits = || {
            let wait = |probe: &Probe| probe.times().map(|(enabled, ran)| enabled.abs_diff(ran));
            probes.iter().map(wait).collect::<io::Result<Vec<_>>>()
        };
        // A multiplexed group's waiting time grows between two readings, so equal readings mean
        // that all groups run.
        io::Result::Ok(waits()? == waits()?)
    };

    let outcome = where_it_counts(machine, groups[0].leader(), all_run);
    outcome.is_none_or(|all_run| all_run.unwrap_or(false))
}
