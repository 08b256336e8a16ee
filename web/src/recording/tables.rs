//! Any of the worker's tables.

use std::rc::Rc;

use pmuscope_shared::address::{ModuleId, Spot};
use pmuscope_shared::report::stacks::StackView;
use pmuscope_shared::report::{self, AnyView, Row, Style, View};
use pmuscope_shared::text::thousands;
use yew::prelude::*;

use super::choices::Choices;
use super::engine::{Engine, use_answer, when_answered};
use super::protocol::Request;
use crate::route::use_query;
use crate::widgets::{Column, Table, error, save_file};

/// The page parses and sorts this many rows without a pause that anyone notices.
const MAX_ROWS: usize = 10_000;
/// In pixels, as in recording.css.
const NARROW: i32 = 640;

#[derive(PartialEq, Properties)]
pub struct AnswersProps {
    pub engine: Engine,
    pub view: AnyView,
    pub module: Option<ModuleId>,
    pub height: AttrValue,
    /// Gets the code that a row tells of, when the row is chosen.
    pub on_spot: Option<Callback<Spot>>,
}

/// Asks for a table and shows it.
#[component]
pub fn Answers(
    AnswersProps {
        engine,
        view,
        module,
        height,
        on_spot,
    }: &AnswersProps,
) -> Html {
    // The table of modules is where one is chosen, so it always lists them all.
    let lists_modules = matches!(
        view,
        AnyView::Branches(View::Modules) | AnyView::Stacks(StackView::Modules)
    );
    let scope = module.filter(|_| !lists_modules);
    let answer = use_answer::<report::Table>(engine, Request::Table(*view, scope, MAX_ROWS));

    let failure = use_state(|| None);
    let save_all = {
        let engine = engine.clone();
        let view = *view;
        let failure = failure.setter();
        move |_| {
            let failure = failure.clone();
            engine.ask(
                &Request::Csv(view, scope),
                &[],
                move |csv: Result<String, String>| {
                    failure.set(
                        csv.map(|csv| {
                            save_file(&format!("{}.csv", view.name()), "text/csv", csv.as_bytes())
                        })
                        .err(),
                    );
                },
            );
        }
    };

    when_answered(answer, |table| {
        let is_chosen =
            |row: &Row| lists_modules && row.spot.is_some_and(|spot| Some(spot.module) == *module);
        let selected = table.rows.iter().position(is_chosen);
        html! {
            <>
                <Rows
                    empty={view.why_empty()}
                    name={view.name()}
                    table={table.clone()}
                    {height}
                    on_spot={on_spot.clone()}
                    {selected}
                />
                if table.rows.len() < table.total {
                    <p class="muted">
                        {format!("These are the first {} of {}. ", thousands(MAX_ROWS as u64), thousands(table.total as u64))}
                        <button class="link" onclick={save_all}>{"Save all as CSV"}</button>
                    </p>
                }
                {failure.as_ref().map(|message: &String| error(message.clone()))}
            </>
        }
    })
}

#[derive(PartialEq, Properties)]
pub struct RowsProps {
    pub name: AttrValue,
    pub table: Rc<report::Table>,
    /// What to say if it has no rows.
    pub empty: AttrValue,
    pub height: AttrValue,
    pub on_spot: Option<Callback<Spot>>,
    #[prop_or_default]
    pub selected: Option<usize>,
}

/// Shows a table that is at hand.
#[component]
pub fn Rows(
    RowsProps {
        name,
        table,
        empty,
        height,
        on_spot,
        selected,
    }: &RowsProps,
) -> Html {
    let query = use_query::<Choices>();
    let order = query.order_of(name);
    let order = order.map(|(title, descends)| (AttrValue::from(title.to_owned()), descends));
    let on_order = query.replace({
        let name = name.clone();
        move |choices, (title, descends): (AttrValue, bool)| {
            choices.sort_by(&name, &title, descends)
        }
    });

    let rows = use_memo(table.clone(), |table| table.rows.clone());
    let columns = use_memo(table.columns.clone(), |columns| {
        let mut columns: Vec<_> = columns.iter().enumerate().collect();
        // A phone has room for two columns, and the second must then tell what the row is of.
        let function = columns
            .iter()
            .position(|(_, (title, _))| title == "Function");
        let name = function.or(columns
            .iter()
            .position(|(_, (_, style))| *style == Style::Text));
        if let Some(name @ 2..) =
            name.filter(|_| gloo_utils::document_element().client_width() < NARROW)
        {
            columns[1..=name].rotate_right(1);
        }
        columns.into_iter().map(column).collect::<Vec<_>>()
    });

    let on_select = on_spot.clone().map(|on_spot| {
        let rows = rows.clone();
        Callback::from(move |row: usize| {
            if let Some(spot) = rows[row].spot {
                on_spot.emit(spot);
            }
        })
    });

    html! {
        if rows.is_empty() {
            <p class="muted">{empty}</p>
        } else {
            <Table<Row>
                {name}
                {rows}
                {columns}
                {height}
                {on_select}
                {order}
                {on_order}
                selected={*selected}
            />
        }
    }
}

fn column((at, (title, style)): (usize, &(String, Style))) -> Column<Row> {
    let title = title.clone();
    let style = *style;
    if let Some(format) = style.number_format() {
        let width = (title.len() as u32 * 8 + 30).max(92);
        return Column::number(title, format, move |row: &Row| row.cells[at].number()).width(width);
    }
    let is_module = title == "Module";
    let column = Column::text(title, move |row: &Row| row.cells[at].written(style));
    match style {
        // Beside a function's name, which may be long, its module gets no more room than it needs.
        Style::Text if is_module => column.width(170),
        Style::Code => column.mono().width(150),
        Style::Short => column.width(105),
        _ => column,
    }
}
