//! The page of one run, stored or dropped.

use std::cell::RefCell;
use std::rc::Rc;

use pmuscope_shared::run::Run;
use pmuscope_shared::run::api::{Entry, Kind, MAX_TEXT, Rename};
use web_sys::File;
use yew::prelude::*;
use yew_router::prelude::*;

use super::api;
use super::merged::{self, Merged};
use super::request::{Trouble, on_submit, use_action, use_load};
use super::view::RunView;
use crate::recording::RecordingView;
use crate::route::{Route, use_title};
use crate::widgets::{Same, on_text};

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

#[derive(PartialEq, Properties)]
pub struct RunProps {
    pub id: AttrValue,
}

#[component]
pub fn RunPage(RunProps { id }: &RunProps) -> Html {
    match DROPPED_RUN.with_borrow(Clone::clone) {
        Some(run) if id == DROPPED => html! { <><h1>{run.header.title()}</h1><RunView run={run.clone()} /></> },
        _ if id.starts_with(merged::PREFIX) => html! { <Merged id={id} /> },
        // After a reload the file is gone. And an id goes into a URL, so it must be no more than an id.
        _ if !id.bytes().all(|byte| byte.is_ascii_hexdigit()) => html! { <Redirect<Route> to={Route::Runs} /> },
        _ => html! { <Stored key={id.as_str()} id={id} /> },
    }
}

struct Fetched {
    entry: Entry,
    file: File,
    run: Option<Same<Run>>,
}

#[component]
fn Stored(RunProps { id }: &RunProps) -> Html {
    let (fetched, retry) = use_load(id.clone(), None, async |id: AttrValue, _: Option<&Fetched>| {
        let entry: Entry = api::get(&format!("runs/{id}")).await?;
        let file = api::download(&entry).await?;
        let run = match entry.kind {
            Kind::Counts => Some(Same(Rc::new(Run::parse(api::read(&file).await?)?))),
            Kind::Recording => None,
        };
        Ok(Some(Fetched { entry, file, run }))
    });
    match fetched {
        None => html! { <p class="muted">{"Loading the run…"}</p> },
        Some(Err(error)) => {
            html! { <><h1>{"Run"}</h1><Trouble {error} {retry} /><a href={Route::Runs.href()}>{"All runs"}</a></> }
        }
        Some(Ok(fetched)) => html! {
            <>
                <Heading entry={fetched.entry.clone()} file={fetched.file.clone()} />
                if let Some(run) = &fetched.run {
                    <RunView run={run.clone()} />
                } else {
                    <RecordingView files={vec![fetched.file.clone()]} />
                }
            </>
        },
    }
}

#[derive(PartialEq, Properties)]
struct HeadingProps {
    entry: Entry,
    file: File,
}

#[derive(Clone, PartialEq)]
enum Mode {
    Showing,
    Renaming(String),
    Deleting,
}

#[component]
fn Heading(props: &HeadingProps) -> Html {
    let (entry, mode) = (use_state(|| props.entry.clone()), use_state(|| Mode::Showing));
    let (action, navigator) = (use_action(), use_navigator().expect("pages are inside the router"));
    let url = use_memo(props.file.clone(), |file| gloo_file::ObjectUrl::from(gloo_file::File::from(file.clone())));
    let first = use_node_ref();
    use_title(&entry.name);
    use_effect_with((std::mem::discriminant(&*mode), first.clone()), |(_, first)| {
        first.cast::<web_sys::HtmlElement>().map(|element| element.focus());
    });
    let path = format!("runs/{}", entry.id);
    let enter = |next: Mode| {
        let mode = mode.setter();
        Callback::from(move |_: MouseEvent| mode.set(next.clone()))
    };
    let cancel = html! { <button type="button" onclick={enter(Mode::Showing)}>{"Cancel"}</button> };
    let bar = match (*mode).clone() {
        Mode::Showing => html! {
            <div class="toolbar">
                <h1>{&entry.name}</h1>
                <span class="grow">{for entry.labels.iter().map(|(key, value)| html! { <span class="badge">{key}{"="}{value}</span> })}</span>
                <button onclick={enter(Mode::Renaming(entry.name.clone()))}>{"Rename"}</button>
                <a class="button" href={url.to_string()} download={entry.file_name()}>{"Download"}</a>
                <button onclick={enter(Mode::Deleting)}>{"Delete"}</button>
            </div>
        },
        Mode::Renaming(name) => {
            let (typed, value) = (mode.setter(), name.clone());
            let (entry, mode) = (entry.setter(), mode.setter());
            let save = action.callback(async move |()| {
                entry.set(api::patch(&path, &Rename { name: name.clone() }).await?);
                mode.set(Mode::Showing);
                Ok(())
            });
            html! {
                <form class="toolbar" onsubmit={on_submit(save)}>
                    <input ref={&first} class="grow" name="name" aria-label="Name" required=true maxlength={MAX_TEXT.to_string()} {value}
                           oninput={on_text((move |name| typed.set(Mode::Renaming(name))).into())} />
                    <button class="primary">{"Save"}</button>
                    {cancel}
                </form>
            }
        }
        Mode::Deleting => {
            let delete = action.callback(async move |_: MouseEvent| {
                api::delete(&path).await.map(|()| navigator.replace(&Route::Runs))
            });
            html! {
                <div class="toolbar">
                    <h1 class="grow">{"Delete "}{&entry.name}{"?"}</h1>
                    <button ref={&first} class="danger" onclick={delete}>{"Delete for good"}</button>
                    {cancel}
                </div>
            }
        }
    };
    html! { <>{bar}{action.notice()}</> }
}
