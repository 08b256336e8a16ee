//! The choice of what to count live.

use std::collections::BTreeSet;

use pmuscope_shared::run::api::{LiveRequest, Process, Processes};
use web_sys::HtmlElement;
use yew::prelude::*;

use super::api;
use super::completions::Completions;
use super::request::{on_submit, use_load};
use crate::catalog::WithCatalog;
use crate::widgets::{Select, on_text};

const INTERVALS_MS: [u64; 5] = [100, 250, 1000, 5000, 30_000];
const EACH_CPU: &str = "cpus";

/// Puts the text of one field into a request.
pub type Edit = fn(&mut LiveRequest, String);

#[derive(PartialEq, Properties)]
pub struct LiveFormProps {
    pub request: LiveRequest,
    /// The machine's CPU id.
    pub cpu: AttrValue,
    pub running: bool,
    /// Whether the machine has hardware counters.
    pub hardware: bool,
    /// Gets a field's edit, and its new text.
    pub on_edit: Callback<(Edit, String)>,
    /// Starts the collection, or stops it if it is running.
    pub on_toggle: Callback<()>,
}

#[component]
pub fn LiveForm(props: &LiveFormProps) -> Html {
    let request = &props.request;
    let (processes, _) = use_load((), Some(5000), async |(), last: Option<&Vec<Process>>| {
        // The order is kept, so that an open list does not move under the pointer.
        let Processes { processes: now } = api::get("processes").await?;
        let mut unlisted: BTreeSet<&Process> = now.iter().collect();
        let list: Vec<_> = last
            .into_iter()
            .flatten()
            .chain(&now)
            .filter(|it| unlisted.remove(it))
            .cloned()
            .collect();
        Ok(Some(list).filter(|list| last != Some(list)))
    });

    let edit = |edit: Edit| props.on_edit.reform(move |text| (edit, text));

    let processes = processes.and_then(Result::ok);
    let processes = processes.as_deref().map_or(&[][..], Vec::as_slice);
    let mut targets = vec![
        (String::new(), "the whole machine".into()),
        (EACH_CPU.into(), "each CPU".into()),
    ];
    targets.extend(
        processes
            .iter()
            .map(|it| (it.pid.to_string(), format!("{} ({})", it.name, it.pid))),
    );
    targets.extend(
        request
            .pid
            .filter(|&pid| processes.iter().all(|it| it.pid != pid))
            .map(|pid| (pid.to_string(), format!("process {pid}"))),
    );
    let target = request
        .pid
        .map_or(if request.per_cpu { EACH_CPU } else { "" }.into(), |pid| {
            pid.to_string()
        });

    let on_target = edit(|request, text| {
        request.pid = text.parse().ok();
        request.per_cpu = text == EACH_CPU;
    });
    let intervals: Vec<_> = INTERVALS_MS
        .iter()
        .map(|each| (each.to_string(), format!("{} s", *each as f64 / 1000.0)))
        .collect();
    let level = |level: u8| {
        (
            level.to_string(),
            if level == 0 {
                "off".into()
            } else {
                format!("to level {level}")
            },
        )
    };
    let levels: Vec<_> = (0..=6).map(level).collect();

    // The clock of a CPU runs while it is idle, so the whole machine's load needs other events.
    let (metric_example, event_example) = match (props.hardware, request.pid) {
        (true, _) => ("insn_per_cycle", "cycles,{branches,branch-misses}"),
        (false, Some(_)) => ("CPUs_utilized", "task-clock,page-faults"),
        (false, None) => ("cs_per_second", "user_time,system_time"),
    };

    // Ignore the second click of a double click, since the first has turned Stop into Start or
    // Start into Stop.
    let only_once = |click: MouseEvent| {
        if click.detail() > 1 {
            click.prevent_default();
        }
    };

    let toggle = use_node_ref();
    let on_toggle = props.on_toggle.reform({
        let toggle = toggle.clone();
        // Move the focus to the button, because the field that has it is about to be disabled.
        move |()| {
            if let Some(button) = toggle.cast::<HtmlElement>() {
                let _ = button.focus();
            }
        }
    });

    html! {
        <form onsubmit={on_submit(on_toggle)}>
            <fieldset class="toolbar" disabled={props.running}>
                <Select
                    label="Top-down"
                    options={levels}
                    value={request.topdown.unwrap_or(0).to_string()}
                    on_change={edit(|it, text| it.topdown = text.parse().ok().filter(|&level| level > 0))}
                />
                <NamesField
                    label="Metrics"
                    completions="metric-names"
                    example={metric_example}
                    names={request.metrics.join(",")}
                    on_change={edit(|it, text| it.metrics = list(text))}
                />
                <NamesField
                    label="Events"
                    completions="event-names"
                    example={event_example}
                    names={request.events.join(",")}
                    on_change={edit(|it, text| it.events = list(text))}
                />
            </fieldset>
            <div class="toolbar">
                <fieldset class="toolbar" disabled={props.running}>
                    <Select label="Measure" options={targets} value={target} on_change={on_target} />
                    <Select
                        label="Every"
                        options={intervals}
                        value={request.interval_ms.unwrap_or(1000).to_string()}
                        on_change={edit(|it, text| it.interval_ms = text.parse().ok())}
                    />
                </fieldset>
                <button class="primary" ref={toggle} onclick={only_once}>
                    {if props.running { "Stop" } else { "Start" }}
                </button>
            </div>
            <div hidden=true>
                <WithCatalog>
                    <Completions
                        id="metric-names"
                        cpu={&props.cpu}
                        metrics=true
                        typed={request.metrics.join(",")}
                    />
                    <Completions
                        id="event-names"
                        cpu={&props.cpu}
                        metrics=false
                        typed={request.events.join(",")}
                    />
                </WithCatalog>
            </div>
        </form>
    }
}

#[derive(PartialEq, Properties)]
struct NamesFieldProps {
    label: &'static str,
    /// The id of the list that completes a name.
    completions: &'static str,
    example: &'static str,
    names: AttrValue,
    on_change: Callback<String>,
}

/// A field for names that are separated by commas.
#[component]
fn NamesField(props: &NamesFieldProps) -> Html {
    html! {
        <label class="grow">
            <span class="muted">{props.label}</span>
            <input
                class="grow mono"
                name={props.label.to_lowercase()}
                list={props.completions}
                autocomplete="off"
                placeholder={props.example}
                spellcheck="false"
                value={&props.names}
                oninput={on_text(props.on_change.clone())}
            />
        </label>
    }
}

/// A field's text as the one list that it is, or as none.
fn list(text: String) -> Vec<String> {
    Vec::from_iter(Some(text).filter(|text| !text.trim().is_empty()))
}
