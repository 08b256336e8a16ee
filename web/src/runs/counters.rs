//! A run's counts as charts and tables.

use std::rc::Rc;

use pmuscope_shared::counters::{Count, Counts, Row};
use pmuscope_shared::run::{self, Axis, Run};
use pmuscope_shared::text;
use yew::prelude::*;

use super::chart::{Charts, Drawn, MAX_CHARTS, Step};
use crate::catalog::event_link;
use crate::widgets::{Column, Same, Table};

/// The limit on a table's event columns, since it draws all the columns of its visible rows. The
/// user finds other events by searching for their names.
const MAX_COLUMNS: usize = 100;

#[derive(PartialEq, Properties)]
pub struct CountsProps {
    pub run: Same<Run>,
    /// A table of `run`.
    pub counts: Same<Counts>,
    /// Part of the names of the events to show.
    pub search: AttrValue,
}

impl CountsProps {
    fn key(&self) -> (Same<Counts>, AttrValue) {
        (self.counts.clone(), self.search.clone())
    }

    /// The columns whose names match.
    fn found(&self) -> impl Iterator<Item = (usize, &run::Column)> {
        let search = self.search.trim().to_lowercase();
        self.run
            .header
            .columns
            .iter()
            .enumerate()
            .filter(move |(_, column)| column.name.to_lowercase().contains(&search))
    }

    /// The matching columns whose events were opened.
    fn opened(&self) -> Vec<(usize, &run::Column)> {
        self.found()
            .filter(|&(at, _)| {
                self.counts
                    .rows
                    .iter()
                    .any(|row| row.counts[at].running().is_some())
            })
            .collect()
    }
}

/// A count with a `~` if it is an estimate, or why there is none.
fn shown(count: Count) -> Html {
    match count {
        Count::Counted { value, running } if running < 1.0 => {
            let title = format!(
                "An estimate: it was counted {} of the time",
                text::percent(running)
            );
            html! { <span {title}>{text::measured(Some(value), true)}</span> }
        }
        Count::Counted { value, .. } => text::number(value).into(),
        Count::NotCounted => html! { <span class="muted">{"not counted"}</span> },
        Count::NotSupported => html! { <span class="muted">{"not supported"}</span> },
        Count::Absent => text::UNKNOWN.into(),
    }
}

fn left_out(max_shown: usize, found: usize) -> Html {
    html! {
        if found > max_shown {
            <p class="muted">
                {format!("These are the first {max_shown} of {}. Search for the others by name.", text::counted(found, "event"))}
            </p>
        }
    }
}

/// A chart for each event, of its rate in each interval.
#[component]
pub fn EventCharts(props: &CountsProps) -> Html {
    let drawn = use_memo(props.key(), |(counts, _)| {
        let mut columns = props.opened();
        columns.retain(|(_, column)| column.level_over != Some(Axis::Scopes));
        let charts = columns
            .iter()
            .take(MAX_CHARTS)
            .map(|&(at, column)| chart(counts, at, column));
        (Same(Rc::new(charts.collect::<Vec<_>>())), columns.len())
    });
    html! {
        <>
            <Charts charts={drawn.0.clone()} />
            {left_out(MAX_CHARTS, drawn.1)}
        </>
    }
}

/// A column's rate in each interval, or its value if it is a level.
fn chart(counts: &Counts, at: usize, column: &run::Column) -> Drawn {
    let is_level = column.level_over.is_some();
    let step = |row: &Row| {
        let count = row.counts[at];
        Step::of(
            row,
            if is_level {
                count.value()
            } else {
                column.rate(count, row)
            },
            count.is_estimate(),
        )
    };
    let unit = match &column.unit {
        unit if is_level => unit.clone(),
        _ if column.is_time() => "CPUs".into(),
        unit => format!("{unit}/s"),
    };
    let name = column.name.clone();
    let steps = Same(Rc::new(counts.rows.iter().filter_map(step).collect()));
    Drawn {
        title: event_link(counts.cpu_id.as_deref().unwrap_or_default(), &name),
        name,
        unit,
        steps,
    }
}

struct Total {
    column: run::Column,
    count: Count,
    rate: Option<f64>,
}

