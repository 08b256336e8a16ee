//! The choice of module, process, event and time.

use pmuscope_shared::text::{self, thousands};
use yew::prelude::*;

use super::choices::Choices;
use super::protocol::Opened;
use crate::route::Query;
use crate::widgets::{Select, on_text};

/// A longer list is of no use in a drop-down. The rest is still in the tables.
const MOST_OPTIONS: usize = 300;

/// `actions` end the row.
pub fn filters(
    query: &Query<Choices>,
    Opened {
        summary, modules, ..
    }: &Opened,
    actions: Html,
) -> Html {
    let options = |all: &str, options: &mut dyn Iterator<Item = (String, String)>| {
        [(String::new(), all.to_owned())]
            .into_iter()
            .chain(options.take(MOST_OPTIONS))
            .collect::<Vec<_>>()
    };
    let chosen = |value: Option<u32>| value.map(|value| value.to_string()).unwrap_or_default();
    // Another filter gives another profile, whose modules have other numbers.
    let refilter = |change: fn(&mut Choices, String)| {
        query.push(move |choices, value| {
            change(choices, value);
            choices.choose_module(None);
        })
    };
    let mut modules = modules
        .iter()
        .zip(0..)
        .map(|(name, index): (_, u32)| (index.to_string(), name.clone()));
    let mut seen = std::collections::BTreeSet::new();
    let mut processes = summary
        .processes
        .iter()
        .filter(|process| seen.insert(process.pid))
        .map(|process| {
            (
                process.pid.to_string(),
                format!(
                    "{} ({})",
                    process.name.as_deref().unwrap_or("?"),
                    process.pid
                ),
            )
        });
    let sampled = summary.events.iter().filter(|event| event.samples > 0);
    let mut events = sampled.map(|event| {
        (
            event.name.clone(),
            format!("{} ({})", event.name, thousands(event.samples)),
        )
    });
    let (processes, events) = (options("All", &mut processes), options("All", &mut events));
    let second = |label: &'static str, value: Option<f64>, placeholder: String, change| {
        let (value, onchange) = (
            value.map(|value| value.to_string()).unwrap_or_default(),
            on_text(refilter(change)),
        );
        html! { <input type="number" min="0" step="any" aria-label={label} {value} {placeholder} {onchange} /> }
    };
    html! {
        <div class="toolbar filters">
            <Select label="Module" options={options("All", &mut modules)} value={chosen(query.module)}
                    on_change={query.push(|choices, value: String| choices.choose_module(value.parse().ok()))} />
            if processes.len() > 2 || query.pid.is_some() {
                <Select label="Process" options={processes} value={chosen(query.pid)}
                        on_change={refilter(|choices, value| choices.pid = value.parse().ok())} />
            }
            if events.len() > 2 || query.event.is_some() {
                <Select label="Event" options={events} value={query.event.clone().unwrap_or_default()}
                        on_change={refilter(|choices, value| choices.event = Some(value).filter(|it| !it.is_empty()))} />
            }
            if let Some(seconds) = summary.seconds {
                <span class="time" role="group" aria-label="Time">
                    <span class="muted">{"Seconds"}</span>
                    {second("From second", query.start, "0".into(), |choices, value| choices.start = parse(&value))}
                    <span class="muted">{"to"}</span>
                    {second("To second", query.end, text::number(seconds), |choices, value| choices.end = parse(&value))}
                </span>
            }
            <span class="actions">{actions}</span>
        </div>
    }
}

fn parse(seconds: &str) -> Option<f64> {
    seconds.parse().ok()
}
