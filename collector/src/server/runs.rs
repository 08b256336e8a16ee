//! The routes of the runs that are stored.

use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, Request, State};
use axum::http::header::{CONTENT_DISPOSITION, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use pmuscope_shared::run::api::{self, Entry, Listed, Rename};
use serde::Serialize;

use super::parameters::Parameters;
use super::{Failure, Shared, blocking};
use crate::store::{self, Record};

#[derive(Serialize)]
struct Listing<'a> {
    runs: Vec<Listed<&'a Entry>>,
}

/// A page asks every few seconds, and the tag spares both ends the work while nothing changes.
pub async fn list(
    State(server): Shared,
    parameters: Parameters,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let query = parameters.runs()?;
    server.store.check_health()?;
    // The runs of the last hour are others a moment later, even if nothing is stored.
    let span = [query.since_ms, query.until_ms].into_iter().flatten();
    let span: String = span.map(|bound| format!("-{bound:x}")).collect();
    let tag = format!("W/\"{:x}{span}\"", server.store.revision());
    if headers.get(IF_NONE_MATCH).is_some_and(|held| *held == tag) {
        return Ok((StatusCode::NOT_MODIFIED, [(ETAG, tag)]).into_response());
    }

    blocking(move || {
        let records = server.store.list(&query)?;
        let runs = records.iter().map(|record| record.listed()).collect();
        Ok::<_, store::Error>(([(ETAG, tag)], Json(Listing { runs })).into_response())
    })
    .await
}

fn listed(record: Arc<Record>) -> Response {
    Json(record.listed()).into_response()
}

pub async fn entry(State(server): Shared, Path(id): Path<String>) -> Result<Response, Failure> {
    blocking(move || server.store.get(&id)).await.map(listed)
}

pub async fn download(
    State(server): Shared,
    Path(id): Path<String>,
    request: Request,
) -> Result<impl IntoResponse, Failure> {
    let find = move || {
        let record = server.store.get(&id)?;
        Ok::<_, store::Error>((server.store.data(&record)?, record))
    };
    let (path, record) = blocking(find).await?;
    let disposition = format!("attachment; filename=\"{}\"", record.entry.file_name());
    Ok((
        [(CONTENT_DISPOSITION, disposition)],
        super::send_file(path, request).await?,
    ))
}

pub async fn rename(
    State(server): Shared,
    Path(id): Path<String>,
    Json(Rename { name }): Json<Rename>,
) -> Result<Response, Failure> {
    let name = api::name(&name).map_err(Failure::bad_request)?;
    let renamed = blocking(move || server.store.rename(&id, &name));
    renamed.await.map(listed)
}

/// `PUT` pins the run, and `DELETE` unpins it.
pub async fn pin(
    State(server): Shared,
    Path(id): Path<String>,
    method: Method,
) -> Result<Response, Failure> {
    let changed = blocking(move || server.store.pin(&id, method == Method::PUT));
    changed.await.map(listed)
}

pub async fn delete(State(server): Shared, Path(id): Path<String>) -> Result<StatusCode, Failure> {
    blocking(move || server.store.delete(&id)).await?;
    Ok(StatusCode::NO_CONTENT)
}
