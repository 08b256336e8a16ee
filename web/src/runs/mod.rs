//! The dashboard: stored runs, a dropped run, and this machine live.

pub mod api;
mod chart;
mod completions;
mod counters;
mod file;
mod heading;
mod list;
mod listing;
mod live;
mod live_form;
mod live_keep;
mod live_record;
mod merged;
mod metrics;
mod notices;
mod pin;
mod plan;
mod request;
mod stored;
mod token;
mod view;

pub use counters::Totals;
pub use list::RunsPage;
pub use live::LivePage;
pub use notices::{Trouble, loading};
pub use plan::MetricPlan;
use pmuscope_shared::run::api::Entry;
pub use request::use_load;
pub use stored::{RunPage, stored_id};
use yew::prelude::*;

/// A time in milliseconds since 1970, on the reader's clock: `2026-03-14 09:26:53`.
pub fn local_time(milliseconds: u64) -> String {
    let date = js_sys::Date::new(&(milliseconds as f64).into());
    let year = date.get_full_year();
    let month = date.get_month() + 1;
    let day = date.get_date();
    format!(
        "{year}-{month:02}-{day:02} {:02}:{:02}:{:02}",
        date.get_hours(),
        date.get_minutes(),
        date.get_seconds()
    )
}

/// The most runs that a drop-down list offers.
pub const MAX_LISTED: usize = 200;

/// Describes a stored run in one line. Its labels come first, since they are what distinguishes
/// builds.
pub fn entry_text(entry: &Entry) -> String {
    let labels = entry
        .label_texts()
        .map(|label| label + " · ")
        .collect::<String>();
    let time = local_time(entry.received_ms);
    format!("{labels}{} ({}, {time})", entry.name, entry.host.hostname)
}

fn badges(labels: impl Iterator<Item = String>) -> Html {
    let badge = |label: String| {
        html! { <span class="badge" title={label.clone()}>{label}</span> }
    };
    html! { <span class="labels">{for labels.map(badge)}</span> }
}
