//! The stored recordings that a filter finds, as one profile.

use pmuscope_shared::run::api::{Filter, Kind, Listing};
use web_sys::File;
use yew::prelude::*;

use super::api;
use super::request::{Trouble, use_load};
use super::stored::RunProps;
use crate::recording::RecordingView;
use crate::route::{Route, use_title};
use crate::widgets;

/// Starts an id that holds a filter. The address's query is the branch view's own.
pub const PREFIX: &str = "merged:";

/// The page of the recordings that `filter` finds.
pub fn route(filter: &Filter) -> Route {
    Route::Run { id: format!("{PREFIX}{}", serde_urlencoded::to_string(filter).expect("a filter is a flat struct")) }
}

#[component]
pub fn Merged(RunProps { id }: &RunProps) -> Html {
    use_title("Merged recordings");
    let filter: Result<Filter, _> = serde_urlencoded::from_str(id.trim_start_matches(PREFIX));
    let (loaded, retry) = use_load(filter.clone(), None, async |filter, _: Option<&Vec<File>>| {
        let filter =
            Filter { kind: Some(Kind::Recording), ..filter.map_err(|error| api::Error::Other(error.to_string()))? };
        let mut files = Vec::new();
        for entry in api::get::<Listing>("runs").await?.runs.iter().filter(|entry| filter.matches(entry)) {
            files.push(api::download(entry).await?);
        }
        Ok(Some(files))
    });
    html! {
        <>
            <div class="toolbar">
                <h1 class="grow">{"Merged recordings"}</h1>
                <a href={Route::Runs.href_with(&filter.unwrap_or_default())}>{"Show them in the list"}</a>
            </div>
            {match loaded {
                None => html! { <p class="muted">{"Loading the recordings…"}</p> },
                Some(Err(error)) => html! { <Trouble {error} {retry} /> },
                Some(Ok(found)) if found.is_empty() => widgets::info("No stored recording matches."),
                Some(Ok(found)) => html! { <RecordingView files={found.to_vec()} /> },
            }}
        </>
    }
}
