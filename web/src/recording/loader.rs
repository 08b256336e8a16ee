//! Has the worker read the files, with progress and cancel, and then shows the result.

use std::rc::Rc;

use pmuscope_shared::text;
use web_sys::File;
use yew::prelude::*;

use super::choices::Choices;
use super::engine::Engine;
use super::explorer::Explorer;
use super::protocol::{Opened, Request};
use crate::route::{use_query, use_title};
use crate::widgets::{FileDrop, error, info};

#[derive(PartialEq, Properties)]
pub struct RecordingViewProps {
    /// At least one.
    pub files: Vec<File>,
    /// Gets the files that the user opens in place of these, or none when they close them.
    /// Without it the view has no heading, for a page that has its own.
    #[prop_or_default]
    pub on_open: Option<Callback<Vec<File>>>,
}

enum State {
    Reading(f64),
    Open(Rc<Opened>),
    Failed(String),
}

/// The branch view of some files.
#[component]
pub fn RecordingView(props: &RecordingViewProps) -> Html {
    let query = use_query::<Choices>();
    let redraw = use_force_update();
    let job = (props.files.clone(), query.filter());
    let cancelled = use_state(|| None);
    let is_cancelled = cancelled.as_ref() == Some(&job);
    let session = use_memo((job.clone(), is_cancelled), |((files, filter), is_cancelled)| {
        let state = Rc::new(std::cell::RefCell::new(State::Reading(0.0)));
        let changed = state.clone();
        let set = Callback::from(move |next| {
            changed.replace(next);
            redraw.force_update();
        });
        let engine = (!is_cancelled).then(|| Engine::start(set.reform(State::Reading)));
        if let Some(Ok(engine)) = &engine {
            let done =
                move |opened: Result<_, _>| set.emit(opened.map(Rc::new).map_or_else(State::Failed, State::Open));
            engine.ask(&Request::Open(filter.clone()), files, done);
        }
        (engine, state)
    });
    let cancel = |job: Option<_>| {
        let cancelled = cancelled.setter();
        move |_| cancelled.set(job.clone())
    };
    let body = match (&session.0, &*session.1.borrow()) {
        (None, _) => {
            info(html! { <>{"Reading was cancelled. "}<button onclick={cancel(None)}>{"Read again"}</button></> })
        }
        (Some(Err(message)), _) | (_, State::Failed(message)) => error(message.clone()),
        (_, State::Reading(share)) => html! {
            <div class="toolbar reading">
                <progress class="grow" aria-label="Reading" max="1" value={share.to_string()} />
                <span>{format!("{:.0}%", share * 100.0)}</span>
                <button onclick={cancel(Some(job))}>{"Cancel"}</button>
            </div>
        },
        (Some(Ok(engine)), State::Open(opened)) => {
            html! { <Explorer engine={engine.clone()} opened={opened.clone()} /> }
        }
    };
    html! {
        <div class="recording">
            if let Some(on_open) = &props.on_open {
                <Heading files={props.files.clone()} {on_open} />
            }
            {body}
        </div>
    }
}

#[derive(PartialEq, Properties)]
struct HeadingProps {
    files: Vec<File>,
    on_open: Callback<Vec<File>>,
}

#[component]
fn Heading(HeadingProps { files, on_open }: &HeadingProps) -> Html {
    let title = match &files[..] {
        [file] => file.name(),
        files => text::counted(files.len(), "file"),
    };
    use_title(&title);
    html! {
        <div class="toolbar">
            <h1>{title}</h1>
            <span class="muted grow">{text::bytes(files.iter().map(|file| file.size() as u64).sum())}</span>
            <FileDrop on_files={on_open} multiple=true compact=true whole_page=true>{"Open other files"}</FileDrop>
            <button onclick={on_open.reform(|_| Vec::new())}>{"Close"}</button>
        </div>
    }
}
