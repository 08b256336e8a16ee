//! What the server says of a run beyond the first release's fields, and the choice of runs by time.

use serde::{Deserialize, Serialize};

use super::{Entry, Filter};

/// A stored run, as the server lists it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Listed<E = Entry> {
    #[serde(flatten)]
    pub entry: E,
    /// Retention never removes a pinned run.
    #[serde(default)]
    pub pinned: bool,
}

impl<E> Listed<E> {
    pub fn new(entry: E, pinned: bool) -> Self {
        Listed { entry, pinned }
    }
}

impl Entry {
    /// When it was measured, or failing that when it was stored, in milliseconds since 1970 UTC.
    pub fn time_ms(&self) -> u64 {
        self.started_ms.unwrap_or(self.received_ms)
    }
}

/// The runs that match a filter and were measured in some span of time.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RunQuery {
    pub filter: Filter,
    /// The span's first millisecond since 1970 UTC.
    pub since_ms: Option<u64>,
    /// The first millisecond after the span.
    pub until_ms: Option<u64>,
}

impl RunQuery {
    pub fn new(filter: Filter) -> Self {
        RunQuery {
            filter,
            ..RunQuery::default()
        }
    }

    pub fn matches(&self, entry: &Entry) -> bool {
        let time = entry.time_ms();
        self.since_ms.is_none_or(|since| since <= time)
            && self.until_ms.is_none_or(|until| time < until)
            && self.filter.matches(entry)
    }
}
