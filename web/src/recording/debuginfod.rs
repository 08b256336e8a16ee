//! Files from debuginfod, which the page's server fetches for it.

use std::rc::Rc;

use serde::Deserialize;
use wasm_bindgen_futures::spawn_local;
use web_sys::File;
use yew::prelude::*;

use super::protocol::Fetchable;
use crate::runs::api;
use crate::widgets::{folder, warning};

/// What a button needs of the open recording.
#[derive(Clone, PartialEq)]
pub struct Recipient {
    /// Those of the modules.
    pub build_ids: Rc<[Option<String>]>,
    pub on_files: Callback<Vec<File>>,
}

#[derive(Deserialize)]
struct Server {
    enabled: bool,
}

#[derive(PartialEq, Properties)]
pub struct FetchProps {
    pub label: AttrValue,
    pub wanted: Vec<Fetchable>,
}

/// A button that adds the `wanted` files. It shows only if the server has debuginfod to ask.
#[component]
pub fn Fetch(FetchProps { label, wanted }: &FetchProps) -> Html {
    let recipient = use_context::<Recipient>().expect("the recording's view provides it");
    let is_enabled = use_state(|| false);
    let is_busy = use_state(|| false);
    let failure = use_state(String::new);
    let enable = is_enabled.setter();
    use_effect_with((), move |()| {
        spawn_local(async move {
            let server = api::get::<Server>("debuginfod").await;
            enable.set(server.is_ok_and(|server| server.enabled));
        })
    });

    let route = |file: &Fetchable| {
        let id = recipient.build_ids.get(file.module as usize)?.as_ref()?;
        Some((format!("debuginfod/{id}/{}", file.route), file.name.clone()))
    };
    let routes: Rc<[_]> = wanted.iter().filter_map(route).collect();
    if !*is_enabled || routes.is_empty() {
        return Html::default();
    }

    let onclick = {
        let is_busy = is_busy.setter();
        let failure = failure.setter();
        move |_| {
            let routes = routes.clone();
            let on_files = recipient.on_files.clone();
            let is_busy = is_busy.clone();
            let failure = failure.clone();
            is_busy.set(true);
            spawn_local(async move {
                let (files, failures) = download(&routes).await;
                is_busy.set(false);
                failure.set(failures);
                if !files.is_empty() {
                    on_files.emit(files);
                }
            });
        }
    };
    html! {
        <div class="fetch">
            <button {onclick} disabled={*is_busy}>
                {if *is_busy { "Asking debuginfod…" } else { label.as_str() }}
            </button>
            if !failure.is_empty() {
                {warning(html! { <p class="lines">{failure.trim_end()}</p> })}
            }
        </div>
    }
}

/// The files at these routes under these names, and a line for each that could not be had.
async fn download(routes: &[(String, String)]) -> (Vec<File>, String) {
    let mut files = Vec::new();
    let mut failures = String::new();
    for (route, name) in routes {
        match api::file(route, name).await {
            // The build id vouches for a source, so it must not seem newer than its program.
            Ok(file) if route.contains("/source?") => {
                files.push(folder::renamed(Some(&file), name, "", 0.0))
            }
            Ok(file) => files.push(file),
            Err(why) => failures += &format!("{name}: {why}\n"),
        }
    }
    (files, failures)
}
