//! Who may do what.
//!
//! Tokens travel in a header that the page sets, never in a cookie: a browser sends a cookie to
//! every port of a host, and so to another local user's server. The checks of `Host` and `Origin`
//! are a second line, against other sites' pages and DNS rebinding.

use std::net::IpAddr;
use std::path::Path;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use axum::http::uri::{Authority, Uri};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::{Failure, Host, tokens};

/// The files of the three tokens, in the order of [`Access`]'s fields.
const TOKEN_FILES: [&str; 3] = ["token", "upload-token", "metrics-token"];

/// The server's tokens and names.
pub struct Access {
    /// Allows everything.
    pub token: String,
    /// Allows only the uploads of runs and binaries.
    upload_token: String,
    /// Allows only reading `/metrics`.
    metrics_token: String,
    /// The names that the server may be reached by, besides `localhost` and addresses.
    hosts: Vec<String>,
}

impl Access {
    /// With the tokens of the `data` directory. A token of the user's `own` stands for the one that
    /// allows everything.
    pub fn new(data: &Path, own: Option<String>, hosts: Vec<String>) -> anyhow::Result<Self> {
        let [full, upload, metrics] = TOKEN_FILES;
        Ok(Access {
            token: own.map_or_else(|| tokens::kept(data, full), Ok)?,
            upload_token: tokens::kept(data, upload)?,
            metrics_token: tokens::kept(data, metrics)?,
            hosts,
        })
    }

    /// The name of each token's file, with new contents for it.
    pub fn fresh_tokens() -> std::io::Result<Vec<(&'static str, String)>> {
        let fresh = |name| Ok((name, format!("{}\n", tokens::random()?)));
        TOKEN_FILES.into_iter().map(fresh).collect()
    }

    /// With tokens that are kept nowhere.
    pub fn for_one_start() -> std::io::Result<Self> {
        Ok(Access {
            token: tokens::random()?,
            upload_token: tokens::random()?,
            metrics_token: tokens::random()?,
            hosts: Vec::new(),
        })
    }

    fn is_listed(&self, host: &str) -> bool {
        self.hosts
            .iter()
            .any(|known| known.eq_ignore_ascii_case(host))
    }
}

fn header(request: &Request, name: HeaderName) -> Option<&str> {
    request
        .headers()
        .get(name)
        .map(|value| value.to_str().unwrap_or_default())
}

pub(super) async fn require_token<H: Host>(
    State(server): State<Arc<H>>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let bearer = header(&request, AUTHORIZATION).and_then(|value| value.split_once(' '));
    let given = bearer
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .map_or("", |(_, token)| token.trim());

    // Hashing first hides the token's length too.
    let is = |token: &str| bool::from(Sha256::digest(given).ct_eq(&Sha256::digest(token)));
    let access = server.access();
    let full = is(&access.token);
    let uploads = is(&access.upload_token);
    let metrics = is(&access.metrics_token);

    let path = request.uri().path();
    let is_upload = match *request.method() {
        Method::POST => path == "/api/runs",
        Method::HEAD | Method::PUT => path.starts_with("/api/binaries/"),
        _ => false,
    };
    let is_scrape = matches!(*request.method(), Method::GET | Method::HEAD) && path == "/metrics";

    if full || (uploads && is_upload) || (metrics && is_scrape) {
        Ok(next.run(request).await)
    } else if uploads || metrics {
        let allowed = if uploads {
            "uploads"
        } else {
            "reading /metrics"
        };
        Err(Failure::new(
            StatusCode::FORBIDDEN,
            format!("this token allows only {allowed}"),
        ))
    } else {
        Err(Failure::new(
            StatusCode::UNAUTHORIZED,
            "the token is missing or wrong: use the URL that `pmuscope serve` prints",
        ))
    }
}

pub(super) async fn require_own_origin<H: Host>(
    State(server): State<Arc<H>>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    let authority = header(&request, HOST).and_then(|host| host.parse::<Authority>().ok());
    let host = authority.as_ref().map_or("", Authority::host);
    let is_address = host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
    if !(is_address || host.eq_ignore_ascii_case("localhost") || server.access().is_listed(host)) {
        let message = format!(
            "this server does not answer to the name `{host}`: start it with --allow-host {host}"
        );
        return Err(Failure::new(StatusCode::FORBIDDEN, message));
    }
    let is_own = |origin: &str| {
        origin
            .parse::<Uri>()
            .is_ok_and(|origin| origin.authority() == authority.as_ref())
    };
    if !header(&request, ORIGIN).is_none_or(is_own) {
        let message = "the request comes from another site's page. A proxy must pass the Host \
                       header on unchanged";
        return Err(Failure::new(StatusCode::FORBIDDEN, message));
    }
    Ok(next.run(request).await)
}
