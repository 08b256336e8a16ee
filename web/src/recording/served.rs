//! The recording that `pmuscope report --open` serves, with its programs and sources.

use serde::Deserialize;
use web_sys::File;
use yew::prelude::*;

use super::RecordingView;
use crate::runs::api;
use crate::widgets::error;

#[derive(Deserialize)]
struct Listing {
    files: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    name: String,
}

#[derive(PartialEq, Properties)]
pub struct ServedProps {
    pub on_open: Callback<Vec<File>>,
}

#[component]
pub fn Served(ServedProps { on_open }: &ServedProps) -> Html {
    let fetched = use_state(|| None);
    let set = fetched.setter();
    use_effect_with((), move |()| {
        wasm_bindgen_futures::spawn_local(async move { set.set(Some(download().await)) })
    });
    match &*fetched {
        None => {
            html! { <p class="muted" role="status">{"Getting the recording and its files…"}</p> }
        }
        Some(Err(why)) => error(format!(
            "The recording is not served here: {why}. Run `pmuscope report --open` again, and use \
             the address that it prints."
        )),
        Some(Ok(files)) => html! { <RecordingView files={files.clone()} {on_open} /> },
    }
}

async fn download() -> Result<Vec<File>, api::Error> {
    let listing: Listing = api::get("served").await?;
    let mut files = Vec::new();
    for (number, Listed { name }) in listing.files.iter().enumerate() {
        files.push(api::file(&format!("served/{number}"), name).await?);
    }
    Ok(files)
}
