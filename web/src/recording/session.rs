//! The reading of one set of files by one worker.

use std::cell::RefCell;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use web_sys::File;
use yew::prelude::*;

use super::engine::{Engine, News};
use super::protocol::Request;
use crate::widgets::{error, info};

/// What to read.
#[derive(Clone, PartialEq)]
pub struct Job {
    pub files: Vec<File>,
    /// One of those that open files.
    pub request: Request,
}

/// `T` is the answer to the request that opens the files.
pub enum State<T> {
    /// With the share that has been read.
    Reading(f64),
    Open(Engine, Rc<T>),
    /// The files are not what they should be.
    Refused(String),
    /// The worker has failed, or was cancelled (`None`). Another may do better.
    Stopped(Option<String>),
}

pub struct Session<T> {
    pub state: Rc<State<T>>,
    cancel: Callback<MouseEvent>,
    restart: Callback<MouseEvent>,
}

impl<T> Session<T> {
    /// How far the reading is, or why it has stopped. It is empty once the worker has answered.
    pub fn progress(&self) -> Html {
        let restart = html! { <button onclick={&self.restart}>{"Read again"}</button> };
        match &*self.state {
            State::Reading(share) => html! {
                <div class="toolbar reading">
                    <progress class="grow" aria-label="Reading" max="1" value={share.to_string()} />
                    <span>{format!("{:.0}%", share * 100.0)}</span>
                    <button onclick={&self.cancel}>{"Cancel"}</button>
                </div>
            },
            State::Stopped(None) => info(html! { <>{"Reading was cancelled. "}{restart}</> }),
            State::Stopped(Some(why)) => error(html! {
                <>
                    <p class="lines">{why}</p>
                    {restart}
                </>
            }),
            State::Open(..) | State::Refused(_) => Html::default(),
        }
    }
}

/// The page's only lasting handles to the worker are in here, so the worker ends when this is
/// dropped or emptied.
struct Attempt<T> {
    engine: Option<Engine>,
    state: Rc<State<T>>,
}

/// Starts a worker on `job`, and another whenever that changes.
#[hook]
pub fn use_session<T: DeserializeOwned + 'static>(job: Job) -> Session<T> {
    let redraw = use_force_update();
    let restarts = use_state(|| 0_u32);
    let attempt = use_memo((job, *restarts), |(job, _)| start(job, redraw.clone()));
    let state = attempt.borrow().state.clone();
    let cancel = move |_| {
        attempt.replace(Attempt {
            engine: None,
            state: State::Stopped(None).into(),
        });
        redraw.force_update();
    };
    Session {
        state,
        cancel: cancel.into(),
        restart: Callback::from(move |_| restarts.set(*restarts + 1)),
    }
}

fn start<T: DeserializeOwned + 'static>(
    job: &Job,
    redraw: UseForceUpdateHandle,
) -> Rc<RefCell<Attempt<T>>> {
    let attempt = Rc::new(RefCell::new(Attempt {
        engine: None,
        state: State::Reading(0.0).into(),
    }));

    // A strong reference from the engine's callbacks would keep the worker alive for good.
    let weak = Rc::downgrade(&attempt);
    let set = Callback::from(move |state: State<T>| {
        if let Some(attempt) = weak
            .upgrade()
            .filter(|attempt| !matches!(*attempt.borrow().state, State::Stopped(_)))
        {
            attempt.borrow_mut().state = state.into();
            redraw.force_update();
        }
    });

    let engine = Engine::start(set.reform(|news| match news {
        News::Progress(share) => State::Reading(share),
        News::Failure(why) => State::Stopped(Some(why)),
    }));
    match engine {
        Err(why) => attempt.borrow_mut().state = State::Stopped(Some(why.into())).into(),
        Ok(engine) => {
            let weak = Rc::downgrade(&attempt);
            engine.ask(
                &job.request,
                &job.files,
                move |opened: Result<T, String>| {
                    let Some(engine) = weak
                        .upgrade()
                        .and_then(|attempt| attempt.borrow().engine.clone())
                    else {
                        return;
                    };
                    set.emit(opened.map_or_else(State::Refused, |opened| {
                        State::Open(engine, Rc::new(opened))
                    }));
                },
            );
            attempt.borrow_mut().engine = Some(engine);
        }
    }

    attempt
}
