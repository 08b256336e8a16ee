//! Has the worker read the files, with progress and cancel, and then shows the result.

use std::rc::Rc;

use pmuscope_shared::text;
use web_sys::File;
use yew::prelude::*;

use super::choices::Choices;
use super::engine::Engine;
use super::explorer::Explorer;
use super::protocol::{Opened, Options, Request};
use super::worker::is_recording;
use crate::route::{use_query, use_title};
use crate::widgets::{FileDrop, error, info, warning};

#[derive(PartialEq, Properties)]
pub struct RecordingViewProps {
    /// At least one recording, with any binaries and source files.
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

/// What the user has given beside the recording.
#[derive(Clone, Default, PartialEq)]
struct Extras {
    /// The files that these were given for.
    beside: Vec<File>,
    added: Vec<File>,
    baseline: Vec<File>,
    force: bool,
}

/// The branch view of some files.
#[component]
pub fn RecordingView(props: &RecordingViewProps) -> Html {
    let query = use_query::<Choices>();
    let redraw = use_force_update();
    let given = use_state(Extras::default);
    let none = || Extras { beside: props.files.clone(), ..Extras::default() };
    let extras = if given.beside == props.files { (*given).clone() } else { none() };
    let change = |change: fn(&mut Extras, Vec<File>)| {
        let (extras, given) = (extras.clone(), given.setter());
        Callback::from(move |files| {
            let mut extras = extras.clone();
            change(&mut extras, files);
            given.set(extras);
        })
    };
    let add = change(|extras, files| extras.added.extend(files));
    let options = Options { filter: query.filter(), baseline: extras.baseline.len(), force: extras.force };
    let job = ([&extras.baseline[..], &props.files, &extras.added].concat(), options);
    let cancelled = use_state(|| None);
    let is_cancelled = cancelled.as_ref() == Some(&job);
    let session = use_memo((job.clone(), is_cancelled), |((files, options), is_cancelled)| {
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
            engine.ask(&Request::Open(options.clone()), files, done);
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
        (Some(Err(message)), _) | (_, State::Failed(message)) => html! {
            <>
                {error(message.clone())}
                if extras != none() {
                    <button onclick={change(|extras, _| *extras = Extras::default()).reform(|_| Vec::new())}>{"Remove the added files"}</button>
                }
            </>
        },
        (_, State::Reading(share)) => html! {
            <div class="toolbar reading">
                <progress class="grow" aria-label="Reading" max="1" value={share.to_string()} />
                <span>{format!("{:.0}%", share * 100.0)}</span>
                <button onclick={cancel(Some(job))}>{"Cancel"}</button>
            </div>
        },
        (Some(Ok(engine)), State::Open(opened)) => {
            let refusal = |(why, can_force): &(String, bool)| {
                let force = change(|extras, _| extras.force = true).reform(|_| Vec::new());
                warning(
                    html! { <><p class="lines">{why}</p>if *can_force { <button onclick={force}>{"Use it anyway"}</button> }</> },
                )
            };
            let actions = html! {
                <>
                    <FileDrop on_files={&add} multiple=true compact=true whole_page={props.on_open.is_none()}>{"Add binary or source"}</FileDrop>
                    <FileDrop on_files={change(|extras, files| extras.baseline = files)} multiple=true compact=true>{"Compare with…"}</FileDrop>
                </>
            };
            html! { <>{for opened.refusals.iter().take(10).map(refusal)}<Explorer engine={engine.clone()} opened={opened.clone()} {actions} /></> }
        }
    };
    html! {
        <div class="recording">
            if let Some(on_open) = &props.on_open {
                <Heading files={props.files.clone()} {on_open} on_add={add} />
            }
            {body}
        </div>
    }
}

#[derive(PartialEq, Properties)]
struct HeadingProps {
    files: Vec<File>,
    on_open: Callback<Vec<File>>,
    on_add: Callback<Vec<File>>,
}

#[component]
fn Heading(HeadingProps { files, on_open, on_add }: &HeadingProps) -> Html {
    let title = match &files[..] {
        [file] => file.name(),
        [first, others @ ..] => format!("{} and {}", first.name(), text::counted(others.len(), "other file")),
        [] => String::new(),
    };
    use_title(&title);
    // Files with no recording among them are meant for the one that is open.
    let (open, add) = (on_open.clone(), on_add.clone());
    let on_files = move |files: Vec<File>| {
        let (open, add) = (open.clone(), add.clone());
        wasm_bindgen_futures::spawn_local(async move {
            for file in &files {
                if is_recording(file).await {
                    return open.emit(files);
                }
            }
            add.emit(files);
        });
    };
    html! {
        <div class="toolbar">
            <h1>{title}</h1>
            <span class="muted grow">{text::bytes(files.iter().map(|file| file.size() as u64).sum())}</span>
            <FileDrop {on_files} multiple=true compact=true whole_page=true>{"Open other files"}</FileDrop>
            <button onclick={on_open.reform(|_| Vec::new())}>{"Close"}</button>
        </div>
    }
}
