//! The page of one run, stored or dropped.

use std::cell::RefCell;
use std::rc::Rc;

use pmuscope_shared::run::Run;
use pmuscope_shared::run::api::{Entry, Kind};
use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

use super::heading::Heading;
use super::merged::{self, Merged};
use super::notices::{Trouble, loading};
use super::request::use_load;
use super::view::RunView;
use super::{api, file};
use crate::recording::RecordingView;
use crate::route::{Route, use_title};
use crate::widgets::Same;

/// Stands for the id of the run that was dropped. No stored run has it.
const DROPPED: &str = "dropped";

thread_local! {
    static DROPPED_RUN: RefCell<Option<Same<Run>>> = const { RefCell::new(None) };
}

/// Keeps a run that the user dropped, and gives the page that shows it.
pub fn open_dropped(run: Run) -> Route {
    DROPPED_RUN.set(Some(Same(Rc::new(run))));
    Route::Run { id: DROPPED.into() }
}

/// The id of the one stored run that `route` shows, if it shows one.
pub fn stored_id(route: Route) -> Option<String> {
    match route {
        Route::Run { id } if id != DROPPED && !id.starts_with(merged::PREFIX) => Some(id),
        _ => None,
    }
}

#[derive(PartialEq, Properties)]
pub struct RunProps {
    pub id: AttrValue,
}

#[component]
pub fn RunPage(RunProps { id }: &RunProps) -> Html {
    match DROPPED_RUN.with_borrow(Clone::clone) {
        Some(run) if id == DROPPED => html! { <Dropped {run} /> },
        _ if id.starts_with(merged::PREFIX) => html! { <Merged id={id} /> },
        // After a reload the file is gone.
        _ if id == DROPPED => html! { <Redirect<Route> to={Route::Runs} /> },
        _ => html! { <Stored key={id.as_str()} id={id} /> },
    }
}

#[derive(PartialEq, Properties)]
struct DroppedProps {
    run: Same<Run>,
}

#[component]
fn Dropped(DroppedProps { run }: &DroppedProps) -> Html {
    use_title(run.header.title());
    html! {
        <>
            <h1>{run.header.title()}</h1>
            <RunView run={run.clone()} />
        </>
    }
}

struct Fetched {
    file: File,
    /// What the server has of a recording's programs and symbols.
    binaries: Option<File>,
    /// The parsed run, which is `None` for a recording.
    run: Option<Same<Run>>,
}

/// The heading comes first and stays, so that a run that can't be opened can still be deleted.
#[component]
fn Stored(RunProps { id }: &RunProps) -> Html {
    let (entry, retry) = use_load(id.clone(), None, async |id: AttrValue, _| {
        api::entry(&id).await.map(Some)
    });
    let entry = entry.transpose();
    let progress = use_state_eq(|| None);
    let (fetched, refetch) = use_load(entry.clone().ok().flatten(), None, {
        let progress = progress.setter();
        async move |entry: Option<Same<Entry>>, _: Option<&Fetched>| {
            let Some(entry) = entry else { return Ok(None) };
            if entry.kind == Kind::Recording {
                return Ok(Some(Fetched {
                    file: api::download(&entry).await?,
                    binaries: api::binaries(&format!("runs/{}/binaries", entry.id)).await?,
                    run: None,
                }));
            }
            let (file, run) = file::fetch_run(&entry, |share| progress.set(Some(share))).await?;
            Ok(Some(Fetched {
                file,
                binaries: None,
                run: Some(Same(Rc::new(run))),
            }))
        }
    });

    let entry = match entry {
        Ok(Some(entry)) => entry,
        Ok(None) => {
            return html! {
                <>
                    <h1>{"Run"}</h1>
                    {loading("Loading", None)}
                </>
            };
        }
        Err(error) => {
            return html! {
                <>
                    <h1>{"Run"}</h1>
                    <Trouble {error} {retry} />
                    <a href={Route::Runs.href()}>{"All runs"}</a>
                </>
            };
        }
    };
    let file = fetched
        .as_ref()
        .and_then(|fetched| Some(fetched.as_ref().ok()?.file.clone()));
    html! {
        <>
            <Heading entry={Entry::clone(&entry)} {file} />
            {match fetched {
                None => loading("Loading", *progress),
                Some(Err(error)) => html! { <Trouble {error} retry={refetch} /> },
                Some(Ok(fetched)) => match &fetched.run {
                    Some(run) => html! { <RunView run={run.clone()} /> },
                    None => {
                        let files = [&fetched.file].into_iter().chain(&fetched.binaries);
                        html! { <RecordingView files={Vec::from_iter(files.cloned())} /> }
                    }
                },
            }}
        </>
    }
}
