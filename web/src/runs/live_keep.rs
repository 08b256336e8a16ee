//! Stores a live collection that has stopped.

use pmuscope_shared::run::api::{Receipt, Rename};
use yew::prelude::*;

use super::api;
use super::request::{on_submit, use_action, use_open_run};
use crate::route::Route;
use crate::widgets::on_text;

#[derive(PartialEq, Properties)]
pub struct KeepProps {
    /// The collection that is shown. The server may by now have another.
    pub serial: u64,
    /// The id of the run that it has been stored as.
    pub kept_as: Option<String>,
}

#[component]
pub fn Keep(KeepProps { serial, kept_as }: &KeepProps) -> Html {
    let name = use_state(String::new);
    let action = use_action();
    let open_run = use_open_run();
    if let Some(id) = kept_as.clone() {
        let href = Route::Run { id }.href();
        return html! {
            <p class="kept">
                {"This collection has been kept as "}
                <a {href}>{"a run"}</a>
                {"."}
            </p>
        };
    }

    let path = format!("live/keep?serial={serial}");
    let keep = action.callback({
        let name = name.clone();
        async move |()| {
            let rename = Rename {
                name: (*name).clone(),
            };
            let Receipt { id, .. } = api::post(&path, &rename).await?;
            open_run.emit(id);
            Ok(())
        }
    });
    let typed = name.setter();

    html! {
        <>
            <form class="toolbar" onsubmit={on_submit(keep)}>
                <input
                    name="name"
                    aria-label="Name of the run"
                    placeholder="Name (optional)"
                    value={(*name).clone()}
                    oninput={on_text((move |name| typed.set(name)).into())}
                />
                <button class="primary">{"Keep this run"}</button>
                <span class="muted">{"The server holds one collection at a time."}</span>
            </form>
            {action.notice()}
        </>
    }
}
