//! The table of stored runs, with its search and filters.

use std::collections::BTreeMap;
use std::rc::Rc;

use pmuscope_shared::run::api::{Entry, Filter, Kind, Listing};
use pmuscope_shared::text;
use yew::prelude::*;

use super::api::{self, Error};
use super::{badges, local_time, merged};
use crate::route::{Route, use_query};
use crate::widgets::{self, Column, Same, Select, Table, on_text};

/// A drop-down list offers the values that most runs have. The search finds the rest.
const MAX_OPTIONS: usize = 200;

/// Something to filter by: its title, a run's values of it, and its place in the filter.
type Fact = (
    &'static str,
    fn(&Entry) -> Vec<String>,
    fn(&mut Filter) -> &mut String,
);

const FACTS: [Fact; 5] = [
    (
        "Host",
        |it| vec![it.host.hostname.clone()],
        |filter| &mut filter.host,
    ),
    (
        "CPU",
        |it| vec![it.host.cpu.clone()],
        |filter| &mut filter.cpu,
    ),
    (
        "Kernel",
        |it| vec![it.host.kernel.clone()],
        |filter| &mut filter.kernel,
    ),
    (
        "Catalog",
        |it| vec![it.host.catalog.clone()],
        |filter| &mut filter.catalog,
    ),
    (
        "Label",
        |it| it.label_texts().collect(),
        |filter| &mut filter.label,
    ),
];

/// The server's runs, with precomputed data so that it is not derived again at each keystroke.
pub struct Index {
    /// The server's ETag for this state of its store.
    tag: Option<String>,
    lines: Vec<Rc<Line>>,
    /// The values to offer for each of [`FACTS`].
    options: [Vec<String>; 5],
}

struct Line {
    entry: Entry,
    words: String,
}

impl Index {
    /// Fetches the server's runs. Returns `None` if nothing has changed since `last`.
    pub async fn fetch(last: Option<&Index>) -> Result<Option<Index>, Error> {
        let held = last.and_then(|last| last.tag.as_deref());
        let Some((Listing { runs }, tag)) = api::get_changed("runs", held).await? else {
            return Ok(None);
        };
        let options = FACTS.map(|(_, values, _)| options(&runs, values));
        let lines = runs
            .into_iter()
            .map(|entry| {
                Rc::new(Line {
                    words: entry.words(),
                    entry,
                })
            })
            .collect();
        Ok(Some(Index {
            tag,
            lines,
            options,
        }))
    }

    pub fn len(&self) -> usize {
        self.lines.len()
    }

    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }
}

/// The most common of the runs' `values`, sorted. The list is empty if every run has them all,
/// since there is then nothing to choose.
fn options(runs: &[Entry], values: fn(&Entry) -> Vec<String>) -> Vec<String> {
    let mut counts = BTreeMap::new();
    for value in runs
        .iter()
        .flat_map(values)
        .filter(|value| !value.is_empty())
    {
        *counts.entry(value).or_insert(0) += 1;
    }
    if counts.values().all(|&count| count == runs.len()) {
        return Vec::new();
    }

    let mut counts: Vec<_> = counts
        .into_iter()
        .map(|(value, count)| (runs.len() - count, value))
        .collect();
    counts.sort();
    let mut offered: Vec<_> = counts
        .into_iter()
        .take(MAX_OPTIONS)
        .map(|(_, value)| value)
        .collect();
    offered.sort();
    offered
}

#[derive(PartialEq, Properties)]
pub struct RunTableProps {
    pub index: Same<Index>,
}

