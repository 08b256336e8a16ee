//! One side's panel: what it holds, and the ways to add to it.

use std::collections::BTreeSet;

use pmuscope_shared::run::api::Entry;
use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

use super::choices::{Choices, SIDES};
use super::inputs::{Files, Item, LABEL, keep};
use crate::metrics::input_notices;
use crate::recording::open_files;
use crate::route::use_query;
use crate::runs::{Trouble, entry_text};
use crate::widgets::{FileDrop, Same, Select, info, on_text};

#[derive(PartialEq, Properties)]
pub struct SidePanelProps {
    /// 0 for before.
    pub side: usize,
    /// `None` while they are loaded.
    pub files: Option<Same<Files>>,
    /// What the server has, the newest first.
    pub stored: Vec<Entry>,
    pub retry: Callback<()>,
}

#[component]
pub fn SidePanel(
    SidePanelProps {
        side,
        files,
        stored,
        retry,
    }: &SidePanelProps,
) -> Html {
    let side = *side;
    let choices = use_query::<Choices>();
    let navigator = use_navigator().expect("pages are inside the router");
    let add = choices.push(move |it, id| it.add(side, id));
    let paste = add.filter_reform(|text: String| {
        let parts = js_sys::Array::of1(&text.as_str().into());
        let file = File::new_with_str_sequence(&parts, "pasted text").ok();
        Some(keep(vec![file.filter(|_| !text.trim().is_empty())?]))
    });

    let item = |item: &Item| {
        let mut rest = choices.ids(side);
        rest.retain(|id| *id != item.id);
        let remove = choices.push(move |it, _: MouseEvent| it.set_ids(side, &rest));
        html! {
            <li>
                <span class="name">{&item.name}</span>
                <button
                    class="small"
                    aria-label={format!("Remove {}", item.name)}
                    onclick={remove}
                >
                    {"Remove"}
                </button>
                if let Some(error) = &item.problem {
                    <Trouble error={error.clone()} {retry} />
                }
            </li>
        }
    };
    let open = files
        .as_ref()
        .filter(|files| !files.recordings.is_empty())
        .map(|files| {
            let all = [&files.recordings[..], &files.others].concat();
            html! {
                <button onclick={move |_| open_files(&navigator, all.clone())}>
                    {"Open its profile"}
                </button>
            }
        });

    let title = SIDES[side];
    let is_empty = choices.ids(side).is_empty();
    html! {
        <section class="panel side" data-side={title} aria-label={title}>
            <h2>{title}</h2>
            if let Some(files) = files {
                <ul class="inputs">{for files.items.iter().map(item)}</ul>
                {input_notices(&files.counts)}
                if files.recordings.is_empty() && !files.others.is_empty() {
                    {info("Binaries and sources are used once this side has a perf.data.")}
                }
            } else if !is_empty {
                <p class="muted" role="status">{"Loading…"}</p>
            }
            <div class="toolbar">
                <FileDrop compact=true multiple=true on_files={add.reform(keep)}>
                    {"Add files"}
                </FileDrop>
                if !stored.is_empty() {
                    <Select label="Add stored" options={options(stored)} value="" on_change={&add} />
                }
                {open}
            </div>
            <textarea
                rows={if is_empty { "5" } else { "1" }}
                wrap="off"
                spellcheck="false"
                value=""
                aria-label={format!("The output of perf stat, {}", title.to_lowercase())}
                placeholder="Or paste the output of perf stat"
                onpaste={pasted(paste.clone())}
                onchange={on_text(Callback::from(move |text| _ = paste.emit(text)))}
            />
        </section>
    }
}

/// Takes a paste at once. What is typed is taken when the field is left.
fn pasted(take: Callback<String, Option<()>>) -> Callback<Event> {
    Callback::from(move |event: Event| {
        let clipboard =
            js_sys::Reflect::get(&event, &"clipboardData".into()).map(web_sys::DataTransfer::from);
        if let Ok(text) = clipboard.and_then(|clipboard| clipboard.get_data("text/plain")) {
            event.prevent_default();
            take.emit(text);
        }
    })
}

/// Each label, and then each run.
fn options(stored: &[Entry]) -> Vec<(String, String)> {
    let labels = BTreeSet::from_iter(stored.iter().flat_map(Entry::label_texts));
    let labels = labels
        .into_iter()
        .map(|label| (format!("{LABEL}{label}"), format!("all with {label}")));
    let runs = stored
        .iter()
        .map(|entry| (entry.id.clone(), entry_text(entry)));
    [(String::new(), "choose…".into())]
        .into_iter()
        .chain(labels)
        .chain(runs)
        .collect()
}
