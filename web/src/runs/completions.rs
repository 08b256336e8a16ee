//! Names from the catalog, offered as the user types a list.

use std::collections::BTreeSet;

use pmuscope_shared::counters::{CatalogTable, EventTable, generic_event_names};
use yew::prelude::*;

use crate::catalog::{catalog, graph};

const MAX_OFFERED: usize = 40;

#[derive(PartialEq, Properties)]
pub struct CompletionsProps {
    /// The id that an input's `list` names.
    pub id: AttrValue,
    /// The machine's CPU id.
    pub cpu: AttrValue,
    /// Whether to offer metrics and their groups instead of events.
    pub metrics: bool,
    pub typed: AttrValue,
}

/// A `<datalist>` that completes the last name of `typed`. It must stand inside `WithCatalog`.
#[component]
pub fn Completions(
    CompletionsProps {
        id,
        cpu,
        metrics,
        typed,
    }: &CompletionsProps,
) -> Html {
    let names = use_memo((cpu.clone(), *metrics), |(cpu, metrics)| {
        let table = CatalogTable::for_id(Some(catalog()), cpu);
        match graph(table.model) {
            Ok(graph) if *metrics => {
                let names = graph
                    .metrics()
                    .flat_map(|id| graph[id].groups.iter().chain([&graph[id].name]));
                names
                    .cloned()
                    .collect::<BTreeSet<_>>()
                    .into_iter()
                    .collect()
            }
            _ => generic_event_names()
                .chain(table.names())
                .collect::<Vec<_>>(),
        }
    });

    let (before, last) = typed.split_at(typed.rfind([',', '{']).map_or(0, |mark| mark + 1));
    let last = last.trim().to_lowercase();
    html! {
        <datalist {id}>
            for name in names.iter().filter(|name| name.to_lowercase().contains(&last)).take(MAX_OFFERED) {
                <option value={format!("{before}{name}")} />
            }
        </datalist>
    }
}
