//! An event's page.

use std::rc::Rc;

use pmuscope_shared::catalog::{
    CatalogError, Event, Hit, Kind, Model, is_core_pmu, perf_event, raw_code,
};
use pmuscope_shared::metric::{Definition, MetricId};
use pmuscope_shared::text::{self, shell_word};
use yew::prelude::*;

use super::{elsewhere, kernel_event};
use crate::catalog::links::{Item, item_href};
use crate::catalog::{catalog, frame, graph};
use crate::route::{Query, Route, use_query, use_title};
use crate::scroll::use_fresh_start;
use crate::widgets::{self, Column, CommandLine, Table};

#[component]
pub fn EventPage() -> Html {
    let item = use_query::<Item>();
    use_title(&item.name);
    use_fresh_start((*item).clone());
    widgets::or_error(page(&item))
}

fn page(item: &Query<Item>) -> Result<Html, CatalogError> {
    let uses = elsewhere::uses(Kind::Event, &item.name)?;
    // A CPU's own event comes before the kernel's of the same name.
    let wanted = catalog().model(&item.cpu).ok();
    if uses.iter().all(|(model, _)| Some(*model) != wanted)
        && let Some(page) = kernel_event::page(item, wanted)?
    {
        return Ok(page);
    }

    let Some((shown @ (model, Hit::Event(event)), word)) = elsewhere::chosen(&uses, item) else {
        return Ok(elsewhere::not_found(&item.name));
    };
    let summary = event.summary()?;
    let description = event.description()?;
    Ok(html! {
        <>
            {frame::crumbs(&model.id, &model.title())}
            <h1 class="item">{event.name}</h1>
            {word}
            if !description.starts_with(summary) {
                <p>{summary}</p>
            }
            if !description.is_empty() {
                <p>{&*description}</p>
            }
            <div class="columns">
                <section>
                    <h2>{"Definition"}</h2>
                    {definition(&event, model)}
                </section>
                <section>
                    <h2>{"Commands"}</h2>
                    {for commands(&event, model).into_iter().map(|text| html! { <CommandLine {text} /> })}
                </section>
            </div>
            {users(&event, model)?}
            {elsewhere::table(&uses, shown)?}
            {frame::notice()}
        </>
    })
}

fn definition(event: &Event, model: &Model) -> Html {
    let code = |text: &str| {
        html! { <code>{text}</code> }
    };
    let filled = |text: &str| (!text.is_empty()).then(|| Html::from(text));
    let or_muted = |text: &str, instead: &str| {
        filled(text).unwrap_or_else(|| {
            html! { <span class="muted">{instead}</span> }
        })
    };
    let raw = raw_code(event, model).map(|(raw, is_whole)| {
        html! {
            <>
                {code(&format!("r{raw:x}"))}
                if !is_whole {
                    {", with an extra register"}
                }
            </>
        }
    });
    let counters = or_muted(&event.counters.replace(',', ", "), "not stated");
    let period = event.period.map(|period| text::thousands(period).into());
    let topic = Route::Catalog.href_with(&[("cpu", &model.id), ("topic", &event.topic)]);

    let facts = [
        ("PMU", Some(code(&event.pmu))),
        ("Encoding", Some(code(event.encoding()))),
        ("Raw code", raw),
        ("Counters", Some(counters)),
        ("Errata", Some(or_muted(&event.errata, "none listed"))),
        ("Sample period", period),
        ("Scale and unit", filled(&event.scale_unit)),
        ("For PMU ids", filled(&event.compat)),
        ("Topic", Some(html! { <a href={topic}>{&event.topic}</a> })),
        ("Notes", filled(&event.notes().join(" "))),
    ];
    widgets::facts(
        facts
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?))),
    )
}

fn commands(event: &Event, model: &Model) -> Vec<String> {
    let follows_a_process =
        is_core_pmu(&event.pmu) || ["software", "tool", "cpum_cf"].contains(&event.pmu.as_str());
    let scope = if follows_a_process { "" } else { " -a" };
    let command = |tool: &str, event: &str, flags: &str| {
        format!("{tool}{scope} -e {}{flags} -- COMMAND", shell_word(event))
    };
    let name = perf_event(event);
    let mut commands = vec![command("perf stat", &name, "")];
    // This form works with a perf that is older than the CPU. Only on x86 is the PMU's name the
    // same on every machine.
    if model.architecture() == "x86" {
        commands.push(command(
            "perf stat",
            &format!("{}/{},name={}/", event.pmu, event.encoding(), event.name),
            "",
        ));
    }
    if is_core_pmu(&event.pmu) {
        commands.push(command(
            "perf record",
            &name,
            &event
                .period
                .map(|period| format!(" -c {period}"))
                .unwrap_or_default(),
        ));
    }
    commands.push(command("pmuscope stat", &name, ""));
    commands
}

fn users(event: &Event, model: &'static Model) -> Result<Html, CatalogError> {
    let graph = graph(Some(model))?;
    let names_it = |id: MetricId| graph.names_listed_event(id, &event.pmu, event.name);
    let mut rows: Vec<(Definition, bool)> = graph
        .users_of_event(&event.pmu, event.name)
        .into_iter()
        .map(|id| (graph[id].clone(), names_it(id)))
        .collect();
    rows.sort_by_key(|(_, directly)| !directly);

    type Row = (Definition, bool);
    let link = |(metric, _): &Row| {
        let href = item_href(Kind::Metric, &model.id, &metric.pmu, &metric.name);
        html! { <a class="mono" {href}>{&metric.name}</a> }
    };
    let columns = vec![
        Column::text("Metric", |(metric, _): &Row| metric.name.clone())
            .view(link)
            .width(380),
        Column::text("Uses it", |(_, directly): &Row| {
            if *directly {
                "directly"
            } else {
                "through others"
            }
            .into()
        })
        .width(120),
        Column::text("Summary", |(metric, _): &Row| metric.summary().into()),
    ];

    Ok(html! {
        <>
            <h2>{"Metrics that use it"}</h2>
            if rows.is_empty() {
                <p class="muted">{"No metric of this CPU uses it."}</p>
            } else {
                <Table<Row>
                    name="metrics"
                    rows={Rc::new(rows)}
                    columns={Rc::new(columns)}
                    height="290px"
                />
            }
        </>
    })
}
