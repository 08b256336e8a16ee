//! A run's counts as charts and tables.

use std::rc::Rc;

use pmuscope_shared::counters::{Count, CountedEvent, Counts, Row};
use pmuscope_shared::text;
use yew::prelude::*;

use super::chart::{Charts, Drawn, MOST_CHARTS, Step};
use crate::catalog::event_link;
use crate::widgets::{Column, Same, Table, on_text};

#[derive(PartialEq, Properties)]
pub struct CountsProps {
    pub counts: Same<Counts>,
}

/// A count with a `~` if it is an estimate, or why there is none.
fn shown(count: Count) -> Html {
    match count {
        Count::Counted { value, running } if running < 1.0 => {
            html! { <span title={format!("An estimate: it was counted {} of the time", text::percent(running))}>{"~"}{text::number(value)}</span> }
        }
        Count::Counted { value, .. } => text::number(value).into(),
        Count::NotCounted => html! { <span class="muted">{"not counted"}</span> },
        Count::NotSupported => html! { <span class="muted">{"not supported"}</span> },
        Count::Absent => text::UNKNOWN.into(),
    }
}

/// A chart for each event, of its rate in each interval.
#[component]
pub fn EventCharts(CountsProps { counts }: &CountsProps) -> Html {
    let search = use_state(String::new);
    let drawn = use_memo((counts.clone(), search.to_lowercase()), |(counts, search)| {
        let wanted = |&at: &usize| {
            let name = &counts.events[at].name;
            name != "duration_time"
                && name.to_lowercase().contains(search.trim())
                && counts.rows.iter().any(|row| row.counts[at].running().is_some())
        };
        let columns: Vec<usize> = (0..counts.events.len()).filter(wanted).collect();
        (
            Same(Rc::new(columns.iter().take(MOST_CHARTS).map(|&at| rates(counts, at)).collect::<Vec<_>>())),
            columns.len(),
        )
    });
    let ((charts, matching), typed) = (&*drawn, search.setter());
    html! {
        <>
            if counts.events.len() > MOST_CHARTS {
                <div class="toolbar">
                    <input type="search" aria-label="Events to draw" placeholder="Events to draw" value={(*search).clone()} oninput={on_text((move |text| typed.set(text)).into())} />
                    <span class="muted">{format!("{} of {} drawn", charts.len(), text::counted(*matching, "matching event"))}</span>
                </div>
            }
            <Charts charts={charts.clone()} />
        </>
    }
}

/// A column's rate in each interval. Time a second is a number of busy CPUs.
fn rates(counts: &Counts, at: usize) -> Drawn {
    let (factor, unit) = match counts.events[at].unit.as_str() {
        "msec" => (1e-3, "CPUs".into()),
        "ns" => (1e-9, "CPUs".into()),
        unit => (1.0, format!("{unit}/s")),
    };
    let step = |row: &Row| {
        let (count, seconds) = (row.counts[at], row.duration?);
        Step::of(
            row,
            count.value().map(|value| value * factor / seconds),
            count.running().is_some_and(|share| share < 1.0),
        )
    };
    let (name, steps) = (counts.events[at].name.clone(), Same(Rc::new(counts.rows.iter().filter_map(step).collect())));
    Drawn { title: event_link(counts.cpu_id.as_deref().unwrap_or_default(), &name), name, unit, steps }
}

/// The one row of `counts`, an event a line.
#[component]
pub fn Totals(CountsProps { counts }: &CountsProps) -> Html {
    type Line = (CountedEvent, Count, Option<f64>);
    let rows = use_memo(counts.clone(), |counts| {
        let lines = counts.rows.iter().flat_map(|row| {
            counts.events.iter().zip(&row.counts).map(|(event, &count)| (event.clone(), count, row.duration))
        });
        lines.filter(|(_, count, _)| *count != Count::Absent).collect::<Vec<Line>>()
    });
    let columns = use_memo(counts.cpu_id.clone().unwrap_or_default(), |cpu| {
        let cpu = cpu.clone();
        vec![
            Column::text("Event", |it: &Line| it.0.name.clone()).view(move |it| event_link(&cpu, &it.0.name)),
            Column::number("Count", text::number, |it: &Line| it.1.value()).view(|it| shown(it.1)).width(210),
            Column::text("Unit", |it: &Line| it.0.unit.clone()).width(70),
            Column::number("Per second", text::number, |it: &Line| Some(it.1.value()? / it.2?)).width(170),
            Column::number("Running", text::percent, |it: &Line| it.1.running()).width(90),
            Column::number("Group", text::number, |it: &Line| it.0.group.map(|group| f64::from(group) + 1.0)).width(76),
        ]
    });
    html! { <div class="totals"><Table<Line> name="totals" {rows} {columns} keep_scroll=true /></div> }
}

#[derive(PartialEq, Properties)]
pub struct RowsProps {
    pub name: AttrValue,
    pub counts: Same<Counts>,
}

/// Every row of `counts`, an event a column.
#[component]
pub fn Rows(RowsProps { name, counts }: &RowsProps) -> Html {
    let rows = use_memo(counts.clone(), |counts| counts.rows.clone());
    let columns = use_memo(counts.clone(), |counts| {
        let first = match counts.rows.first().and_then(|row| row.time) {
            Some(_) => Column::number("Time (s)", |time| format!("{time:.3}"), |row: &Row| row.time).width(100),
            None => Column::text("Scope", |row: &Row| row.scope.clone().unwrap_or_default()).width(170),
        };
        let event = |(at, event): (usize, &CountedEvent)| {
            let title =
                if event.unit.is_empty() { event.name.clone() } else { format!("{} ({})", event.name, event.unit) };
            let largest = counts.rows.iter().filter_map(|row| row.counts[at].value()).fold(0.0, f64::max);
            let width = (8 * title.len().max(text::number(largest).len()) as u32 + 30).clamp(130, 320);
            Column::number(title, text::number, move |row: &Row| row.counts[at].value())
                .view(move |row| shown(row.counts[at]))
                .width(width)
        };
        let opened = |(at, _): &(usize, _)| counts.rows.iter().any(|row| row.counts[*at].running().is_some());
        [first].into_iter().chain(counts.events.iter().enumerate().filter(opened).map(event)).collect::<Vec<_>>()
    });
    html! { <Table<Row> {name} {rows} {columns} keep_scroll=true /> }
}
