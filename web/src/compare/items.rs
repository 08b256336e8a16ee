//! The tables of functions, of their cycles, and of branches.

use std::rc::Rc;

use pmuscope_shared::compare::{Comparison, ItemChange, ProfileChanges, percent_text};
use pmuscope_shared::statistics::Verdict;
use pmuscope_shared::text;
use yew::prelude::*;

use super::choices::{Choices, Tab};
use super::interval::{self, Shift};
use crate::route::use_query;
use crate::widgets::{Column, Same, Table};

#[derive(PartialEq, Properties)]
pub struct ItemsProps {
    pub comparison: Same<Comparison>,
    pub tab: Tab,
    /// The index of the function whose lines are shown.
    pub selected: Option<usize>,
}

#[component]
pub fn Items(
    ItemsProps {
        comparison,
        tab,
        selected,
    }: &ItemsProps,
) -> Html {
    let choices = use_query::<Choices>();
    let table = use_memo((comparison.clone(), *tab), |(comparison, tab)| {
        let profile = comparison.profile.as_ref()?;
        let (name, rows, columns) = match tab {
            Tab::Cycles => (
                "cycles",
                &profile.cycles[..],
                branch_columns("Function", "Cycles an instruction", text::number),
            ),
            Tab::Branches => (
                "branches",
                &profile.branches[..],
                branch_columns("Branch", "Mispredicted", text::percent),
            ),
            _ => (
                "functions",
                profile.sampled_functions(),
                function_columns(profile),
            ),
        };
        Some((name, Rc::new(rows.to_vec()), Rc::new(columns)))
    });
    let Some((name, rows, columns)) = (*table).clone() else {
        return Html::default();
    };

    let on_select = (*tab == Tab::Functions).then(|| {
        let rows = rows.clone();
        choices.replace(move |it, at: usize| {
            it.function = Some(rows[at].name.clone());
            it.module.clone_from(&rows[at].module);
        })
    });
    html! {
        <Table<ItemChange>
            key={name}
            name={format!("changed {name}")}
            {rows}
            {columns}
            {on_select}
            selected={*selected}
            height="40vh"
        />
    }
}

/// The columns that every table has after its amounts.
fn judgement() -> Vec<Column<ItemChange>> {
    let shift = |item: &ItemChange| Shift {
        change: item.change,
        interval: item.interval(),
        verdict: item.verdict,
    };
    let verdict = |item: &ItemChange| match item.verdict {
        Verdict::Unclear if item.flagged => item.share_verdict,
        verdict => verdict,
    };

    let mut columns = Vec::from(interval::columns(shift, "new"));
    columns.extend([
        Column::text("Share", ItemChange::shares_text).width(126),
        Column::text("Verdict", ItemChange::verdict_text)
            .view(move |item| interval::verdict(item.verdict_text(), verdict(item)))
            .width(104),
        Column::text("Module", |item: &ItemChange| {
            item.module.clone().unwrap_or_default()
        })
        .width(130),
    ]);
    columns
}

fn function_columns(profile: &ProfileChanges) -> Vec<Column<ItemChange>> {
    let unit = profile.readable_unit();
    let side = |title: &str, weight: fn(&ItemChange) -> f64| {
        let factor = unit.factor;
        let title = format!("{title}, {}", unit.name)
            .trim_end_matches([',', ' '])
            .to_owned();
        Column::number(title, text::number, move |item| Some(weight(item) * factor))
    };

    let mut columns = vec![Column::text("Function", |item: &ItemChange| item.name.clone()).mono()];
    if profile
        .functions
        .iter()
        .any(|function| function.explains.is_some())
    {
        let part = |part: f64| percent_text(part).trim_start_matches('+').into();
        columns.push(Column::number("Explains", part, |item: &ItemChange| item.explains).width(84));
    }
    columns.extend([
        side("Before", |item| item.before),
        side("After", |item| item.after),
    ]);
    columns.extend(judgement());
    columns
}

fn branch_columns(
    name: &'static str,
    rate: &'static str,
    write_rate: fn(f64) -> String,
) -> Vec<Column<ItemChange>> {
    let mut columns = vec![
        Column::text(name, |item: &ItemChange| item.name.clone()).mono(),
        Column::text(rate, move |item: &ItemChange| item.rates_text(write_rate)).width(160),
    ];
    columns.extend(judgement());
    columns
}
