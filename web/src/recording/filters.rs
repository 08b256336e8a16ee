//! The choice of event, module, process, thread, CPUs and time.

use std::collections::BTreeSet;

use pmuscope_shared::text::{self, thousands};
use yew::prelude::*;

use super::choices::Choices;
use super::protocol::Opened;
use crate::route::Query;
use crate::widgets::{Select, on_text};

/// A longer list is of no use in a drop-down. The rest is still in the tables.
const MAX_OPTIONS: usize = 300;

/// `actions` end the row.
pub fn filters(query: &Query<Choices>, opened: &Opened, actions: Html) -> Html {
    // Another filter gives another profile, whose modules have other numbers.
    let refilter = |change: fn(&mut Choices, String)| {
        query.push(move |choices, value| {
            change(choices, value);
            choices.choose_module(None);
        })
    };
    let chosen = |value: Option<u32>| value.map(|value| value.to_string()).unwrap_or_default();
    let second = |label: &'static str, value: Option<f64>, placeholder: String, change| {
        let value = value.map(|value| value.to_string()).unwrap_or_default();
        html! {
            <input
                type="number"
                min="0"
                step="any"
                aria-label={label}
                {value}
                {placeholder}
                onchange={on_text(refilter(change))}
            />
        }
    };

    let modules = with_all(
        opened
            .modules
            .iter()
            .enumerate()
            .map(|(index, name)| (index.to_string(), name.clone())),
    );
    let processes = processes(opened);
    let events = events(query, opened);
    let choose_process = refilter(|choices, value| {
        choices.pid = value.parse().ok();
        choices.tid = None;
    });
    // Merged recordings each begin at 0, so the sum of their durations is not where they end.
    let end = opened
        .summary
        .seconds
        .map(|seconds| match opened.summary.recordings {
            0 | 1 => text::number(seconds),
            _ => "end".into(),
        });

    html! {
        <div class="toolbar filters">
            if events.len() > 1 {
                <Select
                    label="Event"
                    options={events}
                    value={query.event.clone().unwrap_or_else(|| opened.event.clone())}
                    on_change={refilter(|choices, value| choices.event = Some(value))}
                />
            }
            <Select
                label="Module"
                options={modules}
                value={chosen(query.module)}
                on_change={query.push(|choices, value: String| choices.choose_module(value.parse().ok()))}
            />
            if processes.len() > 2 || query.pid.is_some() {
                <Select
                    label="Process"
                    options={processes}
                    value={chosen(query.pid)}
                    on_change={choose_process}
                />
            }
            if let Some(tid) = query.tid {
                <button
                    aria-pressed="true"
                    title="Show all threads"
                    onclick={refilter(|choices, _| choices.tid = None).reform(|_| String::new())}
                >
                    {format!("Thread {tid} ×")}
                </button>
            }
            if opened.has_cpus || query.cpus.is_some() {
                <label>
                    <span class="muted">{"CPUs"}</span>
                    <input
                        name="cpus"
                        placeholder="All"
                        title="As in 0-3,8"
                        value={query.cpus.clone().unwrap_or_default()}
                        onchange={on_text(refilter(|choices, value| choices.cpus = Some(value)))}
                    />
                </label>
            }
            if let Some(end) = end {
                <span class="time" role="group" aria-label="Time">
                    <span class="muted">{"Seconds"}</span>
                    {second("From second", query.start, "0".into(), |choices, value| choices.start = value.parse().ok())}
                    <span class="muted">{"to"}</span>
                    {second("To second", query.end, end, |choices, value| choices.end = value.parse().ok())}
                </span>
            }
            <span class="actions">{actions}</span>
        </div>
    }
}

/// Values with their texts, after the one that chooses none of them.
fn with_all(options: impl Iterator<Item = (String, String)>) -> Vec<(String, String)> {
    [(String::new(), "All".to_owned())]
        .into_iter()
        .chain(options.take(MAX_OPTIONS))
        .collect()
}

fn processes(opened: &Opened) -> Vec<(String, String)> {
    let mut seen = BTreeSet::new();
    let processes = opened
        .summary
        .processes
        .iter()
        .filter(|process| seen.insert(process.pid));
    with_all(processes.map(|process| {
        let name =
            process
                .name
                .as_deref()
                .unwrap_or(if process.pid == 0 { "swapper" } else { "?" });
        (process.pid.to_string(), format!("{name} ({})", process.pid))
    }))
}

/// There is no choice of all events, since different ones are never added.
fn events(query: &Choices, opened: &Opened) -> Vec<(String, String)> {
    let events = opened.events.iter().take(MAX_OPTIONS);
    let events = events.map(|event| {
        (
            event.name.clone(),
            format!("{} ({})", event.name, thousands(event.recorded.samples)),
        )
    });
    let mut events: Vec<_> = events.collect();

    // An address may name an event in another spelling, or one that this recording lacks.
    if let Some(name) = query
        .event
        .as_ref()
        .filter(|name| events.iter().all(|(known, _)| known != *name))
    {
        events.push((name.clone(), name.clone()));
    }
    events
}
