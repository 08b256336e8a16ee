//! Hooks for calls to the server.

use std::cell::Cell;
use std::rc::Rc;

use wasm_bindgen_futures::spawn_local;

use yew::prelude::*;
use yew_router::prelude::*;

use super::api::Error;
use crate::route::Route;
use crate::widgets::{self, Same};

/// The outcome of a load: `None` until there is one.
pub type Loaded<T> = Option<Result<Same<T>, Error>>;

/// Calls `load` when `key` changes, and also every `period` milliseconds if one is given. `load`
/// gets its last value, and returns `None` to keep it. The hook also returns a callback that
/// reloads at once.
#[hook]
pub fn use_load<K, T, F>(key: K, period: Option<u32>, load: F) -> (Loaded<T>, Callback<()>)
where
    K: Clone + PartialEq + 'static,
    T: 'static,
    F: AsyncFn(K, Option<&T>) -> Result<Option<T>, Error> + 'static,
{
    let state = use_state(|| None::<(K, Result<Same<T>, Error>)>);
    let round = use_state(|| 0u32);
    let loaded = state
        .as_ref()
        .filter(|(of, _)| *of == key)
        .map(|(_, outcome)| outcome.clone());

    use_effect_with((key, *round, period), {
        let state = state.setter();
        let mut last = loaded.clone().and_then(Result::ok);
        move |(key, ..)| {
            let key = key.clone();
            let wanted = Rc::new(Cell::new(true));
            let still_wanted = wanted.clone();
            spawn_local(async move {
                while still_wanted.get() {
                    let outcome = load(key.clone(), last.as_deref()).await.transpose();
                    let again = !matches!(outcome, Some(Err(Error::NoServer | Error::Token(_))));
                    if let Some(outcome) = outcome.filter(|_| still_wanted.get()) {
                        let outcome = outcome.map(|value| Same(Rc::new(value)));
                        last = outcome.clone().ok();
                        state.set(Some((key.clone(), outcome)));
                    }
                    let Some(period) = period.filter(|_| again) else {
                        break;
                    };
                    gloo_timers::future::TimeoutFuture::new(period).await;
                }
            });
            move || wanted.set(false)
        }
    });

    (
        loaded,
        Callback::from(move |()| round.set(round.wrapping_add(1))),
    )
}

/// Something that a button starts, and how it went.
#[derive(Clone, PartialEq)]
pub struct Action(UseStateHandle<(bool, Option<Error>)>);

#[hook]
pub fn use_action() -> Action {
    Action(use_state(|| (false, None)))
}

impl Action {
    pub fn is_busy(&self) -> bool {
        self.0.0
    }

    pub fn has_failed(&self) -> bool {
        self.0.1.is_some()
    }

    /// The last failure, if there was one.
    pub fn notice(&self) -> Html {
        let lines = |error: &Error| {
            html! { <span class="lines">{widgets::with_code(&error.to_string())}</span> }
        };
        self.0
            .1
            .as_ref()
            .map(|error| widgets::error(lines(error)))
            .unwrap_or_default()
    }

    /// A callback that does `work`, unless the action is busy. The button is not disabled instead,
    /// because it would then lose the focus.
    ///
    /// `work` should read a form's state when it is called. The last keystroke before Enter may not
    /// have been drawn yet.
    pub fn callback<E: 'static>(
        &self,
        work: impl AsyncFn(E) -> Result<(), Error> + 'static,
    ) -> Callback<E> {
        let action = self.clone();
        let work = Rc::new(work);
        Callback::from(move |event| {
            if action.is_busy() {
                return;
            }
            let state = action.0.setter();
            let work = work.clone();
            state.set((true, None));
            spawn_local(async move { state.set((false, work(event).await.err())) });
        })
    }
}

/// A callback that opens a stored run, unless the user has left this view in the meantime.
#[hook]
pub fn use_open_run() -> Callback<String> {
    let navigator = use_navigator().expect("pages are inside the router");
    let is_shown = use_memo((), |()| Cell::new(true));
    use_effect_with((), {
        let is_shown = is_shown.clone();
        move |()| move || is_shown.set(false)
    });
    Callback::from(move |id| {
        if is_shown.get() {
            navigator.push(&Route::Run { id });
        }
    })
}

/// A form's `onsubmit`, which keeps the browser from sending the form itself.
pub fn on_submit(callback: Callback<()>) -> Callback<SubmitEvent> {
    callback.reform(|event: SubmitEvent| event.prevent_default())
}
