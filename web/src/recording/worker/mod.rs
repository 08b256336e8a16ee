//! The worker: it holds the profile, so that the page gets only what it shows and never waits for
//! the analysis.

mod files;
mod folders;
mod open;
mod read;
mod sides;
mod sources;
mod uses;

use std::cell::OnceCell;
use std::rc::Rc;

use gloo_events::EventListener;
use js_sys::Array;
use pmuscope_shared::Explorer;
use pmuscope_shared::address::ModuleId;
use pmuscope_shared::export::recipe;
use pmuscope_shared::report::stacks::{self, StackScope};
use pmuscope_shared::report::{AnyView, EventWeights, Scope, Table, annotate};
use serde::Serialize;
use wasm_bindgen::JsCast;
use web_sys::{DedicatedWorkerGlobalScope, File, MessageEvent};

use self::open::Session;
pub use self::read::is_recording;
use self::sides::Sides;
use super::protocol::{Picture, Reply, Request};

/// More than can be told apart at any zoom.
const MAX_ARCS: usize = 20_000;

type Answer = Result<String, Box<dyn std::error::Error>>;

/// What the worker has read, which is one of these.
#[derive(Default)]
struct Open {
    session: OnceCell<Session>,
    sides: OnceCell<Sides>,
}

/// Starts to answer the page. A worker opens one set of files, and is ended when the page wants
/// another.
pub fn start() {
    std::panic::set_hook(Box::new(|panic| {
        send(&Reply::Panicked(panic.to_string()), "")
    }));
    let session = Rc::new(Open::default());
    let listener = EventListener::new(&scope(), "message", move |event| {
        let message: Array = event
            .unchecked_ref::<MessageEvent>()
            .data()
            .unchecked_into();
        let json = message.shift().as_string().unwrap_or_default();
        let (id, request) = serde_json::from_str(&json).expect("the page sends requests");
        let session = session.clone();
        wasm_bindgen_futures::spawn_local(async move {
            match answer(
                &session,
                request,
                message.iter().map(JsCast::unchecked_into).collect(),
            )
            .await
            {
                Ok(json) => send(&Reply::Answer(id, Ok(())), &json),
                Err(error) => send(&Reply::Answer(id, Err(error.to_string())), ""),
            }
        });
    });
    listener.forget();
    send(&Reply::Ready, "");
}

async fn answer(open: &Open, request: Request, files: Vec<File>) -> Answer {
    let session = || open.session.get().ok_or("no recording is open");
    let sides = || open.sides.get().ok_or("no comparison is open");
    let progress = |share| send(&Reply::Progress(share), "");
    let explorer = || session().map(|session| &session.explorer);
    match request {
        Request::Open(options) => {
            let (session, opened) = Session::open(&files, options, progress).await?;
            open.session.get_or_init(|| session);
            json(&opened)
        }
        Request::OpenSides(layout, filter) => {
            let (sides, opened) = Sides::open(&files, layout, filter, progress).await?;
            open.sides.get_or_init(|| sides);
            json(&opened)
        }
        Request::Changes(basis) => json(
            &sides()?
                .changes(basis)
                .ok_or("There are no samples to compare.")?,
        ),
        Request::ChangeSvg(basis) => json(&sides()?.svg(basis)?),
        Request::Lines(side, places) => json(&sides()?.lines(side, &places).await),
        Request::Table(view, module, limit) => {
            json(&table(explorer()?, view, module, limit).for_people())
        }
        Request::Csv(view, module) => json(&table(explorer()?, view, module, usize::MAX).to_csv()),
        Request::Weights(by_line, module, limit) => json(&EventWeights::of(
            explorer()?.symbolized(),
            by_line,
            StackScope::new(module, limit),
        )),
        Request::Tree(options) => json(&stacks::call_tree(explorer()?.symbolized(), &options)),
        Request::Calls(key) => json(
            &stacks::calls(explorer()?.symbolized(), key).ok_or("No stack has this function.")?,
        ),
        Request::Stacks(format, export) => json(&session()?.export(format, export).await?),
        Request::Arcs(module) => json(&explorer()?.arcs(module, MAX_ARCS)),
        Request::Function(spot, module) => {
            let explorer = explorer()?;
            let spot = spot
                .or_else(|| explorer.find_function(None, module).ok())
                .ok_or("No function ran here.")?;
            json(&annotate(explorer.symbolized(), spot).ok_or("No function ran at this address.")?)
        }
        Request::Graph(spot, cold) => json(&explorer()?.graph(spot, cold).map(|graph| Picture {
            svg: graph.to_svg(),
            dot: graph.to_dot(),
            omissions: graph.omissions(),
            has_predictions: graph.has_predictions(),
        })),
        Request::Source(request) => json(&session()?.sources.text(explorer()?, &request).await?),
        Request::Export(format, module) => json(&explorer()?.export(format, module)?),
        Request::Recipe(format, module, file) => {
            json(&recipe(explorer()?.symbolized(), format, module, &file))
        }
    }
}

fn table(explorer: &Explorer, view: AnyView, module: Option<ModuleId>, limit: usize) -> Table {
    match view {
        AnyView::Branches(view) => explorer.table(view, Scope { module, limit }),
        AnyView::Stacks(view) => {
            stacks::table(explorer.symbolized(), view, StackScope::new(module, limit))
        }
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
    scope()
        .post_message(&Array::of2(&reply.into(), &answer.into()))
        .expect("strings can be sent");
}
