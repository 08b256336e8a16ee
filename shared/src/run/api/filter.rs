//! Finding stored runs, the same way in the server and in the page.

use serde::{Deserialize, Serialize};

use super::{Entry, Kind};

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
    /// The server lists at most this many of the matching runs, and keeps the newest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<usize>,
}

impl Filter {
    pub fn matches(&self, entry: &Entry) -> bool {
        self.matches_facts(entry) && (self.q.is_empty() || self.finds()(&entry.words()))
    }

    /// Whether `entry` matches every field but `q`.
    pub fn matches_facts(&self, entry: &Entry) -> bool {
        let host = &entry.host;
        let is = |wanted: &str, fact: &str| wanted.is_empty() || wanted == fact;
        let has_label = |label: &str| match label.split_once('=') {
            Some((key, value)) => entry
                .labels
                .get(key.trim())
                .is_some_and(|held| held == value.trim()),
            None => label.trim().is_empty() || entry.labels.contains_key(label.trim()),
        };
        is(&self.host, &host.hostname)
            && (is(&self.cpu, &host.cpu) || self.cpu == host.cpu_id)
            && is(&self.kernel, &host.kernel)
            && is(&self.catalog, &host.catalog)
            && self.kind.is_none_or(|kind| kind == entry.kind)
            && self.label.split(',').all(has_label)
    }

    /// Returns a predicate that tests an entry's [`Entry::words`] against `q`.
    pub fn finds(&self) -> impl Fn(&str) -> bool + use<> {
        let wanted = self.q.to_lowercase();
        move |words| wanted.split_whitespace().all(|word| words.contains(word))
    }
}
