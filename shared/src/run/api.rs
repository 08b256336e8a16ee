//! The JSON that the server sends and takes. `docs/http-api.md` lists the routes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Host;

/// What a stored file is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A run of counts.
    #[default]
    Counts,
    /// A perf.data.
    Recording,
}

/// What an uploader says of a file. For a run of counts, what is left out comes from its header.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Description {
    pub name: Option<String>,
    pub host: Option<Host>,
    pub labels: BTreeMap<String, String>,
}

/// A stored run, as the server lists it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    /// The start of the file's SHA-256, so a file that is sent twice is stored once.
    pub id: String,
    pub kind: Kind,
    pub name: String,
    pub host: Host,
    pub labels: BTreeMap<String, String>,
    /// When the server stored it, in milliseconds since 1970 UTC.
    pub received_ms: u64,
    /// When counting began, by the clock of its host.
    pub started_ms: Option<u64>,
    pub seconds: Option<f64>,
    pub bytes: u64,
}

impl Entry {
    /// The name to save the file under: nothing in it is special to a shell, a header or a file system.
    pub fn file_name(&self) -> String {
        let words = self.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.take(8).chain(self.id.get(..8)).collect::<Vec<_>>().join("-");
        format!("{stem}.{}", if self.kind == Kind::Counts { "run" } else { "data" })
    }
}

/// Which runs to list. A run must match every field that is not empty.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Words that are each part of the name, a fact of the host or a label, in any case.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub q: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub host: String,
    /// The CPU's name or id.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cpu: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub kernel: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub catalog: String,
    /// `KEY=VALUE` or `KEY`, or several with commas between.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub label: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<Kind>,
}

impl Filter {
    pub fn matches(&self, entry: &Entry) -> bool {
        let host = &entry.host;
        let is = |wanted: &str, fact: &str| wanted.is_empty() || wanted == fact;
        let has_label = |label: &str| match label.split_once('=') {
            Some((key, value)) => entry.labels.get(key).is_some_and(|held| held == value),
            None => label.is_empty() || entry.labels.contains_key(label),
        };
        is(&self.host, &host.hostname)
            && (is(&self.cpu, &host.cpu) || self.cpu == host.cpu_id)
            && is(&self.kernel, &host.kernel)
            && is(&self.catalog, &host.catalog)
            && self.kind.is_none_or(|kind| kind == entry.kind)
            && self.label.split(',').all(has_label)
            && (self.q.is_empty() || self.finds_words(entry))
    }

    fn finds_words(&self, entry: &Entry) -> bool {
        let Host { hostname, cpu, cpu_id, kernel, .. } = &entry.host;
        let labels: Vec<_> = entry.labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let text = format!("{} {hostname} {cpu} {cpu_id} {kernel} {}", entry.name, labels.join(" ")).to_lowercase();
        self.q.to_lowercase().split_whitespace().all(|word| text.contains(word))
    }
}

/// The answer to `GET api/runs`, newest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Listing {
    pub runs: Vec<Entry>,
}

/// The answer to an upload.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub id: String,
    /// The server had the file already.
    pub duplicate: bool,
}

/// The body of `PATCH api/runs/ID`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rename {
    pub name: String,
}

/// The body of every answer with a status of 400 or more.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub error: String,
}
