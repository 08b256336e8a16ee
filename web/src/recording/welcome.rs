//! The page before anything is open.

use web_sys::File;
use yew::prelude::*;

use super::choices::{Choices, Page};
use crate::route::{Route, use_title};
use crate::widgets::{CommandLine, FileDrop};

/// The address of the sample's flame graph.
pub fn sample_href() -> String {
    Route::Recording.href_with(&Choices {
        sample: true,
        page: Some(Page::Flame),
        ..Choices::default()
    })
}

#[derive(PartialEq, Properties)]
pub struct WelcomeProps {
    pub on_files: Callback<Vec<File>>,
}

#[component]
pub fn Welcome(props: &WelcomeProps) -> Html {
    use_title("Profiles");
    html! {
        <div class="welcome">
            <h1>{"Where does the time go, in the code?"}</h1>
            <FileDrop on_files={&props.on_files} multiple=true whole_page=true>
                <strong>{"Drop a perf.data here, or click to pick one"}</strong>
                <br />
                <span class="muted">
                    {"Add the program and its source files, or their folder, for names and lines. Several recordings are summed."}
                    <br />
                    {"They are read in this page and sent nowhere."}
                </span>
            </FileDrop>
            <p>
                <a class="button primary" href={sample_href()}>{"Open the sample"}</a>
            </p>
            <h2>{"Record call stacks, with the programs and their sources inside the file"}</h2>
            <CommandLine text="pmuscope record --call-graph dwarf --pack -- ./program" />
            <h2>{"Record branches, with the CPU's branch records"}</h2>
            <CommandLine text="perf record -b -- ./program" />
            <h2>{"Record branches without them, as on most cloud machines"}</h2>
            <CommandLine text="pmuscope record --step --pack -- ./program" />
        </div>
    }
}
