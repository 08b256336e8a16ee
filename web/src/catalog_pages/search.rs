//! The list of events and metrics, searched as one types.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use pmuscope_shared::catalog::{CatalogError, Filter, Hit, Index, Kind, Model};
use pmuscope_shared::text;
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use crate::catalog::cpu_picker::{CpuSelect, Identify};
use crate::catalog::frame::{self, Tabs};
use crate::catalog::{catalog, links};
use crate::route::{Query, use_query, use_title};
use crate::widgets::{self, Column, Select, Table, on_text};

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct Search {
    cpu: String,
    q: String,
    pmu: String,
    topic: String,
    /// `event`, `metric` or empty.
    kind: String,
}

/// An index, and the choices that its filters offer.
struct Searchable {
    index: Index<'static>,
    pmus: Vec<&'static str>,
    topics: Vec<&'static str>,
    groups: Vec<&'static str>,
}

thread_local! {
    static SEARCHABLE: RefCell<HashMap<Option<u16>, Rc<Searchable>>> = RefCell::default();
}

fn searchable(model: Option<&Model>) -> Result<Rc<Searchable>, CatalogError> {
    let key = model.map(|model| model.index);
    if let Some(known) = SEARCHABLE.with_borrow(|all| all.get(&key).cloned()) {
        return Ok(known);
    }
    let index = Index::with_kernel_events(catalog(), model)?;
    let [topics, groups] =
        [Kind::Event, Kind::Metric].map(|kind| Vec::from_iter(index.topics(kind)));
    let made = Rc::new(Searchable {
        pmus: Vec::from_iter(index.pmus()),
        topics,
        groups,
        index,
    });
    SEARCHABLE.with_borrow_mut(|all| all.insert(key, made.clone()));
    Ok(made)
}

/// On one CPU, a definition. Over all CPUs, a name.
struct Row {
    hits: Rc<Vec<Hit<'static>>>,
    own: Range<usize>,
}

impl Row {
    fn hit(&self) -> &Hit<'static> {
        &self.hits[self.own.start]
    }

    /// Counted only for the rows that are drawn, which keeps a keystroke quick. It is not known for
    /// the kernel's own events.
    fn cpus(&self) -> Option<f64> {
        let models = self.hits[self.own.clone()].iter().flat_map(Hit::models);
        let models: HashSet<_> = models.map(|model| model.index).collect();
        (!models.is_empty()).then_some(models.len() as f64)
    }
}

/// The rows for a search, and the spelling that they are for if that is not what was typed.
fn rows(index: &Index<'static>, search: &Search, merge: bool) -> (Rc<Vec<Row>>, Option<String>) {
    let found = index.find(&Filter {
        query: &search.q,
        pmu: &search.pmu,
        topic: &search.topic,
        kind: kind_named(&search.kind),
    });
    let hits = Rc::new(found.hits);
    let mut end = 0;
    let row = |same: &[Hit]| {
        end += same.len();
        Row {
            hits: hits.clone(),
            own: end - same.len()..end,
        }
    };
    let names = hits.chunk_by(|a, b| merge && a.kind() == b.kind() && a.name() == b.name());
    (Rc::new(names.map(row).collect()), found.corrected)
}

/// The kind that an address names as `event` or `metric`.
pub fn kind_named(name: &str) -> Option<Kind> {
    match name {
        "event" => Some(Kind::Event),
        "metric" => Some(Kind::Metric),
        _ => None,
    }
}

/// The choice between events, metrics and both.
pub fn kind_select(value: &str, on_change: Callback<String>) -> Html {
    let kinds = [("", "all"), ("event", "events"), ("metric", "metrics")];
    let options = Vec::from(kinds.map(|(value, text)| (value.to_owned(), text.to_owned())));
    html! { <Select label="Kind" {options} value={value.to_owned()} {on_change} /> }
}

fn columns(model: Option<&'static Model>) -> Vec<Column<Row>> {
    let name = move |row: &Row| {
        let link = links::hit_link(
            row.hit(),
            model
                .or(row.hit().models().first().copied())
                .map_or("", |model| &model.id),
        );
        let badge = |class: &'static str, text: &'static str| {
            html! { <span {class}>{text}</span> }
        };
        let badge = match (row.hit(), row.hit().kernel()) {
            (Hit::Metric(_), _) => badge("badge", "metric"),
            (_, Some(event)) if event.supported == Some(false) => {
                badge("badge warn", "unsupported")
            }
            (_, Some(_)) => badge("badge", "kernel"),
            (Hit::Event(event), _) if event.deprecated && model.is_some() => {
                badge("badge warn", "deprecated")
            }
            _ => Html::default(),
        };
        html! { <>{link}{" "}{badge}</> }
    };
    let code = |row: &Row| {
        if let Hit::Event(event) = row.hit() {
            event.encoding().into()
        } else {
            String::new()
        }
    };
    let mut columns = vec![
        Column::text("Name", |row: &Row| row.hit().name().into())
            .view(name)
            .width(380),
        Column::text("Summary", |row: &Row| {
            row.hit()
                .summary()
                .map_or_else(|error| error.to_string(), String::from)
        }),
        Column::text("PMU", |row: &Row| row.hit().pmu().into()).width(110),
        Column::text("Topic", |row: &Row| row.hit().topics().replace(';', ", ")).width(130),
    ];
    columns.push(match model {
        Some(_) => Column::text("Encoding", code).mono().width(210),
        None => Column::number("CPUs", text::number, Row::cpus).width(64),
    });
    columns
}

