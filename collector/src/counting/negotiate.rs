//! Asks the kernel which events and groups it will count, before the real ones are opened.

use std::io;
use std::time::{Duration, Instant};

use pmuscope_shared::counters::{Class, Error, Event, Group, Plan, Tool, Wants};

use super::group::{open_group, read_group};
use crate::kernel::{Place, is_denied};
use crate::machine::{Machine, Refusal, Topology};
use crate::target::Target;

/// Long enough for a group to get its turn beside another profiler's, at a 100 Hz tick.
const TURN: Duration = Duration::from_millis(30);

/// Moves the events that can't be counted to `wants.missing`, and plans the rest. Adds to the
/// `notes` for the user.
pub fn settle(
    machine: &Machine,
    topology: &Topology,
    target: &Target,
    wants: &mut Wants,
    mut notes: Vec<String>,
) -> anyhow::Result<(Plan, Vec<String>)> {
    let places: Vec<Place> = target
        .places(machine)
        .into_iter()
        .map(|(place, _)| place)
        .collect();
    let restricted = try_events(machine, target, &places, wants);
    notes.extend(refusals(machine, &mut wants.missing));
    let events = || wants.wants.iter().flat_map(|want| &want.events);
    // The collector's own times are all that is left, and they are not what was asked for.
    let measures =
        |event: &Event| wants.missing.is_empty() || !matches!(event.class, Class::Tool(_));
    if !events().any(measures) {
        let why = if notes.is_empty() {
            "the metrics name no event, or their formulas can't be read".into()
        } else {
            notes.join("\n")
        };
        anyhow::bail!("nothing can be counted\n{why}");
    }
    let partial = target
        .whole_cpus()
        .is_none_or(|cpus| cpus.len() < topology.0.len());
    if partial && events().any(|event| event.class == Class::Uncore) {
        notes.push(
            "uncore events count for all that shares their unit, not only for what is measured"
                .into(),
        );
    }
    if restricted {
        let level = machine.paranoid().unwrap_or(2);
        notes.push(format!(
            "only user space is counted, since perf_event_paranoid is {level}: to count the kernel too, run as root or run \
             `sudo sysctl kernel.perf_event_paranoid=1`"
        ));
    }
    let plan = loop {
        let plan = wants.plan();
        let has_spare = |group: &&Group| {
            wants
                .capacities
                .get(&group.leader().pmu)
                .is_some_and(|it| it.busy < it.general)
        };
        let mut crowded = plan
            .groups
            .iter()
            .filter(|group| group.takes_counters() && group.members.len() > 1)
            .filter(has_spare);
        let Some(group) = crowded.find(|group| !is_scheduled(machine, group)) else {
            break plan;
        };
        // Whatever the cause, plan as if one more counter were taken. That keeps metrics together
        // as far as can be.
        wants
            .capacities
            .entry(group.leader().pmu.clone())
            .and_modify(|capacity| capacity.busy += 1);
    };
    for (pmu, capacity) in wants
        .capacities
        .iter()
        .filter(|(_, capacity)| capacity.busy > 0)
    {
        let (free, all) = (capacity.general - capacity.busy, capacity.general);
        notes.push(format!(
            "the kernel refused or never scheduled a group on {pmu}, so groups use {free} of its {all} general counters"
        ));
    }
    if !plan.split.is_empty() {
        let names: Vec<_> = plan.split.iter().map(String::as_str).collect();
        notes.push(format!(
            "the events of {} are split over several groups, which count at different times",
            some_of(&names)
        ));
    }
    Ok((plan, notes))
}

/// A note for each reason why events are `missing`.
fn refusals(machine: &Machine, missing: &mut [(String, String)]) -> Vec<String> {
    let no_core = Error::MissingPmu("cpu".into()).to_string();
    let mut refusals: Vec<(&str, Vec<&str>)> = Vec::new();
    for (name, reason) in missing {
        if *reason == no_core {
            *reason = machine.why_no_core_pmu().into();
        }
        match refusals.iter_mut().find(|(known, _)| known == reason) {
            Some((_, names)) => names.push(name),
            None => refusals.push((reason, vec![name])),
        }
    }
    refusals
        .into_iter()
        .map(|(reason, names)| format!("can't count {}: {reason}", some_of(&names)))
        .collect()
}

