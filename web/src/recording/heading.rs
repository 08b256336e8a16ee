//! The name of what is open, and the ways to open something else.

use pmuscope_shared::text;
use web_sys::File;
use yew::prelude::*;

use super::worker::is_recording;
use crate::route::use_title;
use crate::widgets::FileDrop;
use crate::widgets::folder::is_from_folder;

#[derive(PartialEq, Properties)]
pub struct HeadingProps {
    pub files: Vec<File>,
    /// With those that were added since.
    pub all_files: Vec<File>,
    pub on_open: Callback<Vec<File>>,
    pub on_add: Callback<Vec<File>>,
}

#[component]
pub fn Heading(
    HeadingProps {
        files,
        all_files,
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
    let open = on_open.clone();
    let add = on_add.clone();
    let earlier = all_files.clone();
    let on_files = move |mut files: Vec<File>| {
        let open = open.clone();
        let add = add.clone();
        let earlier = earlier.clone();
        wasm_bindgen_futures::spawn_local(async move {
            if !has_recording(&files).await {
                return add.emit(files);
            }
            // Files that came before any recording are meant for this one.
            if !has_recording(&earlier).await {
                files.extend(earlier);
            }
            open.emit(files);
        });
    };

    html! {
        <div class="toolbar heading">
            <h1>{title}</h1>
            <span class="muted grow">
                {text::bytes(files.iter().map(|file| file.size() as u64).sum())}
            </span>
            <FileDrop {on_files} multiple=true compact=true whole_page=true>
                {"Open other files"}
            </FileDrop>
            <button onclick={on_open.reform(|_| Vec::new())}>{"Close"}</button>
        </div>
    }
}

/// A recording in a folder does not count: a folder of sources may hold any number of old ones.
async fn has_recording(files: &[File]) -> bool {
    for file in files {
        if !is_from_folder(file) && is_recording(file).await {
            return true;
        }
    }
    false
}
