//! Sending a run or a recording.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::run::api::{Description, Receipt};
use pmuscope_shared::text::shell_word;
use ureq::Body;
use ureq::http::{Method, Response};

use super::{Call, Client};
use crate::moments;
use crate::store::Upload;

impl Call<'_> {
    pub(super) fn send_file(mut self, file: File) -> Result<Response<Body>> {
        self.request = (self.request)
            .header("content-type", "application/octet-stream")
            // A refusal then comes before the file is sent.
            .header("expect", "100-continue");
        self.moving(file.metadata()?.len()).send(file)
    }
}

impl Client {
    /// Sends the file at `path`. Sending it again does no harm: the server keeps one copy.
    pub fn upload(&self, path: &Path, upload: &Upload) -> Result<Receipt> {
        let file = File::open(path).with_context(|| format!("can't open {}", path.display()))?;
        ensure!(
            file.metadata()?.is_file(),
            "{} is not a file",
            path.display()
        );

        let Description {
            name,
            catalog,
            labels,
        } = upload.description.clone();
        let mut query = Vec::from_iter(name.map(|name| ("name", name)));
        query.extend(catalog.map(|catalog| ("catalog", catalog)));
        for (key, value) in labels {
            query.push(("label", format!("{key}={value}")));
        }
        if let Some(timing) = upload.timing {
            query.push(("started", moments::as_parameter(timing.started_ms)));
            query.push(("seconds", timing.seconds.to_string()));
        }
        let route = format!("runs?{}", serde_urlencoded::to_string(query)?);
        self.json(
            self.call(Method::POST, &route, "the upload")
                .send_file(file)?,
        )
    }

    /// The address of a stored run's page.
    pub fn page(&self, receipt: &Receipt) -> String {
        format!("{}#/runs/{}", self.base, receipt.id)
    }

    /// The command that sends `path` again. It leaves the token out, since messages end up in logs.
    pub fn resend_command(&self, path: &Path, description: &Description) -> String {
        let query = if self.token_in_url {
            "?token=TOKEN"
        } else {
            ""
        };
        let mut words = vec![
            "pmuscope".into(),
            "upload".into(),
            path.display().to_string(),
            format!("{}{query}", self.base),
        ];
        words.extend(description.name.iter().map(|name| format!("--name={name}")));
        for (key, value) in &description.labels {
            words.push(format!("--label={key}={value}"));
        }
        Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" ")
    }
}
