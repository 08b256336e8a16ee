//! The events of a profile, and which of them may be shown as one.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::SampleSum;
use crate::session::{EventId, spelling};

/// An event, with the weight of its samples.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SampledEvent {
    pub name: String,
    /// All of its samples, whatever the filter.
    pub recorded: SampleSum,
    /// Those that passed the filters by process, thread, CPU and time. Shares are of this.
    pub kept: SampleSum,
    /// Whether the filter by event lets it through. If not, only its totals are known.
    pub is_admitted: bool,
    /// Whether it has records of its own, and was not only read by its group's leader.
    pub has_records: bool,
    pub has_call_stacks: bool,
    pub has_branch_stacks: bool,
    /// Whether the recording tells its periods. If not, each sample weighs 1.
    pub has_periods: bool,
    /// Whether its samples tell their CPU.
    pub has_cpus: bool,
    /// Of an event of waits: the weight whose stacks were inferred, that of waits with no stack at
    /// all, and the idle threads that it leaves out.
    pub estimated: u64,
    pub unplaced: u64,
    pub idle_threads: usize,
}

impl SampledEvent {
    /// Whether the pass has made it from context switches.
    pub fn is_of_waits(&self) -> bool {
        !self.has_records && [spelling::OFF_CPU, spelling::WALL_TIME].contains(&self.name.as_str())
    }

    /// Adds the same event of another recording.
    pub(crate) fn add(&mut self, other: &SampledEvent) {
        if self.recorded.samples == 0 {
            *self = other.clone();
        } else if other.recorded.samples > 0 {
            self.recorded += other.recorded;
            self.kept += other.kept;
            self.has_records |= other.has_records;
            self.has_call_stacks |= other.has_call_stacks;
            self.has_branch_stacks |= other.has_branch_stacks;
            self.has_periods &= other.has_periods;
            self.has_cpus &= other.has_cpus;
            self.estimated = self.estimated.saturating_add(other.estimated);
            self.unplaced = self.unplaced.saturating_add(other.unplaced);
            self.idle_threads += other.idle_threads;
        }
    }
}

/// What a profile can be shown of: one event, or one event on all core types of a hybrid CPU.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EventChoice {
    /// As a filter takes it.
    pub name: String,
    pub events: Vec<EventId>,
    /// The samples of these events, whatever the filter.
    pub recorded: SampleSum,
}

/// The choices among the events that have samples, in the recording's order. A sum over core types
/// comes before its parts.
pub(crate) fn event_choices(events: &[SampledEvent]) -> Vec<EventChoice> {
    let sampled = || {
        (0..)
            .map(EventId)
            .zip(events)
            .filter(|(_, event)| event.recorded.samples > 0)
    };
    let on_core_type = |event: &SampledEvent| {
        let (pmu, name) = spelling::split_pmu(&event.name)?;
        spelling::is_core_type(pmu).then_some(name)
    };

    // An event that was recorded twice on one core type joins the sum once.
    let mut parts = HashMap::<String, Vec<EventId>>::default();
    let mut seen = foldhash::HashSet::default();
    for (id, event) in sampled() {
        if let Some(name) = on_core_type(event)
            && seen.insert(&event.name)
        {
            parts.entry(name).or_default().push(id);
        }
    }

    let choice = |name: String, ids: Vec<EventId>| EventChoice {
        name,
        recorded: ids.iter().map(|id| events[id.0 as usize].recorded).sum(),
        events: ids,
    };
    let mut choices = Vec::new();
    for (id, event) in sampled() {
        if let Some((name, ids)) = on_core_type(event).and_then(|name| parts.remove_entry(&name))
            && ids.len() > 1
        {
            choices.push(choice(name, ids));
        }
        choices.push(choice(event.name.clone(), vec![id]));
    }
    choices
}

/// For each of `events`, what it has in common with the same event of another recording: its name,
/// and how many before it have that name too.
pub(crate) fn same_events(events: &[SampledEvent]) -> Vec<(String, usize)> {
    let mut counts = HashMap::<&str, usize>::default();
    let keys = events.iter().map(|event| {
        let count = counts.entry(&event.name).or_default();
        *count += 1;
        (event.name.clone(), *count - 1)
    });
    keys.collect()
}
