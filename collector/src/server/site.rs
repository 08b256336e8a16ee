//! The web app's files and the catalog. They hold nothing of this machine, so they need no token.

use std::borrow::Cow;
use std::sync::{Arc, LazyLock};

use axum::extract::State;
use axum::http::header::{self, HeaderValue};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha256};

use super::Host;
use crate::assets::{CATALOG_FILE, compressed_site_file, site_file};

const INDEX: &str = "index.html";

pub(super) async fn file<H: Host>(
    State(server): State<Arc<H>>,
    uri: Uri,
    request: HeaderMap,
) -> Response {
    let path = Some(uri.path().trim_start_matches('/'))
        .filter(|path| !path.is_empty())
        .unwrap_or(INDEX);
    let built_in = site_file(path);
    let built_in_hash = built_in.as_ref().map(|file| file.metadata.sha256_hash());
    let (mut bytes, hash, media_type): (Cow<[u8]>, [u8; 32], String) =
        match (server.catalog(), built_in) {
            (Some(catalog), _) if path == CATALOG_FILE => (
                catalog.bytes().to_vec().into(),
                Sha256::digest(catalog.bytes()).into(),
                "application/octet-stream".into(),
            ),
            (_, Some(file)) => (
                file.data,
                file.metadata.sha256_hash(),
                file.metadata.mimetype().into(),
            ),
            (_, None) => return (StatusCode::NOT_FOUND, why_missing(path)).into_response(),
        };

    // Weak, since the bytes on the wire may be compressed.
    let tag = format!("W/\"{}\"", hex::encode(&hash[..12]));
    let unchanged = request
        .get(header::IF_NONE_MATCH)
        .is_some_and(|held| held == tag.as_str());
    let headers = [
        (header::ETAG, tag),
        (header::CACHE_CONTROL, "no-cache".into()),
        (header::CONTENT_TYPE, media_type),
        (header::VARY, header::ACCEPT_ENCODING.to_string()),
    ];
    if unchanged {
        return (StatusCode::NOT_MODIFIED, headers).into_response();
    }

    // Browsers ask for Brotli only over HTTPS and on loopback. Other answers get gzip from the
    // router. The user's own catalog has no compressed copy.
    let mut encoding = None;
    let can_compress = takes_brotli(&request) && built_in_hash == Some(hash);
    if let Some(compressed) = compressed_site_file(path).filter(|_| can_compress) {
        bytes = compressed.data;
        encoding = Some([(header::CONTENT_ENCODING, "br")]);
    }
    (headers, encoding, bytes).into_response()
}

fn takes_brotli(request: &HeaderMap) -> bool {
    let accepted = request
        .get(header::ACCEPT_ENCODING)
        .and_then(|list| list.to_str().ok());
    accepted.is_some_and(|list| list.split(',').any(|coding| coding.trim() == "br"))
}

fn why_missing(path: &str) -> &'static str {
    match path {
        INDEX => {
            "This pmuscope was built without its web app. The API works; `make build` builds \
             both.\n"
        }
        CATALOG_FILE => {
            "This pmuscope was built without one. Run `pmuscope catalog update`, and start it \
             again.\n"
        }
        _ => "No such file.\n",
    }
}

/// Adds the headers that keep the page from loading, running or sending anything foreign.
pub async fn protect(mut response: Response) -> Response {
    static POLICY: LazyLock<HeaderValue> = LazyLock::new(policy);
    let headers = response.headers_mut();
    // A debug build reads the site from disk, where it may change.
    headers.insert(
        header::CONTENT_SECURITY_POLICY,
        if cfg!(debug_assertions) {
            policy()
        } else {
            POLICY.clone()
        },
    );
    headers.insert(
        header::X_CONTENT_TYPE_OPTIONS,
        HeaderValue::from_static("nosniff"),
    );
    headers.insert(
        header::REFERRER_POLICY,
        HeaderValue::from_static("strict-origin"),
    );
    headers
        .entry(header::CACHE_CONTROL)
        .or_insert(HeaderValue::from_static("no-store"));
    response
}

/// The content security policy. Of inline scripts, it allows only those by which the page starts.
fn policy() -> HeaderValue {
    let page = site_file(INDEX)
        .map(|file| String::from_utf8_lossy(&file.data).into_owned())
        .unwrap_or_default();
    let scripts = page
        .split("<script")
        .skip(1)
        .filter_map(|rest| Some(rest.split_once('>')?.1.split_once("</script>")?.0));
    let hashes: String = scripts
        .map(|script| {
            format!(
                " 'sha256-{}'",
                BASE64_STANDARD.encode(Sha256::digest(script))
            )
        })
        .collect();
    let policy = format!(
        "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'{hashes}; style-src 'self' \
         'unsafe-inline'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; \
         form-action 'none'; frame-ancestors 'none'"
    );
    policy.try_into().expect("the policy is ASCII")
}
