//! Messages and lists of facts.

use yew::prelude::*;

/// Something that failed.
pub fn error(message: impl Into<Html>) -> Html {
    html! { <div class="notice error" role="alert">{message.into()}</div> }
}

/// A view, or why there is none.
pub fn or_error(view: Result<Html, impl std::fmt::Display>) -> Html {
    view.unwrap_or_else(|problem| error(problem.to_string()))
}

/// Something that makes a result less than it seems.
pub fn warning(message: impl Into<Html>) -> Html {
    html! { <div class="notice warning" role="status">{message.into()}</div> }
}

/// A hint, or the reason for an empty result.
pub fn info(message: impl Into<Html>) -> Html {
    html! { <div class="notice" role="status">{message.into()}</div> }
}

/// Names and values in two columns.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Html)>) -> Html {
    html! { <dl class="facts">{for facts.into_iter().map(|(name, value)| html! { <><dt>{name}</dt><dd>{value}</dd></> })}</dl> }
}
