//! The stored recordings that a filter finds, as one profile.

use futures_util::future::try_join_all;
use pmuscope_shared::run::api::{Filter, Kind, Listing};
use pmuscope_shared::text::{counted, thousands};
use web_sys::File;
use yew::prelude::*;

use super::api;
use super::notices::{Trouble, loading};
use super::request::use_load;
use super::stored::RunProps;
use crate::recording::RecordingView;
use crate::route::{Route, use_title};
use crate::widgets;

/// The prefix of an id that holds a filter. The filter can't go in the address's query, which the
/// branch view uses for its own state.
pub const PREFIX: &str = "merged:";
/// The limit on merged recordings. Each one takes a request, and a file that the browser holds.
const MAX_RECORDINGS: usize = 10_000;
/// How many downloads are started at once. This keeps the browser's six connections busy.
const AT_ONCE: usize = 24;

/// The page of the recordings that `filter` finds.
pub fn route(filter: &Filter) -> Route {
    Route::Run {
        id: format!("{PREFIX}{}", query(filter)),
    }
}

fn query(filter: &Filter) -> String {
    serde_urlencoded::to_string(filter).expect("a filter is a flat struct")
}

#[component]
pub fn Merged(RunProps { id }: &RunProps) -> Html {
    use_title("Merged recordings");
    let filter: Result<Filter, _> = serde_urlencoded::from_str(id.trim_start_matches(PREFIX));
    let progress = use_state_eq(|| None);
    let (loaded, retry) = use_load(filter.clone(), None, {
        let progress = progress.setter();
        async move |filter: Result<Filter, _>, _: Option<&Vec<File>>| {
            let filter = filter.map_err(|error: serde_urlencoded::de::Error| {
                api::Error::Other(error.to_string())
            })?;
            let query = query(&Filter {
                kind: Some(Kind::Recording),
                ..filter
            });
            let Listing { runs } = api::get(&format!("runs?{query}")).await?;
            let mut files = Vec::new();
            if runs.len() > MAX_RECORDINGS {
                return Err(api::Error::Other(format!(
                    "The page merges up to {}, and the filter finds {}. Narrow it, or run \
                     `pmuscope report --server`, which takes any number.",
                    counted(MAX_RECORDINGS, "recording"),
                    thousands(runs.len() as u64)
                )));
            }
            for batch in runs.chunks(AT_ONCE) {
                progress.set(Some(files.len() as f64 / runs.len() as f64));
                files.extend(try_join_all(batch.iter().map(api::download)).await?);
            }
            if !files.is_empty() {
                files.extend(api::binaries(&format!("binaries?{query}")).await?);
            }
            Ok(Some(files))
        }
    });

    html! {
        <>
            <div class="toolbar">
                <h1>{"Merged recordings"}</h1>
                <a class="actions" href={Route::Runs.href_with(&filter.unwrap_or_default())}>
                    {"Show them in the list"}
                </a>
            </div>
            {match loaded {
                None => loading("Loading the recordings", *progress),
                Some(Err(error)) => html! { <Trouble {error} {retry} /> },
                Some(Ok(found)) if found.is_empty() => widgets::info("No stored recording matches."),
                Some(Ok(found)) => html! { <RecordingView files={found.to_vec()} /> },
            }}
        </>
    }
}
