//! The server's own machine, counted while the page watches.

use std::rc::Rc;

use pmuscope_shared::run::Run;
use pmuscope_shared::run::api::{Live, LiveRequest, LiveState};
use yew::prelude::*;

use super::api::{self, Error};
use super::live_form::{Edit, LiveForm};
use super::live_keep::Keep;
use super::live_record::RecordForm;
use super::notices::{Trouble, loading, sentence};
use super::request::{use_action, use_load};
use super::view::RunView;
use crate::route::use_title;
use crate::widgets::{self, Same};

/// How often to ask for new intervals, in milliseconds.
const REFRESH: u32 = 400;

struct State {
    server: LiveState,
    run: Option<Same<Run>>,
}

/// Fetches only the bytes that `last` lacks.
async fn poll(last: Option<&State>) -> Result<Option<State>, Error> {
    let server: LiveState = api::get("live").await?;
    if last.is_some_and(|last| last.server == server) {
        return Ok(None);
    }
    let Some(serial) = server.serial() else {
        return Ok(Some(State { server, run: None }));
    };

    let same = last.filter(|last| last.server.serial() == Some(serial));
    let known = same.and_then(|last| last.run.as_deref());
    let bytes = api::get_bytes(&format!(
        "live/data?serial={serial}&from={}",
        known.map_or(0, Run::size)
    ))
    .await?;
    let run = match known.cloned() {
        Some(mut run) => run.extend(&bytes).map(|()| run),
        None => Run::parse(bytes),
    };
    Ok(Some(State {
        server,
        run: Some(Same(Rc::new(run?))),
    }))
}

#[component]
pub fn LivePage() -> Html {
    use_title("Live");
    let (state, reload) = use_load((), Some(REFRESH), async |(), last| poll(last).await);

    // The form and the collection stay while the server is out of reach.
    let last_good = use_mut_ref(|| None);
    if let Some(Ok(state)) = &state {
        last_good.replace(Some(state.clone()));
    }
    let error = state.and_then(Result::err);
    let state = last_good.borrow().clone();

    match (state, error) {
        (None, None) => html! {
            <>
                <h1>{"Live"}</h1>
                {loading("Loading", None)}
            </>
        },
        (None, Some(error)) => html! {
            <>
                <h1>{"Live"}</h1>
                <Trouble {error} retry={reload} />
            </>
        },
        (Some(state), error) => html! { <Connected {state} {error} {reload} /> },
    }
}

#[derive(PartialEq, Properties)]
struct ConnectedProps {
    /// The last state that the server sent.
    state: Same<State>,
    /// The error of the latest poll, if it failed.
    error: Option<Error>,
    reload: Callback<()>,
}

