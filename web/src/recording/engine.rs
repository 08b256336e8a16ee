//! The page's end of the worker.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};

use gloo_events::EventListener;
use js_sys::Array;
use serde::de::DeserializeOwned;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{File, MessageEvent, Worker, WorkerOptions, WorkerType};
use yew::prelude::*;

use super::protocol::{Reply, Request};

/// A worker, which ends when the last handle to it is dropped. That is also how its work is
/// cancelled.
#[derive(Clone)]
pub struct Engine(Rc<Inner>);

impl PartialEq for Engine {
    fn eq(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }
}

/// What a worker tells unasked.
pub enum News {
    /// The share of the files that has been read.
    Progress(f64),
    /// It will answer no more.
    Failure(String),
}

type Waiter = Box<dyn FnOnce(Result<&str, String>)>;

struct Inner {
    worker: Worker,
    _listeners: [EventListener; 2],
    /// What was asked before the worker could hear it. `None` once it can.
    backlog: RefCell<Option<Vec<Array>>>,
    waiting: RefCell<BTreeMap<u32, Waiter>>,
    asked: Cell<u32>,
    on_news: Callback<News>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}

impl Engine {
    pub fn start(on_news: Callback<News>) -> Result<Self, &'static str> {
        // A module tells the page when it fails to load its WebAssembly. A classic script would
        // only fall silent.
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let worker = Worker::new_with_options("./worker_loader.js", &options)
            .or(Err("This browser can't start the page's worker."))?;
        Ok(Engine(Rc::new_cyclic(|this: &Weak<Inner>| {
            let listen = |kind, act: fn(&Inner, &Event)| {
                let this = this.clone();
                EventListener::new(&worker, kind, move |event| {
                    if let Some(this) = this.upgrade() {
                        act(&this, event);
                    }
                })
            };

            let _listeners = [
                listen("message", Inner::receive),
                listen("error", Inner::stop),
            ];
            Inner {
                worker,
                _listeners,
                backlog: Some(Vec::new()).into(),
                waiting: Default::default(),
                asked: Default::default(),
                on_news,
            }
        })))
    }

    /// Sends `request`, and later calls `then` with its answer, unless the engine fails or is
    /// dropped first.
    pub fn ask<T: DeserializeOwned>(
        &self,
        request: &Request,
        files: &[File],
        then: impl FnOnce(Result<T, String>) + 'static,
    ) {
        let inner = &self.0;

        let id = inner.asked.replace(inner.asked.get() + 1);
        let parse = |json: &str| serde_json::from_str(json).map_err(|error| error.to_string());
        inner
            .waiting
            .borrow_mut()
            .insert(id, Box::new(move |json| then(json.and_then(parse))));
        let request =
            JsValue::from(serde_json::to_string(&(id, request)).expect("a request is plain data"));
        let message: Array = [&request]
            .into_iter()
            .chain(files.iter().map(AsRef::as_ref))
            .collect();
        match inner.backlog.borrow_mut().as_mut() {
            Some(backlog) => backlog.push(message),
            None => inner.post(&message),
        }
    }
}

impl Inner {
    fn post(&self, message: &Array) {
        self.worker
            .post_message(message)
            .expect("strings and files can be sent");
    }

    fn receive(&self, event: &Event) {
        let message: Array = event
            .unchecked_ref::<MessageEvent>()
            .data()
            .unchecked_into();
        let [reply, answer] = [0, 1].map(|at| message.get(at).as_string().unwrap_or_default());
        match serde_json::from_str(&reply).expect("the worker sends replies") {
            Reply::Ready => {
                for message in self.backlog.take().iter().flatten() {
                    self.post(message);
                }
            }
            Reply::Progress(share) => self.on_news.emit(News::Progress(share)),
            Reply::Panicked(message) => self.on_news.emit(News::Failure(format!(
                "pmuscope failed on this file, by a fault of its own: {message}"
            ))),
            Reply::Answer(id, outcome) => {
                let waiter = self.waiting.borrow_mut().remove(&id);
                if let Some(waiter) = waiter {
                    waiter(outcome.map(|()| answer.as_str()));
                }
            }
        }
    }

    fn stop(&self, _: &Event) {
        let why = match self.backlog.borrow().is_some() {
            true => "The part of the page that reads recordings could not be loaded.",
            false => {
                "Reading stopped, most likely for lack of memory. The command line has no such \
                 limit."
            }
        };
        self.on_news.emit(News::Failure(why.into()));
    }
}

/// The answer to `request`, or `None` while the worker is at it.
#[hook]
pub fn use_answer<T: DeserializeOwned + 'static>(
    engine: &Engine,
    request: Request,
) -> Option<Result<Rc<T>, String>> {
    let redraw = use_force_update();
    let slot = use_memo((engine.clone(), request), |(engine, request)| {
        let slot = Rc::new(RefCell::new(None));
        let filled = slot.clone();
        engine.ask(request, &[], move |answer| {
            filled.replace(Some(answer.map(Rc::new)));
            redraw.force_update();
        });
        slot
    });
    slot.borrow().clone()
}

/// As [`use_answer`], but it keeps the last answer until the next has come, so that nothing
/// flickers.
#[hook]
pub fn use_latest_answer<T: DeserializeOwned + 'static>(
    engine: &Engine,
    request: Request,
) -> Option<Result<Rc<T>, String>> {
    let latest = use_mut_ref(|| None);
    if let Some(answer) = use_answer(engine, request) {
        latest.replace(Some(answer));
    }
    latest.borrow().clone()
}

/// What `view` makes of an answer, or a sign that it is awaited, or why there is none.
pub fn when_answered<T>(
    answer: Option<Result<Rc<T>, String>>,
    view: impl FnOnce(Rc<T>) -> Html,
) -> Html {
    match answer {
        None => html! { <p class="muted waiting" role="status">{"Working…"}</p> },
        Some(Err(message)) => crate::widgets::error(message),
        Some(Ok(answer)) => view(answer),
    }
}
