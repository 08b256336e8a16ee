//! A recording of some seconds, taken from the live page.

use pmuscope_shared::run::api::{Receipt, RecordRequest};
use pmuscope_shared::text::shell_word;
use yew::prelude::*;

use super::api;
use super::request::{on_submit, use_action, use_open_run};
use crate::widgets::{CommandLine, Select};

#[derive(PartialEq, Properties)]
pub struct RecordFormProps {
    /// The process to record. If it is `None`, the whole machine is recorded.
    pub pid: Option<i32>,
    /// Whether the machine has hardware counters, and so may have branch records.
    pub hardware: bool,
    /// Whether `record --step` supports the machine's architecture.
    pub steps: bool,
}

#[component]
pub fn RecordForm(
    &RecordFormProps {
        pid,
        hardware,
        steps,
    }: &RecordFormProps,
) -> Html {
    let request = use_state(|| RecordRequest {
        seconds: 5.0,
        pid: None,
        branches: hardware,
    });
    let action = use_action();
    let open_run = use_open_run();
    let record = action.callback({
        let request = request.clone();
        async move |()| {
            let wanted = RecordRequest { pid, ..*request };
            let Receipt { id, .. } = api::post("record", &wanted).await?;
            open_run.emit(id);
            Ok(())
        }
    });

    let edit = |change: fn(&RecordRequest, String) -> RecordRequest| {
        let request = request.clone();
        Callback::from(move |text| request.set(change(&request, text)))
    };
    let kinds = vec![
        ("true".into(), "branch stacks".into()),
        ("false".into(), "sampled addresses".into()),
    ];
    let lengths: Vec<_> = [1, 5, 15, 60]
        .iter()
        .map(|seconds| (seconds.to_string(), format!("{seconds} s")))
        .collect();

    html! {
        <>
            <form class="toolbar record" onsubmit={on_submit(record)}>
                <Select
                    label="Or record"
                    options={kinds}
                    value={request.branches.to_string()}
                    on_change={edit(|it, text| RecordRequest { branches: text == "true", ..*it })}
                />
                <Select
                    label="for"
                    options={lengths}
                    value={request.seconds.to_string()}
                    on_change={edit(|it, text| RecordRequest { seconds: text.parse().unwrap_or(it.seconds), ..*it })}
                />
                <button>{if action.is_busy() { "Recording…" } else { "Record" }}</button>
            </form>
            {action.notice()}
            if steps && request.branches && (!hardware || action.has_failed()) {
                {stepping(pid, request.seconds)}
            }
        </>
    }
}

/// Shows the command that records by stepping. Stepping reads a program's memory, which a server's
/// users may not do, so the page can't start it.
fn stepping(pid: Option<i32>, seconds: f64) -> Html {
    let target = pid.map_or("-- ./program".into(), |pid| format!("-p {pid}"));
    let url = format!("{}?token=TOKEN", api::server_url());
    html! {
        <div class="stepping">
            <p class="muted">
                {"Without branch records, stepping gets branch stacks. Run this on the machine, with the server's token:"}
            </p>
            <CommandLine
                text={format!("pmuscope record --step --duration {seconds} --upload {} {target}", shell_word(&url))}
            />
        </div>
    }
}