#[component]
fn Connected(props: &ConnectedProps) -> Html {
    let ConnectedProps { state, reload, .. } = props;
    let Live {
        host,
        no_pmu,
        collection,
    } = &state.server.live;
    let serial = state.server.serial();
    let running = collection.as_ref().is_some_and(|it| it.running);

    let started = collection.as_ref().map(|it| it.request.clone());
    let request = use_state(|| started.clone().unwrap_or_default());
    // Show the current collection's request in the form, since another page may have started it.
    use_effect_with(serial, {
        let request = request.setter();
        move |_| {
            if let Some(started) = started {
                request.set(started);
            }
        }
    });

    // The collection that the user is being asked about.
    let in_question = use_state(|| None);
    let action = use_action();

    let start = action.callback({
        let request = request.clone();
        let in_question = in_question.setter();
        let reload = reload.clone();
        async move |()| {
            in_question.set(None);
            let path = format!("live?replaces={}", serial.unwrap_or(0));
            api::post::<Live>(&path, &*request).await?;
            reload.emit(());
            Ok(())
        }
    });

    let stop = action.callback({
        let reload = reload.clone();
        async move |()| {
            api::delete("live").await?;
            reload.emit(());
            Ok(())
        }
    });

    let ask = Callback::from({
        let in_question = in_question.setter();
        move |serial| in_question.set(serial)
    });

    let has_counts = state.run.as_ref().is_some_and(|run| run.intervals > 0);
    let would_lose = !running && has_counts && state.server.kept_as.is_none();
    let on_toggle = match (running, would_lose) {
        (true, _) => stop,
        (false, true) => ask.reform(move |()| serial),
        (false, false) => start.clone(),
    };
    let on_edit = Callback::from({
        let request = request.clone();
        move |(edit, text): (Edit, String)| {
            let mut edited = LiveRequest::clone(&request);
            edit(&mut edited, text);
            request.set(edited);
        }
    });

    html! {
        <>
            <div class="toolbar">
                <h1>{"Live on "}{&host.hostname}</h1>
                <span class="muted">{&host.cpu}{", Linux "}{&host.kernel}</span>
                if running && props.error.is_none() {
                    <span class="badge good" role="status">{"counting"}</span>
                }
            </div>
            <div class="panel live">
                <LiveForm
                    request={(*request).clone()}
                    cpu={host.cpu_id.clone()}
                    {running}
                    {on_edit}
                    {on_toggle}
                    hardware={no_pmu.is_none()}
                />
                <RecordForm
                    pid={request.pid}
                    hardware={no_pmu.is_none()}
                    steps={matches!(host.arch.as_str(), "x86_64" | "aarch64")}
                />
            </div>
            // Notices go below the form, so that no button moves under the pointer.
            <div>
                if let (Some(why), None) = (no_pmu, collection) {
                    {widgets::info(sentence(&format!("{why}. Software events still work")))}
                }
                if let Some(error) = &props.error {
                    <Trouble error={from_server(error)} retry={reload} />
                }
                {action.notice()}
                if would_lose && *in_question == serial {
                    {question(&start, &ask.reform(|()| None))}
                }
                {for remarks(state)}
            </div>
            if let (Some(collection), Some(run)) = (collection, &state.run) {
                <div key={collection.serial}>
                    if !running {
                        <Keep serial={collection.serial} kept_as={state.server.kept_as.clone()} />
                    }
                    <RunView run={run.clone()} growing={running} />
                </div>
            }
        </>
    }
}

/// Rewords an error for a server that has answered before. It can't be a static host, whatever a
/// proxy now returns in its place.
fn from_server(error: &Error) -> Error {
    match error {
        Error::NoServer => Error::Other("Something other than the server has answered".into()),
        other => other.clone(),
    }
}

/// Asks before a collection that was not kept is replaced.
fn question(start: &Callback<()>, cancel: &Callback<()>) -> Html {
    widgets::warning(html! {
        <div class="toolbar question">
            <span>{"The collection below has not been kept, and a new one replaces it."}</span>
            <button onclick={start.reform(|_| ())}>{"Discard it and start"}</button>
            <button onclick={cancel.reform(|_| ())}>{"Cancel"}</button>
        </div>
    })
}

/// Why the collection has stopped by itself, and what may mislead in it.
fn remarks(state: &State) -> Vec<Html> {
    let Some(collection) = &state.server.live.collection else {
        return Vec::new();
    };
    let mut remarks = Vec::new();
    if let Some(error) = &collection.error {
        remarks.push(widgets::warning(sentence(error)));
    }
    if let (true, Some(pid)) = (state.server.process_ended, collection.request.pid) {
        let ended = format!("Process {pid} has ended, so the collection has stopped.");
        remarks.push(widgets::info(ended));
    }

    let mut columns = state.run.iter().flat_map(|run| &run.header.columns);
    let has_clock = columns.any(|column| column.name.contains("-clock"));
    if has_clock && collection.request.pid.is_none() {
        remarks.push(widgets::info(sentence(
            "A CPU's clock also runs while it is idle, so `cpu-clock` and `CPUs_utilized` are \
             constant here. `user_time` and `system_time` show the load",
        )));
    }
    remarks
}
