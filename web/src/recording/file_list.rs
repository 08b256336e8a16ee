//! The user's files, each with what it is used for.

use web_sys::File;
use yew::prelude::*;

use super::protocol::FileUse;

/// `files` are those that the worker was given.
pub fn file_list(uses: &[FileUse], files: &[File], on_remove: &Callback<Vec<File>>) -> Html {
    let row = |used: &FileUse| {
        let own = used.indexes.iter().filter_map(|&index| files.get(index));
        let own: Vec<File> = own.cloned().collect();
        html! {
            <li class={(!used.is_used).then_some("unused")}>
                <code>{&used.name}</code>
                <span class="muted">{&used.purpose}</span>
                <button
                    class="small"
                    aria-label={format!("Remove {}", used.name)}
                    onclick={on_remove.reform(move |_| own.clone())}
                >
                    {"Remove"}
                </button>
            </li>
        }
    };
    html! {
        if !uses.is_empty() {
            <ul class="files" aria-label="Added files">{for uses.iter().map(row)}</ul>
        }
    }
}
