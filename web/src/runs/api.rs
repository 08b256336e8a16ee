//! Calls to the server. URLs are relative, so the page works behind any path.

use std::fmt;

use gloo_net::http::{Method, RequestBuilder, Response};
use pmuscope_shared::run::api::{Entry, Failure, is_run_id};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::JsValue;
use wasm_bindgen_futures::JsFuture;
use web_sys::File;

use super::token;
pub use super::token::take_token;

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

/// The server's address, for commands to copy.
pub fn server_url() -> String {
    let location = gloo_utils::window().location();
    location.origin().unwrap_or_default()
        + location
            .pathname()
            .unwrap_or_default()
            .trim_end_matches("index.html")
}

async fn request(method: Method, path: &str) -> RequestBuilder {
    let bearer = format!("Bearer {}", token::current().await);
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
    json(request(Method::GET, path).await.send().await?).await
}

/// Fetches the value at `path` with its ETag. Returns `None` if the ETag is still the one that is
/// `held`.
pub async fn get_changed<T: DeserializeOwned>(
    path: &str,
    held: Option<&str>,
) -> Result<Option<(T, Option<String>)>, Error> {
    let request = held
        .into_iter()
        .fold(request(Method::GET, path).await, |request, tag| {
            request.header("if-none-match", tag)
        });
    let response = request.send().await?;
    if response.status() == 304 {
        return Ok(None);
    }
    let tag = response.headers().get("etag");
    Ok(Some((json(response).await?, tag)))
}

/// Fetches a run's entry. The id comes from the address bar, so it is checked to keep it from
/// adding a path or a query to the URL.
pub async fn entry(id: &str) -> Result<Entry, Error> {
    if !is_run_id(id) {
        return Err(Error::Other(format!("`{id}` is not the id of a run.")));
    }
    get(&format!("runs/{id}")).await
}

pub async fn get_bytes(path: &str) -> Result<Vec<u8>, Error> {
    Ok(checked(request(Method::GET, path).await.send().await?)
        .await?
        .binary()
        .await?)
}

pub async fn post<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Result<T, Error> {
    json(request(Method::POST, path).await.json(body)?.send().await?).await
}

pub async fn patch<T: DeserializeOwned>(path: &str, body: &impl Serialize) -> Result<T, Error> {
    json(
        request(Method::PATCH, path)
            .await
            .json(body)?
            .send()
            .await?,
    )
    .await
}

pub async fn delete(path: &str) -> Result<(), Error> {
    checked(request(Method::DELETE, path).await.send().await?)
        .await
        .map(drop)
}

/// Switches what is at `path` on or off.
pub async fn set(path: &str, is_on: bool) -> Result<(), Error> {
    let method = if is_on { Method::PUT } else { Method::DELETE };
    checked(request(method, path).await.send().await?)
        .await
        .map(drop)
}

/// The programs and symbols that the server has for some runs, packed into one file.
pub async fn binaries(path: &str) -> Result<Option<File>, Error> {
    let bundle = file(path, "the server's binaries").await?;
    Ok((bundle.size() > 0.0).then_some(bundle))
}

/// Stores a file on the server.
pub async fn upload<T: DeserializeOwned>(file: &File) -> Result<T, Error> {
    json(
        request(Method::POST, "runs")
            .await
            .body(file)?
            .send()
            .await?,
    )
    .await
}

/// A stored run's file. The browser keeps it outside the page's memory, however large it is.
pub async fn download(entry: &Entry) -> Result<File, Error> {
    file(&format!("runs/{}/data", entry.id), &entry.file_name()).await
}

/// Downloads `path` as a file of this name.
pub async fn file(path: &str, name: &str) -> Result<File, Error> {
    let response = checked(request(Method::GET, path).await.send().await?).await?;
    let blob = JsFuture::from(web_sys::Response::from(response).blob()?).await?;
    Ok(File::new_with_blob_sequence(
        &js_sys::Array::of1(&blob),
        name,
    )?)
}
