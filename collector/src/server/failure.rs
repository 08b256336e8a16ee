//! Errors as the API sends them.

use std::io;

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE, WWW_AUTHENTICATE};
use axum::response::{IntoResponse, Response};
use pmuscope_shared::run::api;

use crate::store;

/// A status and a message for a person.
#[derive(Clone)]
pub struct Failure(StatusCode, String);

impl Failure {
    pub fn new(status: StatusCode, message: impl ToString) -> Self {
        Failure(status, message.to_string())
    }

    pub fn bad_request(message: impl ToString) -> Self {
        Failure::new(StatusCode::BAD_REQUEST, message)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let challenge = (self.0 == StatusCode::UNAUTHORIZED)
            .then_some([(WWW_AUTHENTICATE, r#"Bearer realm="pmuscope""#)]);
        (self.0, challenge, Json(api::Failure { error: self.1 })).into_response()
    }
}

/// Gives the libraries' own refusals, which are plain text or empty, the form of a [`Failure`].
pub async fn in_json(response: Response) -> Response {
    let is_json = response
        .headers()
        .get(CONTENT_TYPE)
        .is_some_and(|kind| kind == "application/json");
    if is_json || response.status().as_u16() < 400 {
        return response;
    }
    let (mut head, body) = response.into_parts();
    let text = axum::body::to_bytes(body, usize::MAX)
        .await
        .unwrap_or_default();
    let error = match head.status {
        StatusCode::PAYLOAD_TOO_LARGE => format!(
            "a JSON body may have at most {} KiB",
            super::MAX_JSON_BYTES >> 10
        ),
        status if text.is_empty() => status.canonical_reason().unwrap_or_default().to_lowercase(),
        _ => String::from_utf8_lossy(&text).into(),
    };
    // axum gives 422 for a field of the wrong name or type. The API keeps that for what is well
    // formed and can't be done.
    if head.status == StatusCode::UNPROCESSABLE_ENTITY {
        head.status = StatusCode::BAD_REQUEST;
    }
    head.headers.remove(CONTENT_TYPE);
    head.headers.remove(CONTENT_LENGTH);
    (head, Json(api::Failure { error })).into_response()
}

impl From<store::Error> for Failure {
    fn from(error: store::Error) -> Self {
        let status = match &error {
            store::Error::NoSuchRun(_) => StatusCode::NOT_FOUND,
            store::Error::Unavailable(_) => StatusCode::SERVICE_UNAVAILABLE,
            store::Error::Damaged(_) => StatusCode::INTERNAL_SERVER_ERROR,
            store::Error::Io(error) => match error.kind() {
                io::ErrorKind::StorageFull
                | io::ErrorKind::QuotaExceeded
                | io::ErrorKind::FileTooLarge => StatusCode::INSUFFICIENT_STORAGE,
                _ => StatusCode::INTERNAL_SERVER_ERROR,
            },
            _ => StatusCode::UNPROCESSABLE_ENTITY,
        };
        Failure::new(status, error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        store::Error::from(error).into()
    }
}

/// What can't be counted or recorded on this machine.
impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Failure::new(StatusCode::UNPROCESSABLE_ENTITY, format!("{error:#}"))
    }
}
