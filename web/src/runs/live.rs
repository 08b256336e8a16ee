//! The server's own machine, counted while the page watches.

use std::rc::Rc;

use pmuscope_shared::run::Run;
use pmuscope_shared::run::api::{Live, LiveRequest, Receipt, Rename};
use yew::prelude::*;
use yew_router::prelude::*;

use super::api::{self, Error};
use super::live_form::LiveForm;
use super::live_record::RecordForm;
use super::notices::{Trouble, loading, sentence};
use super::request::{on_submit, use_action, use_load};
use super::view::RunView;
use crate::route::{Route, use_title};
use crate::widgets::{self, Same, on_text};

/// How often to ask for new intervals, in milliseconds.
const REFRESH: u32 = 400;

struct State {
    live: Live,
    run: Option<Same<Run>>,
}

/// Fetches only the bytes that `last` lacks.
async fn poll(last: Option<&State>) -> Result<Option<State>, Error> {
    let live: Live = api::get("live").await?;
    if last.is_some_and(|last| last.live == live) {
        return Ok(None);
    }
    let Some(serial) = live.collection.as_ref().map(|it| it.serial) else {
        return Ok(Some(State { live, run: None }));
    };
    let same = last.filter(|last| {
        last.live
            .collection
            .as_ref()
            .is_some_and(|it| it.serial == serial)
    });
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
        live,
        run: Some(Same(Rc::new(run?))),
    }))
}

#[component]
pub fn LivePage() -> Html {
    use_title("Live");
    let (state, reload) = use_load((), Some(REFRESH), async |(), last| poll(last).await);
    match state {
        None => html! { <><h1>{"Live"}</h1>{loading("Loading", None)}</> },
        Some(Err(error)) => html! { <><h1>{"Live"}</h1><Trouble {error} retry={reload} /></> },
        Some(Ok(state)) => html! { <Connected {state} {reload} /> },
    }
}

#[derive(PartialEq, Properties)]
struct ConnectedProps {
    state: Same<State>,
    reload: Callback<()>,
}

#[component]
fn Connected(ConnectedProps { state, reload }: &ConnectedProps) -> Html {
    let (
        Live {
            host,
            no_pmu,
            collection,
        },
        action,
    ) = (&state.live, use_action());
    let request = use_state(|| {
        collection
            .as_ref()
            .map(|it| it.request.clone())
            .unwrap_or_default()
    });
    // Another page may have started it.
    use_effect_with(
        collection
            .as_ref()
            .map(|it| (it.serial, it.request.clone())),
        {
            let request = request.setter();
            move |started| {
                started
                    .iter()
                    .for_each(|(_, started)| request.set(started.clone()))
            }
        },
    );
    let running = collection.as_ref().is_some_and(|it| it.running);
    let toggle = action.callback({
        let (request, reload) = (LiveRequest::clone(&request), reload.clone());
        async move |()| {
            if running {
                api::delete("live").await?
            } else {
                api::post::<Live>("live", &request).await.map(drop)?
            }
            reload.emit(());
            Ok(())
        }
    });
    let change = request.setter();
    html! {
        <>
            <div class="toolbar">
                <h1>{"Live on "}{&host.hostname}</h1>
                <span class="muted">{&host.cpu}{", Linux "}{&host.kernel}</span>
                if running { <span class="badge good" role="status">{"counting"}</span> }
            </div>
            if let (Some(why), None) = (no_pmu, collection) { {widgets::info(sentence(&format!("{why}. Software events still work")))} }
            <div class="panel live">
                <LiveForm request={(*request).clone()} cpu={host.cpu_id.clone()} {running}
                          on_change={move |request| change.set(request)} on_toggle={toggle} hardware={no_pmu.is_none()} />
                <RecordForm pid={request.pid} hardware={no_pmu.is_none()} steps={host.arch == "x86_64"} />
            </div>
            {action.notice()}
            if let (Some(collection), Some(run)) = (collection, &state.run) {
                if let Some(error) = &collection.error { {widgets::warning(sentence(error))} }
                if !running { <Keep /> }
                <RunView key={collection.serial} run={run.clone()} growing={running} />
            }
        </>
    }
}

/// Stores the collection that has stopped.
#[component]
fn Keep() -> Html {
    let (name, action, navigator) = (
        use_state(String::new),
        use_action(),
        use_navigator().expect("pages are inside the router"),
    );
    let (typed, rename) = (
        name.setter(),
        Rename {
            name: (*name).clone(),
        },
    );
    let keep = action.callback(async move |()| {
        let Receipt { id, .. } = api::post("live/keep", &rename).await?;
        navigator.push(&Route::Run { id });
        Ok(())
    });
    html! {
        <>
            <form class="toolbar" onsubmit={on_submit(keep)}>
                <input name="name" aria-label="Name of the run" placeholder="Name (optional)" value={(*name).clone()} oninput={on_text((move |name| typed.set(name)).into())} />
                <button class="primary">{"Keep this run"}</button>
                <span class="muted">{"Else the next start replaces it."}</span>
            </form>
            {action.notice()}
        </>
    }
}
