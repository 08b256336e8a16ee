//! The addresses of events and metrics.

use pmuscope_shared::catalog::{Hit, Kind};
use pmuscope_shared::metric::event_base_name;
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use crate::route::Route;

/// The query of an event's or a metric's page. An empty CPU or PMU means the first that has the
/// name.
#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Item {
    /// A model or a CPU id.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cpu: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub pmu: String,
    pub name: String,
}

/// The `href` of an event's or a metric's page.
pub fn item_href(kind: Kind, cpu: &str, pmu: &str, name: &str) -> String {
    let pmu = if pmu == "cpu" { "" } else { pmu };
    let item = Item {
        cpu: cpu.into(),
        pmu: pmu.into(),
        name: name.into(),
    };
    if kind == Kind::Event {
        Route::Event
    } else {
        Route::Metric
    }
    .href_with(&item)
}

pub fn hit_link(hit: &Hit, cpu: &str) -> Html {
    html! {
        <a class="mono" href={item_href(hit.kind(), cpu, hit.pmu(), hit.name())}>{hit.name()}</a>
    }
}

/// A link to the catalog for an event as perf spells it, such as `cpu_core/A.B,cmask=1/u`. Raw
/// terms stay text.
pub fn event_link(cpu: &str, spelling: &str) -> Html {
    match event_base_name(spelling) {
        Some((pmu, name)) => {
            html! { <a class="mono" href={item_href(Kind::Event, cpu, &pmu, &name)}>{spelling}</a> }
        }
        None => html! { <span class="mono">{spelling}</span> },
    }
}
