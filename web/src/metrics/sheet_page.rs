//! The page that reads one of Intel's TMA sheets.

use std::error::Error;
use std::rc::Rc;

use pmuscope_shared::metric::{
    MetricId, Overrides, Sheet, SheetMetric, SheetMetrics, column_range, dot,
};
use pmuscope_shared::text;
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::sheet_file::{SheetFile, use_sheet_file};
use super::{dependency_graph, formula};
use crate::catalog::{CpuSelect, Tabs, catalog};
use crate::route::{Query, Route, use_query, use_title};
use crate::widgets::{self, Column, FileDrop, Select, Table, on_text, save_file};

/// The most problems that are listed. A sheet may have one in every row.
const MAX_PROBLEMS: usize = 100;

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
struct Choices {
    /// The sheet's CPU.
    column: String,
    /// The catalog's model for its events, if not its own.
    model: String,
    first: Option<u8>,
    last: Option<u8>,
    header_row: String,
    server_row: String,
    cpu_columns: String,
    /// The row that is shown in full.
    metric: String,
}

struct Read {
    sheet: Sheet,
    cpu: SheetMetrics,
    rows: Rc<Vec<SheetMetric>>,
}

fn read(file: &SheetFile, choices: &Choices) -> Result<Rc<Read>, Box<dyn Error>> {
    let row = |typed: &str| {
        if typed.is_empty() {
            return Ok(None);
        }
        let number = typed.trim().parse().map(Some);
        number.map_err(|_| format!("`{typed}` is not a row number"))
    };
    let cpu_columns = (!choices.cpu_columns.is_empty())
        .then(|| column_range(&choices.cpu_columns))
        .transpose()?;
    let overrides = Overrides {
        header_row: row(&choices.header_row)?,
        server_row: row(&choices.server_row)?,
        cpu_columns,
    };
    let sheet = Sheet::parse(&file.text, &overrides)?;

    let mut cpu = sheet.metrics(
        sheet.cpu(&choices.column).unwrap_or(&sheet.cpus[0]),
        catalog(),
        catalog().model(&choices.model).ok(),
    )?;
    if choices.first.or(choices.last).is_some() {
        cpu.keep_levels(&(choices.first.unwrap_or(1)..=choices.last.unwrap_or(u8::MAX)));
    }

    Ok(Rc::new(Read {
        sheet,
        rows: Rc::new(cpu.metrics.clone()),
        cpu,
    }))
}

#[component]
pub fn SheetPage() -> Html {
    use_title("TMA sheet");
    let choices = use_query::<Choices>();
    let (dropped, on_files) = use_sheet_file();
    let file = dropped.sheet;

    // The choices that describe one file are dropped with it. The first sheet takes those of the
    // address, which may come from a link.
    let had_file = use_mut_ref(|| false);
    let forget = choices.replace(|it, ()| {
        *it = Choices {
            column: it.column.clone(),
            first: it.first,
            last: it.last,
            ..Choices::default()
        }
    });
    use_effect_with(file.clone(), move |file| {
        if had_file.replace(file.is_some()) {
            forget.emit(());
        }
    });

    let read = use_memo(
        (
            file.clone(),
            Choices {
                metric: String::new(),
                ..(*choices).clone()
            },
        ),
        |(file, choices)| {
            file.as_ref()
                .map(|file| read(file, choices).map_err(|error| format!("{}: {error}.", file.name)))
        },
    );
    html! {
        <>
            <h1 class="unseen">{"TMA sheet"}</h1>
            <Tabs />
            {for dropped.refusal.map(widgets::error)}
            if let Some(Ok(read)) = &*read {
                <div class="toolbar">
                    <b>{file.map(|file| file.name.clone())}</b>
                    <span class="muted">
                        {"TMA "}
                        {read.sheet.version.as_deref().unwrap_or("of unknown version")}
                    </span>
                    <FileDrop compact=true whole_page=true {on_files}>
                        {"Another sheet…"}
                    </FileDrop>
                    <a href={Route::Counts.href()}>{"Use it on counts"}</a>
                </div>
                {controls(read, &choices)}
            } else {
                <FileDrop whole_page=true {on_files}>
                    <b>{"Drop a TMA_Metrics sheet, saved as CSV, or pick one"}</b>
                    <br />
                    <span class="muted">
                        {"Intel publishes them in its perfmon repository. The file stays in this browser."}
                    </span>
                </FileDrop>
            }
            if let Some(read) = &*read {
                {layout(read.as_deref().ok(), &choices)}
                {widgets::or_error(read.as_ref().map(|read| metrics(read, &choices)))}
            }
        </>
    }
}

