//! A CPU's top-down tree, without values.

use std::rc::Rc;

use pmuscope_shared::catalog::{CatalogError, Kind, Model};
use pmuscope_shared::metric::{Definition, Graph, Tree};
use yew::prelude::*;

use super::cpu_picker::CpuSelect;
use super::frame::{self, Cpu, Tabs};
use super::{catalog, graph, item_href};
use crate::route::{use_query, use_title};
use crate::widgets::{self, Column, Table};

#[component]
pub fn TopDownPage() -> Html {
    let query = use_query::<Cpu>();
    let model = catalog().model(&query.cpu).ok();
    use_title("Top-down tree");
    html! {
        <>
            <h1 class="unseen">{"Top-down tree"}</h1>
            <Tabs />
            <div class="toolbar">
                <CpuSelect value={model.map_or("", |model| &model.id)} none="Choose…" on_change={query.push(|query, cpu| query.cpu = cpu)} />
            </div>
            {model.map_or(widgets::info("Choose a CPU to see how its pipeline slots are divided, level by level."), |model| widgets::or_error(trees(model)))}
            {frame::notice()}
        </>
    }
}

fn trees(model: &'static Model) -> Result<Html, CatalogError> {
    let graph = graph(Some(model))?;
    if graph.trees().is_empty() {
        return Ok(widgets::info("This model has no CPU core, and so no top-down tree."));
    }
    Ok(graph.trees().iter().map(|tree| table(&graph, tree, model)).collect())
}

fn table(graph: &Graph, tree: &Tree, model: &'static Model) -> Html {
    type Row = (u8, Definition);
    let rows: Vec<Row> = tree.nodes.iter().map(|node| (node.level, graph[node.metric].clone())).collect();
    let name = |(level, metric): &Row| {
        let style = format!("margin-left:{}px", 18 * (u32::from(*level) - 1));
        html! { <a class={classes!("mono", (*level == 1).then_some("root"))} {style} href={item_href(Kind::Metric, &model.id, &metric.pmu, &metric.name)}>{&metric.name}</a> }
    };
    let mut columns = vec![
        Column::text("Node", |(_, metric): &Row| metric.name.clone()).view(name).width(340),
        Column::number("Level", pmuscope_shared::text::number, |(level, _): &Row| Some((*level).into())).width(60),
        Column::text("Summary", |(_, metric): &Row| metric.summary().into()),
    ];
    if rows.iter().any(|(_, metric)| !metric.sample_with.is_empty()) {
        columns.push(Column::text("Sample with", |(_, metric): &Row| metric.sample_with.join(", ")).mono().width(300));
    }
    html! {
        <>
            if !tree.core().is_empty() { <h2>{tree.core()}</h2> }
            {for tree.stand_in.map(widgets::info)}
            <Table<Row> name={format!("top-down {}", tree.pmu)} rows={Rc::new(rows)} columns={Rc::new(columns)} />
        </>
    }
}
