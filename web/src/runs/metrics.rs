//! The Metrics tab of a run: those that were asked for over time, and the whole analysis.

use std::rc::Rc;

use pmuscope_shared::catalog::Kind as ItemKind;
use pmuscope_shared::counters::{Counts, Row};
use pmuscope_shared::metric::{Analysis, MetricId};
use pmuscope_shared::run::api::{Entry, Kind, Listing};
use pmuscope_shared::run::{Run, View};
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::chart::{Charts, Drawn, MOST_CHARTS, Step};
use super::request::use_load;
use super::{api, local_time};
use crate::catalog::{WithCatalog, catalog, graph, item_href};
use crate::metrics::MetricsView;
use crate::route::use_query;
use crate::widgets::{self, Same, Select};

/// A drop-down list is no place for ten thousand runs.
const MOST_TO_COMPARE: usize = 200;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Choices {
    /// The id of a stored run.
    #[serde(skip_serializing_if = "String::is_empty")]
    against: String,
}

#[derive(Clone, PartialEq, Properties)]
pub struct RunMetricsProps {
    pub run: Same<Run>,
    pub total: Same<Counts>,
    pub over_time: Same<Counts>,
    /// Controls to put beside the view's own.
    pub children: Html,
}

#[component]
pub fn RunMetrics(props: &RunMetricsProps) -> Html {
    let (choices, header) = (use_query::<Choices>(), &props.run.header);
    let (listing, _) = use_load((), None, async |(), _: Option<&Listing>| api::get("runs?kind=counts").await.map(Some));
    let (against, _) = use_load(choices.against.clone(), None, async |id: String, _: Option<&Counts>| {
        if id.is_empty() || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        Ok(Some(Run::parse(api::get_bytes(&format!("runs/{id}/data")).await?)?.counts(View::TOTAL)))
    });
    let listing = listing.and_then(Result::ok);
    let is_other = |entry: &&Entry| {
        entry.kind == Kind::Counts && (entry.started_ms, &entry.host) != (Some(header.started_ms), &header.host)
    };
    let others = listing.iter().flat_map(|listing| &listing.runs).filter(is_other).take(MOST_TO_COMPARE);
    let option = |it: &Entry| {
        (it.id.clone(), format!("{} ({}, {})", it.name, it.host.hostname, local_time(it.received_ms as f64)))
    };
    let options: Vec<_> = [(String::new(), "no other run".into())].into_iter().chain(others.map(option)).collect();
    html! {
        <>
            <div class="toolbar run-filters">
                {props.children.clone()}
                if options.len() > 1 {
                    <Select label="Compare with" {options} value={choices.against.clone()} on_change={choices.push(|it, id| it.against = id)} />
                }
            </div>
            if !header.metrics.is_empty() && header.interval_ms.is_some() {
                <WithCatalog><Asked ..props.clone() /></WithCatalog>
            }
            if let Some(Err(error)) = &against { {widgets::error(error.to_string())} }
            <MetricsView total={props.total.clone()} over_time={props.over_time.clone()} against={against.and_then(Result::ok)} />
        </>
    }
}

/// A chart for each of the first metrics that `-M` named.
#[component]
fn Asked(RunMetricsProps { run, over_time, .. }: &RunMetricsProps) -> Html {
    let charts = use_memo(over_time.clone(), |counts| {
        let cpu = &run.header.host.cpu_id;
        // Names from a sheet, or from another catalog, are left to the analysis below.
        let Ok(graph) = graph(catalog().model_for_id(cpu).ok()) else { return Vec::new() };
        let (analysis, asked) =
            (Analysis::new(graph.clone(), counts), graph.select(&run.header.metrics.join(",")).unwrap_or_default());
        let rows: Vec<(&Row, _)> = counts.rows.iter().map(|row| (row, analysis.evaluate(row))).collect();
        let drawn = |id: MetricId| {
            let (metric, name) = (&graph[id], graph[id].qualified_name());
            let steps = rows.iter().filter_map(|(row, values)| {
                let value = analysis.value(id, values);
                Step::of(row, value.value, value.estimate)
            });
            let title = html! { <a class="mono" href={item_href(ItemKind::Metric, cpu, &metric.pmu, &metric.name)}>{&name}</a> };
            Drawn { name, title, unit: metric.unit().into(), steps: Same(Rc::new(steps.collect())) }
        };
        let is_known = |&id: &MetricId| rows.iter().any(|(_, values)| analysis.value(id, values).value.is_some());
        asked.into_iter().filter(is_known).take(MOST_CHARTS).map(drawn).collect()
    });
    html! { <Charts charts={Same(charts)} /> }
}
