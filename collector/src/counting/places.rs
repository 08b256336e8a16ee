//! Where an event is opened, given where its target runs.

use std::collections::BTreeMap;

use pmuscope_shared::counters::{Class, Event, Sysfs, cpu_list};

use crate::kernel::Place;
use crate::machine::{Machine, Topology};

/// One place at which a group is opened.
pub struct Opening {
    pub place: Place,
    /// The index of the target's cgroup.
    pub cgroup: usize,
    /// For an uncore unit that is read on a CPU which is not measured: a measured CPU that it
    /// serves.
    pub serves: Option<u32>,
}

/// The openings of one instance of a core or software event, given the target's places.
pub fn of_event(event: &Event, instance: usize, places: &[(Place, usize)]) -> Vec<Opening> {
    let cpus = event.attrs[instance].cpus.as_deref();
    let narrow = |place: Place| match (place, cpus) {
        (Place::Thread { tid, .. }, Some(cpus)) if event.class == Class::Software => {
            let on_cpu = |&cpu| Place::Thread {
                tid,
                cpu: Some(cpu),
            };
            cpus.iter().map(on_cpu).collect()
        }
        (_, Some(cpus)) if place.cpu().is_some_and(|cpu| !cpus.contains(&cpu)) => Vec::new(),
        _ => vec![place],
    };
    let openings = |&(place, cgroup): &(Place, usize)| {
        narrow(place).into_iter().map(move |place| Opening {
            place,
            cgroup,
            serves: None,
        })
    };
    places.iter().flat_map(openings).collect()
}

/// The openings of one box of an uncore event. Its cpumask has a CPU for each copy of the box, such
/// as one in each socket. If only some CPUs are `measured`, only the copies that serve them are
/// opened.
pub fn of_box(
    machine: &Machine,
    topology: &Topology,
    event: &Event,
    instance: usize,
    measured: Option<&[u32]>,
) -> Vec<Opening> {
    let opening = |(reader, serves)| Opening {
        place: Place::Cpu(reader),
        cgroup: 0,
        serves,
    };
    let readers = event.attrs[instance].cpus.as_deref().unwrap_or_default();
    let Some(measured) = measured.filter(|cpus| cpus.len() < topology.0.len()) else {
        return readers.iter().map(|&cpu| opening((cpu, None))).collect();
    };

    let served = served_by_single_copy(machine, topology, event, instance);
    let mut chosen = BTreeMap::new();
    for &cpu in measured {
        if served.as_ref().is_none_or(|served| served.contains(&cpu))
            && let Some(reader) = topology.nearest(&machine.sys, cpu, readers)
        {
            let serves = (!measured.contains(&reader)).then_some(cpu);
            chosen.entry(reader).or_insert(serves);
        }
    }
    chosen.into_iter().map(opening).collect()
}

/// The CPUs that a box with one copy serves, if not all. Arm's drivers register a PMU for each
/// cluster or socket, where x86's register one with several CPUs in its mask.
fn served_by_single_copy(
    machine: &Machine,
    topology: &Topology,
    event: &Event,
    instance: usize,
) -> Option<Vec<u32>> {
    let socket_of = |instance: usize| match event.attrs[instance].cpus.as_deref()? {
        &[reader] => Some(topology.locate(reader)?.socket),
        _ => None,
    };
    let socket = socket_of(instance)?;

    let pmu = &event.attrs[instance].pmu;
    let file = format!("bus/event_source/devices/{pmu}/associated_cpus");
    if let Some(list) = machine.sys.read(&file) {
        return cpu_list(&list).ok();
    }

    // If only one socket has a box of the unit, that box serves the whole machine.
    let is_elsewhere = |other| socket_of(other).is_some_and(|other| other != socket);
    let in_socket = topology.0.iter().filter(|at| at.socket == socket);
    (0..event.attrs.len())
        .any(is_elsewhere)
        .then(|| in_socket.map(|at| at.cpu).collect())
}
