//! Finds out what a machine can measure by trying it, and what would unlock the rest.

mod loops;
mod rig;
mod verify;

use std::time::Duration;

pub use loops::{Runner, ThisCpu};
use perf_event_open_sys::bindings::{
    PERF_SAMPLE_BRANCH_ANY, PERF_SAMPLE_BRANCH_STACK, PERF_SAMPLE_BRANCH_USER, perf_event_attr,
};
use pmuscope_shared::catalog::{Catalog, Model};
use pmuscope_shared::counters::{Class, Encoder, Event, Pmu};
use pmuscope_shared::text::{counted, thousands};
use serde::Serialize;
pub use verify::{Outcome, Verification, verify};

use self::loops::Loop;
use self::rig::Rig;
use crate::kernel::{Place, attribute, dummy};
use crate::machine::{Machine, Refusal, Topology};

const LOOP_TIME: Duration = Duration::from_millis(10);

/// One thing that was looked at.
#[derive(Debug, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    pub found: String,
    /// The cause of what is missing, and what would unlock it.
    pub cure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Limited,
    Missing,
}

impl Check {
    fn ok(name: &'static str, found: impl Into<String>) -> Self {
        Check {
            name,
            status: Status::Ok,
            found: found.into(),
            cure: None,
        }
    }

    fn limited(name: &'static str, found: impl Into<String>, cure: impl Into<String>) -> Self {
        Check {
            name,
            status: Status::Limited,
            found: found.into(),
            cure: Some(cure.into()),
        }
    }

    fn missing(name: &'static str, found: impl Into<String>, cure: impl Into<String>) -> Self {
        Check {
            status: Status::Missing,
            ..Check::limited(name, found, cure)
        }
    }
}

/// Every check, in the order to show them. Without a `runner`, this architecture has no known
/// loops.
pub fn examine(
    machine: &Machine,
    catalog: Option<&Catalog>,
    runner: Option<&dyn Runner>,
) -> anyhow::Result<Vec<Check>> {
    let host = machine.host(catalog);
    let topology = Topology::read(&machine.sys)?;
    let tables = machine.tables(catalog);
    let encoder = machine.encoder(&tables);

    let sizes = [
        (topology.sockets(), "socket"),
        (topology.cores(), "core"),
        (topology.0.len(), "CPU"),
    ];
    let sizes = sizes.map(|(count, noun)| counted(count, noun)).join(", ");
    let virtualization = match machine.hypervisor() {
        Some(maker) => format!("a virtual machine ({maker})"),
        None => "none seen".into(),
    };
    let mut checks = vec![
        Check::ok("CPU", format!("{} ({}), {sizes}", host.cpu, host.cpu_id)),
        catalog_coverage(catalog, tables.main.model),
        Check::ok("Kernel", format!("Linux {} on {}", host.kernel, host.arch)),
        Check::ok("Virtualization", virtualization),
        paranoid_level(machine),
    ];

    let first_cpu = topology.0.first().map_or(0, |first| first.cpu);
    checks.extend(permissions(machine, first_cpu));
    checks.push(pmus(machine, encoder.pmus()));

    // A hybrid CPU has one such event for each core type, and each type has its own counters.
    let instructions = encoder.encode_for_metric("", "instructions:u")?;
    for event in &instructions {
        checks.push(counters(machine, &topology, runner, event));
    }
    checks.push(branch_records(machine, &encoder, &instructions[0]));
    checks.push(watchdog(machine));
    Ok(checks)
}

fn catalog_coverage(catalog: Option<&Catalog>, model: Option<&Model>) -> Check {
    const CURE: &str = "only generic and sysfs events can be named, and there are no metrics: \
                        `pmuscope catalog update` gets the kernel's tables";
    match (model, catalog) {
        (Some(model), _) => {
            let events = counted(model.events, "event");
            let metrics = counted(model.metrics, "metric");
            Check::ok("Catalog", format!("{}: {events}, {metrics}", model.id))
        }
        (None, Some(_)) => Check::limited("Catalog", "it does not have this CPU", CURE),
        (None, None) => Check::limited("Catalog", "none", CURE),
    }
}

fn paranoid_level(machine: &Machine) -> Check {
    let level = machine
        .paranoid()
        .map_or("unknown".into(), |level| level.to_string());
    let exempt = if machine.is_privileged() {
        ", which does not apply to this privileged process"
    } else {
        ""
    };
    Check::ok("Paranoid level", format!("{level}{exempt}"))
}

fn watchdog(machine: &Machine) -> Check {
    if !machine.watchdog() {
        return Check::ok("NMI watchdog", "off");
    }
    Check::limited(
        "NMI watchdog",
        "on",
        "it holds a counter of each core: `sudo sysctl kernel.nmi_watchdog=0` frees it",
    )
}

/// Why `attr` does not open at `place`, if it does not.
fn refusal(
    machine: &Machine,
    mut attr: perf_event_attr,
    class: Class,
    place: Place,
) -> Option<String> {
    attr.set_disabled(1);
    let error = machine.kernel.open(&attr, place, None).err()?;
    Some(
        Refusal {
            error: &error,
            class,
            place,
            attr: &attr,
        }
        .explain(machine),
    )
}

