//! Calls to the server. URLs are relative, so the page works behind any path.

use std::cell::RefCell;
use std::fmt;

use gloo_net::http::{Method, RequestBuilder, Response};
use pmuscope_shared::run::api::{Entry, Failure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::File;

thread_local! {
    static TOKEN: RefCell<String> = RefCell::new(stored_token().unwrap_or_default());
}

/// Why a call failed.
#[derive(Clone, Debug, PartialEq)]
pub enum Error {
    /// The page comes from a static host.
    NoServer,
    /// The token is missing or does not allow this.
    Token(String),
    Other(String),
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Error::NoServer => out.write_str("this page is not served by `pmuscope serve`"),
            Error::Token(message) | Error::Other(message) => out.write_str(message),
        }
    }
}

impl From<gloo_net::Error> for Error {
    fn from(error: gloo_net::Error) -> Self {
        Error::Other(format!("The server can't be reached: {error}"))
    }
}

impl From<JsValue> for Error {
    fn from(error: JsValue) -> Self {
        Error::Other(format!(
            "The file can't be read: {}",
            String::from(js_sys::Error::from(error).message())
        ))
    }
}

impl From<pmuscope_shared::run::Error> for Error {
    fn from(error: pmuscope_shared::run::Error) -> Self {
        Error::Other(error.to_string())
    }
}

/// Storage is kept apart by host and port. The path tells apart servers behind one proxy.
fn storage() -> Option<(web_sys::Storage, String)> {
    let window = gloo_utils::window();
    let path = window.location().pathname().ok()?;
    Some((
        window.local_storage().ok()??,
        format!("pmuscope-token {}", path.trim_end_matches("index.html")),
    ))
}

fn stored_token() -> Option<String> {
    storage().and_then(|(storage, key)| storage.get_item(&key).ok()?)
}

/// Keeps a token, given bare or in the URL that the server prints.
pub fn set_token(text: &str) {
    let query: Vec<(String, String)> = text
        .split(['?', '#'])
        .nth(1)
        .and_then(|query| serde_urlencoded::from_str(query).ok())
        .unwrap_or_default();
    let token = query
        .iter()
        .find(|(name, _)| name == "token")
        .map_or(text, |(_, token)| token);
    let token: String = token.chars().filter(char::is_ascii_graphic).collect();
    // With storage off, the token lasts for this visit.
    let _ = storage().map(|(storage, key)| storage.set_item(&key, &token));
    TOKEN.set(token);
}

/// Moves the token out of the address bar, so that a link can be shared without it.
pub fn take_token() {
    let location = gloo_utils::window().location();
    if let (Ok(path), Ok(search), Ok(hash)) =
        (location.pathname(), location.search(), location.hash())
        && search.contains("token=")
    {
        set_token(&search);
        let _ = gloo_utils::history().replace_state_with_url(
            &JsValue::NULL,
            "",
            Some(&format!("{path}{hash}")),
        );
    }
}

/// The server's address, for commands to copy.
pub fn server_url() -> String {
    let location = gloo_utils::window().location();
    location.origin().unwrap_or_default()
        + location
            .pathname()
            .unwrap_or_default()
            .trim_end_matches("index.html")
}

fn request(method: Method, path: &str) -> RequestBuilder {
    take_token();
    let bearer = TOKEN.with_borrow(|token| format!("Bearer {token}"));
    RequestBuilder::new(&format!("api/{path}"))
        .method(method)
        .header("authorization", &bearer)
}

async fn checked(response: Response) -> Result<Response, Error> {
    if response.ok() {
        return Ok(response);
    }
    Err(
        match (response.status(), response.json::<Failure>().await) {
            (401 | 403, Ok(Failure { error })) => Error::Token(error),
            (_, Ok(Failure { error })) => Error::Other(error),
            (..500, Err(_)) => Error::NoServer,
            (status, Err(_)) => Error::Other(format!(
                "The server or its proxy answered with status {status}."
            )),
        },
    )
}

async fn json<T: DeserializeOwned>(response: Response) -> Result<T, Error> {
    // Some static hosts answer every path with the page.
    serde_json::from_str(&checked(response).await?.text().await?).map_err(|_| Error::NoServer)
}

pub async fn get<T: DeserializeOwned>(path: &str) -> Result<T, Error> {
    json(request(Method::GET, path).send().await?).await
}

/// What is at `path` and its tag, or `None` if the tag is still the one that is `held`.
pub async fn get_changed<T: DeserializeOwned>(
    path: &str,
    held: Option<&str>,
) -> Result<Option<(T, Option<String>)>, Error> {
    let request = held
        .into_iter()
        .fold(request(Method::GET, path), |request, tag| {
            request.header("if-none-match", tag)
        });
    let response = request.send().await?;
    if response.status() == 304 {
        return Ok(None);
    }
    let tag = response.headers().get("etag");
    Ok(Some((json(response).await?, tag)))
}

/// The entry for an id from the address bar, which must not become more of a URL than an id.
pub async fn entry(id: &str) -> Result<Entry, Error> {
    if !id
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    {
        return Err(Error::Other(format!("`{id}` is not the id of a run.")));
    }
    get(&format!("runs/{id}")).await
}

pub async fn get_bytes(path: &str) -> Result<Vec<u8>, Error> {
    Ok(checked(request(Method::GET, path).send().await?)
        .await?
        .binary()
        .await?)
}

pub async fn post<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Result<T, Error> {
    json(request(Method::POST, path).json(body)?.send().await?).await
}

pub async fn patch<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Result<T, Error> {
    json(request(Method::PATCH, path).json(body)?.send().await?).await
}

pub async fn delete(path: &str) -> Result<(), Error> {
    checked(request(Method::DELETE, path).send().await?)
        .await
        .map(drop)
}

/// Stores a file on the server.
pub async fn upload<T: DeserializeOwned>(file: &File) -> Result<T, Error> {
    json(request(Method::POST, "runs").body(file)?.send().await?).await
}

/// A stored run's file. The browser keeps it outside the page's memory, however large it is.
pub async fn download(entry: &Entry) -> Result<File, Error> {
    file(&format!("runs/{}/data", entry.id), &entry.file_name()).await
}

/// What is at `path`, as a file of this name.
pub async fn file(path: &str, name: &str) -> Result<File, Error> {
    let response = checked(request(Method::GET, path).send().await?).await?;
    let blob = JsFuture::from(web_sys::Response::from(response).blob()?).await?;
    Ok(File::new_with_blob_sequence(
        &js_sys::Array::of1(&blob),
        name,
    )?)
}
