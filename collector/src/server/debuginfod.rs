//! Fetches files from debuginfod for the page, which loads nothing from another host itself.

use axum::Json;
use axum::extract::{Path, Query, Request};
use axum::http::StatusCode;
use axum::response::IntoResponse;
use pmuscope_shared::perfdata::BuildId;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Failure, blocking, send_file};
use crate::binaries::debuginfod::{Debuginfod, Wanted};

/// Longer than any hash that a linker offers.
const MAX_ID_BYTES: usize = 64;

#[derive(Deserialize)]
pub struct SourcePath {
    #[serde(default)]
    path: String,
}

pub async fn state() -> Json<Value> {
    Json(json!({"enabled": Debuginfod::from_env().is_some()}))
}

pub async fn file(
    Path((id, kind)): Path<(String, String)>,
    Query(SourcePath { path }): Query<SourcePath>,
    request: Request,
) -> Result<impl IntoResponse, Failure> {
    let not_found = |why: &str| Failure::new(StatusCode::NOT_FOUND, why);
    let id: BuildId = id.parse().map_err(Failure::bad_request)?;
    if id.bytes().len() > MAX_ID_BYTES {
        return Err(Failure::bad_request("no build id is that long"));
    }
    let servers = Debuginfod::from_env();
    let servers =
        servers.ok_or_else(|| not_found("the server was started without DEBUGINFOD_URLS"))?;

    let cached = blocking(move || {
        let wanted = match kind.as_str() {
            "executable" => Wanted::Executable,
            "debuginfo" => Wanted::DebugInfo,
            "source" => Wanted::Source(&path),
            _ => return Err(not_found("ask for executable, debuginfo or source")),
        };
        servers
            .get(&id, wanted)
            .ok_or_else(|| not_found("no debuginfod server gave this file"))
    });
    send_file(cached.await?, request).await
}
