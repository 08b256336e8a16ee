//! The Metrics tab of a run: those that were asked for over time, and the whole analysis.

use std::rc::Rc;

use pmuscope_shared::catalog::Kind as ItemKind;
use pmuscope_shared::counters::Counts;
use pmuscope_shared::metric::{Analysis, MetricId};
use pmuscope_shared::run::api::{Entry, Listing};
use pmuscope_shared::run::{Run, Scopes, View};
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::chart::{Charts, Drawn, MOST_CHARTS, Step};
use super::notices::sentence;
use super::request::use_load;
use super::{api, file, local_time};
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
    /// The name of the one scope that the tables are of.
    pub scope: Option<String>,
    /// Controls to put beside the view's own.
    pub children: Html,
}

#[component]
pub fn RunMetrics(props: &RunMetricsProps) -> Html {
    let (choices, header) = (use_query::<Choices>(), &props.run.header);
    let (listing, _) = use_load((), None, async |(), _: Option<&Listing>| {
        api::get(&format!("runs?kind=counts&limit={MOST_TO_COMPARE}"))
            .await
            .map(Some)
    });
    let (other, _) = use_load(
        choices.against.clone(),
        None,
        async |id: String, _: Option<&Run>| {
            if id.is_empty() {
                return Ok(None);
            }
            Ok(Some(
                file::fetch_run(&api::entry(&id).await?, drop).await?.1,
            ))
        },
    );
    let against = use_memo((other, props.scope.clone()), |(other, scope)| match other {
        Some(Ok(other)) => Some(total_of(other, scope.as_deref())),
        other => other.clone()?.err().map(Err),
    });
    let listing = listing.and_then(Result::ok);
    let is_other =
        |entry: &&Entry| (entry.started_ms, &entry.host) != (Some(header.started_ms), &header.host);
    let others = listing
        .iter()
        .flat_map(|listing| &listing.runs)
        .filter(is_other);
    let option = |it: &Entry| {
        (
            it.id.clone(),
            format!(
                "{} ({}, {})",
                it.name,
                it.host.hostname,
                local_time(it.received_ms)
            ),
        )
    };
    let mut options: Vec<_> = [(String::new(), "no other run".into())]
        .into_iter()
        .chain(others.map(option))
        .collect();
    if options.iter().all(|(id, _)| *id != choices.against) {
        options.push((choices.against.clone(), "an older run".into()));
    }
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
            if let Some(Err(error)) = &*against { {widgets::error(sentence(&error.to_string()))} }
            <MetricsView total={props.total.clone()} over_time={props.over_time.clone()} against={(*against).clone().and_then(Result::ok)} />
        </>
    }
}

/// The total of `run`, or of its scope of that name: one CPU is not to be put beside a whole
/// machine.
fn total_of(run: &Run, scope: Option<&str>) -> Result<Same<Counts>, api::Error> {
    let one = |name| {
        let index = run
            .header
            .scopes
            .iter()
            .position(|scope| scope.name.as_deref() == Some(name));
        index.map(Scopes::One).ok_or_else(|| {
            api::Error::Other(format!("The other run has no {name} to compare with."))
        })
    };
    let scopes = scope.map_or(Ok(Scopes::All), one)?;
    Ok(Same(Rc::new(run.counts(View {
        over_time: false,
        scopes,
    })?)))
}

/// A chart for each of the first metrics that `-M` named.
#[component]
fn Asked(RunMetricsProps { run, over_time, .. }: &RunMetricsProps) -> Html {
    let charts = use_memo(over_time.clone(), |counts| {
        let cpu = &run.header.host.cpu_id;
        // Names from a sheet, or from another catalog, are left to the analysis below.
        let Ok(graph) = graph(catalog().model_for_id(cpu).ok()) else {
            return Vec::new();
        };
        let graph = graph.for_core_types(counts);
        let (analysis, asked) = (
            Analysis::new(graph.clone(), counts),
            graph
                .select(&run.header.metrics.join(","))
                .unwrap_or_default(),
        );
        let shown: Vec<MetricId> = asked
            .into_iter()
            .filter(|&id| analysis.covers(id))
            .take(MOST_CHARTS)
            .collect();
        let mut steps = vec![Vec::new(); shown.len()];
        for row in &counts.rows {
            let values = analysis.evaluate(row);
            for (steps, value) in steps
                .iter_mut()
                .zip(shown.iter().map(|&id| analysis.value(id, &values)))
            {
                steps.extend(Step::of(row, value.value, value.estimate));
            }
        }
        let drawn = |(id, steps): (MetricId, Vec<Step>)| {
            let (metric, name) = (&graph[id], graph[id].qualified_name());
            let title = html! { <a class="mono" href={item_href(ItemKind::Metric, cpu, &metric.pmu, &metric.name)}>{&name}</a> };
            Drawn {
                name,
                title,
                unit: metric.unit().into(),
                steps: Same(Rc::new(steps)),
            }
        };
        let is_known = |(_, steps): &(_, Vec<Step>)| steps.iter().any(|step| step.value.is_some());
        shown
            .into_iter()
            .zip(steps)
            .filter(is_known)
            .map(drawn)
            .collect()
    });
    html! { <Charts charts={Same(charts)} /> }
}
