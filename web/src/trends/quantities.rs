//! The table of all that the runs have values of.

use std::rc::Rc;

use pmuscope_shared::fleet::{Quantity, Trend};
use pmuscope_shared::text;
use yew::prelude::*;

use super::shifts::{change_text, place_text};
use crate::widgets::{Column, Same, Table};

#[derive(PartialEq, Properties)]
pub struct QuantitiesProps {
    pub trend: Same<Trend>,
    /// Gets the key of the quantity to draw.
    pub on_choose: Callback<String>,
}

#[component]
pub fn Quantities(QuantitiesProps { trend, on_choose }: &QuantitiesProps) -> Html {
    let rows = use_memo(trend.clone(), |trend| {
        let all = || trend.quantities.iter();
        let changed = all().filter(|it| !it.shifts.is_empty());
        Vec::from_iter(
            changed
                .chain(all().filter(|it| it.shifts.is_empty()))
                .cloned(),
        )
    });
    let columns = use_memo((), |()| columns());
    let drawn = trend
        .series
        .as_ref()
        .map(|series| &trend.quantities[series.quantity]);
    let selected = rows.iter().position(|row| Some(row) == drawn);
    let on_select = on_choose.reform({
        let rows = Rc::clone(&rows);
        move |row: usize| rows[row].key()
    });
    html! {
        <Table<Quantity>
            name="trends"
            {rows}
            {columns}
            {selected}
            {on_select}
            keep_scroll=true
            height="50vh"
        />
    }
}

fn columns() -> Vec<Column<Quantity>> {
    let words = |title, read: fn(&Quantity) -> String| Column::text(title, read);
    let number =
        |title, format, read: fn(&Quantity) -> Option<f64>| Column::number(title, format, read);
    vec![
        words("Name", |it| it.name.clone()).mono(),
        number("Last change", text::signed_percent, |it| {
            it.shifts.last()?.change
        })
        .view(|it| it.shifts.last().map(change_text).unwrap_or_default().into())
        .width(110),
        words("At", |it| {
            it.shifts.last().map(place_text).unwrap_or_default()
        })
        .width(170),
        words("Kind", |it| it.kind.name().into()).width(90),
        number("Mean", text::number, |it| Some(it.mean))
            .estimated(|it| it.estimate)
            .width(130),
        words("Unit", |it| it.unit.clone()).width(140),
        number("Runs", text::number, |it| Some(it.runs as f64)).width(80),
    ]
}
