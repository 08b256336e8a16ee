//! What the address of the Trends page holds, and the controls that change it.

use pmuscope_shared::fleet::{Per, Trend};
use yew::prelude::*;

use crate::route::Query;
use crate::widgets::Select;

/// The parameters of `GET api/trend` that choose the runs, but for their time.
const FILTERS: [&str; 7] = ["label", "host", "cpu", "kernel", "catalog", "kind", "q"];
const OTHERS: [&str; 5] = ["since", "until", "by", "per", "of"];

const SPANS: [(&str, &str); 5] = [
    ("", "all time"),
    ("1h", "the last hour"),
    ("24h", "the last day"),
    ("7d", "the last week"),
    ("30d", "the last 30 days"),
];
const BASES: [(Per, &str, &str); 3] = [
    (Per::Run, "run", "for each run"),
    (Per::Second, "second", "for each second"),
    (Per::Share, "share", "functions as shares"),
];

/// The address has the parameters of the API, under the same names.
pub type Choices = Vec<(String, String)>;

pub fn get<'a>(choices: &'a Choices, name: &str) -> &'a str {
    let found = choices.iter().find(|(key, _)| key == name);
    found.map_or("", |(_, value)| value)
}

pub fn set(choices: &mut Choices, name: &str, value: String) {
    choices.retain(|(key, _)| key != name);
    choices.push((name.into(), value));
}

/// Narrows the choice of runs to those that have `label` too.
pub fn add_label(choices: &mut Choices, label: &str) {
    let labels = format!("{},{label}", get(choices, "label"));
    set(choices, "label", labels.trim_matches(',').into());
}

fn query_of(choices: &Choices, names: &[&str]) -> String {
    let mut own = choices.clone();
    own.retain(|(key, value)| names.contains(&key.as_str()) && !value.is_empty());
    serde_urlencoded::to_string(own).expect("these are pairs of text")
}

/// The query that asks for the trend.
pub fn trend_query(choices: &Choices) -> String {
    query_of(choices, &[&FILTERS[..], &OTHERS].concat())
}

/// The query that lists its runs.
pub fn runs_query(choices: &Choices) -> String {
    query_of(choices, &[&FILTERS[..], &OTHERS[..2]].concat())
}

pub fn has_filter(choices: &Choices) -> bool {
    !runs_query(choices).is_empty()
}

pub fn controls(choices: &Query<Choices>, trend: Option<&Trend>) -> Html {
    let select = |label: &'static str, name: &'static str, mut options: Choices, value: &str| {
        if options.iter().all(|(offered, _)| offered != value) {
            options.push((value.into(), value.into()));
        }
        let on_change = choices.push(move |it, value| set(it, name, value));
        html! { <Select {label} {options} value={value.to_owned()} {on_change} /> }
    };
    let offered = |first: &str, texts: Option<&Vec<String>>| {
        let texts = texts
            .into_iter()
            .flatten()
            .map(|it| (it.clone(), it.clone()));
        Vec::from_iter([(String::new(), first.into())].into_iter().chain(texts))
    };

    let spans = SPANS.map(|(value, title)| (value.into(), title.into()));
    let bases = BASES.map(|(_, value, title)| (value.into(), title.into()));
    let per = trend.and_then(|trend| BASES.iter().find(|basis| basis.0 == trend.per));
    let labels = offered("choose…", trend.map(|it| &it.labels));
    html! {
        <div class="toolbar run-filters">
            {select("Runs of", "since", spans.into(), get(choices, "since"))}
            {select("Over", "by", offered("time", trend.map(|it| &it.label_keys)), get(choices, "by"))}
            if let Some((_, value, _)) = per {
                {select("Values", "per", bases.into(), value)}
            }
            if labels.len() > 1 {
                <Select
                    label="Only with"
                    options={labels}
                    value=""
                    on_change={choices.push(|it, label: String| add_label(it, &label))}
                />
            }
            {filter_buttons(choices)}
        </div>
    }
}

/// Each filter that is in force, as a button that removes it.
fn filter_buttons(choices: &Query<Choices>) -> Html {
    let mut buttons = Vec::new();
    for name in FILTERS.into_iter().chain(["until"]) {
        let value = get(choices, name);
        let parts = Vec::from_iter(value.split(|letter| letter == ',' && name == "label"));
        for part in parts.iter().filter(|part| !part.is_empty()) {
            let rest = Vec::from_iter(parts.iter().copied().filter(|it| it != part)).join(",");
            let onclick = choices.push(move |it, _: MouseEvent| set(it, name, rest.clone()));
            let text = if name == "label" {
                part.to_string()
            } else {
                format!("{name}: {part}")
            };
            buttons.push(html! {
                <button
                    class="small filter"
                    aria-label={format!("Remove the filter {text}")}
                    {onclick}
                >
                    {&text}
                    {" ✕"}
                </button>
            });
        }
    }
    buttons.into_iter().collect()
}