fn controls(read: &Rc<Read>, choices: &Query<Choices>) -> Html {
    let cpus: Vec<_> = read
        .sheet
        .cpus
        .iter()
        .map(|cpu| {
            (
                cpu.name.clone(),
                format!("{}{}", cpu.name, if cpu.server { " (server)" } else { "" }),
            )
        })
        .collect();
    let numbers =
        (1..=read.sheet.layout.levels.len()).map(|level| (level.to_string(), level.to_string()));
    let levels: Vec<_> = [(String::new(), "any".into())]
        .into_iter()
        .chain(numbers)
        .collect();
    let level = |level: Option<u8>| level.map(|level| level.to_string()).unwrap_or_default();

    let save = |label: &'static str, extension: &'static str, write: fn(&Read) -> String| {
        let read = read.clone();
        let onclick = move |_| {
            save_file(
                &format!("tma-{}.{extension}", read.cpu.cpu),
                "text/plain",
                write(&read).as_bytes(),
            )
        };
        html! { <button {onclick}>{label}</button> }
    };
    let json = |read: &Read| {
        let version = &read.sheet.version;
        serde_json::json!({"version": version, "metrics": read.cpu.metrics}).to_string()
    };

    html! {
        <div class="toolbar">
            <Select
                label="CPU"
                options={cpus}
                value={read.cpu.cpu.clone()}
                on_change={choices.push(|it, name| (it.column, it.model) = (name, String::new()))}
            />
            <CpuSelect
                label="Events of"
                value={read.cpu.model.clone().unwrap_or_default()}
                none="Its own model"
                on_change={choices.push(|it, id| it.model = id)}
            />
            <Select
                label="From level"
                options={levels.clone()}
                value={level(choices.first)}
                on_change={choices.push(|it, level: String| it.first = level.parse().ok())}
            />
            <Select
                label="To level"
                options={levels}
                value={level(choices.last)}
                on_change={choices.push(|it, level: String| it.last = level.parse().ok())}
            />
            {save("Save JSON", "json", json)}
            {save("Save Graphviz", "dot", |read| dot(std::slice::from_ref(&read.cpu)))}
        </div>
    }
}

fn layout(read: Option<&Read>, choices: &Query<Choices>) -> Html {
    let field = |label: &'static str, value: &String, set: fn(&mut Choices, String)| {
        html! {
            <label>
                <span class="muted">{label}</span>
                <input
                    size="7"
                    placeholder="detect"
                    value={value.clone()}
                    onchange={on_text(choices.push(set))}
                />
            </label>
        }
    };
    let places = |read: &Read| {
        let facts = read.sheet.layout.facts().into_iter();
        widgets::facts(facts.map(|(what, place)| (what, place.into())))
    };

    html! {
        <details class="detected">
            <summary>{"Where the sheet's parts are"}</summary>
            {for read.map(places)}
            <div class="toolbar">
                {field("Header row", &choices.header_row, |it, text| it.header_row = text)}
                {field("Server row", &choices.server_row, |it, text| it.server_row = text)}
                {field("CPU columns", &choices.cpu_columns, |it, text| it.cpu_columns = text)}
            </div>
        </details>
    }
}

/// What the address asks for in vain, and then the sheet's problems.
fn warnings(read: &Read, choices: &Choices) -> Vec<String> {
    let mut warnings = Vec::new();
    if !choices.column.is_empty()
        && let Err(error) = read.sheet.cpu(&choices.column)
    {
        let error = text::sentence(&error.to_string());
        warnings.push(format!(
            "{error} The formulas of {} are shown.",
            read.cpu.cpu
        ));
    }
    if !choices.model.is_empty() && catalog().model(&choices.model).is_err() {
        warnings.push(format!(
            "The catalog has no CPU `{}`, so the events are those of the column's own model.",
            choices.model
        ));
    }

    let mut problems = read.sheet.problems.iter().chain(&read.cpu.problems);
    for problem in problems.by_ref().take(MAX_PROBLEMS) {
        warnings.push(problem.to_string());
    }
    match problems.count() {
        0 => {}
        rest => warnings.push(format!("And {}.", text::counted(rest, "more problem"))),
    }
    warnings
}

fn metrics(read: &Read, choices: &Query<Choices>) -> Html {
    let name = |metric: &SheetMetric| {
        let depth = metric.level.map_or(0, |level| u32::from(level) - 1);
        html! { <span style={format!("margin-left:{}px", 18 * depth)}>{&metric.name}</span> }
    };
    let columns = vec![
        Column::text("Metric", |metric: &SheetMetric| metric.name.clone())
            .view(name)
            .mono()
            .width(300),
        Column::text("Key", |metric: &SheetMetric| metric.key.clone()).width(130),
        Column::text("Cell", |metric: &SheetMetric| metric.cell.clone()).width(64),
        Column::text("Formula", |metric: &SheetMetric| metric.formula.clone()).mono(),
        Column::text("Threshold", |metric: &SheetMetric| metric.threshold.clone())
            .mono()
            .width(130),
    ];

    let graph = &read.cpu.graph;
    let cpu = read.cpu.model.as_deref().unwrap_or_default();
    let rows = read.rows.clone();
    let href = |id: MetricId| choices.href(|it| it.metric = graph[id].qualified_name());
    let chosen = graph.named(&choices.metric);
    let on_select = choices.push({
        let rows = rows.clone();
        let graph = graph.clone();
        move |it, at: usize| it.metric = graph[rows[at].id].qualified_name()
    });

    html! {
        <>
            {for warnings(read, choices).into_iter().map(widgets::warning)}
            if rows.is_empty() {
                {widgets::info("The sheet has no metric for this CPU at those levels.")}
            } else {
                <Table<SheetMetric>
                    name="sheet"
                    selected={rows.iter().position(|row| Some(row.id) == chosen)}
                    {rows}
                    columns={Rc::new(columns)}
                    {on_select}
                    height={if chosen.is_some() { "32vh" } else { "62vh" }}
                />
            }
            if let Some(id) = chosen {
                <h2 class="mono">{&graph[id].name}</h2>
                <p>{&graph[id].description}</p>
                <div class="panel">{formula(&graph.formula(id), cpu, &href)}</div>
                if !graph[id].sample_with.is_empty() {
                    <h3>{"Locate with"}</h3>
                    <p class="mono">{graph[id].sample_with.join(", ")}</p>
                }
                <h3>
                    {"Dependencies"}
                </h3>
                {dependency_graph(graph, id, cpu, &href)}
            }
        </>
    }
}
