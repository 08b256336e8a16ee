//! What the page says while it waits for the server, and when that fails.

use web_sys::HtmlInputElement;
use yew::prelude::*;

use super::api::Error;
use super::request::{on_submit, use_action};
use super::token;
use crate::widgets::{self, CommandLine, with_code};

/// A message that was written for a terminal, as a sentence.
pub fn sentence(message: &str) -> Html {
    with_code(&pmuscope_shared::text::sentence(message))
}

/// Says that something is under way, and which share of it is done if that is known.
pub fn loading(what: &str, done: Option<f64>) -> Html {
    html! {
        <p class="muted" role="status">
            {what}
            {"… "}
            if let Some(share) = done {
                <progress aria-label={what.to_string()} value={share.to_string()} />
            }
        </p>
    }
}

#[derive(PartialEq, Properties)]
pub struct TroubleProps {
    pub error: Error,
    pub retry: Callback<()>,
}

/// Says why the server gave nothing, and asks for the token if that is why.
#[component]
pub fn Trouble(TroubleProps { error, retry }: &TroubleProps) -> Html {
    let field = use_node_ref();
    let action = use_action();
    let submit = action.callback({
        let field = field.clone();
        let retry = retry.clone();
        async move |()| {
            let typed = field.cast::<HtmlInputElement>().map(|it| it.value());
            let tried = token::try_token(&typed.unwrap_or_default()).await;
            tried.map_err(|why| Error::Token(pmuscope_shared::text::sentence(&why)))?;
            retry.emit(());
            Ok(())
        }
    });
    match error {
        Error::NoServer => html! {
            <>
                {widgets::info("This page comes from a static host, so there is no server to store runs or to count. To have one, run this and open the URL that it prints:")}
                <CommandLine text="pmuscope serve" />
            </>
        },
        Error::Token(message) => html! {
            <form class="panel token" onsubmit={on_submit(submit)}>
                <h2>{"This server needs its token"}</h2>
                <p class="muted">
                    {sentence(message)}
                    {" The token is also in the file "}
                    <code>{"token"}</code>
                    {" of its data directory."}
                </p>
                <div class="toolbar">
                    <input
                        ref={field}
                        class="grow"
                        type="password"
                        name="token"
                        aria-label="Token"
                        placeholder="Token or URL"
                        required=true
                    />
                    <button class="primary">{"Connect"}</button>
                </div>
                {action.notice()}
            </form>
        },
        Error::Other(message) => widgets::error(html! {
            <>
                {sentence(message)}
                {" "}
                <button class="small" onclick={retry.reform(|_| ())}>{"Try again"}</button>
            </>
        }),
    }
}
