//! What a user asks to have counted. The methods that look up metrics are added by
//! `metric/selection.rs`, since they need a graph of formulas.

use std::collections::BTreeMap;

/// The events that each level of detail adds, as in perf. An access and its miss share a group, so
/// that their ratio is exact.
const DETAILS: [&str; 3] = [
    "{L1-dcache-loads,L1-dcache-load-misses},{LLC-loads,LLC-load-misses}",
    "{L1-icache-loads,L1-icache-load-misses},{dTLB-loads,dTLB-load-misses},{iTLB-loads,\
     iTLB-load-misses}",
    "{L1-dcache-prefetches,L1-dcache-prefetch-misses}",
];

/// Events and metrics, as the command line and the live page name them. An empty selection stands
/// for a few events that suit any program.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// Lists of events, as `-e` takes them.
    pub events: Vec<String>,
    /// Lists of metrics and groups, as `-M` takes them.
    pub metrics: Vec<String>,
    /// The deepest level of the top-down tree to count.
    pub topdown: Option<u8>,
    /// Leave out the events that only the metrics' thresholds need.
    pub no_thresholds: bool,
}

/// What is known of a machine before anything is counted.
pub struct Situation<'a> {
    /// The values of formulas' `#constants`.
    pub constants: &'a BTreeMap<String, f64>,
    pub cpu_id: Option<&'a str>,
    /// Whether the NMI watchdog holds a counter.
    pub watchdog: bool,
}

impl Selection {
    pub fn is_empty(&self) -> bool {
        self.events.is_empty() && self.metrics.is_empty() && self.topdown.is_none()
    }

    /// The events that are counted if none are chosen, on whole CPUs or else on threads.
    pub fn default_events(whole_cpus: bool) -> String {
        let clock = if whole_cpus {
            "cpu-clock"
        } else {
            "task-clock"
        };
        format!(
            "{clock},context-switches,cpu-migrations,page-faults,{{cycles,instructions}},\
             {{branches,branch-misses}}"
        )
    }

    /// The default events, with the two times that show the load of a whole machine. A CPU's clock
    /// does not show that, since it also runs while the CPU is idle.
    pub fn machine_load_events() -> Vec<String> {
        vec!["user_time,system_time".into(), Self::default_events(true)]
    }

    /// Adds the cache and TLB events of perf's `-d`, given `level` times, to the chosen events or
    /// to the default ones.
    pub fn add_details(&mut self, level: usize, whole_cpus: bool) {
        if level > 0 && self.is_empty() {
            self.events.push(Selection::default_events(whole_cpus));
        }
        let details = DETAILS.into_iter().take(level);
        self.events.extend(details.map(String::from));
    }
}
