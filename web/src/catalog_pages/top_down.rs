//! A CPU's top-down tree, without values.

use std::rc::Rc;

use pmuscope_shared::catalog::{CatalogError, Kind, Model};
use pmuscope_shared::metric::{Definition, Graph, Tree};
use pmuscope_shared::text;
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use crate::catalog::cpu_picker::CpuSelect;
use crate::catalog::frame::{self, Tabs};
use crate::catalog::{catalog, graph, item_href};
use crate::route::{Query, use_query, use_title};
use crate::runs::MetricPlan;
use crate::widgets::{self, Column, CommandLine, Select, Table};

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct Choices {
    cpu: String,
    /// How deep the plan goes.
    level: Option<u8>,
}

#[component]
pub fn TopDownPage() -> Html {
    let query = use_query::<Choices>();
    let model = catalog().model(&query.cpu).ok();
    use_title("Top-down tree");
    let body = match model {
        Some(model) => widgets::or_error(trees(model, &query)),
        None => {
            widgets::info("Choose a CPU to see how its pipeline slots are divided, level by level.")
        }
    };

    html! {
        <>
            <h1 class="unseen">{"Top-down tree"}</h1>
            <Tabs />
            <div class="toolbar">
                <CpuSelect
                    value={model.map_or("", |model| &model.id)}
                    none="Choose…"
                    on_change={query.push(|query, cpu| query.cpu = cpu)}
                />
            </div>
            {body}
            {frame::notice()}
        </>
    }
}

fn trees(model: &'static Model, query: &Query<Choices>) -> Result<Html, CatalogError> {
    let graph = graph(Some(model))?;
    if graph.trees().is_empty() {
        return Ok(widgets::info(
            "This model has no CPU core, and so no top-down tree.",
        ));
    }

    let deepest = graph
        .trees()
        .iter()
        .flat_map(|tree| &tree.nodes)
        .map(|node| node.level)
        .max()
        .unwrap_or(1);
    let level = query.level.unwrap_or(2).clamp(1, deepest);
    let options: Vec<_> = (1..=deepest)
        .map(|level| (level.to_string(), level.to_string()))
        .collect();
    let metrics: Vec<String> = graph
        .top_down(level)
        .into_iter()
        .map(|id| graph[id].qualified_name())
        .collect();

    Ok(html! {
        <>
            {for graph.trees().iter().map(|tree| table(&graph, tree, model))}
            <h2>{"How it is counted"}</h2>
            <div class="toolbar">
                <Select
                    label="Down to level"
                    {options}
                    value={level.to_string()}
                    on_change={query.push(|it, level: String| it.level = level.parse().ok())}
                />
            </div>
            <CommandLine text={format!("pmuscope stat --topdown={level} -- COMMAND")} />
            <MetricPlan cpu={model.id.clone()} metrics={metrics.join(",")} />
        </>
    })
}

fn table(graph: &Graph, tree: &Tree, model: &'static Model) -> Html {
    type Row = (u8, Definition);
    let rows: Vec<Row> = tree
        .nodes
        .iter()
        .map(|node| (node.level, graph[node.metric].clone()))
        .collect();

    let name = |(level, metric): &Row| {
        let style = format!("margin-left:{}px", 18 * (u32::from(*level) - 1));
        let class = classes!("mono", (*level == 1).then_some("root"));
        let href = item_href(Kind::Metric, &model.id, &metric.pmu, &metric.name);
        html! { <a {class} {style} {href}>{&metric.name}</a> }
    };
    let mut columns = vec![
        Column::text("Node", |(_, metric): &Row| metric.name.clone())
            .view(name)
            .width(340),
        Column::number("Level", text::number, |(level, _): &Row| {
            Some((*level).into())
        })
        .width(60),
        Column::text("Summary", |(_, metric): &Row| metric.summary().into()),
    ];
    if rows
        .iter()
        .any(|(_, metric)| !metric.sample_with.is_empty())
    {
        columns.push(
            Column::text("Sample with", |(_, metric): &Row| {
                metric.sample_with.join(", ")
            })
            .mono()
            .width(300),
        );
    }

    html! {
        <>
            if !tree.core().is_empty() {
                <h2>{tree.core()}</h2>
            }
            {for tree.stand_in.map(widgets::info)}
            <Table<Row>
                name={format!("top-down {}", tree.pmu)}
                rows={Rc::new(rows)}
                columns={Rc::new(columns)}
            />
        </>
    }
}
