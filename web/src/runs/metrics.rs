//! The Metrics tab of a run: those that were asked for over time, and the whole analysis.

use std::rc::Rc;

use pmuscope_shared::catalog::Kind as ItemKind;
use pmuscope_shared::compare::{Measurement, Side};
use pmuscope_shared::counters::Counts;
use pmuscope_shared::metric::{Analysis, MetricId};
use pmuscope_shared::run::Run;
use pmuscope_shared::run::api::{Entry, Listing};
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::chart::{Charts, Drawn, MAX_CHARTS, Step};
use super::notices::sentence;
use super::request::use_load;
use super::{MAX_LISTED, api, entry_text, file, stored_id};
use crate::catalog::{WithCatalog, catalog, graph, item_href};
use crate::compare;
use crate::metrics::MetricsView;
use crate::route::{Route, use_query};
use crate::widgets::{self, Same, Select};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Choices {
    /// The id of the stored run to compare with.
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
    let choices = use_query::<Choices>();
    let header = &props.run.header;
    let (listing, _) = use_load((), None, async |(), _: Option<&Listing>| {
        api::get(&format!("runs?kind=counts&limit={MAX_LISTED}"))
            .await
            .map(Some)
    });
    let (other, _) = use_load(
        choices.against.clone(),
        None,
        async |id: String, _: Option<&(Entry, Run)>| {
            if id.is_empty() {
                return Ok(None);
            }
            let entry = api::entry(&id).await?;
            let (_, run) = file::fetch_run(&entry, drop).await?;
            Ok(Some((entry, run)))
        },
    );

    let compared = use_memo(
        (other, props.run.clone(), props.scope.clone()),
        |(other, run, scope)| {
            let sides = |other: Same<(Entry, Run)>| {
                let (entry, older) = &*other;
                let before = side(entry_text(entry), older, scope.as_deref())?;
                Ok(Same(Rc::new([
                    before,
                    side("this run".into(), run, scope.as_deref())?,
                ])))
            };
            Some(other.clone()?.and_then(sides))
        },
    );

    let own_id = yew_router::hooks::use_route::<Route>().and_then(stored_id);
    let in_full = own_id.filter(|_| !choices.against.is_empty()).map(|id| {
        let sides = compare::Choices::between(std::slice::from_ref(&choices.against), &[id]);
        Route::Changes.href_with(&compare::Choices {
            scope: props.scope.clone(),
            ..sides
        })
    });

    let listing = listing.and_then(Result::ok);
    let is_other =
        |entry: &&Entry| (entry.started_ms, &entry.host) != (Some(header.started_ms), &header.host);
    let others = listing
        .iter()
        .flat_map(|listing| &listing.runs)
        .filter(is_other);
    let option = |it: &Entry| (it.id.clone(), entry_text(it));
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
                    <Select
                        label="Compare with"
                        {options}
                        value={choices.against.clone()}
                        on_change={choices.push(|it, id| it.against = id)}
                    />
                }
                if let Some(href) = in_full {
                    <a class="button" {href}>{"Open in Compare"}</a>
                }
            </div>
            if !header.metrics.is_empty() && header.interval_ms.is_some() {
                <WithCatalog>
                    <Asked ..props.clone() />
                </WithCatalog>
            }
            if let Some(Err(error)) = &*compared {
                {widgets::error(sentence(&error.to_string()))}
            }
            <MetricsView
                total={props.total.clone()}
                over_time={props.over_time.clone()}
                compared={(*compared).clone().and_then(Result::ok)}
            />
        </>
    }
}

/// The counts of `run` as one side of a comparison. With a `scope`, only that scope is taken, so
/// that one CPU is not compared with a whole machine.
fn side(name: String, run: &Run, scope: Option<&str>) -> Result<Side<Measurement>, api::Error> {
    match Measurement::of_run(run, scope) {
        Ok(measurement) => Ok(Side::new(name, vec![measurement])),
        Err(why) => Err(api::Error::Other(format!(
            "{name} can't be compared: {why}"
        ))),
    }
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
        let analysis = Analysis::new(graph.clone(), counts);
        let asked = graph
            .select(&run.header.metrics.join(","))
            .unwrap_or_default();
        let shown: Vec<MetricId> = asked
            .into_iter()
            .filter(|&id| analysis.covers(id))
            .take(MAX_CHARTS)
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
            let metric = &graph[id];
            let name = graph[id].qualified_name();
            let title = html! {
                <a class="mono" href={item_href(ItemKind::Metric, cpu, &metric.pmu, &metric.name)}>
                    {&name}
                </a>
            };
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
