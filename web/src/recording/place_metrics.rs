//! The metrics of each function or line, and the whole analysis of the one that is chosen.

use std::rc::Rc;

use pmuscope_shared::address::ModuleId;
use pmuscope_shared::metric::Graph;
use pmuscope_shared::report::{EventWeights, PlaceMetrics, SampledPlace, SampledValue};
use pmuscope_shared::text::{self, thousands};
use yew::prelude::*;

use super::choices::Choices;
use super::engine::{Engine, use_answer, when_answered};
use super::protocol::Request;
use crate::catalog::{WithCatalog, catalog, event_link, graph};
use crate::metrics::MetricsView;
use crate::route::use_query;
use crate::widgets::{Column, Same, Table, info};

/// Each is evaluated once for each event, on the page's own thread.
const MAX_PLACES: usize = 500;

#[derive(PartialEq, Properties)]
pub struct MetricsPageProps {
    pub engine: Engine,
    pub module: Option<ModuleId>,
}

#[component]
pub fn MetricsPage(MetricsPageProps { engine, module }: &MetricsPageProps) -> Html {
    let query = use_query::<Choices>();
    let answer =
        use_answer::<EventWeights>(engine, Request::Weights(query.by_line, *module, MAX_PLACES));
    let pill = |title: &str, by_line: bool| {
        let href = query.href(|choices| {
            choices.by_line = by_line;
            choices.place = None;
        });
        html! { <a {href} aria-current={(by_line == query.by_line).then_some("page")}>{title}</a> }
    };
    html! {
        <>
            <nav class="pills" aria-label="Places">
                {pill("Functions", false)}
                {pill("Lines", true)}
            </nav>
            {when_answered(answer, |weights| html! { <WithCatalog><Places weights={Same(weights)} /></WithCatalog> })}
        </>
    }
}

type Row = (SampledPlace, Vec<Option<SampledValue>>);

#[derive(PartialEq, Properties)]
struct PlacesProps {
    weights: Same<EventWeights>,
}

#[component]
fn Places(PlacesProps { weights }: &PlacesProps) -> Html {
    let query = use_query::<Choices>();
    let cpu = weights.cpu_id.clone().unwrap_or_default();
    let table = use_memo(weights.clone(), |weights| {
        let formulas =
            graph(catalog().model_for_id(&cpu).ok()).unwrap_or_else(|_| Graph::generic().into());
        let metrics = PlaceMetrics::new(weights, formulas.for_core_types(&weights.whole()), None);
        let rows = weights
            .places
            .iter()
            .map(|place| (place.clone(), metrics.values(place)));
        let first = metrics
            .metrics
            .first()
            .map(|&id| metrics.graph()[id].qualified_name())?;
        Some((
            Rc::new(Vec::<Row>::from_iter(rows)),
            Rc::new(columns(weights, &metrics)),
            first,
        ))
    });
    let selected = query
        .place
        .as_ref()
        .and_then(|name| weights.places.iter().position(|it| it.name == *name));
    let counts = use_memo((weights.clone(), selected), |(weights, selected)| {
        Some(Same(Rc::new(weights.counts(&weights.places[(*selected)?]))))
    });

    let events = weights.events.iter().map(|(name, _)| {
        html! { <span>{event_link(&cpu, name)}</span> }
    });
    let events = html! {
        <p>
            {"From the samples of "}
            <span class="list">{for events}</span>
            {"."}
        </p>
    };
    let Some((rows, columns, first)) = (*table).clone() else {
        let cure = "No metric can be had from these. `pmuscope record -M NAME` samples a metric's \
                    events; a filter by event leaves only one.";
        return html! { <>{events}{info(cure)}</> };
    };
    let on_select = query.replace({
        let weights = weights.clone();
        move |choices, at: usize| {
            choices.place = Some(weights.places[at].name.clone());
            choices.metric.get_or_insert(first.clone());
        }
    });
    html! {
        <>
            {events}
            <p class="muted about">
                {PlaceMetrics::ABOUT}
                {" Choose a row to see how its values come about."}
            </p>
            <Table<Row>
                name="metrics of places"
                {rows}
                {columns}
                {on_select}
                {selected}
                height="44vh"
            />
            if weights.places.len() < weights.total {
                <p class="muted">
                    {format!("These are the first {MAX_PLACES} of {} places. The command gives all.", thousands(weights.total as u64))}
                </p>
            }
            if let Some((at, counts)) = selected.zip((*counts).clone()) {
                <div class="toolbar">
                    <h2>
                        <code>{&weights.places[at].name}</code>
                    </h2>
                    <a
                        class="button small"
                        href={query.href(|choices| choices.show(weights.places[at].spot))}
                    >
                        {"Show its code"}
                    </a>
                </div>
                <MetricsView total={counts.clone()} over_time={counts} />
            }
        </>
    }
}

fn columns(weights: &EventWeights, metrics: &PlaceMetrics) -> Vec<Column<Row>> {
    let whole = weights.events[0].1;
    let mut columns = vec![
        Column::text("Place", |(place, _): &Row| place.name.clone()).mono(),
        Column::number("Self", text::percent, move |(place, _): &Row| {
            Some(place.sums[0].share_of(whole))
        })
        .width(80),
    ];
    for (at, &id) in metrics.metrics.iter().enumerate() {
        let title = metrics.title(id);
        let width = (title.len() as u32 * 7 + 24).max(150);
        let column = Column::number(title, text::number, move |(_, values): &Row| {
            Some(values[at]?.value)
        });
        columns.push(
            column
                .estimated(|_| true)
                .view(move |(_, values)| SampledValue::text(values[at]).into())
                .width(width),
        );
    }
    columns.push(Column::text("Module", |(place, _): &Row| place.module.clone()).width(150));
    columns
}
