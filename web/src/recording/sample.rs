//! The sample, which is part of the site.

use web_sys::File;
use yew::prelude::*;

use super::RecordingView;
use crate::widgets::error;

const NAME: &str = "words.data";

#[derive(PartialEq, Properties)]
pub struct SampleProps {
    pub on_open: Callback<Vec<File>>,
}

#[component]
pub fn Sample(SampleProps { on_open }: &SampleProps) -> Html {
    let fetched = use_state(|| None);
    let set = fetched.setter();
    use_effect_with((), move |()| {
        wasm_bindgen_futures::spawn_local(async move { set.set(Some(download().await)) })
    });
    match &*fetched {
        None => html! { <p class="muted" role="status">{"Downloading the sample…"}</p> },
        Some(Err(why)) => error(format!("The sample could not be downloaded: {why}")),
        Some(Ok(file)) => html! { <RecordingView files={vec![file.clone()]} {on_open} /> },
    }
}

async fn download() -> Result<File, Box<dyn std::error::Error>> {
    let response = gloo_net::http::Request::get(&format!("sample/{NAME}"))
        .send()
        .await?;
    if !response.ok() {
        return Err(format!("status {}", response.status()).into());
    }
    let file = gloo_file::File::new(NAME, &response.binary().await?[..]);
    Ok(AsRef::<File>::as_ref(&file).clone())
}
