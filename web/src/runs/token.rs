//! The server's token, which the browser keeps. A token that the server refuses never replaces one.

use std::cell::{Cell, RefCell};

use gloo_net::http::Request;
use pmuscope_shared::run::api::Failure;
use wasm_bindgen::JsValue;

thread_local! {
    static TOKEN: RefCell<String> = RefCell::new(stored().unwrap_or_default());
    /// A token that came in a link. It waits here until the server has been asked whether it is
    /// valid.
    static OFFERED: RefCell<Option<String>> = const { RefCell::new(None) };
    static WAS_LINK_REFUSED: Cell<bool> = const { Cell::new(false) };
}

/// The local storage, and the token's key in it. Browsers separate storage only by host and port,
/// so the key includes the path to distinguish servers behind one proxy.
fn storage() -> Option<(web_sys::Storage, String)> {
    let window = gloo_utils::window();
    let path = window.location().pathname().ok()?;
    Some((
        window.local_storage().ok()??,
        format!("pmuscope-token {}", path.trim_end_matches("index.html")),
    ))
}

fn stored() -> Option<String> {
    storage().and_then(|(storage, key)| storage.get_item(&key).ok()?)
}

fn keep(token: String) {
    // With storage off, the token lasts for this visit.
    if let Some((storage, key)) = storage() {
        let _ = storage.set_item(&key, &token);
    }
    TOKEN.set(token);
}

/// The token in `text`, which is that alone or the URL that the server prints.
fn token_in(text: &str) -> String {
    let query = text.split(['?', '#']).nth(1).unwrap_or_default();
    let query: Vec<(String, String)> = serde_urlencoded::from_str(query).unwrap_or_default();
    let named = query.iter().find(|(name, _)| name == "token");
    let token = named.map_or(text, |(_, token)| token);
    token.chars().filter(char::is_ascii_graphic).collect()
}

/// Keeps the token in `text` if the server accepts it, and otherwise returns the reason.
pub async fn try_token(text: &str) -> Result<(), String> {
    let token = token_in(text);
    // Every kind of server has this route, and only for its full token.
    let request =
        Request::get("api/debuginfod").header("authorization", &format!("Bearer {token}"));
    let response = request
        .send()
        .await
        .map_err(|_| "the server can't be reached")?;
    if response.ok() {
        keep(token);
        return Ok(());
    }
    Err(match (response.status(), response.json().await) {
        (403, Ok(Failure { error })) => error,
        (401, _) => "that is not this server's token".into(),
        (status, _) => format!("the server answered with status {status}"),
    })
}

/// Moves the token out of the address bar, so that a link can be shared without it.
pub fn take_token() {
    let location = gloo_utils::window().location();
    if let (Ok(path), Ok(search), Ok(hash)) =
        (location.pathname(), location.search(), location.hash())
        && search.contains("token=")
    {
        let token = token_in(&search);
        if TOKEN.with_borrow(|held| held.is_empty() || *held == token) {
            keep(token);
        } else {
            OFFERED.set(Some(token));
            wasm_bindgen_futures::spawn_local(settle());
        }
        let address = format!("{path}{hash}");
        let _ = gloo_utils::history().replace_state_with_url(&JsValue::NULL, "", Some(&address));
    }
}

async fn settle() {
    if let Some(offered) = OFFERED.with_borrow(Clone::clone) {
        WAS_LINK_REFUSED.set(try_token(&offered).await.is_err());
        OFFERED.set(None);
    }
}

/// The token to send.
pub async fn current() -> String {
    take_token();
    settle().await;
    TOKEN.with_borrow(Clone::clone)
}

/// Whether the page was opened by a link whose token the server does not take.
pub fn was_link_refused() -> bool {
    WAS_LINK_REFUSED.get()
}
