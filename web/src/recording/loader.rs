//! Has the worker read the files, with progress and cancel, and then shows the result.

use std::rc::Rc;

use web_sys::File;
use yew::prelude::*;

use super::choices::Choices;
use super::explorer::Explorer;
use super::filters::filters;
use super::heading::Heading;
use super::protocol::{Opened, Options, Remark};
use super::session::{Job, State, use_session};
use super::timeline::Threads;
use crate::route::use_query;
use crate::widgets::{FileDrop, Same, error, info, warning};

const MAX_REMARKS: usize = 10;

#[derive(PartialEq, Properties)]
pub struct RecordingViewProps {
    /// At least one recording, with any binaries and source files.
    pub files: Vec<File>,
    /// Gets the files that the user opens in place of these, or none when they close them.
    /// Without it the view has no heading, for a page that has its own.
    #[prop_or_default]
    pub on_open: Option<Callback<Vec<File>>>,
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

/// The profile of some files.
#[component]
pub fn RecordingView(RecordingViewProps { files, on_open }: &RecordingViewProps) -> Html {
    let query = use_query::<Choices>();
    let given = use_state(Extras::default);
    let none = Extras {
        beside: files.clone(),
        ..Extras::default()
    };
    let extras = if given.beside == *files {
        (*given).clone()
    } else {
        none.clone()
    };
    let change = |change: fn(&mut Extras, Vec<File>)| {
        let (extras, given) = (extras.clone(), given.setter());
        Callback::from(move |files| {
            let mut extras = extras.clone();
            change(&mut extras, files);
            given.set(extras);
        })
    };
    let on_click = |act| change(act).reform(|_: MouseEvent| Vec::new());
    let add = change(|extras, files| extras.added.extend(files));
    let session = use_session(Job {
        files: [&extras.baseline[..], files, &extras.added].concat(),
        options: Options {
            pass: query.pass(),
            baseline: extras.baseline.len(),
            force: extras.force,
        },
    });
    // The filters and the timeline stay, and keep the focus, while a change to them has the files read again.
    let last_opened = use_memo(files.clone(), |_| {
        std::cell::RefCell::new(None::<Rc<Opened>>)
    });
    if let State::Open(_, opened) = &session.state {
        last_opened.replace(Some(opened.clone()));
    }
    let actions = html! {
        <>
            <FileDrop on_files={&add} multiple=true compact=true whole_page={on_open.is_none()}>{"Add binary or source"}</FileDrop>
            <FileDrop on_files={change(|extras, files| extras.baseline = files)} multiple=true compact=true>{"Compare with…"}</FileDrop>
        </>
    };
    let remark = |Remark { text, can_force }: &Remark| {
        warning(html! {
            <>
                <p class="lines">{text}</p>
                if *can_force { <button onclick={on_click(|extras, _| extras.force = true)}>{"Use it anyway"}</button> }
            </>
        })
    };
    let restart = html! { <button onclick={session.restart}>{"Read again"}</button> };
    let body = match session.state {
        State::Reading(share) => html! {
            <div class="toolbar reading">
                <progress class="grow" aria-label="Reading" max="1" value={share.to_string()} />
                <span>{format!("{:.0}%", share * 100.0)}</span>
                <button onclick={session.cancel}>{"Cancel"}</button>
            </div>
        },
        State::Stopped(None) => info(html! { <>{"Reading was cancelled. "}{restart}</> }),
        State::Stopped(Some(why)) => error(html! { <><p class="lines">{why}</p>{restart}</> }),
        State::Refused(why) => error(html! {
            <>
                <p class="lines">{why}</p>
                if extras != none {
                    <button onclick={on_click(|extras, _| *extras = Extras::default())}>{"Remove the added files"}</button>
                }
            </>
        }),
        State::Open(engine, opened) => html! {
            <>{for opened.remarks.iter().take(MAX_REMARKS).map(remark)}<Explorer {engine} opened={opened.clone()} /></>
        },
    };
    let filters = last_opened
        .borrow()
        .as_ref()
        .map(|opened| filters(&query, opened, actions));
    let timed = last_opened
        .borrow()
        .clone()
        .filter(|opened| query.destination(opened).is_of_stacks());
    html! {
        <div class="recording">
            if let Some(on_open) = on_open {
                <Heading files={files.clone()} {on_open} on_add={add} />
            }
            {filters}
            {query.cpu_list().err().map(warning)}
            if let Some(opened) = timed {
                <Threads opened={Same(opened)} />
            }
            {body}
        </div>
    }
}
