//! The view of a perf.data. The files are read by a worker, and never leave the browser.

mod arcs;
mod choices;
mod engine;
mod explorer;
mod filters;
mod heat;
mod loader;
mod protocol;
mod tables;
pub mod worker;

use std::cell::RefCell;

use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

pub use self::loader::RecordingView;
use crate::route::{Route, use_title};
use crate::widgets::{CommandLine, FileDrop};

thread_local! {
    /// So that they are still there after a visit to another page.
    static OPEN_FILES: RefCell<Vec<File>> = const { RefCell::new(Vec::new()) };
}

#[derive(PartialEq, Properties)]
pub struct RecordingProps {
    /// The id of a recording on the server. Without one, the page asks for a file.
    #[prop_or_default]
    pub stored: Option<AttrValue>,
}

#[component]
pub fn RecordingPage(props: &RecordingProps) -> Html {
    let files = use_state(|| OPEN_FILES.with_borrow(Clone::clone));
    let navigator = use_navigator().expect("pages are inside the router");
    let open = use_callback(files.setter(), move |opened: Vec<File>, files| {
        // The choices in the address were made for other files.
        navigator.replace(&Route::Recording);
        OPEN_FILES.set(opened.clone());
        files.set(opened);
    });
    match &props.stored {
        Some(id) => html! { <Redirect<Route> to={Route::Run { id: id.to_string() }} /> },
        None if files.is_empty() => html! { <Welcome on_files={open} /> },
        None => html! { <RecordingView files={(*files).clone()} on_open={open} /> },
    }
}

#[derive(PartialEq, Properties)]
struct WelcomeProps {
    on_files: Callback<Vec<File>>,
}

#[component]
fn Welcome(props: &WelcomeProps) -> Html {
    use_title("Branches");
    html! {
        <div class="welcome">
            <h1>{"Where does the time go, in the code?"}</h1>
            <FileDrop on_files={&props.on_files} multiple=true whole_page=true>
                <strong>{"Drop a perf.data here, or click to pick one"}</strong><br />
                <span class="muted">{"It is read in this page and sent nowhere. Several recordings are summed."}</span>
            </FileDrop>
            <h2>{"Record one with branch stacks"}</h2>
            <CommandLine text="perf record -b -- ./program" />
        </div>
    }
}
