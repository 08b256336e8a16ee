//! A metric's page.

use pmuscope_shared::catalog::{CatalogError, Kind, Model};
use pmuscope_shared::metric::{Facts, Graph, MetricId, counting_commands, sampling_command};
use yew::prelude::*;

use super::elsewhere;
use crate::catalog::links::{Item, event_link, item_href};
use crate::catalog::{catalog, frame, graph};
use crate::metrics::{dependency_graph, formula};
use crate::route::{Route, use_query, use_title};
use crate::runs::MetricPlan;
use crate::scroll::use_fresh_start;
use crate::widgets::{self, CommandLine};

#[component]
pub fn MetricPage() -> Html {
    let item = use_query::<Item>();
    use_title(&item.name);
    use_fresh_start((*item).clone());
    widgets::or_error(page(&item))
}

fn page(item: &Item) -> Result<Html, CatalogError> {
    let uses = elsewhere::uses(Kind::Metric, &item.name)?;
    let Some((shown @ (model, hit), word)) = elsewhere::chosen(&uses, item) else {
        return Ok(elsewhere::not_found(&item.name));
    };
    let graph = graph(Some(model))?;
    let Some(id) = graph.find(hit.pmu(), hit.name()) else {
        return Ok(elsewhere::not_found(&item.name));
    };

    let href = |other: MetricId| {
        item_href(
            Kind::Metric,
            &model.id,
            &graph[other].pmu,
            &graph[other].name,
        )
    };
    let metric = &graph[id];
    let commands = counting_commands(&graph, &[id], &Facts::NONE, None);
    let problems = graph
        .problems()
        .iter()
        .filter(|problem| problem.metric == metric.name && problem.pmu == metric.pmu);
    let commands = [commands.pmuscope, commands.perf]
        .into_iter()
        .chain(sampling_command(&graph, id));

    Ok(html! {
        <>
            {frame::crumbs(&model.id, &model.title())}
            <h1 class="item">{&metric.name}</h1>
            {word}
            <p>{&metric.description}</p>
            {for metric.caveat.map(|caveat| widgets::warning(format!("Distrust its value: {caveat}.")))}
            {for problems.map(|problem| widgets::warning(problem.to_string()))}
            <h2>{"Formula"}</h2>
            <div class="panel">{formula(&graph.formula(id), &model.id, &href)}</div>
            if !metric.threshold.is_empty() {
                <h2>{"Threshold"}</h2>
                <div class="panel">{formula(&graph.threshold(id), &model.id, &href)}</div>
            }
            <div class="columns">
                <section>
                    <h2>{"Definition"}</h2>
                    {definition(&graph, id, model, &href)}
                </section>
                <section>
                    <h2>{"Commands"}</h2>
                    {for commands.map(|text| html! { <CommandLine {text} /> })}
                </section>
            </div>
            <h2>{"Dependencies"}</h2>
            {dependency_graph(&graph, id, &model.id, &href)}
            <h2>{"How it is counted"}</h2>
            <MetricPlan cpu={model.id.clone()} metrics={metric.qualified_name()} />
            {elsewhere::table(&uses, shown)?}
            {frame::notice()}
        </>
    })
}

fn definition(
    graph: &Graph,
    id: MetricId,
    model: &Model,
    href: &dyn Fn(MetricId) -> String,
) -> Html {
    let metric = &graph[id];
    let needs = graph.needs(&[id], &Facts::NONE).remove(0);

    let list = |items: Vec<Html>| {
        (!items.is_empty()).then(|| {
            html! { <span class="list">{for items}</span> }
        })
    };
    let link = |other: MetricId| {
        html! { <a class="mono" href={href(other)}>{&graph[other].name}</a> }
    };
    let group = |group: &String| {
        let href = Route::Catalog.href_with(&[
            ("cpu", model.id.as_str()),
            ("kind", "metric"),
            ("topic", group),
        ]);
        html! { <a {href} title={catalog().group_description(group).ok().flatten()}>{group}</a> }
    };

    let place = graph
        .trees()
        .iter()
        .find_map(|tree| Some((tree, tree.nodes.iter().position(|node| node.metric == id)?)));
    let above = place.and_then(|(tree, at)| Some(link(tree.nodes[tree.nodes[at].parent?].metric)));
    let below = place.and_then(|(tree, at)| {
        let children = tree.children(Some(at));
        list(
            children
                .map(|child| link(tree.nodes[child].metric))
                .collect(),
        )
    });

    let unit = match (metric.unit(), metric.scale()) {
        ("", 1.0) => None,
        (unit, 1.0) => Some(unit.to_owned()),
        ("", scale) => Some(format!("none (the formula × {scale})")),
        (unit, scale) => Some(format!("{unit} (the formula × {scale})")),
    };
    let events = |names: &[String]| {
        let link = |event: &String| event_link(&model.id, &on_pmu(&metric.pmu, event));
        list(names.iter().map(link).collect())
    };
    let parameters = needs.parameters.iter().map(|parameter| {
        html! { <code title={parameter.help()}>{parameter.to_string()}</code> }
    });
    let grouping = (!metric.constraint.is_empty()).then(|| {
        html! { <code>{&metric.constraint}</code> }
    });

    let facts = [
        ("PMU", Some(html! { <code>{&metric.pmu}</code> })),
        ("Unit", unit.map(Html::from)),
        ("Groups", list(metric.groups.iter().map(group).collect())),
        ("Above it", above),
        ("Below it", below),
        ("Events needed", events(&needs.events)),
        ("Depends on", list(parameters.collect())),
        ("Sample with", events(&metric.sample_with)),
        ("Grouping", grouping),
    ];
    widgets::facts(
        facts
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?))),
    )
}

/// A hybrid CPU has core events of one name on two PMUs.
fn on_pmu(pmu: &str, event: &str) -> String {
    let is_bare_core_event =
        event.contains('.') && !event.contains(['/', ':']) && !event.starts_with("UNC_");
    if pmu.starts_with("cpu_") && is_bare_core_event {
        format!("{pmu}/{event}/")
    } else {
        event.into()
    }
}
