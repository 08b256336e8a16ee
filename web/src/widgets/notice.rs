//! Messages and lists of facts.

use yew::prelude::*;

/// A notice that something failed.
pub fn error(message: impl Into<Html>) -> Html {
    html! { <div class="notice error" role="alert">{set(message.into())}</div> }
}

/// A view, or why there is none.
pub fn or_error(view: Result<Html, impl std::fmt::Display>) -> Html {
    view.unwrap_or_else(|problem| error(problem.to_string()))
}

/// A notice of something that makes a result less reliable than it seems.
pub fn warning(message: impl Into<Html>) -> Html {
    html! { <div class="notice warning" role="status">{set(message.into())}</div> }
}

/// A hint, or the reason for an empty result.
pub fn info(message: impl Into<Html>) -> Html {
    html! { <div class="notice" role="status">{set(message.into())}</div> }
}

/// Names and values in two columns.
pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Html)>) -> Html {
    html! {
        <dl class="facts">
            {for facts.into_iter().map(|(name, value)| html! { <><dt>{name}</dt><dd>{value}</dd></> })}
        </dl>
    }
}

/// A message that was written for a terminal too, with what it has between backticks set as code.
pub fn with_code(message: &str) -> Html {
    if !message.matches('`').count().is_multiple_of(2) {
        return message.into();
    }
    let part = |(at, part): (usize, &str)| {
        if at % 2 == 0 {
            part.into()
        } else {
            html! { <code>{part}</code> }
        }
    };
    message.split('`').enumerate().map(part).collect()
}

fn set(message: Html) -> Html {
    if let Html::VText(plain) = &message {
        with_code(&plain.text)
    } else {
        message
    }
}
