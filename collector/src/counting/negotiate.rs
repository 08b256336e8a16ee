//! Asks the kernel which events and groups it will count, before the real ones are opened.

use pmuscope_shared::counters::{Class, Encoder, Error, Event, Group, Plan, Wants};

use super::fit::{count_counters, is_scheduled};
use super::trial::{Adaptation, Trial};
use crate::machine::{Machine, Topology};
use crate::target::Target;

/// Moves the events that can't be counted to `wants.missing`, and plans the rest. Adds to the
/// `notes` for the user.
pub fn settle(
    machine: &Machine,
    topology: &Topology,
    target: &Target,
    encoder: &Encoder,
    wants: &mut Wants,
    notes: &mut Vec<String>,
) -> anyhow::Result<Plan> {
    let adaptations = try_events(&Trial::new(machine, target), wants);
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

    let is_partial = target
        .whole_cpus()
        .is_none_or(|cpus| cpus.len() < topology.0.len());
    if is_partial && events().any(|event| event.class == Class::Uncore) {
        let note =
            "uncore events count for all that shares their unit, not only for what is measured";
        notes.push(note.into());
    }

    notes.extend(adaptations.iter().filter_map(missing_boxes));
    if adaptations
        .iter()
        .any(|(_, adaptation)| adaptation.user_only)
    {
        let level = machine.paranoid().unwrap_or(2);
        notes.push(format!(
            "only user space is counted, since perf_event_paranoid is {level}: to count the \
             kernel too, run as root or run `sudo sysctl kernel.perf_event_paranoid=1`"
        ));
    }

    probe_uncore_units(machine, encoder, wants);
    let plan = plan_what_is_scheduled(machine, wants);

    for (pmu, capacity) in &wants.capacities {
        if capacity.busy > 0 {
            let free = capacity.general - capacity.busy;
            notes.push(format!(
                "the kernel refused or never scheduled a group on {pmu}, so groups use {free} of \
                 its {} general counters",
                capacity.general
            ));
        }
    }

    if !plan.split.is_empty() {
        let names: Vec<_> = plan.split.iter().map(String::as_str).collect();
        notes.push(format!(
            "the events of {} are split over several groups, which count at different times",
            some_of(&names)
        ));
    }
    Ok(plan)
}

/// Finds the number of counters of each uncore unit that the catalog does not describe.
fn probe_uncore_units(machine: &Machine, encoder: &Encoder, wants: &mut Wants) {
    for (pmu, capacity) in &mut wants.capacities {
        let mut events: Vec<&Event> = wants.wants.iter().flat_map(|want| &want.events).collect();
        events.retain(|event| event.pmu == *pmu && event.class == Class::Uncore);
        if events.len() > 1 && encoder.table_of(pmu).counters(pmu).is_none() {
            capacity.general = count_counters(machine, &events);
        }
    }
}

/// Repeats the planning with fewer counters until the kernel schedules every group.
fn plan_what_is_scheduled(machine: &Machine, wants: &mut Wants) -> Plan {
    loop {
        let plan = wants.plan();
        let can_shrink = |group: &&Group| {
            let capacity = wants.capacities[&group.leader().pmu];
            group.takes_counters() && group.members.len() > 1 && capacity.busy < capacity.general
        };
        let is_starved = |group: &&Group| !is_scheduled(machine, &Vec::from_iter(group.events()));
        let Some(group) = plan.groups.iter().filter(can_shrink).find(is_starved) else {
            return plan;
        };
        // Whatever the cause, plan as if one more counter were taken. That keeps each metric's
        // events together as far as possible.
        wants
            .capacities
            .entry(group.leader().pmu.clone())
            .and_modify(|capacity| capacity.busy += 1);
    }
}

/// The note for an event that some boxes of its unit refuse.
fn missing_boxes((event, adaptation): &(Event, Adaptation)) -> Option<String> {
    let (_, reason) = adaptation.refusing_boxes.first()?;
    let boxes = adaptation.refusing_boxes.iter();
    let names: Vec<&str> = boxes.map(|(name, _)| name.as_str()).collect();
    Some(format!(
        "{} is the sum of only {} of its {} boxes, and leaves out {}: {reason}",
        event.name,
        event.attrs.len() - names.len(),
        event.attrs.len(),
        some_of(&names)
    ))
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

/// Opens each distinct event alone, and adapts it or moves it to `wants.missing`. Gives the events
/// that open, as they were asked for.
fn try_events(trial: &Trial, wants: &mut Wants) -> Vec<(Event, Adaptation)> {
    let mut verdicts: Vec<(Event, Result<Adaptation, String>)> = Vec::new();
    for want in &mut wants.wants {
        let is_slots = |event: &&Event| wants.capacities[&event.pmu].is_slots(event);
        let slots = want.events.iter().find(is_slots).cloned();

        want.events.retain_mut(|event| {
            let known = verdicts.iter().position(|(tried, _)| tried.same_as(event));
            let known = known.unwrap_or_else(|| {
                let needs_slots = wants.capacities[&event.pmu].needs_slots(event);
                let leader = slots.as_ref().filter(|_| needs_slots);
                verdicts.push((event.clone(), trial.event(leader, event)));
                verdicts.len() - 1
            });
            let (_, verdict) = &verdicts[known];
            match verdict {
                Ok(adaptation) => adaptation.apply(event),
                Err(_) if wants.missing.iter().any(|(name, _)| *name == event.name) => {}
                Err(reason) => wants.missing.push((event.name.clone(), reason.clone())),
            }
            verdict.is_ok()
        });
    }
    let opened = |(event, verdict): (Event, Result<_, _>)| Some((event, verdict.ok()?));
    verdicts.into_iter().filter_map(opened).collect()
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
