//! A comparison's headline, warnings, times, counts and metrics.

use std::rc::Rc;

use pmuscope_shared::compare::{Change, Comparison, Kind};

use pmuscope_shared::text;
use yew::prelude::*;

use super::interval::{self, Shift};
use crate::widgets::{self, Column, Same, Table, save_file, with_code};

/// The most names that a sentence lists.
const MAX_NAMES: usize = 30;
/// Those of each table of a profile, in the saved text.
const MARKDOWN_ROWS: usize = 12;

#[derive(PartialEq, Properties)]
pub struct ChangesProps {
    pub comparison: Same<Comparison>,
    /// What goes between the headline and the table.
    #[prop_or_default]
    pub children: Html,
}

#[component]
pub fn Changes(
    ChangesProps {
        comparison,
        children,
    }: &ChangesProps,
) -> Html {
    let rows = use_memo(comparison.clone(), |it| it.changes.clone());
    let columns = use_memo((), |()| columns());
    let save = {
        let comparison = comparison.clone();
        move |_| {
            save_file(
                "comparison.md",
                "text/markdown",
                comparison.to_markdown(MARKDOWN_ROWS).as_bytes(),
            )
        }
    };

    let noun = comparison.repeat_noun();
    let verdict = comparison.main_change().map(|main| main.verdict.name());
    let unpaired = comparison.unpaired_sentences(MAX_NAMES);
    let of_profile = comparison.profile.iter().flat_map(|profile| &profile.notes);
    html! {
        <section class="changes">
            <div class={classes!("headline", verdict)}>
                <p role="status">{with_code(&comparison.headline())}</p>
                <p class="muted">
                    {"Before: "}
                    <b>{&comparison.before.name}</b>
                    {", "}
                    {comparison.before.repeats_text(noun)}
                    {". After: "}
                    <b>{&comparison.after.name}</b>
                    {", "}
                    {comparison.after.repeats_text(noun)}
                    {"."}
                </p>
                <button class="small" onclick={save}>{"Save Markdown"}</button>
            </div>
            {for comparison.warnings.iter().map(|warning| widgets::warning(warning.as_str()))}
            {children.clone()}
            if !rows.is_empty() {
                <h2>{"Times, counts and metrics"}{comparison.basis.suffix()}</h2>
                <Table<Change> name="comparison" rows={Rc::clone(&rows)} {columns} height="60vh" />
            }
            <ul class="notes muted">
                for note in unpaired.iter().chain(&comparison.notes).chain(of_profile) {
                    <li>{with_code(note)}</li>
                }
            </ul>
        </section>
    }
}

fn columns() -> Vec<Column<Change>> {
    let name = |change: &Change| {
        let depth = change.level.unwrap_or(1) - 1;
        html! {
            <span style={format!("padding-left:{}px", u32::from(depth) * 14)}>
                {&change.name}
            </span>
        }
    };
    // A saved file has the values in the unit of its column, and people see a handier one.
    let side = |title: &'static str, value: fn(&Change) -> f64| {
        Column::number(title, text::number, move |change| Some(value(change)))
            .estimated(|change: &Change| change.estimate)
            .view(move |change| {
                change
                    .readable_unit()
                    .write(value(change), change.estimate)
                    .into()
            })
            .width(135)
    };
    let shift = |change: &Change| Shift {
        change: change.change,
        interval: change.interval(),
        verdict: change.verdict,
    };
    let verdict = |change: &Change| change.verdict_text().to_owned();
    let kind = |change: &Change| match change.kind {
        Kind::Time => "time",
        Kind::Count => "count",
        Kind::TopDown => "top-down",
        _ => "metric",
    };

    let mut columns = vec![
        Column::text("Name", |change: &Change| change.name.clone())
            .mono()
            .view(name),
    ];
    // The change comes first, since a phone shows only two columns.
    columns.extend(interval::columns(shift, "from 0"));
    columns.extend([
        Column::text("Verdict", verdict)
            .view(move |change| interval::verdict(verdict(change), change.verdict))
            .width(80),
        side("Before", |change| change.before),
        side("After", |change| change.after),
        Column::text("Unit", |change: &Change| change.unit.clone())
            .view(|change| change.readable_unit().name.into())
            .width(120),
        Column::text("Kind", move |change| kind(change).into()).width(84),
    ]);
    columns
}
