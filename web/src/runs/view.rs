//! A run of counts: what it is, and its counters and metrics.

use std::rc::Rc;

use pmuscope_shared::counters::Counts;
use pmuscope_shared::run::{Run, Scopes, View};
use pmuscope_shared::text::{self, counted};
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::chart::MAX_CHARTS;
use super::counters::{EventCharts, Rows, Totals};
use super::local_time;
use super::metrics::RunMetrics;
use super::notices::sentence;
use crate::route::use_query;
use crate::widgets::{self, Same, Select, on_text};

/// The limit on the notes that are shown. It is more than a collector writes.
const MAX_NOTES: usize = 50;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Choices {
    show: Option<Tab>,
    /// The name of the scope to show. Any other value shows the sum of all scopes.
    scope: String,
    /// Part of the names of the events to show.
    events: String,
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
    /// Whether the run is still being counted.
    #[prop_or_default]
    pub growing: bool,
}

#[component]
pub fn RunView(RunViewProps { run, growing }: &RunViewProps) -> Html {
    let notes = &run.header.notes;
    html! {
        <>
            {facts(run)}
            {for notes.iter().take(MAX_NOTES).map(|note| widgets::warning(sentence(note)))}
            if notes.len() > MAX_NOTES {
                {widgets::warning(format!("The run has {} in all.", counted(notes.len(), "warning")))}
            }
            if run.ending.is_none() && !growing {
                {widgets::warning("The run was cut short: its collector did not finish it. The intervals shown are whole.")}
            }
            if run.intervals == 0 {
                {widgets::info(if *growing { "Waiting for the first interval…" } else { "The run ended before its first reading, so it has no counts." })}
            } else {
                <Tabs run={run.clone()} />
            }
        </>
    }
}

/// A table of `run`. One that is too large has no rows, and comes with a warning.
#[hook]
fn use_table(run: &Same<Run>, view: View) -> (Same<Counts>, Html) {
    let table = use_memo((run.clone(), view), |(run, view)| match run.counts(*view) {
        Ok(counts) => (Same(Rc::new(counts)), Html::default()),
        Err(error) => (
            Same(Rc::new(run.header.counts())),
            widgets::warning(sentence(&error.to_string())),
        ),
    });
    (*table).clone()
}

#[component]
fn Tabs(RunViewProps { run, .. }: &RunViewProps) -> Html {
    let choices = use_query::<Choices>();
    let header = &run.header;
    let timed = header.interval_ms.is_some();
    let scoped = header.scopes.len() > 1;
    let tabs = [
        (Tab::Counters, "Counters", true),
        (Tab::Metrics, "Metrics", true),
        (Tab::Intervals, "By interval", timed),
        (Tab::Scopes, "By scope", scoped),
    ];
    let tabs: Vec<_> = tabs.into_iter().filter(|(.., offered)| *offered).collect();
    let first = if header.metrics.is_empty() && header.topdown.is_none() {
        Tab::Counters
    } else {
        Tab::Metrics
    };
    let tab = choices
        .show
        .filter(|chosen| tabs.iter().any(|(tab, ..)| tab == chosen))
        .unwrap_or(first);

    let chosen = header
        .scopes
        .iter()
        .position(|scope| scope.name.as_ref() == Some(&choices.scope));
    let scopes = chosen.map_or(Scopes::All, Scopes::One);
    let scope = chosen.map(|_| choices.scope.clone());
    let (over_time, too_long) = use_table(
        run,
        View {
            over_time: tab != Tab::Scopes,
            scopes,
        },
    );
    let (total, too_wide) = use_table(
        run,
        View {
            over_time: false,
            scopes: if tab == Tab::Scopes {
                Scopes::Each
            } else {
                scopes
            },
        },
    );

    let names = header
        .scopes
        .iter()
        .filter_map(|scope| scope.name.clone())
        .map(|name| (name.clone(), name));
    let options: Vec<_> = [(String::new(), "all, summed".into())]
        .into_iter()
        .chain(names)
        .collect();
    let on_change = choices.push(|choices, name| choices.scope = name);
    let scope_choice = html! {
        if scoped && tab != Tab::Scopes {
            <Select label="Scope" {options} value={scope.clone().unwrap_or_default()} {on_change} />
        }
    };
    let searched = header.columns.len() > MAX_CHARTS || !choices.events.is_empty();
    let run = run.clone();
    let search = AttrValue::from(choices.events.clone());

    html! {
        <>
            <nav class="tabs" aria-label="Views of the run">
                for (it, title, _) in tabs {
                    <a
                        href={choices.href(|choices| choices.show = Some(it))}
                        aria-current={(it == tab).then_some("true")}
                    >
                        {title}
                    </a>
                }
            </nav>
            if tab != Tab::Metrics {
                <div class="toolbar run-choices">
                    {scope_choice.clone()}
                    if searched {
                        <input
                            type="search"
                            aria-label="Search the events"
                            placeholder="Search the events"
                            value={&search}
                            oninput={on_text(choices.replace(|choices, text| choices.events = text))}
                        />
                    }
                </div>
            }
            {too_long}
            {too_wide}
            {match tab {
                Tab::Counters => html! {
                    <>
                        if timed { <EventCharts run={run.clone()} counts={over_time} search={&search} /> }
                        <Totals {run} counts={total} {search} />
                        if !timed {
                            <p class="muted">
                                {"The run was read once, at its end. With "}
                                <code>{"stat -I 100"}</code>
                                {" it is drawn over time."}
                            </p>
                        }
                    </>
                },
                Tab::Metrics => html! { <RunMetrics {run} {total} {over_time} {scope}>{scope_choice}</RunMetrics> },
                Tab::Intervals => html! { <Rows {run} counts={over_time} {search} /> },
                Tab::Scopes => html! { <Rows {run} counts={total} {search} /> },
            }}
        </>
    }
}

fn facts(run: &Run) -> Html {
    let header = &run.header;
    let host = &run.header.host;
    let known =
        |parts: Vec<Option<String>>| parts.into_iter().flatten().collect::<Vec<_>>().join(", ");
    let fact = |prefix: &str, text: &str| (!text.is_empty()).then(|| format!("{prefix}{text}"));

    let status = run
        .ending
        .as_ref()
        .and_then(|ending| ending.exit_status)
        .map(|status| format!(" (exit status {status})"));
    let intervals = header.interval_ms.map(|each| {
        format!(
            "{} of {} ms",
            counted(run.intervals, "interval"),
            text::thousands(each)
        )
    });
    let repeats = run.spread(Scopes::All).and_then(|spread| {
        Some(format!(
            "the mean of {} {}",
            counted(spread.repeats?, "run"),
            text::spread(spread.duration?)
        ))
    });
    let time = known(vec![
        (header.started_ms > 0).then(|| local_time(header.started_ms)),
        Some(format!("{} s", text::number(run.seconds))),
        intervals,
        repeats,
    ]);

    let machine = known(vec![
        fact("", &host.hostname),
        fact("", &host.cpu),
        fact("", &host.cpu_id),
        fact("Linux ", &host.kernel),
        fact("catalog of Linux ", &host.catalog),
    ]);
    let command = header.command.as_ref().map(|command| {
        (
            "Command",
            html! {
                <>
                    <code>{command}</code>
                    {status}
                </>
            },
        )
    });
    let facts = [
        fact("", &header.target).map(|target| ("Measured", target.into())),
        command,
        Some(("Time", time.into())),
        fact("", &machine).map(|machine| ("Machine", machine.into())),
    ];
    widgets::facts(facts.into_iter().flatten())
}
