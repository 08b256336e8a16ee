//! The view of a perf.data. The files are read by a worker, and never leave the browser.

mod arcs;
mod calls;
mod choices;
mod debuginfod;
mod engine;
mod explorer;
mod export;
mod file_list;
mod filters;
mod findings;
mod flame;
mod function;
mod given;
mod heading;
mod heat;
mod loader;
mod overview;
mod place_metrics;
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
pub use self::engine::{Engine, use_answer, when_answered};
pub use self::loader::RecordingView;
pub use self::protocol::{Compared, OpenedSides, Request, SideFiles};
use self::sample::Sample;
use self::served::Served;
pub use self::session::{Job, State, use_session};
use self::welcome::Welcome;
pub use self::welcome::sample_href;
use crate::route::{Route, use_query};

thread_local! {
    /// Each set of files with the time when it was opened, so that Back finds them.
    static OPENED: RefCell<Vec<(u64, Vec<File>)>> = const { RefCell::new(Vec::new()) };
}

/// The files that the choices were made for. An address that has choices but no time is of the
/// latest.
fn opened_files(choices: &Choices) -> Option<(u64, Vec<File>)> {
    OPENED.with_borrow(|opened| {
        let found = match choices.opened {
            Some(time) => opened.iter().find(|(known, _)| *known == time),
            None => opened.last().filter(|_| *choices != Choices::default()),
        };
        found.cloned()
    })
}

/// Goes to the view of `files`, or with none to the place to drop some.
pub fn open_files(navigator: &Navigator, files: Vec<File>) {
    // The choices in the address were made for other files.
    let mut choices = Choices::default();
    if !files.is_empty() {
        let time = js_sys::Date::now() as u64;
        OPENED.with_borrow_mut(|opened| opened.push((time, files)));
        choices.opened = Some(time);
    }
    navigator
        .push_with_query(&Route::Recording, &choices)
        .expect("a query is a flat struct");
}

#[component]
pub fn RecordingPage() -> Html {
    let query = use_query::<Choices>();
    let navigator = use_navigator().expect("pages are inside the router");
    let open = use_callback((), move |files, ()| open_files(&navigator, files));
    if query.sample {
        html! { <Sample on_open={open} /> }
    } else if query.served {
        html! { <Served on_open={open} /> }
    } else if let Some((time, files)) = opened_files(&query) {
        html! { <RecordingView key={time} {files} on_open={open} /> }
    } else {
        html! { <Welcome on_files={open} /> }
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
