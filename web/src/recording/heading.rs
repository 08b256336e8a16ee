//! The name of what is open, and the ways to open something else.

use pmuscope_shared::text;
use web_sys::File;
use yew::prelude::*;

use super::worker::is_recording;
use crate::route::use_title;
use crate::widgets::FileDrop;

#[derive(PartialEq, Properties)]
pub struct HeadingProps {
    pub files: Vec<File>,
    pub on_open: Callback<Vec<File>>,
    pub on_add: Callback<Vec<File>>,
}

#[component]
pub fn Heading(
    HeadingProps {
        files,
        on_open,
        on_add,
    }: &HeadingProps,
) -> Html {
    let title = match &files[..] {
        [file] => file.name(),
        [first, others @ ..] => format!(
            "{} and {}",
            first.name(),
            text::counted(others.len(), "other file")
        ),
        [] => String::new(),
    };
    use_title(&title);
    // Files with no recording among them are meant for the one that is open.
    let (open, add) = (on_open.clone(), on_add.clone());
    let on_files = move |files: Vec<File>| {
        let (open, add) = (open.clone(), add.clone());
        wasm_bindgen_futures::spawn_local(async move {
            for file in &files {
                if is_recording(file).await {
                    return open.emit(files);
                }
            }
            add.emit(files);
        });
    };
    html! {
        <div class="toolbar heading">
            <h1>{title}</h1>
            <span class="muted grow">{text::bytes(files.iter().map(|file| file.size() as u64).sum())}</span>
            <FileDrop {on_files} multiple=true compact=true whole_page=true>{"Open other files"}</FileDrop>
            <button onclick={on_open.reform(|_| Vec::new())}>{"Close"}</button>
        </div>
    }
}
