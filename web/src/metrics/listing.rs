//! The metrics outside the top-down trees, by group.

use pmuscope_shared::metric::{Flag, MetricId};
use pmuscope_shared::text;
use yew::prelude::*;

use super::row::{Evaluated, badges};
use crate::widgets::{self, Column, Same, Table, on_text};

#[derive(PartialEq, Properties)]
pub struct ListingProps {
    pub shown: Same<Evaluated>,
    pub selected: Option<MetricId>,
    pub on_select: Callback<MetricId>,
}

struct Row {
    id: MetricId,
    group: String,
    name: String,
    unit: String,
    summary: String,
    value: Option<f64>,
    estimate: bool,
    running: Option<f64>,
    over_threshold: Option<bool>,
    flags: Vec<Flag>,
    missing: String,
}

fn rows(shown: &Evaluated, filter: &str) -> Vec<Row> {
    let graph = shown.graph();
    let in_trees = shown.graph().top_down(u8::MAX);
    let matches = |id: &MetricId| {
        graph[*id]
            .groups
            .iter()
            .chain([&graph[*id].name])
            .any(|it| it.to_ascii_lowercase().contains(filter))
    };

    let row = |id: MetricId| {
        let metric = &graph[id];
        let report = shown.report(id);
        Row {
            id,
            group: metric.main_group().into(),
            name: metric.qualified_name(),
            unit: metric.unit().into(),
            summary: metric.summary().into(),
            value: report.value,
            estimate: report.estimate,
            running: report.running,
            over_threshold: report.over_threshold,
            flags: report.flags,
            missing: report
                .missing
                .first()
                .map(ToString::to_string)
                .unwrap_or_default(),
        }
    };

    let mut rows: Vec<Row> = shown
        .analysis
        .covered()
        .into_iter()
        .filter(|id| !in_trees.contains(id))
        .filter(matches)
        .map(row)
        .collect();
    rows.sort_by(|a, b| text::order(&a.group, &b.group));
    rows
}

fn columns() -> Vec<Column<Row>> {
    let notes = |row: &Row| {
        let over = (row.over_threshold == Some(true)).then(|| "over threshold".into());
        over.into_iter()
            .chain(row.flags.iter().map(Flag::to_string))
            .chain([row.missing.clone(), row.summary.clone()])
            .filter(|it| !it.is_empty())
            .collect::<Vec<_>>()
            .join("; ")
    };
    let view = |row: &Row| {
        html! {
            <>
                {badges(row.over_threshold, &row.flags)}
                {" "}
                <span class="muted">
                    {if row.missing.is_empty() { &row.summary } else { &row.missing }}
                </span>
            </>
        }
    };
    vec![
        Column::text("Metric", |row: &Row| row.name.clone())
            .mono()
            .width(310),
        Column::number("Value", text::number, |row: &Row| row.value)
            .estimated(|row| row.estimate)
            .width(170),
        Column::text("Unit", |row: &Row| row.unit.clone()).width(80),
        Column::number("Ran", text::percent, |row: &Row| row.running).width(66),
        Column::text("Group", |row: &Row| row.group.clone()).width(110),
        Column::text("Notes", notes).view(view),
    ]
}

#[component]
pub fn Listing(
    ListingProps {
        shown,
        selected,
        on_select,
    }: &ListingProps,
) -> Html {
    let filter = use_state(String::new);
    let rows = use_memo(
        (shown.clone(), filter.trim().to_ascii_lowercase()),
        |(shown, filter)| rows(shown, filter),
    );
    let columns = use_memo((), |()| columns());

    let selected = rows.iter().position(|row| Some(row.id) == *selected);
    let on_select = on_select.reform({
        let rows = rows.clone();
        move |at: usize| rows[at].id
    });
    let oninput = on_text(Callback::from({
        let filter = filter.setter();
        move |text| filter.set(text)
    }));

    // With no CPU chosen yet, there is nothing to say.
    if rows.is_empty() && filter.is_empty() && shown.lacks_cpu() {
        return widgets::info("Choose the CPU that the counts are from to see its metrics.");
    }

    html! {
        <section class="listing">
            <div class="toolbar">
                <h2 class="grow">{"Other metrics"}</h2>
                <input
                    type="search"
                    aria-label="Filter the metrics"
                    placeholder="Name or group"
                    value={(*filter).clone()}
                    {oninput}
                />
            </div>
            if !rows.is_empty() {
                <Table<Row>
                    name="metrics"
                    {rows}
                    {columns}
                    {selected}
                    {on_select}
                    keep_scroll=true
                />
            } else {
                {widgets::info(if filter.is_empty() { "No other metric has all of its events among these counts." } else { "No metric matches." })}
            }
        </section>
    }
}
