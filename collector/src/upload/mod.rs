//! Sends a run or a recording to a server.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use pmuscope_shared::run::api::{Description, Failure, Receipt};
use pmuscope_shared::text::shell_word;
use ureq::config::ConfigBuilder;
use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::typestate::AgentScope;

/// The server reads and syncs the whole file before it answers.
const ANSWER_TIME: Duration = Duration::from_secs(600);
/// Also how long a busy server gets to refuse the file before it is sent.
const CONNECT_TIME: Duration = Duration::from_secs(20);

/// The settings of an HTTP client that trusts this machine's certificates, and gives any status to
/// its caller.
pub fn agent_config() -> ConfigBuilder<AgentScope> {
    #[expect(
        deprecated,
        reason = "the other provider is a large C library that builds for minutes"
    )]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .http_status_as_error(false)
}

/// A server, and the token for it.
pub struct Destination {
    /// Ends in `/`, and holds no token.
    base: String,
    token: String,
    token_in_url: bool,
}

impl Destination {
    /// From the URL that `serve` prints, or that of any of its pages. A token in the URL comes
    /// before `token`.
    pub fn new(url: &str, token: Option<String>) -> anyhow::Result<Self> {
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
        Ok(Destination {
            base: format!("{}/", address.trim_end_matches("index.html").trim_end_matches('/')),
            token_in_url: in_url.is_some(),
            token: in_url.or(token).context(
                "the server needs its token: use the whole URL that `pmuscope serve` prints, PMUSCOPE_TOKEN or --token-file",
            )?,
        })
    }

    /// Sends the file at `path`. Sending it again does no harm: the server keeps one copy.
    pub fn send(&self, path: &Path, description: &Description) -> anyhow::Result<Receipt> {
        let file = File::open(path).with_context(|| format!("can't open {}", path.display()))?;
        ensure!(
            file.metadata()?.is_file(),
            "{} is not a file",
            path.display()
        );
        let config = agent_config()
            .max_redirects(0)
            .timeout_connect(Some(CONNECT_TIME))
            .timeout_await_100(Some(CONNECT_TIME))
            .timeout_recv_response(Some(ANSWER_TIME));
        let labels = description
            .labels
            .iter()
            .map(|(key, value)| ("label", format!("{key}={value}")));
        let given = [
            ("name", description.name.clone()),
            ("catalog", description.catalog.clone()),
        ];
        let request = (config
            .build()
            .new_agent()
            .post(format!("{}api/runs", self.base)))
        .query_pairs(
            given
                .into_iter()
                .filter_map(|(name, value)| Some((name, value?)))
                .chain(labels),
        )
        .header("authorization", format!("Bearer {}", self.token))
        .header("content-type", "application/octet-stream")
        // A refusal then comes before the file is sent.
        .header("expect", "100-continue");
        let mut response = request
            .send(file)
            .with_context(|| format!("can't upload to {}", self.base))?;
        let (status, body) = (response.status(), response.body_mut().read_to_vec()?);
        match (serde_json::from_slice(&body), serde_json::from_slice(&body)) {
            (Ok(receipt), _) if status.is_success() => Ok(receipt),
            (_, Ok(Failure { error })) => bail!("{} refused the upload: {error}", self.base),
            _ => bail!(
                "{} answered {status}, and not as a pmuscope server does: check the URL",
                self.base
            ),
        }
    }

    /// The address of a stored run's page.
    pub fn page(&self, receipt: &Receipt) -> String {
        format!("{}#/runs/{}", self.base, receipt.id)
    }

    /// The command that sends `path` again. It leaves the token out, since messages end up in logs.
    pub fn resend_command(&self, path: &Path, description: &Description) -> String {
        let url = format!(
            "{}{}",
            self.base,
            if self.token_in_url {
                "?token=TOKEN"
            } else {
                ""
            }
        );
        let mut words = vec![
            "pmuscope".into(),
            "upload".into(),
            path.display().to_string(),
            url,
        ];
        words.extend(description.name.iter().map(|name| format!("--name={name}")));
        words.extend(
            description
                .labels
                .iter()
                .map(|(key, value)| format!("--label={key}={value}")),
        );
        words
            .iter()
            .map(|word| shell_word(word))
            .collect::<Vec<_>>()
            .join(" ")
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
            let destination = Destination::new(url, Some("other".into())).unwrap();
            assert_eq!(
                (destination.base.as_str(), destination.token.as_str()),
                ("https://h:1/sub/", "a+b")
            );
        }
        let message = |url| Destination::new(url, None).err().unwrap().to_string();
        assert!(message("http://h/").contains("PMUSCOPE_TOKEN"));
        assert_eq!(
            message("h:1/?token=secret"),
            "`h:1/` is not a URL that starts with http:// or https://"
        );
    }
}