fn permissions(machine: &Machine, cpu: u32) -> [Check; 3] {
    let mut with_kernel = dummy();
    with_kernel.set_exclude_kernel(0);
    let found = if machine.kernel.is_filtered() {
        "the system call is blocked"
    } else {
        "not permitted"
    };
    let trials = [
        ("Your programs", dummy(), Place::OWN_THREAD),
        ("Kernel mode", with_kernel, Place::OWN_THREAD),
        ("Whole machine", dummy(), Place::Cpu(cpu)),
    ];
    trials.map(
        |(name, attr, place)| match refusal(machine, attr, Class::Software, place) {
            None => Check::ok(name, "permitted"),
            Some(cure) => Check::missing(name, found, cure),
        },
    )
}

fn pmus(machine: &Machine, pmus: &[Pmu]) -> Check {
    let mut families: Vec<_> = pmus
        .iter()
        .map(|pmu| (pmu.class != Class::Core, pmu.unit()))
        .collect();
    families.sort();
    let name = |boxes: &[(bool, String)]| {
        if boxes.len() > 1 {
            format!("{} ×{}", boxes[0].1, boxes.len())
        } else {
            boxes[0].1.clone()
        }
    };
    let found = families
        .chunk_by(PartialEq::eq)
        .map(name)
        .collect::<Vec<_>>()
        .join(", ");
    if machine.has_core_pmu() {
        Check::ok("PMUs", found)
    } else {
        Check::limited("PMUs", found, machine.why_no_core_pmu())
    }
}

/// Why the CPU's event `attr` does not open, with guests or without them.
fn core_refusal(machine: &Machine, mut attr: perf_event_attr) -> Option<String> {
    let with_guests = refusal(machine, attr, Class::Core, Place::OWN_THREAD)?;
    attr.set_exclude_guest(1);
    refusal(machine, attr, Class::Core, Place::OWN_THREAD).map(|_| with_guests)
}

/// Counts a loop of known length, since some hypervisors accept every event and count nothing.
fn counters(
    machine: &Machine,
    topology: &Topology,
    runner: Option<&dyn Runner>,
    instructions: &Event,
) -> Check {
    const NAME: &str = "Hardware counters";
    let attr = &instructions.attrs[0];
    if let Some(cure) = core_refusal(machine, attribute(attr, instructions.modifiers)) {
        return Check::missing(NAME, "`instructions` can't be opened", cure);
    }

    let pmu = &instructions.pmu;
    let known = Loop::Arithmetic;
    let count = |rig: &Rig| rig.count(instructions.name.clone(), known, LOOP_TIME);
    let rig = runner.map(|runner| Rig::new(machine, topology, None, runner, pmu));
    let (rounds, counts) = match rig.map(|rig| rig.on_cpus(attr.cpus.as_deref(), count)) {
        Some(Ok(Ok(counted))) => counted,
        Some(Ok(Err(cure))) => return Check::missing(NAME, format!("{pmu} can't be read"), cure),
        _ => return Check::ok(NAME, format!("{pmu} opens; its counts were not tested")),
    };
    let Some(count) = counts[0].1.value().map(|count| count as u64) else {
        let cure = "other events hold them all: stop other profilers";
        return Check::missing(NAME, format!("{pmu} never gave a counter"), cure);
    };

    let expected = rounds * known.instructions();
    let found = format!(
        "{pmu} counted {} for a loop of {} instructions",
        thousands(count),
        thousands(expected)
    );
    if count.abs_diff(expected) <= expected / 100 {
        return Check::ok(NAME, found);
    }
    Check::missing(
        NAME,
        found,
        "the PMU accepts events but does not count them right, as under some hypervisors: don't \
         trust its counts",
    )
}

fn branch_records(machine: &Machine, encoder: &Encoder, instructions: &Event) -> Check {
    const NAME: &str = "Branch records";
    // Zen 3 records branches for this event only.
    let special = encoder
        .encode_for_metric("", "branch-brs:u")
        .ok()
        .and_then(|events| events.into_iter().next());
    let event = special.as_ref().unwrap_or(instructions);
    let mut attr = attribute(&event.attrs[0], event.modifiers);
    attr.sample_period = 1_000_003;
    attr.sample_type = PERF_SAMPLE_BRANCH_STACK.into();
    attr.branch_sample_type = (PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER).into();
    let depth = encoder
        .core_pmus()
        .find_map(|pmu| pmu.read("caps/branches"))
        .filter(|depth| depth != "0");
    match (core_refusal(machine, attr), depth) {
        (None, depth) => Check::ok(
            NAME,
            depth.map_or("available".into(), |depth| format!("{depth} entries deep")),
        ),
        (Some(cure), Some(depth)) => {
            Check::missing(NAME, format!("{depth} entries deep, but refused"), cure)
        }
        (Some(_), None) => Check::missing(NAME, "none", NO_BRANCH_RECORDS),
    }
}

/// What to tell a user whose machine can't record branches.
pub const NO_BRANCH_RECORDS: &str = "this machine has no LBR, BRBE or AMD branch sampling, or its \
                                     hypervisor hides them: `pmuscope record --step` gets branch \
                                     stacks without the hardware";
