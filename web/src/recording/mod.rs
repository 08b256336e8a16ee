//! The view of a perf.data. The files are read by a worker, and never leave the browser.

mod arcs;
mod calls;
mod choices;
mod engine;
mod explorer;
mod export;
mod filters;
mod flame;
mod function;
mod heading;
mod heat;
mod loader;
mod overview;
mod protocol;
mod sample;
mod served;
mod session;
mod tables;
mod timeline;
mod tree;
mod welcome;
pub mod worker;

use std::cell::RefCell;

use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

use self::choices::Choices;
pub use self::loader::RecordingView;
use self::sample::Sample;
use self::served::Served;
use self::welcome::Welcome;
pub use self::welcome::sample_href;
use crate::route::{Route, use_query};

thread_local! {
    /// So that they are still there after a visit to another page.
    static OPEN_FILES: RefCell<Vec<File>> = const { RefCell::new(Vec::new()) };
}

#[component]
pub fn RecordingPage() -> Html {
    let files = use_state(|| OPEN_FILES.with_borrow(Clone::clone));
    let query = use_query::<Choices>();
    let navigator = use_navigator().expect("pages are inside the router");
    let open = use_callback(files.setter(), move |opened: Vec<File>, files| {
        // The choices in the address were made for other files.
        navigator.push(&Route::Recording);
        OPEN_FILES.set(opened.clone());
        files.set(opened);
    });
    if query.sample {
        html! { <Sample on_open={open} /> }
    } else if query.served {
        html! { <Served on_open={open} /> }
    } else if files.is_empty() {
        html! { <Welcome on_files={open} /> }
    } else {
        html! { <RecordingView files={(*files).clone()} on_open={open} /> }
    }
}

/// A name to save under, made of a symbol or a module's name. No command takes it for a flag.
fn file_name(stem: &str, extension: &str) -> String {
    let plain = |c: char| {
        if c.is_alphanumeric() || ".-".contains(c) {
            c
        } else {
            '_'
        }
    };
    let stem: String = stem
        .trim_start_matches(['-', '.'])
        .chars()
        .take(80)
        .map(plain)
        .collect();
    format!("{stem}.{extension}")
}
