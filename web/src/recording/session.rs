//! The reading of one set of files by one worker.

use std::cell::RefCell;
use std::rc::Rc;

use web_sys::File;
use yew::prelude::*;

use super::engine::{Engine, News};
use super::protocol::{Opened, Options, Request};

/// What to read.
#[derive(Clone, PartialEq)]
pub struct Job {
    pub files: Vec<File>,
    pub options: Options,
}

#[derive(Clone)]
pub enum State {
    /// With the share that has been read.
    Reading(f64),
    Open(Engine, Rc<Opened>),
    /// The files are not what they should be.
    Refused(String),
    /// The worker has failed, or was cancelled (`None`). Another may do better.
    Stopped(Option<String>),
}

pub struct Session {
    pub state: State,
    pub cancel: Callback<MouseEvent>,
    pub restart: Callback<MouseEvent>,
}

/// The page's only lasting handles to the worker are in here, so the worker ends when this is dropped or emptied.
struct Attempt {
    engine: Option<Engine>,
    state: State,
}

/// Starts a worker on `job`, and another whenever that changes.
#[hook]
pub fn use_session(job: Job) -> Session {
    let (redraw, restarts) = (use_force_update(), use_state(|| 0_u32));
    let attempt = use_memo((job, *restarts), |(job, _)| start(job, redraw.clone()));
    let state = attempt.borrow().state.clone();
    let cancel = move |_| {
        attempt.replace(Attempt {
            engine: None,
            state: State::Stopped(None),
        });
        redraw.force_update();
    };
    Session {
        state,
        cancel: cancel.into(),
        restart: Callback::from(move |_| restarts.set(*restarts + 1)),
    }
}

fn start(job: &Job, redraw: UseForceUpdateHandle) -> Rc<RefCell<Attempt>> {
    let attempt = Rc::new(RefCell::new(Attempt {
        engine: None,
        state: State::Reading(0.0),
    }));
    // A strong reference from the engine's callbacks would keep the worker alive for good.
    let weak = Rc::downgrade(&attempt);
    let set = Callback::from(move |state: State| {
        if let Some(attempt) = weak
            .upgrade()
            .filter(|attempt| !matches!(attempt.borrow().state, State::Stopped(_)))
        {
            attempt.borrow_mut().state = state;
            redraw.force_update();
        }
    });
    let engine = Engine::start(set.reform(|news| match news {
        News::Progress(share) => State::Reading(share),
        News::Failure(why) => State::Stopped(Some(why)),
    }));
    match engine {
        Err(why) => attempt.borrow_mut().state = State::Stopped(Some(why.into())),
        Ok(engine) => {
            let weak = Rc::downgrade(&attempt);
            engine.ask(
                &Request::Open(job.options.clone()),
                &job.files,
                move |opened: Result<Opened, String>| {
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
