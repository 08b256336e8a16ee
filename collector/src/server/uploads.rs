//! The route that takes a file into the store.

use std::error::Error;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Body;
use axum::extract::{Query, State};
use axum::http::header::CONTENT_LENGTH;
use axum::http::{HeaderMap, StatusCode};
use futures_util::StreamExt;
use pmuscope_shared::run::api::{self, Description, Receipt};
use pmuscope_shared::text;
use tokio::io::AsyncWriteExt;
use tokio::sync::{Semaphore, SemaphorePermit};
use tower_http::timeout::TimeoutError;

use super::{Failure, Server, Shared, blocking};
use crate::moments;
use crate::store::{Staged, Timing, Upload};

/// Half of the connections, so that pages are still served.
const MAX_AT_ONCE: usize = 1024;
/// Checking a compressed recording can take a few hundred MiB, so files that have arrived take
/// turns.
const MAX_CHECKED: usize = 4;
/// Each holds a part of its file in memory, and one of the threads that other requests need too.
const MAX_KEPT: usize = 12;
/// An upload gets the server's timeout, and a second more for each so many bytes that have come.
/// Otherwise clients that trickle could hold all places for ever.
const MIN_BYTES_A_SECOND: u64 = 4 << 10;

/// The room that uploads have.
pub struct Uploads {
    max_bytes: u64,
    patience: Duration,
    places: Semaphore,
    checked: Arc<Semaphore>,
    kept: Arc<Semaphore>,
}

impl Uploads {
    pub fn new(max_bytes: u64, patience: Duration) -> Self {
        Uploads {
            max_bytes,
            patience,
            places: Semaphore::new(MAX_AT_ONCE),
            checked: Semaphore::new(MAX_CHECKED).into(),
            kept: Semaphore::new(MAX_KEPT).into(),
        }
    }

    fn check_size(&self, size: u64) -> Result<(), Failure> {
        if size <= self.max_bytes {
            return Ok(());
        }
        let limit = text::bytes(self.max_bytes);
        let message = format!(
            "the file is over this server's limit of {limit}: see `serve --max-upload` and \
             `--quota`"
        );
        Err(Failure::new(StatusCode::PAYLOAD_TOO_LARGE, message))
    }

    /// `waited` is the time for which the server has had nothing to do but wait for the client.
    fn check_rate(&self, size: u64, waited: Duration) -> Result<(), Failure> {
        if waited <= self.patience + Duration::from_secs(size / MIN_BYTES_A_SECOND) {
            return Ok(());
        }
        let rate = text::bytes(MIN_BYTES_A_SECOND);
        let message = format!("the upload is slower than {rate} a second: see `serve --timeout`");
        Err(Failure::new(StatusCode::REQUEST_TIMEOUT, message))
    }

    async fn write(&self, body: Body, path: &Path) -> Result<(), Failure> {
        let mut file = tokio::fs::File::create(path).await?;
        let mut chunks = body.into_data_stream();
        let mut size = 0;
        let mut waited = Duration::ZERO;
        let mut written = Ok(());
        loop {
            let asked = Instant::now();
            let Some(chunk) = chunks.next().await else {
                break;
            };
            let chunk = chunk.map_err(cut_short)?;
            waited += asked.elapsed();
            size += chunk.len() as u64;
            self.check_size(size)?;
            self.check_rate(size, waited)?;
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

/// Streams a request's body to the disk. The upload has its place for as long as the permit lives.
pub async fn receive<'a>(
    server: &'a Server,
    headers: &HeaderMap,
    body: Body,
) -> Result<(Staged, SemaphorePermit<'a>), Failure> {
    let uploads = &server.uploads;
    let claimed = headers
        .get(CONTENT_LENGTH)
        .and_then(|length| length.to_str().ok()?.parse().ok());
    uploads.check_size(claimed.unwrap_or(0))?;
    server.store.check_health()?;
    let place = uploads.places.try_acquire().map_err(|_| {
        let taken = text::counted(MAX_AT_ONCE, "upload");
        let message =
            format!("the server is taking {taken}, which is its limit: send this one again later");
        Failure::new(StatusCode::SERVICE_UNAVAILABLE, message)
    })?;

    let staged = server.store.stage()?;
    uploads.write(body, &staged.path()).await?;
    Ok((staged, place))
}

pub async fn upload(
    State(server): Shared,
    Query(query): Query<Vec<(String, String)>>,
    headers: HeaderMap,
    body: Body,
) -> Result<(StatusCode, Json<Receipt>), Failure> {
    let upload = upload_of(query)?;
    let (staged, _place) = receive(&server, &headers, body).await?;

    // Each step goes on if the client leaves, and keeps its turn until it is done.
    let turn = server.uploads.checked.clone().acquire_owned().await;
    let checker = server.clone();
    let check = move || {
        let _turn = turn;
        checker.store.check(staged, upload)
    };
    let checked = blocking(check).await?;

    let turn = server.uploads.kept.clone().acquire_owned().await;
    let keeper = server.clone();
    let keep = move || {
        let _turn = turn;
        keeper.store.keep(checked)
    };
    blocking(keep).await.map(stored)
}

/// The answer to a request that stores a run.
pub fn stored(receipt: Receipt) -> (StatusCode, Json<Receipt>) {
    let status = if receipt.duplicate {
        StatusCode::OK
    } else {
        StatusCode::CREATED
    };
    (status, Json(receipt))
}

fn upload_of(query: Vec<(String, String)>) -> Result<Upload, Failure> {
    let mut description = Description::default();
    let mut started_ms = None;
    let mut seconds = None;
    for (key, value) in query {
        match key.as_str() {
            "name" => description.name = Some(api::name(&value).map_err(Failure::bad_request)?),
            "catalog" => description.catalog = Some(value),
            "label" => description
                .labels
                .extend([api::label(&value).map_err(Failure::bad_request)?]),
            "started" => started_ms = Some(moments::parse(&value).map_err(Failure::bad_request)?),
            "seconds" => seconds = Some(value.parse().unwrap_or(f64::NAN)),
            _ => {
                return Err(Failure::bad_request(format!(
                    "an upload takes `name`, `label`, `catalog`, `started` and `seconds`, not \
                     `{key}`"
                )));
            }
        }
    }
    api::check_labels(&description.labels).map_err(Failure::bad_request)?;

    let timing = match (started_ms, seconds) {
        (None, None) => None,
        (Some(started_ms), Some(seconds)) if seconds.is_finite() && seconds > 0.0 => Some(Timing {
            started_ms,
            seconds,
        }),
        _ => {
            let message = "`started` and `seconds` go together, and `seconds` is a number above 0";
            return Err(Failure::bad_request(message));
        }
    };
    Ok(Upload {
        description,
        timing,
    })
}
