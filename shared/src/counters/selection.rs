//! What a user asks to have counted. The methods that look up metrics are added by
//! `metric/selection.rs`, since they need a graph of formulas.

use std::collections::BTreeMap;

/// Events and metrics, as the command line and the live page name them. With none, a few events
/// that suit any program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// Lists of events, as `-e` takes them.
    pub events: Vec<String>,
    /// Lists of metrics and groups, as `-M` takes them.
    pub metrics: Vec<String>,
    /// The top-down tree, to this level.
    pub topdown: Option<u8>,
    /// Leave out the events that only the metrics' thresholds need.
    pub no_thresholds: bool,
}

/// What is known of a machine before anything is counted.
pub struct Situation<'a> {
    /// The values of formulas' `#constants`.
    pub constants: &'a BTreeMap<String, f64>,
    pub cpu_id: Option<&'a str>,
    /// The NMI watchdog holds a counter.
    pub watchdog: bool,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.metrics.is_empty() && self.topdown.is_none()
    }
}
