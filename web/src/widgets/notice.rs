//! Messages and lists of facts.

use yew::prelude::*;

/// Something that failed.
pub fn error(message: impl Into<Html>) -> Html {
    html! { <div class="notice error" role="alert">{with_code(message.into())}</div> }
}

/// A view, or why there is none.
pub fn or_error(view: Result<Html, impl std::fmt::Display>) -> Html {
    view.unwrap_or_else(|problem| error(problem.to_string()))
}

/// Something that makes a result less than it seems.
pub fn warning(message: impl Into<Html>) -> Html {
    html! { <div class="notice warning" role="status">{with_code(message.into())}</div> }
}

/// A hint, or the reason for an empty result.
pub fn info(message: impl Into<Html>) -> Html {
    html! { <div class="notice" role="status">{with_code(message.into())}</div> }
}

/// Names and values in two columns.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Html)>) -> Html {
    html! { <dl class="facts">{for facts.into_iter().map(|(name, value)| html! { <><dt>{name}</dt><dd>{value}</dd></> })}</dl> }
}

/// Messages are written for the terminal too, with code in backticks.
fn with_code(message: Html) -> Html {
    let Html::VText(plain) = &message else { return message };
    if !plain.text.matches('`').count().is_multiple_of(2) {
        return message;
    }
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 0 {
            part.into()
        } else {
            html! { <code>{part}</code> }
        }
    };
    plain.text.split('`').enumerate().map(part).collect()
}