#[component]
pub fn CatalogPage() -> Html {
    let search = use_query::<Search>();
    let chosen = (!search.cpu.is_empty())
        .then(|| catalog().model(&search.cpu))
        .transpose();
    let model = chosen.clone().ok().flatten();
    let identifying = use_state(|| false);
    use_title(&model.map_or("Catalog".into(), Model::title));

    let searchable = searchable(model);
    let found = use_memo((*search).clone(), |search| {
        searchable
            .as_ref()
            .map(|it| rows(&it.index, search, model.is_none()))
            .unwrap_or_default()
    });
    let (rows, corrected) = (*found).clone();
    let columns = use_memo(model.map(|model| model.index), |_| columns(model));

    // Another CPU has other PMUs and topics, so those filters are cleared.
    let choose = search.push(|search, cpu| {
        *search = Search {
            cpu,
            pmu: String::new(),
            topic: String::new(),
            ..search.clone()
        }
    });
    let toggle = {
        let identifying = identifying.clone();
        move |_| identifying.set(!*identifying)
    };

    html! {
        <>
            <h1 class="unseen">{"Catalog"}</h1>
            <Tabs />
            <div class="toolbar">
                <CpuSelect
                    value={model.map_or("", |model| &model.id)}
                    none="All CPUs"
                    on_change={&choose}
                />
                <button aria-expanded={identifying.to_string()} onclick={toggle}>
                    {"Find by id or /proc/cpuinfo"}
                </button>
                <span class="muted">{about(model)}</span>
            </div>
            if *identifying {
                <Identify on_change={choose} />
            }
            if let Err(error) = chosen {
                {widgets::warning(format!("{error}. All CPUs are shown."))}
            }
            {widgets::or_error(searchable.map(|searchable| filters(&search, &searchable)))}
            if let Some(corrected) = corrected {
                {widgets::info(format!("Nothing matches as it was typed. These are the matches for `{corrected}`."))}
            }
            if rows.is_empty() {
                {nothing(&search, model)}
            } else {
                <Table<Row>
                    name="events and metrics"
                    {rows}
                    {columns}
                    remembers_place=true
                    height="max(260px, calc(100vh - 262px))"
                />
            }
            {frame::notice()}
        </>
    }
}

fn about(model: Option<&Model>) -> String {
    let Some(model) = model else {
        return text::counted(catalog().models().len(), "model");
    };
    let cores = model.counters.iter().find(|counters| counters.pmu == "cpu");
    let counters = cores
        .map(|it| format!(", {} general and {} fixed counters", it.generic, it.fixed))
        .unwrap_or_default();
    format!(
        "{}: {}, {}{counters}",
        model.id,
        text::counted(model.events, "event"),
        text::counted(model.metrics, "metric")
    )
}

fn filters(search: &Query<Search>, searchable: &Searchable) -> Html {
    let options = |names: &[&str]| -> Vec<(String, String)> {
        [(String::new(), "all".into())]
            .into_iter()
            .chain(names.iter().map(|&name| (name.into(), name.into())))
            .collect()
    };
    let (label, topics) = if search.kind == "metric" {
        ("Group", &searchable.groups)
    } else {
        ("Topic", &searchable.topics)
    };
    html! {
        <div class="toolbar filters">
            <input
                class="grow"
                type="search"
                name="search"
                aria-label="Search"
                autofocus=true
                spellcheck="false"
                autocomplete="off"
                placeholder="Search for L2 misses, cache-misses, r20c4 or event=0xc4"
                value={search.q.clone()}
                oninput={on_text(search.replace(|search, text| search.q = text))}
            />
            {kind_select(&search.kind, search.push(|search, kind| (search.kind, search.topic) = (kind, String::new())))}
            <Select
                label="PMU"
                options={options(&searchable.pmus)}
                value={search.pmu.clone()}
                on_change={search.push(|search, pmu| search.pmu = pmu)}
            />
            <Select
                {label}
                options={options(topics)}
                value={search.topic.clone()}
                on_change={search.push(|search, topic| search.topic = topic)}
            />
        </div>
    }
}

fn nothing(search: &Query<Search>, model: Option<&Model>) -> Html {
    let is_filtered = [&search.pmu, &search.topic, &search.kind]
        .iter()
        .any(|filter| !filter.is_empty());
    let unfiltered = |search: &mut Search| {
        *search = Search {
            cpu: search.cpu.clone(),
            q: search.q.clone(),
            ..Search::default()
        }
    };
    let everywhere = |search: &mut Search| {
        *search = Search {
            q: search.q.clone(),
            ..Search::default()
        }
    };
    widgets::info(html! {
        <>
            {model.map_or("Nothing matches. ".into(), |model| format!("Nothing of {} matches. ", model.title()))}
            if is_filtered {
                <a href={search.href(unfiltered)}>{"Clear the filters"}</a>
                {" "}
            }
            if model.is_some() {
                <a href={search.href(everywhere)}>{"Search all CPUs"}</a>
            }
        </>
    })
}
