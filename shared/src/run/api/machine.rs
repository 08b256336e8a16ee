//! Counting and recording the server's own machine.

use serde::{Deserialize, Serialize};

use crate::counters::Selection;
use crate::run::Host;

/// The body of `POST api/live`: what to count on the server's machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LiveRequest {
    /// Lists of events, as `-e` takes them.
    pub events: Vec<String>,
    /// Lists of metrics and groups, as `-M` takes them.
    pub metrics: Vec<String>,
    /// The deepest level of the top-down tree to count.
    pub topdown: Option<u8>,
    /// The process to count. If it is `None`, the whole machine is counted.
    pub pid: Option<i32>,
    /// The time between readings, which is 1,000 ms if it is left out.
    pub interval_ms: Option<u64>,
    /// Whether to count each CPU separately when the whole machine is counted.
    pub per_cpu: bool,
}

impl LiveRequest {
    pub fn selection(&self) -> Selection {
        let events = self.events.clone();
        let metrics = self.metrics.clone();
        Selection {
            events,
            metrics,
            topdown: self.topdown,
            no_thresholds: false,
        }
    }
}

/// The server's machine and its live collection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Live {
    pub host: Host,
    /// Why the machine has no hardware counters, if it has none.
    pub no_pmu: Option<String>,
    /// The last collection that was started.
    pub collection: Option<Collection>,
}

/// The answer to `GET api/live`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LiveState {
    #[serde(flatten)]
    pub live: Live,
    /// The id of the run that the collection has been kept as.
    pub kept_as: Option<String>,
    /// Whether the collection stopped because its process ended.
    #[serde(default)]
    pub process_ended: bool,
}

impl LiveState {
    /// The serial of the collection, if there is one.
    pub fn serial(&self) -> Option<u64> {
        Some(self.live.collection.as_ref()?.serial)
    }
}

/// A live collection.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Collection {
    /// A number that distinguishes this collection from earlier ones.
    pub serial: u64,
    pub request: LiveRequest,
    pub running: bool,
    /// The size of its run so far.
    pub bytes: u64,
    /// The error that ended the collection. It is `None` if the user stopped it or its process
    /// exited.
    pub error: Option<String>,
}

/// The body of `POST api/record`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RecordRequest {
    pub seconds: f64,
    /// The process to record. If it is `None`, the whole machine is recorded.
    pub pid: Option<i32>,
    /// Record branch stacks, not only the sampled addresses.
    pub branches: bool,
}

/// The answer to `GET api/processes`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Processes {
    /// The processes, with the busiest first.
    pub processes: Vec<Process>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    pub pid: i32,
    pub name: String,
}
