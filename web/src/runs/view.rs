//! A run of counts: what it is, and its counters and metrics.

use pmuscope_shared::run::{Run, Scopes, View};
use pmuscope_shared::text::{self, counted};
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::counters::{EventCharts, Rows, Totals};
use super::local_time;
use super::metrics::RunMetrics;
use crate::route::use_query;
use crate::widgets::{self, Same, Select};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Choices {
    #[serde(skip_serializing_if = "Option::is_none")]
    show: Option<Tab>,
    /// The name of a scope, or else their sum.
    #[serde(skip_serializing_if = "String::is_empty")]
    cpus: String,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Tab {
    Counters,
    Metrics,
    Intervals,
    Scopes,
}

#[derive(PartialEq, Properties)]
pub struct RunViewProps {
    pub run: Same<Run>,
    /// It is still being counted.
    #[prop_or_default]
    pub growing: bool,
}

#[component]
pub fn RunView(RunViewProps { run, growing }: &RunViewProps) -> Html {
    let (choices, header) = (use_query::<Choices>(), &run.header);
    let names: Vec<&str> = header.scopes.iter().filter_map(|scope| scope.name.as_deref()).collect();
    let scopes = names.iter().position(|&name| name == choices.cpus).map_or(Scopes::All, Scopes::One);
    let over_time = Same(use_memo((run.clone(), scopes), |(run, _)| run.counts(View { over_time: true, scopes })));
    let timed = header.interval_ms.is_some();
    let tabs = [
        (Tab::Counters, "Counters", true),
        (Tab::Metrics, "Metrics", true),
        (Tab::Intervals, "By interval", timed),
        (Tab::Scopes, "By scope", names.len() > 1),
    ];
    let tabs: Vec<_> = tabs.into_iter().filter(|(.., offered)| *offered).collect();
    let first = if header.metrics.is_empty() && header.topdown.is_none() { Tab::Counters } else { Tab::Metrics };
    let tab = choices.show.filter(|chosen| tabs.iter().any(|(tab, ..)| tab == chosen)).unwrap_or(first);
    let total_view = View { over_time: false, scopes: if tab == Tab::Scopes { Scopes::Each } else { scopes } };
    let total = Same(use_memo((run.clone(), total_view), |(run, view)| run.counts(*view)));
    let options: Vec<_> = [(String::new(), "all, summed".into())]
        .into_iter()
        .chain(names.iter().map(|&name| (name.into(), name.into())))
        .collect();
    let on_change = choices.push(|choices, name| choices.cpus = name);
    let scope =
        html! { if names.len() > 1 { <Select label="Scope" {options} value={choices.cpus.clone()} {on_change} /> } };
    html! {
        <>
            {facts(run)}
            {for header.notes.iter().map(|note| widgets::warning(sentence(note)))}
            if run.ending.is_none() && !growing {
                {widgets::warning("The run was cut short: its collector did not finish it. The intervals shown are whole.")}
            }
            if run.intervals == 0 {
                {widgets::info(if *growing { "Waiting for the first interval…" } else { "The run ended before its first reading, so it has no counts." })}
            } else {
                <nav class="tabs" aria-label="Views of the run">
                    for (it, title, _) in tabs {
                        <a href={choices.href(|choices| choices.show = Some(it))} aria-current={(it == tab).then_some("true")}>{title}</a>
                    }
                </nav>
                if names.len() > 1 && matches!(tab, Tab::Counters | Tab::Intervals) { <div class="toolbar">{scope.clone()}</div> }
                {match tab {
                    Tab::Counters => html! {
                        <>
                            if timed { <EventCharts counts={over_time} /> }
                            <Totals counts={total} />
                            if !timed { <p class="muted">{"The run was read once, at its end. With "}<code>{"stat -I 100"}</code>{" it is drawn over time."}</p> }
                        </>
                    },
                    Tab::Metrics => html! { <RunMetrics run={run.clone()} {total} {over_time}>{scope}</RunMetrics> },
                    Tab::Intervals => html! { <Rows key="intervals" name="intervals" counts={over_time} /> },
                    Tab::Scopes => html! { <Rows key="scopes" name="scopes" counts={total} /> },
                }}
            }
        </>
    }
}

/// A note of the terminal's, as a sentence.
pub fn sentence(note: &str) -> Html {
    let (first, rest) = note.split_at_checked(1).unwrap_or(("", note));
    let text = format!("{}{rest}.", first.to_uppercase());
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 1 {
            html! { <code>{part}</code> }
        } else {
            part.into()
        }
    };
    text.split('`').enumerate().map(part).collect()
}

fn facts(run: &Run) -> Html {
    let (header, host) = (&run.header, &run.header.host);
    let known = |parts: Vec<Option<String>>| parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let fact = |prefix: &str, text: &str| (!text.is_empty()).then(|| format!("{prefix}{text}"));
    let status =
        run.ending.as_ref().and_then(|ending| ending.exit_status).map(|status| format!(" (exit status {status})"));
    let intervals = header
        .interval_ms
        .map(|each| format!("{} of {} ms", counted(run.intervals, "interval"), text::thousands(each)));
    let time = known(vec![
        Some(local_time(header.started_ms as f64)),
        Some(format!("{} s", text::number(run.seconds))),
        intervals,
    ]);
    let machine = known(vec![
        fact("", &host.hostname),
        fact("", &host.cpu),
        fact("", &host.cpu_id),
        fact("Linux ", &host.kernel),
        fact("catalog of Linux ", &host.catalog),
    ]);
    let command = header.command.as_ref().map(|command| ("Command", html! { <><code>{command}</code>{status}</> }));
    let facts = [
        Some(("Measured", header.target.as_str().into())),
        command,
        Some(("Time", time.into())),
        Some(("Machine", machine.into())),
    ];
    widgets::facts(facts.into_iter().flatten())
}
