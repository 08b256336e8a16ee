//! The route that takes a file into the store.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header::CONTENT_LENGTH;
use axum::http::{HeaderMap, StatusCode};
use futures_util::StreamExt;
use pmuscope_shared::run::api::{self, Description, Receipt};
use pmuscope_shared::text;
use tokio::io::{AsyncWriteExt, BufWriter};
use tokio::sync::Semaphore;
use tower_http::timeout::TimeoutError;

use super::{Failure, Shared, blocking};

/// Half of the connections, so that pages are still served.
const MOST_AT_ONCE: usize = 1024;
/// Each takes a file and its buffers. The others wait their turn.
const MOST_ARRIVING: usize = 128;
/// Checking a compressed recording can take a few hundred MiB, so files that have arrived take
/// turns.
const MOST_CHECKED: usize = 4;

/// The room that uploads have.
pub struct Uploads {
    most_bytes: u64,
    places: Semaphore,
    arriving: Semaphore,
    checked: Arc<Semaphore>,
}

impl Uploads {
    pub fn new(most_bytes: u64) -> Self {
        let [places, arriving, checked] =
            [MOST_AT_ONCE, MOST_ARRIVING, MOST_CHECKED].map(Semaphore::new);
        Uploads {
            most_bytes,
            places,
            arriving,
            checked: checked.into(),
        }
    }

    fn check_size(&self, size: u64) -> Result<(), Failure> {
        if size <= self.most_bytes {
            return Ok(());
        }
        let limit = text::bytes(self.most_bytes);
        let message =
            format!("the file is over this server's limit of {limit}: see `serve --max-upload`");
        Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message))
    }

    async fn receive(&self, body: Body, path: &Path) -> Result<(), Failure> {
        let _turn = self.arriving.acquire().await;
        let mut file = BufWriter::with_capacity(1 << 17, tokio::fs::File::create(path).await?);
        let (mut chunks, mut size, mut written) = (body.into_data_stream(), 0, Ok(()));
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(cut_short)?;
            size += chunk.len() as u64;
            self.check_size(size)?;
            // After a failed write the rest is still read, since a client does not look for an
            // answer until it has sent all.
            if written.is_ok() {
                written = file.write_all(&chunk).await;
            }
        }
        Ok(written.and(file.flush().await)?)
    }
}

fn cut_short(error: axum::Error) -> Failure {
    let mut causes = std::iter::successors(error.source(), |&cause| cause.source());
    if causes.any(<dyn Error>::is::<TimeoutError>) {
        return Failure::new(
            StatusCode::REQUEST_TIMEOUT,
            "the upload stalled: see `serve --timeout`",
        );
    }
    Failure::bad_request(format!("the upload was cut short: {error}"))
}

pub async fn upload(
    State(server): Shared,
    Query(query): Query<Vec<(String, String)>>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Receipt>), Failure> {
    let (description, uploads) = (description(query)?, &server.uploads);
    let claimed = headers
        .get(CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok());
    uploads.check_size(claimed.unwrap_or(0))?;
    let _place = uploads.places.try_acquire().map_err(|_| {
        let taken = text::counted(MOST_AT_ONCE, "upload");
        let message =
            format!("the server is taking {taken}, which is its limit: send this one again later");
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, message)
    })?;
    let staged = server.store.stage()?;
    uploads.receive(body, &staged.path()).await?;
    // The check goes on if the client leaves, and keeps its turn until it is done.
    let (turn, server) = (
        uploads.checked.clone().acquire_owned().await,
        server.clone(),
    );
    let commit = move || {
        let _turn = turn;
        server.store.commit(staged, description)
    };
    blocking(commit).await.map(stored)
}

/// The answer to a request that stores a run.
pub fn stored(receipt: Receipt) -> (StatusCode, Json<Receipt>) {
    (
        if receipt.duplicate {
            StatusCode::OK
        } else {
            StatusCode::CREATED
        },
        Json(receipt),
    )
}

fn description(query: Vec<(String, String)>) -> Result<Description, Failure> {
    let mut description = Description::default();
    for (key, value) in query {
        match key.as_str() {
            "name" => description.name = Some(api::name(&value).map_err(Failure::bad_request)?),
            "catalog" => description.catalog = Some(value),
            "label" => description
                .labels
                .extend([api::label(&value).map_err(Failure::bad_request)?]),
            _ => {
                return Err(Failure::bad_request(format!(
                    "an upload takes `name`, `label` and `catalog`, not `{key}`"
                )));
            }
        }
    }
    api::check_labels(&description.labels).map_err(Failure::bad_request)?;
    Ok(description)
}
