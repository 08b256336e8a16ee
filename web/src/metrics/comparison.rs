//! The metrics of two runs side by side.

use pmuscope_shared::metric::{Pair, Side, Value, mismatch, side_by_side};
use pmuscope_shared::text;
use yew::prelude::*;

use super::row::Evaluated;
use crate::widgets::{self, Column, Same, Table};

#[derive(PartialEq, Properties)]
pub struct ComparisonProps {
    pub before: Same<Evaluated>,
    pub after: Same<Evaluated>,
}

fn columns() -> Vec<Column<Pair>> {
    let side = |title: &'static str, of: fn(&Pair) -> Value| {
        Column::number(title, text::number, move |pair: &Pair| of(pair).value)
            .estimated(move |pair| of(pair).estimate)
            .width(170)
    };
    vec![
        Column::text("Metric", |pair: &Pair| pair.label.clone()).mono(),
        side("The other run", |pair| pair.before),
        side("This run", |pair| pair.after),
        Column::number("Difference", text::signed, Pair::difference)
            .estimated(Pair::is_estimate)
            .width(170),
        Column::text("Unit", |pair: &Pair| pair.unit.clone()).width(110),
        Column::number("Change", text::signed_percent, Pair::change).estimated(Pair::is_estimate),
        Column::text("Group", |pair: &Pair| pair.group.clone()).width(130),
    ]
}

#[component]
pub fn Comparison(ComparisonProps { before, after }: &ComparisonProps) -> Html {
    let rows = use_memo((before.clone(), after.clone()), |_| {
        let [earlier, later] = [before, after].map(|run| run.analysis.covered());
        side_by_side(
            &Side {
                analysis: &before.analysis,
                metrics: &earlier,
                row: &before.row,
            },
            &Side {
                analysis: &after.analysis,
                metrics: &later,
                row: &after.row,
            },
        )
    });
    let columns = use_memo((), |()| columns());
    html! {
        <section>
            <h2>{"Side by side"}</h2>
            if rows.iter().all(|pair| pair.difference().is_none()) { {widgets::warning("No metric is known in both runs.")} }
            {for mismatch(&before.analysis, &after.analysis).map(|why| widgets::warning(format!("Take care: {why}.")))}
            if !rows.is_empty() { <Table<Pair> name="comparison" {rows} {columns} height="50vh" /> }
        </section>
    }
}
