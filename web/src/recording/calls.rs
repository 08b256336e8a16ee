//! A function's callers and callees, side by side.

use std::rc::Rc;

use pmuscope_shared::address::Spot;
use pmuscope_shared::report::Table;
use pmuscope_shared::report::stacks::Calls;
use yew::prelude::*;

use super::tables::Rows;
use crate::widgets::Same;

#[derive(PartialEq, Properties)]
pub struct CallTablesProps {
    pub calls: Same<Calls>,
    pub on_spot: Callback<Spot>,
}

/// Those that the call stacks have.
#[component]
pub fn CallTables(CallTablesProps { calls, on_spot }: &CallTablesProps) -> Html {
    let table = |table: &Table| table.clone().for_people();
    html! {
        <div class="columns calls">
            {section("callers", "Callers", table(&calls.callers), "No stack has a caller of it.", on_spot)}
            {section("callees", "Callees", table(&calls.callees), "No sample was taken in a function that it called.", on_spot)}
        </div>
    }
}

/// A table under its title, or the reason why it is `empty`.
pub fn section(
    name: &'static str,
    title: &str,
    table: Table,
    empty: &'static str,
    on_spot: &Callback<Spot>,
) -> Html {
    html! {
        <section>
            <h3>{title}</h3>
            <Rows {name} table={Rc::new(table)} {empty} height="190px" on_spot={on_spot.clone()} />
        </section>
    }
}
