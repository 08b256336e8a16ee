//! What one CPU adds to another, removes and changes.

use pmuscope_shared::catalog::{Change, Hit, Kind, Model, compare};
use pmuscope_shared::text;
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::elsewhere::marked;
use super::search::{kind_named, kind_select};
use crate::catalog::cpu_picker::CpuSelect;
use crate::catalog::frame::{self, Tabs};
use crate::catalog::{catalog, links};
use crate::route::{use_query, use_title};
use crate::widgets::{self, Column, Same, Table, on_text};

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct Choices {
    cpu: String,
    to: String,
    /// One of [`STATES`], or empty for all but the last.
    show: String,
    q: String,
    /// `event`, `metric` or empty.
    kind: String,
    /// The change that is shown in full, as `PMU/NAME`.
    item: String,
}

const STATES: [&str; 4] = ["added", "removed", "changed", "reworded"];

type Row = Change<'static>;

fn state(change: &Row) -> &'static str {
    match (change.before, change.after) {
        (None, _) => STATES[0],
        (_, None) => STATES[1],
        _ if change
            .differences
            .iter()
            .any(|difference| difference.field != "description") =>
        {
            STATES[2]
        }
        _ => STATES[3],
    }
}

fn columns(before: &'static Model, after: &'static Model) -> Vec<Column<Row>> {
    let badge = |change: &Row| {
        let tone = [Some("good"), Some("bad"), Some("warn")]
            .into_iter()
            .zip(STATES)
            .find(|(_, it)| *it == state(change));
        html! {
            <span class={classes!("badge", tone.and_then(|(tone, _)| tone))}>
                {state(change)}
            </span>
        }
    };
    let link = move |change: &Row| {
        links::hit_link(
            &change.hit(),
            if change.after.is_some() {
                &after.id
            } else {
                &before.id
            },
        )
    };
    let side = |model: &Model, is_after: bool| {
        let pair = move |change: &Row| {
            change.differences.first().map(|it| {
                if is_after {
                    (it.after.clone(), it.before.clone())
                } else {
                    (it.before.clone(), it.after.clone())
                }
            })
        };
        let summary = move |change: &Row| {
            if is_after {
                change.after
            } else {
                change.before
            }
            .as_ref()
            .map(Hit::summary)
            .and_then(Result::ok)
            .unwrap_or_default()
        };
        // A cell has room for the first difference. Its tooltip and the saved file have them all.
        Column::text(model.title(), move |change: &Row| {
            if change.differences.len() < 2 {
                return pair(change).map_or(summary(change).into(), |(own, _)| own);
            }
            let mut lines = Vec::new();
            for it in &change.differences {
                let own = if is_after { &it.after } else { &it.before };
                lines.push(format!("{}: {own}", it.field));
            }
            lines.join("\n")
        })
        .view(move |change: &Row| {
            pair(change).map_or(summary(change).into(), |(own, other)| marked(&own, &other))
        })
    };
    vec![
        Column::text("Name", |change: &Row| change.hit().name().into())
            .view(link)
            .width(360),
        Column::text("Kind", |change: &Row| {
            if change.hit().kind() == Kind::Event {
                "event"
            } else {
                "metric"
            }
            .into()
        })
        .width(64),
        Column::text("PMU", |change: &Row| change.hit().pmu().into()).width(100),
        Column::text("State", |change: &Row| state(change).into())
            .view(badge)
            .width(90),
        Column::text("Differs in", |change: &Row| {
            change
                .differences
                .iter()
                .map(|it| it.field)
                .collect::<Vec<_>>()
                .join(", ")
        })
        .width(150),
        side(before, false),
        side(after, true),
    ]
}

fn in_full(change: &Row, (before, after): (&Model, &Model)) -> Html {
    let [before, after] = [before, after].map(Model::title);
    html! {
        <>
            <h2 class="mono">{change.hit().name()}</h2>
            if change.differences.is_empty() {
                <p>{change.hit().summary().unwrap_or_default()}</p>
            }
            for it in &change.differences {
                <h3>{it.field}</h3>
                {widgets::facts([
                    (before.as_str(), marked(&it.before, &it.after)),
                    (after.as_str(), marked(&it.after, &it.before)),
                ])}
            }
        </>
    }
}