/// A table of the single row of `counts`, with a line for each event.
#[component]
pub fn Totals(props: &CountsProps) -> Html {
    let rows = use_memo(props.key(), |(counts, _)| {
        let total = |(at, column): (usize, &run::Column)| {
            let (row, count) = counts.rows.first().map(|row| (row, row.counts[at]))?;
            (count != Count::Absent).then(|| Total {
                column: column.clone(),
                count,
                rate: column.rate(count, row),
            })
        };
        props.found().filter_map(total).collect::<Vec<_>>()
    });

    let columns = use_memo(props.run.header.host.cpu_id.clone(), |cpu| {
        let cpu = cpu.clone();
        let rate = |it: &Total| {
            let unit = if it.rate.is_some() && it.column.is_time() {
                " CPUs"
            } else {
                ""
            };
            (text::measured(it.rate, it.count.is_estimate()) + unit).into()
        };
        vec![
            Column::text("Event", |it: &Total| it.column.name.clone())
                .view(move |it| event_link(&cpu, &it.column.name)),
            Column::number("Count", text::number, |it: &Total| it.count.value())
                .estimated(|it| it.count.is_estimate())
                .view(|it| shown(it.count))
                .width(210),
            Column::text("Unit", |it: &Total| it.column.unit.clone()).width(70),
            Column::number("Per second", text::number, |it: &Total| it.rate)
                .estimated(|it| it.count.is_estimate())
                .view(rate)
                .width(180),
            Column::number("Running", text::percent, |it: &Total| it.count.running()).width(90),
            Column::number("Group", text::number, |it: &Total| {
                Some(f64::from(it.column.group?) + 1.0)
            })
            .width(76),
        ]
    });
    html! {
        <div class="totals">
            <Table<Total> name="totals" {rows} {columns} keep_scroll=true />
        </div>
    }
}

/// A table of every row of `counts`, with a column for each event. The rows are intervals if they
/// have times, and otherwise scopes.
#[component]
pub fn Rows(props: &CountsProps) -> Html {
    let timed = props
        .counts
        .rows
        .first()
        .is_some_and(|row| row.time.is_some());
    let rows = use_memo(props.counts.clone(), |counts| counts.rows.clone());

    let columns = use_memo(props.key(), |(counts, _)| {
        let first = match timed {
            true => Column::number(
                "Time (s)",
                |time| format!("{time:.3}"),
                |row: &Row| row.time,
            )
            .width(90),
            false => {
                let longest = counts
                    .rows
                    .iter()
                    .filter_map(|row| row.scope.as_ref())
                    .map(String::len)
                    .max();
                Column::text("Scope", |row: &Row| row.scope.clone().unwrap_or_default())
                    .width(width(longest.unwrap_or(0)))
            }
        };

        let event = |&(at, column): &(usize, &run::Column)| {
            let run::Column { name, unit, .. } = column;
            let title = if unit.is_empty() {
                name.clone()
            } else {
                format!("{name} ({unit})")
            };
            let largest = counts
                .rows
                .iter()
                .filter_map(|row| row.counts[at].value())
                .fold(0.0, f64::max);
            let letters = title
                .len()
                .max(text::number(largest).len())
                .max("not counted".len());
            let column =
                Column::number(title, text::number, move |row: &Row| row.counts[at].value());
            let column = column
                .view(move |row| shown(row.counts[at]))
                .width(width(letters));
            let has_estimates = counts
                .rows
                .iter()
                .any(|row| row.counts[at].value().is_some() && row.counts[at].is_estimate());
            if has_estimates {
                column.estimated(move |row| row.counts[at].is_estimate())
            } else {
                column
            }
        };

        let opened = props.opened();
        (
            Rc::new(
                [first]
                    .into_iter()
                    .chain(opened.iter().take(MAX_COLUMNS).map(event))
                    .collect::<Vec<_>>(),
            ),
            opened.len(),
        )
    });
    let name = if timed { "intervals" } else { "scopes" };
    html! {
        <>
            <Table<Row> key={name} {name} {rows} columns={columns.0.clone()} keep_scroll=true />
            {left_out(MAX_COLUMNS, columns.1)}
        </>
    }
}

/// The width in pixels of a column that holds this many characters.
fn width(letters: usize) -> u32 {
    (9 * letters.min(36) as u32 + 28).max(90)
}
