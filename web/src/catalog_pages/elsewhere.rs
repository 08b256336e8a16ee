//! One name on every CPU that has it: which definition a page shows, and how the others differ.

use std::rc::Rc;

use pmuscope_shared::catalog::{CatalogError, Difference, Hit, Kind, Model, is_core_pmu};
use yew::prelude::*;

use crate::catalog::catalog;
use crate::catalog::links::{Item, item_href};
use crate::route::Route;
use crate::widgets::{self, Column, Table};

/// A definition on one model.
pub type Use = (&'static Model, Hit<'static>);

/// Every use of a name, in order of model.
pub fn uses(kind: Kind, name: &str) -> Result<Vec<Use>, CatalogError> {
    let hits: Vec<Hit> = match kind {
        Kind::Event => catalog()
            .find_events(None, name)?
            .into_iter()
            .map(Hit::Event)
            .collect(),
        Kind::Metric => catalog()
            .find_metrics(None, name)?
            .into_iter()
            .map(Hit::Metric)
            .collect(),
    };
    let mut uses: Vec<Use> = hits
        .into_iter()
        .flat_map(|hit| hit.models().into_iter().map(move |model| (model, hit)))
        .collect();
    uses.sort_by_key(|(model, hit)| {
        (
            model.index,
            hit.pmu() != "cpu_core",
            !is_core_pmu(hit.pmu()),
            hit.pmu(),
        )
    });
    Ok(uses)
}

/// The use that `item` asks for or else the nearest, and a word if that is on another CPU.
pub fn chosen(uses: &[Use], item: &Item) -> Option<(Use, Html)> {
    let wanted = catalog().model(&item.cpu).ok();
    let found = *uses
        .iter()
        .min_by_key(|(model, hit)| (Some(*model) != wanted, hit.pmu() != item.pmu))?;
    let is_elsewhere = |wanted: &&Model| *wanted != found.0 && found.0.architecture() != "common";
    let word = |wanted: &Model| {
        widgets::warning(format!(
            "{} does not have this. It is shown for {}.",
            wanted.title(),
            found.0.title()
        ))
    };
    Some((
        found,
        wanted.filter(is_elsewhere).map(word).unwrap_or_default(),
    ))
}

pub fn not_found(name: &str) -> Html {
    html! {
        <>
            <h1 class="mono">{name}</h1>
            <p>
                {"No CPU's tables have this name. The kernel has events of its own, which it lists under /sys/bus/event_source/devices."}
            </p>
            <p>
                <a href={Route::Catalog.href_with(&[("q", name)])}>
                    {"Search the catalog for it"}
                </a>
            </p>
        </>
    }
}

struct Row {
    model: &'static Model,
    hit: Hit<'static>,
    differences: Vec<Difference>,
}

impl Row {
    fn difference(&self, field: &str) -> Option<&Difference> {
        self.differences
            .iter()
            .find(|difference| difference.field == field)
    }
}

/// The other uses, with what differs from `shown` marked.
pub fn table(uses: &[Use], (model, hit): Use) -> Result<Html, CatalogError> {
    let others = uses
        .iter()
        .filter(|(other, its)| *other != model || its.pmu() != hit.pmu());
    let rows = others.map(|&(model, other)| {
        Ok(Row {
            model,
            hit: other,
            differences: hit.differences(&other)?,
        })
    });
    let rows = rows.collect::<Result<Vec<_>, CatalogError>>()?;

    let link = |row: &Row| {
        let href = item_href(row.hit.kind(), &row.model.id, row.hit.pmu(), row.hit.name());
        html! { <a {href}>{row.model.title()}</a> }
    };
    let differing = |row: &Row| {
        let fields = row.differences.iter().map(|difference| difference.field);
        if row.differences.is_empty() {
            "nothing".into()
        } else {
            Vec::from_iter(fields).join(", ")
        }
    };
    let mut columns = vec![
        Column::text("CPU", |row: &Row| row.model.title())
            .view(link)
            .width(210),
        Column::text("PMU", |row: &Row| row.hit.pmu().into()).width(110),
        Column::text("Differs in", differing).width(210),
    ];

    for (field, own) in hit
        .fields()?
        .into_iter()
        .filter(|(field, _)| !["deprecated", "unit"].contains(field))
    {
        let value = move |row: &Row| {
            row.difference(field)
                .map_or(own.clone(), |difference| difference.after.clone())
        };
        let unchanged = value.clone();
        let view = move |row: &Row| match row.difference(field) {
            Some(difference) => marked(&difference.after, &difference.before),
            None => html! { <span class="muted">{unchanged(row)}</span> },
        };
        let column = Column::text(field[..1].to_uppercase() + &field[1..], value).view(view);
        columns.push(match field {
            "description" => column,
            "counters" | "errata" => column.width(120),
            _ => column.mono(),
        });
    }

    Ok(html! {
        <>
            <h2>{"Other CPUs that have it"}</h2>
            if rows.is_empty() {
                <p class="muted">{"No other CPU has this name."}</p>
            } else {
                <Table<Row> name="other CPUs" rows={Rc::new(rows)} columns={Rc::new(columns)} />
            }
        </>
    })
}

/// `text`, with the words and terms that `other` lacks marked. If it only lacks some of the
/// other's, all of it is.
pub fn marked(text: &str, other: &str) -> Html {
    let is_gap = |c: char| c.is_whitespace() || ",()".contains(c);
    let is_new = |word: &&str| !word.is_empty() && !other.split(is_gap).any(|known| known == *word);
    if !text.split(is_gap).any(|word| is_new(&word)) {
        return html! { <mark>{if text.is_empty() { "none" } else { text }}</mark> };
    }
    let part = |part: &str| match part.trim_end_matches(is_gap) {
        word if is_new(&word) => html! {
            <>
                <mark>{word}</mark>
                {&part[word.len()..]}
            </>
        },
        _ => part.into(),
    };
    text.split_inclusive(is_gap).map(part).collect()
}