/// Says which of the choices leave the table empty.
fn why_nothing(choices: &Choices) -> String {
    let noun = if kind_named(&choices.kind).is_some() {
        &choices.kind
    } else {
        "event or metric"
    };
    let state = if choices.show.is_empty() {
        "added, removed or changed"
    } else {
        &choices.show
    };
    match choices.q.trim() {
        "" => format!("No {noun} was {state}."),
        name => format!(
            "No {noun} that was {state} has `{name}` in its name. Clear the name filter to see \
             the others."
        ),
    }
}

#[component]
pub fn ComparePage() -> Html {
    let choices = use_query::<Choices>();
    use_title("Compare CPUs");

    let [before, after] = [&choices.cpu, &choices.to].map(|cpu| catalog().model(cpu).ok());
    let pair = before.zip(after);
    let key = (choices.cpu.clone(), choices.to.clone());
    let changes = use_memo(key.clone(), |_| {
        pair.map_or(Ok(Vec::new()), |(before, after)| {
            compare(catalog(), before, after)
        })
    });
    let columns = use_memo(key, |_| {
        pair.map(|(before, after)| columns(before, after))
            .unwrap_or_default()
    });

    let rows = use_memo(
        (
            Same(changes.clone()),
            choices.show.clone(),
            choices.q.to_ascii_lowercase(),
            kind_named(&choices.kind),
        ),
        |(changes, show, query, kind)| {
            let is_shown = |change: &&Row| {
                if show.is_empty() {
                    state(change) != STATES[3]
                } else {
                    state(change) == show
                }
            };
            let is_of_kind = |change: &&Row| kind.is_none_or(|kind| kind == change.hit().kind());
            let is_named = |change: &&Row| {
                let name = change.hit().name().to_ascii_lowercase();
                name.contains(query.trim())
            };
            let all = changes.iter().flatten();
            let shown = all.filter(is_shown).filter(is_of_kind).filter(is_named);
            shown.cloned().collect::<Vec<_>>()
        },
    );

    let button = |wanted: &'static str| {
        let count = |kind| {
            changes
                .iter()
                .flatten()
                .filter(|change| state(change) == wanted && change.hit().kind() == kind)
                .count()
        };
        let toggle = choices.push(move |choices, _| {
            choices.show = if choices.show == wanted {
                String::new()
            } else {
                wanted.into()
            }
        });
        let label = format!(
            "{wanted}: {}, {}",
            text::counted(count(Kind::Event), "event"),
            text::counted(count(Kind::Metric), "metric")
        );
        html! {
            <button aria-pressed={(choices.show == wanted).to_string()} onclick={toggle}>
                {label}
            </button>
        }
    };

    let key = |change: &Row| format!("{}/{}", change.hit().pmu(), change.hit().name());
    let selected = rows.iter().position(|change| key(change) == choices.item);
    let on_select = choices.replace({
        let rows = rows.clone();
        move |choices, at: usize| choices.item = key(&rows[at])
    });
    let id = |model: Option<&'static Model>| model.map_or("", |model| &model.id);

    html! {
        <>
            <h1 class="unseen">{"Compare CPUs"}</h1>
            <Tabs />
            <div class="toolbar">
                <CpuSelect
                    label="From"
                    value={id(before)}
                    none="Choose…"
                    on_change={choices.push(|choices, cpu| choices.cpu = cpu)}
                />
                <CpuSelect
                    label="To"
                    value={id(after)}
                    none="Choose…"
                    on_change={choices.push(|choices, cpu| choices.to = cpu)}
                />
                <input
                    class="grow"
                    type="search"
                    aria-label="Filter by name"
                    placeholder="Filter by name"
                    value={choices.q.clone()}
                    oninput={on_text(choices.replace(|choices, text| choices.q = text))}
                />
                {kind_select(&choices.kind, choices.push(|choices, kind| choices.kind = kind))}
            </div>
            if let Err(error) = &*changes {
                {widgets::error(error.to_string())}
            } else if pair.is_none() {
                {widgets::info("Choose two CPUs to see the events and metrics that the second adds, removes and changes.")}
            } else {
                <div class="toolbar">{for STATES.into_iter().map(button)}</div>
                if rows.is_empty() {
                    {widgets::info(why_nothing(&choices))}
                } else {
                    <Table<Row>
                        name="differences"
                        rows={rows.clone()}
                        {columns}
                        {selected}
                        {on_select}
                        remembers_place=true
                        height={if selected.is_some() { "40vh" } else { "max(260px, calc(100vh - 262px))" }}
                    />
                    {for selected.zip(pair).map(|(at, pair)| in_full(&rows[at], pair))}
                }
            }
            {frame::notice()}
        </>
    }
}
