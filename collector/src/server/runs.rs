//! The routes of the run store.

use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::rejection::{JsonRejection, QueryRejection};
use axum::extract::{Path, Query, Request, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::IntoResponse;
use futures_util::StreamExt;
use pmuscope_shared::run::api::{self, Description, Entry, Filter, Listing, Receipt, Rename};
use pmuscope_shared::text;
use tokio::io::{AsyncWriteExt, BufWriter};
use tower_http::services::ServeFile;

use super::{Failure, Shared, blocking};

/// An upload that sends nothing for this long is dropped.
const STALL: Duration = Duration::from_secs(60);

pub async fn list(
    State(server): Shared,
    filter: Result<Query<Filter>, QueryRejection>,
) -> Result<Json<Listing>, Failure> {
    Ok(Json(Listing { runs: server.store.list(&filter?.0) }))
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
    Ok(([(CONTENT_DISPOSITION, disposition)], ServeFile::new(path).try_call(request).await?))
}

pub async fn rename(
    State(server): Shared,
    Path(id): Path<String>,
    body: Result<Json<Rename>, JsonRejection>,
) -> Result<Json<Entry>, Failure> {
    let name = body?.0.name;
    blocking(move || server.store.rename(&id, &name)).await.map(Json)
}

pub async fn delete(State(server): Shared, Path(id): Path<String>) -> Result<StatusCode, Failure> {
    blocking(move || server.store.delete(&id)).await.map(|()| StatusCode::NO_CONTENT)
}

pub async fn upload(
    State(server): Shared,
    query: Result<Query<Vec<(String, String)>>, QueryRejection>,
    body: Body,
) -> Result<(StatusCode, Json<Receipt>), Failure> {
    let description = description(query?.0)?;
    let within_limit = |size: u64| {
        let message = || {
            format!(
                "the file is over this server's limit of {}: see `serve --max-upload`",
                text::bytes(server.upload_limit)
            )
        };
        if size <= server.upload_limit { Ok(()) } else { Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message())) }
    };
    within_limit(axum::body::HttpBody::size_hint(&body).lower())?;
    let staged = server.store.stage()?;
    let mut file = BufWriter::with_capacity(1 << 18, tokio::fs::File::create(staged.path()).await?);
    let (mut chunks, mut size, mut written) = (body.into_data_stream(), 0, Ok(()));
    let stalled = |_| Failure::new(StatusCode::REQUEST_TIMEOUT, "the upload stalled");
    while let Some(chunk) = tokio::time::timeout(STALL, chunks.next()).await.map_err(stalled)? {
        let chunk = chunk.map_err(|error| Failure::bad_request(format!("the upload was cut short: {error}")))?;
        size += chunk.len() as u64;
        within_limit(size)?;
        // After a failed write the rest is still read, since a client does not look for an answer until it has sent all.
        if written.is_ok() {
            written = file.write_all(&chunk).await;
        }
    }
    written.and(file.flush().await)?;
    Ok(stored(blocking(move || server.store.commit(staged, description)).await?))
}

/// The answer to a request that stores a run.
pub fn stored(receipt: Receipt) -> (StatusCode, Json<Receipt>) {
    (if receipt.duplicate { StatusCode::OK } else { StatusCode::CREATED }, Json(receipt))
}

fn description(query: Vec<(String, String)>) -> Result<Description, Failure> {
    let mut description = Description::default();
    for (name, value) in query {
        match name.as_str() {
            "name" => description.name = Some(value),
            "catalog" => description.catalog = Some(value),
            "label" => description.labels.extend([api::label(&value).map_err(Failure::bad_request)?]),
            _ => {
                return Err(Failure::bad_request(format!(
                    "an upload takes `name`, `label` and `catalog`, not `{name}`"
                )));
            }
        }
    }
    Ok(description)
}
