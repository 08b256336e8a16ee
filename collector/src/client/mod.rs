//! Requests to a server: uploads, and questions about what it has stored.

mod binaries;
mod runs;
mod uploads;

use std::io::{BufReader, Read};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use pmuscope_shared::run::api::Failure;
use serde::de::DeserializeOwned;
use ureq::config::ConfigBuilder;
use ureq::http::{Method, Request, Response, StatusCode, Uri, request};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;
use ureq::{Agent, AsSendBody, Body};

/// How long a server may read and send nothing, unless the user says otherwise.
pub const DEFAULT_PATIENCE: Duration = Duration::from_secs(60);
/// Also how long a busy server gets to refuse a file before it is sent.
const CONNECT_TIME: Duration = Duration::from_secs(20);
/// Before it answers, a server may have to read a file, and move it to or from its object store.
const SERVER_BYTES_A_SECOND: u64 = 4 << 20;

/// The cryptography behind TLS.
#[expect(
    deprecated,
    reason = "the other provider is a large C library that builds for minutes"
)]
pub fn crypto_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// The settings of an HTTP client that trusts this machine's certificates, and gives any status to
/// its caller.
pub fn http_config() -> ConfigBuilder<AgentScope> {
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(crypto_provider()));
    Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
}

/// A server's own answer that it will not do what was asked.
#[derive(Debug, thiserror::Error)]
#[error("{server} refused {what}: {why}")]
pub struct Refusal {
    pub status: StatusCode,
    server: String,
    what: &'static str,
    why: String,
}

impl Refusal {
    /// The status of `error`, if it is a refusal.
    pub fn status_of(error: &anyhow::Error) -> Option<StatusCode> {
        error.downcast_ref().map(|refusal: &Refusal| refusal.status)
    }
}

/// A server, and the token for it.
#[derive(Clone)]
pub struct Client {
    /// Ends in `/`, and holds no token.
    base: String,
    token: String,
    token_in_url: bool,
    /// How long the server may read and send nothing.
    pub patience: Duration,
    connections: Agent,
}

/// A request that is being put together.
struct Call<'a> {
    client: &'a Client,
    request: request::Builder,
    /// What messages call it.
    what: &'static str,
    /// How much longer than usual the server may work before it answers.
    work: Duration,
}

impl Client {
    /// From the URL that `serve` prints, or that of any of its pages. A token in the URL comes
    /// before `token`.
    pub fn new(url: &str, token: Option<String>) -> Result<Self> {
        let page = url.trim().split('#').next().unwrap_or_default();
        let (address, query) = page.split_once('?').unwrap_or((page, ""));
        let is_web = |uri: Uri| matches!(uri.scheme_str(), Some("http" | "https"));
        ensure!(
            address.parse().is_ok_and(is_web),
            "`{address}` is not a URL that starts with http:// or https://"
        );
        let query: Vec<(String, String)> = serde_urlencoded::from_str(query)?;
        let in_url = query
            .into_iter()
            .find(|(name, _)| name == "token")
            .map(|(_, token)| token);
        Ok(Client {
            base: format!(
                "{}/",
                address.trim_end_matches("index.html").trim_end_matches('/')
            ),
            token_in_url: in_url.is_some(),
            token: in_url.or(token).context(
                "the server needs its token: use the whole URL that `pmuscope serve` prints, \
                 PMUSCOPE_TOKEN or --token-file",
            )?,
            patience: DEFAULT_PATIENCE,
            connections: http_config().max_redirects(0).build().new_agent(),
        })
    }

    /// The server's address, without the token.
    pub fn address(&self) -> &str {
        &self.base
    }

    /// `route` follows `/api/`.
    fn call(&self, method: Method, route: &str, what: &'static str) -> Call<'_> {
        let request = Request::builder()
            .method(method)
            .uri(format!("{}api/{route}", self.base))
            .header("authorization", format!("Bearer {}", self.token));
        Call {
            client: self,
            request,
            what,
            work: Duration::ZERO,
        }
    }

    fn not_ours(&self, status: StatusCode) -> anyhow::Error {
        let base = &self.base;
        anyhow!("{base} answered {status}, and not as a pmuscope server does: check the URL")
    }

    fn json<T: DeserializeOwned>(&self, response: Response<Body>) -> Result<T> {
        let status = response.status();
        let body = BufReader::new(response.into_body().into_reader());
        serde_json::from_reader(body).map_err(|error| match error.is_io() {
            true => anyhow!("the answer of {} was cut short: {error}", self.base),
            false => self.not_ours(status),
        })
    }
}

impl Call<'_> {
    /// Allows for the server's work on a file of this size.
    fn moving(self, bytes: u64) -> Self {
        Call {
            work: Duration::from_secs(bytes / SERVER_BYTES_A_SECOND),
            ..self
        }
    }

    /// Gives a response of any status.
    fn exchange(self, body: impl AsSendBody) -> Result<Response<Body>> {
        let Client {
            base,
            patience,
            connections,
            ..
        } = self.client;
        let request = connections
            .configure_request(self.request.body(body)?)
            .timeout_connect(Some(CONNECT_TIME.min(*patience)))
            .timeout_await_100(Some(CONNECT_TIME.min(*patience / 2)))
            .timeout_per_write(Some(*patience))
            .timeout_per_read(Some(*patience + self.work));
        connections.run(request.build()).map_err(|error| {
            let why = match error {
                ureq::Error::Timeout(_) => "the server has stopped answering".into(),
                other => other.to_string(),
            };
            anyhow!("{} to {base} failed: {why}", self.what)
        })
    }

    /// Gives a response that tells of success.
    fn send(self, body: impl AsSendBody) -> Result<Response<Body>> {
        let Call { client, what, .. } = self;
        let response = self.exchange(body)?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let body = response.into_body().into_reader().take(1 << 20);
        let error = match serde_json::from_reader(body) {
            Ok(Failure { error }) => error,
            Err(_) if status == StatusCode::PAYLOAD_TOO_LARGE => {
                "a proxy in front of the server takes no file of this size".into()
            }
            Err(_) => return Err(client.not_ours(status)),
        };
        Err(anyhow::Error::new(Refusal {
            status,
            server: client.base.clone(),
            what,
            why: error,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_page_of_the_server_names_it() {
        for url in [
            "https://h:1/sub?token=a%2Bb",
            " https://h:1/sub/index.html?x=1&token=a%2Bb#/runs/7?view=x ",
        ] {
            let client = Client::new(url, Some("other".into())).unwrap();
            assert_eq!(client.base, "https://h:1/sub/");
            assert_eq!(client.token, "a+b");
        }
        let message = |url| Client::new(url, None).err().unwrap().to_string();
        assert!(message("http://h/").contains("PMUSCOPE_TOKEN"));
        assert_eq!(
            message("h:1/?token=secret"),
            "`h:1/` is not a URL that starts with http:// or https://"
        );
    }
}