#[component]
pub fn RunTable(RunTableProps { index }: &RunTableProps) -> Html {
    let filter = use_query::<Filter>();
    let rows = use_memo((index.clone(), (*filter).clone()), |(index, filter)| {
        let finds = filter.finds();
        index
            .lines
            .iter()
            .filter(|line| finds(&line.words) && filter.matches_facts(&line.entry))
            .cloned()
            .collect::<Vec<_>>()
    });
    let recordings = rows
        .iter()
        .filter(|line| line.entry.kind == Kind::Recording)
        .count();
    let columns = use_memo((), |()| columns());

    let choice = |(&(label, _, place), offered): (&Fact, &Vec<String>)| {
        let value = std::mem::take(place(&mut Filter::clone(&filter)));
        let other = Some(&value).filter(|value| !value.is_empty() && !offered.contains(value));
        let values = other
            .into_iter()
            .chain(offered)
            .map(|it| (it.clone(), it.clone()));
        let options: Vec<_> = [(String::new(), "any".into())]
            .into_iter()
            .chain(values)
            .collect();
        let on_change = filter.push(move |filter, value| *place(filter) = value);
        html! {
            if options.len() > 1 {
                <Select {label} {options} {value} {on_change} />
            }
        }
    };

    html! {
        <>
            <div class="toolbar run-filters">
                <input
                    class="grow"
                    type="search"
                    aria-label="Search the runs"
                    placeholder="Search names, hosts and labels"
                    value={filter.q.clone()}
                    oninput={on_text(filter.replace(|filter, text| filter.q = text))}
                />
                {for FACTS.iter().zip(&index.options).map(choice)}
            </div>
            if rows.is_empty() {
                {widgets::info(html! { <>{"No run matches. "}<a href={Route::Runs.href()}>{"Show all"}</a></> })}
            } else {
                <Table<Rc<Line>> name="runs" rows={Rc::clone(&rows)} {columns} keep_scroll=true />
                <div class="toolbar">
                    if recordings > 1 {
                        <a class="button" href={merged::route(&filter).href()}>
                            {format!("Open these {} merged", text::counted(recordings, "recording"))}
                        </a>
                    }
                    if rows.len() > 1 {
                        <a class="button" href={Route::Trends.href_with(&*filter)}>
                            {"Show their trends"}
                        </a>
                    }
                </div>
            }
        </>
    }
}

/// The labels to show in a row. A row has little room, so an agent's routine labels are left out.
fn distinguishing_labels(entry: &Entry) -> impl Iterator<Item = String> {
    let is_of_agent = entry.labels.contains_key("agent");
    let is_routine = |label: &String| {
        ["agent=", "host=", "build_id="]
            .iter()
            .any(|key| label.starts_with(key))
    };
    entry
        .label_texts()
        .filter(move |label| !(is_of_agent && is_routine(label)))
}

fn columns() -> Vec<Column<Rc<Line>>> {
    let words = |title, read: fn(&Entry) -> String| {
        Column::text(title, move |line: &Rc<Line>| read(&line.entry))
    };
    let number = |title, format, read: fn(&Entry) -> Option<f64>| {
        Column::number(title, format, move |line: &Rc<Line>| read(&line.entry))
    };
    let link = |line: &Rc<Line>| {
        html! { <a href={Route::Run { id: line.entry.id.clone() }.href()}>{&line.entry.name}</a> }
    };
    vec![
        words("Name", |it| it.name.clone()).view(link),
        words("Kind", |it| {
            if it.kind == Kind::Counts {
                "counts"
            } else {
                "recording"
            }
            .into()
        })
        .width(84),
        words("Stored", |it| local_time(it.received_ms)).width(166),
        number("Seconds", text::number, |it| it.seconds).width(84),
        words("Host", |it| it.host.hostname.clone()).width(110),
        words("CPU", |it| it.host.cpu.clone()).width(150),
        words("Kernel", |it| it.host.kernel.clone()).width(110),
        words("Labels", |it| {
            it.label_texts().collect::<Vec<_>>().join(",")
        })
        .view(|line| badges(distinguishing_labels(&line.entry))),
        number(
            "Size",
            |size| text::bytes(size as u64),
            |it| Some(it.bytes as f64),
        )
        .width(90),
    ]
}