/// Opens each distinct event alone. Gives whether any had to leave the kernel out.
fn try_events(machine: &Machine, target: &Target, places: &[Place], wants: &mut Wants) -> bool {
    let mut verdicts: Vec<(Event, Result<bool, String>)> = Vec::new();
    for want in &mut wants.wants {
        let slots = want
            .events
            .iter()
            .find(|event| wants.capacities[&event.pmu].is_slots(event))
            .cloned();
        want.events.retain_mut(|event| {
            let known = verdicts
                .iter()
                .position(|(tried, _)| tried.same_as(event))
                .unwrap_or_else(|| {
                    let leader = slots
                        .as_ref()
                        .filter(|_| wants.capacities[&event.pmu].needs_slots(event));
                    verdicts.push((
                        event.clone(),
                        try_event(machine, target, places, leader, event),
                    ));
                    verdicts.len() - 1
                });
            match &verdicts[known].1 {
                Ok(true) => event.restrict_to_user(),
                Ok(false) => {}
                Err(_) if wants.missing.iter().any(|(name, _)| *name == event.name) => {}
                Err(reason) => wants.missing.push((event.name.clone(), reason.clone())),
            }
            verdicts[known].1.is_ok()
        });
    }
    verdicts.iter().any(|(_, verdict)| *verdict == Ok(true))
}

/// Whether `event` opens only with the kernel left out, or why it does not open at all.
fn try_event(
    machine: &Machine,
    target: &Target,
    places: &[Place],
    leader: Option<&Event>,
    event: &Event,
) -> Result<bool, String> {
    let cpus = event.attrs[0].cpus.as_deref();
    let place = match event.class {
        Class::Uncore | Class::Tool(Tool::User | Tool::System) if !target.cgroups().is_empty() => {
            return Err("it can't be told apart by cgroup: count it with -a".into());
        }
        Class::Tool(_) => return Ok(false),
        Class::Uncore => cpus.and_then(<[u32]>::first).map(|&cpu| Place::Cpu(cpu)),
        Class::Core | Class::Software => {
            let fits = |place: &Place| {
                place
                    .cpu()
                    .zip(cpus)
                    .is_none_or(|(cpu, cpus)| cpus.contains(&cpu))
            };
            places
                .iter()
                .copied()
                .find(|place| fits(place) && place.is_alive(machine))
        }
    };
    let place = place.ok_or("its PMU has none of the measured CPUs, or the process has ended")?;
    let open = |user_only: bool| {
        let mut events: Vec<Event> = leader.into_iter().chain([event]).cloned().collect();
        events
            .iter_mut()
            .filter(|_| user_only)
            .for_each(Event::restrict_to_user);
        open_group(machine, &events.iter().collect::<Vec<_>>(), 0, place, None).map(drop)
    };
    let explain = |error: &io::Error, in_kernel| {
        Refusal {
            error,
            class: event.class,
            place,
            in_kernel,
        }
        .explain(machine)
    };
    let Err(error) = open(false) else {
        return Ok(false);
    };

    if !is_denied(&error) || event.modifiers.chooses_levels() || event.class == Class::Uncore {
        return Err(explain(&error, event.modifiers.kernel));
    }
    match open(true) {
        Ok(()) if !event.is_of_the_kernel() => Ok(true),
        Err(second) if second.raw_os_error() != Some(libc::EINVAL) => Err(explain(&second, false)),
        // The event has no meaning, or no filter, for user space alone.
        _ => Err(explain(&error, true)),
    }
}

/// Whether the kernel accepts `group` and gives it the counters. It accepts a group that would fit
/// if the PMU were empty, though the watchdog, a hypervisor or a pinned event may hold a counter
/// for good.
fn is_scheduled(machine: &Machine, group: &Group) -> bool {
    let events: Vec<&Event> = group.events().collect();
    let cpus = events[0].attrs[0].cpus.as_deref().unwrap_or_default();
    let trial = |place, must_run: bool| {
        let descriptors = open_group(machine, &events, 0, place, None)?;
        descriptors[0].set_enabled(true)?;
        let (mut words, end) = (vec![0; 3 + events.len()], Instant::now() + TURN);
        loop {
            read_group(&*descriptors[0], &mut words)?;
            let (enabled, running) = (Duration::from_nanos(words[1]), words[2]);
            // A busy machine may not let this thread run, which is no fault of the group's.
            if running > 0 || !must_run || (Instant::now() > end && enabled > TURN) {
                return io::Result::Ok(running > 0 || !must_run);
            }
        }
    };
    let own_thread = Place::Thread { tid: 0, cpu: None };
    let mut outcome = None;
    match cpus.first() {
        Some(&cpu) if events[0].class == Class::Uncore => {
            outcome = Some(trial(Place::Cpu(cpu), true))
        }
        // The thread must be on a core of the PMU's type.
        Some(_) => machine
            .kernel
            .run_on(cpus, &mut || outcome = Some(trial(own_thread, true))),
        None => outcome = Some(trial(own_thread, true)),
    }
    outcome
        .unwrap_or_else(|| trial(own_thread, false))
        .unwrap_or(false)
}

/// The first few of `names`, and how many more there are.
fn some_of(names: &[&str]) -> String {
    match names.split_at_checked(5) {
        Some((first, rest)) if rest.len() > 1 => {
            format!("{} and {} more", first.join(", "), rest.len())
        }
        _ => names.join(", "),
    }
}
