//! What a reader of the numbers should know: above all why there are none, and what to do about it.

use super::{Symbolized, stacks};
use crate::session::spelling;
use crate::text::{counted, number, percent, printable, thousands};

/// The most events or modules that a note names.
const MAX_NAMED: usize = 5;
/// A smaller share of the weight is not worth a note.
const MIN_NOTED_SHARE: f64 = 0.01;

/// The notes on the tables of branches and of sampled addresses.
pub fn branch_notes(symbolized: &Symbolized) -> Vec<String> {
    let mut notes = symbolized.profile().summary.branch_notes();
    notes.extend(event_notes(symbolized));
    notes
}

/// The notes on the tables and graphs of call stacks.
pub fn stack_notes(symbolized: &Symbolized) -> Vec<String> {
    let summary = &symbolized.profile().summary;
    if let Some(notes) = summary.why_empty() {
        return notes;
    }

    let mut notes = event_notes(symbolized);
    if !symbolized.has_call_stacks() {
        notes.push(
            "The recording has no call stacks, so a function's total lacks what it calls. Record \
             them with `pmuscope record -g -- COMMAND`, or for code without frame pointers with \
             `--call-graph dwarf`."
                .into(),
        );
    }
    for (end, sum) in stacks::incomplete_sums(symbolized) {
        let share = sum.share_of(symbolized.whole());
        if share >= MIN_NOTED_SHARE {
            let (cause, cure) = stacks::explain(end);
            notes.push(format!(
                "At least {} of the weight is in stacks that end early, so their callers' totals \
                 are too low. {cause} {cure}",
                percent(share)
            ));
        }
    }
    notes
}

/// What a person wants to know of the recording and of the event that is shown, as titles and
/// values.
pub fn stack_facts(symbolized: &Symbolized) -> Vec<(&'static str, String)> {
    let summary = &symbolized.profile().summary;
    let mut facts = summary.facts();
    facts.retain(|&(title, _)| match title {
        "Samples" | "Events" => symbolized.whole().samples == 0,
        "Branches" => summary.branches > 0,
        _ => true,
    });

    let event = symbolized.event();
    let whole = symbolized.whole();
    if whole.samples > 0 {
        let mut samples = thousands(whole.samples);
        if whole != event.recorded {
            samples += &format!(" of {}", thousands(event.recorded.samples));
        }
        let mut first = vec![("Event", event.name.clone()), ("Samples", samples)];
        if has_periods(symbolized) && spelling::is_clock(&event.name) {
            first.push(("Weight", format!("{} s", number(whole.period as f64 / 1e9))));
        } else if has_periods(symbolized) {
            first.push(("Weight", format!("{} events", thousands(whole.period))));
        }
        facts.splice(..0, first);
    }
    facts
}

fn has_periods(symbolized: &Symbolized) -> bool {
    let events = &symbolized.profile().events;
    symbolized
        .event()
        .events
        .iter()
        .all(|event| events[event.0 as usize].has_periods)
}

fn event_notes(symbolized: &Symbolized) -> Vec<String> {
    let profile = symbolized.profile();
    let shown = symbolized.event();
    let mut notes = Vec::new();

    let choices = profile.event_choices();
    let others = choices.iter().filter(|choice| *choice != shown);
    let others: Vec<&str> = others.map(|choice| choice.name.as_str()).collect();
    let is_filtered = profile.events.iter().any(|event| !event.is_admitted);
    let admitted = profile
        .events
        .iter()
        .filter(|event| event.is_admitted && event.recorded.samples > 0);
    if !others.is_empty() && (!is_filtered || admitted.count() > shown.events.len()) {
        let sum = if shown.events.len() > 1 {
            ", summed over the core types"
        } else {
            ""
        };
        notes.push(format!(
            "Shares are of {}{sum}. A filter by event can choose {}.",
            shown.name,
            listed(&others, "or")
        ));
    }

    for event in shown.events.iter().map(|id| &profile.events[id.0 as usize]) {
        let estimated = event.estimated as f64 / event.kept.period as f64;
        if estimated >= MIN_NOTED_SHARE {
            notes.push(format!(
                "The lengths of waits are exact, but for {} of the weight the stack is estimated, \
                 from the thread's other waits or from where it ran.",
                percent(estimated)
            ));
        }
        let unplaced = event.unplaced as f64 / event.kept.period as f64;
        if unplaced >= MIN_NOTED_SHARE {
            notes.push(format!(
                "Waits with no stack have {} of the weight, under [unknown]. As root, `pmuscope \
                 record --off-cpu` gives each wait its stack.",
                percent(unplaced)
            ));
        }
        if event.idle_threads > 0 {
            notes.push(format!(
                "Left out: {} that hardly ran. A filter by thread shows one.",
                counted(event.idle_threads, "idle thread")
            ));
        }
        if event.name == spelling::WALL_TIME && profile.waits.hides_kernel {
            notes.push(
                "The kernel was not sampled, so the time that threads ran in it is under \
                 [unknown]."
                    .into(),
            );
        }
    }
    if !has_periods(symbolized) {
        notes.push(
            "The recording does not tell its samples' periods, so each one weighs the same.".into(),
        );
    }
    notes
}

/// As `a, b or c`.
pub(super) fn listed(names: &[&str], conjunction: &str) -> String {
    let mut names: Vec<String> = match names.len() {
        count if count > MAX_NAMED + 1 => {
            let first = names[..MAX_NAMED]
                .iter()
                .map(|name| printable(name).into_owned());
            first
                .chain([format!("{} more", count - MAX_NAMED)])
                .collect()
        }
        _ => names
            .iter()
            .map(|name| printable(name).into_owned())
            .collect(),
    };
    let last = names.pop().unwrap_or_default();
    if names.is_empty() {
        last
    } else {
        format!("{} {conjunction} {last}", names.join(", "))
    }
}
