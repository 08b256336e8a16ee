//! The worker: it holds the profile, so that the page gets only what it shows and never waits for the analysis.

mod read;

use std::cell::OnceCell;
use std::rc::Rc;

use gloo_events::EventListener;
use js_sys::Array;
use pmuscope_shared::branch::Explorer;
use pmuscope_shared::branch::report::Scope;
use serde::Serialize;
use wasm_bindgen::JsCast;
use web_sys::{DedicatedWorkerGlobalScope, File, MessageEvent};

use super::protocol::{Opened, Reply, Request};

/// More than can be told apart at any zoom.
const MOST_ARCS: usize = 20_000;

type Answer = Result<String, Box<dyn std::error::Error>>;

/// Starts to answer the page. A worker opens one set of files, and is ended when the page wants another.
pub fn start() {
    std::panic::set_hook(Box::new(|panic| send(&Reply::Panicked(panic.to_string()), "")));
    let explorer = Rc::new(OnceCell::new());
    let listener = EventListener::new(&scope(), "message", move |event| {
        let message: Array = event.unchecked_ref::<MessageEvent>().data().unchecked_into();
        let json = message.shift().as_string().unwrap_or_default();
        let (id, request) = serde_json::from_str(&json).expect("the page sends requests");
        let explorer = explorer.clone();
        wasm_bindgen_futures::spawn_local(async move {
            match answer(&explorer, request, message.iter().map(JsCast::unchecked_into).collect()).await {
                Ok(json) => send(&Reply::Answer(id, Ok(())), &json),
                Err(error) => send(&Reply::Answer(id, Err(error.to_string())), ""),
            }
        });
    });
    listener.forget();
    send(&Reply::Ready, "");
}

async fn answer(opened: &OnceCell<Explorer>, request: Request, files: Vec<File>) -> Answer {
    let explorer = || opened.get().ok_or("no recording is open");
    match request {
        Request::Open(filter) => {
            let profile = read::recordings(&files, &filter, |share| send(&Reply::Progress(share), "")).await?;
            let profile = opened.get_or_init(|| Explorer::new(profile)).profile();
            let modules = profile.modules.iter().map(|module| module.name().into()).collect();
            json(&Opened { summary: profile.summary.clone(), modules })
        }
        Request::Table(view, scope) => json(&explorer()?.table(view, scope).trimmed()),
        Request::Csv(view, module) => json(&explorer()?.table(view, Scope { module, limit: usize::MAX }).to_csv()),
        Request::Arcs(module) => json(&explorer()?.arcs(module, MOST_ARCS)),
    }
}

fn json(value: &impl Serialize) -> Answer {
    Ok(serde_json::to_string(value)?)
}

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn send(reply: &Reply, answer: &str) {
    let reply = serde_json::to_string(reply).expect("a reply is plain data");
    scope().post_message(&Array::of2(&reply.into(), &answer.into())).expect("strings can be sent");
}
