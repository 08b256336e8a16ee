//! The JSON that the server sends and takes. `docs/http-api.md` lists the routes.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Host;
use crate::counters::Selection;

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

/// What an uploader says of a file, over what the file says of itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Description {
    pub name: Option<String>,
    /// The kernel version of the catalog, which a perf.data has no place for.
    pub catalog: Option<String>,
    pub labels: BTreeMap<String, String>,
}

/// Why text is not a label.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{0}` is not a label: write KEY=VALUE, with no comma and at most {MAX_TEXT} characters")]
pub struct BadLabel(String);

/// The most characters in a name, a label or a fact that the server lists.
pub const MAX_TEXT: usize = 200;

/// Splits `KEY=VALUE`.
pub fn label(text: &str) -> Result<(String, String), BadLabel> {
    match text.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        Some((key, value)) if !key.is_empty() && !text.contains(',') && text.chars().count() <= MAX_TEXT => {
            Ok((key.into(), value.into()))
        }
        _ => Err(BadLabel(text.into())),
    }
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
    /// The name to save the file under: nothing in it is special to a shell, a header or a file system. Browsers take
    /// `.run` for a program.
    pub fn file_name(&self) -> String {
        let words = self.name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let stem = words.take(8).chain(self.id.get(..8)).collect::<Vec<_>>().join("-");
        format!("{stem}.{}", if self.kind == Kind::Counts { "pmurun" } else { "data" })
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

/// The body of `POST api/live`: what to count on the server's machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LiveRequest {
    #[serde(flatten)]
    pub selection: Selection,
    /// A process, or else the whole machine.
    pub pid: Option<i32>,
    /// 1,000 if it is left out.
    pub interval_ms: Option<u64>,
    /// Keep the whole machine's CPUs apart.
    pub per_cpu: bool,
}

/// The answer to `GET api/live`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Live {
    pub host: Host,
    /// Why the machine has no hardware counters, if it has none.
    pub no_pmu: Option<String>,
    /// The last collection that was started.
    pub collection: Option<Collection>,
}

/// A live collection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    /// Tells it from those before it.
    pub serial: u64,
    pub request: LiveRequest,
    pub running: bool,
    /// The size of its run so far.
    pub bytes: usize,
    /// Why it ended, if it was not asked to and its process has not.
    pub error: Option<String>,
}

/// The body of `POST api/record`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordRequest {
    pub seconds: f64,
    /// A process, or else the whole machine.
    pub pid: Option<i32>,
    /// Record branch stacks, not only the sampled addresses.
    pub branches: bool,
}

/// An item of the answer to `GET api/processes`, which has the busiest first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub name: String,
}
