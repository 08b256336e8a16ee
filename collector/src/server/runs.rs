//! The routes of the runs that are stored.

use axum::Json;
use axum::extract::{Path, Query, Request, State};
use axum::http::header::{CONTENT_DISPOSITION, ETAG, IF_NONE_MATCH};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use pmuscope_shared::run::api::{self, Entry, Filter, Listing, Rename};

use super::{Failure, Shared, blocking};

/// A page asks every few seconds, and the tag spares both ends the work while nothing changes.
pub async fn list(
    State(server): Shared,
    Query(filter): Query<Filter>,
    headers: HeaderMap,
) -> Result<Response, Failure> {
    let tag = format!("W/\"{:x}\"", server.store.revision());
    if headers.get(IF_NONE_MATCH).is_some_and(|held| *held == tag) {
        return Ok((StatusCode::NOT_MODIFIED, [(ETAG, tag)]).into_response());
    }
    blocking(move || {
        anyhow::Ok(
            (
                [(ETAG, tag)],
                Json(Listing {
                    runs: server.store.list(&filter),
                }),
            )
                .into_response(),
        )
    })
    .await
}

pub async fn entry(State(server): Shared, Path(id): Path<String>) -> Result<Json<Entry>, Failure> {
    Ok(Json(server.store.get(&id)?.0))
}

pub async fn download(
    State(server): Shared,
    Path(id): Path<String>,
    request: Request,
) -> Result<impl IntoResponse, Failure> {
    let (entry, path) = server.store.get(&id)?;
    let disposition = format!("attachment; filename=\"{}\"", entry.file_name());
    Ok((
        [(CONTENT_DISPOSITION, disposition)],
        super::send_file(path, request).await?,
    ))
}

pub async fn rename(
    State(server): Shared,
    Path(id): Path<String>,
    Json(Rename { name }): Json<Rename>,
) -> Result<Json<Entry>, Failure> {
    let name = api::name(&name).map_err(Failure::bad_request)?;
    blocking(move || server.store.rename(&id, name))
        .await
        .map(Json)
}

pub async fn delete(State(server): Shared, Path(id): Path<String>) -> Result<StatusCode, Failure> {
    blocking(move || server.store.delete(&id))
        .await
        .map(|()| StatusCode::NO_CONTENT)
}
