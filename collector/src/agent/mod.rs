//! The agent: it counts a host all the time, records it now and then, and sends both to a server.
//!
//! Time goes in periods. Each gives a run of counts for every target, and a short recording of one
//! target at a random moment. They wait in the spool, from which another thread sends them, so a
//! server that is slow or away never holds up a measurement.

mod builds;
mod counts;
mod recording;
mod sender;
mod spool;
mod stop;
mod targets;

use std::collections::{BTreeMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::Selection;
use pmuscope_shared::run::api;

pub use self::recording::Sampling;
use self::sender::Sender;
pub use self::spool::Spool;
pub use self::stop::Stop;
pub use self::targets::Scope;
use self::targets::Turns;
use crate::client::Client;
use crate::machine::{Machine, Topology};
use crate::terminal;

/// All that an agent sends has this label, whose value is the agent's version.
pub const AGENT_LABEL: &str = "agent";
/// The labels that the agent may add to the user's.
pub const OWN_LABELS: [&str; 6] = [
    AGENT_LABEL,
    "host",
    "cgroup",
    "container",
    "program",
    "build_id",
];
/// How long a stopped agent goes on sending what it has.
const LAST_SENDING: Duration = Duration::from_secs(5);
/// After so many different warnings, the old ones may be given again.
const MAX_WARNINGS: usize = 1000;

type Labels = BTreeMap<String, String>;

/// What to measure, and how often.
pub struct Plan {
    pub scope: Scope,
    pub labels: Labels,
    pub period: Duration,
    pub selection: Selection,
    pub interval_ms: u64,
    /// `None` for no recordings.
    pub sampling: Option<Sampling>,
}

pub struct Agent {
    machine: Machine,
    catalog: Option<Catalog>,
    plan: Plan,
    spool: Arc<Spool>,
    stop: Arc<Stop>,
    /// The warnings so far. Each period would give the same ones again.
    warnings: Mutex<HashSet<String>>,
}

impl Agent {
    pub fn new(catalog: Option<Catalog>, plan: Plan, spool: Spool, stop: Arc<Stop>) -> Self {
        Agent {
            machine: Machine::this(),
            catalog,
            plan,
            spool: spool.into(),
            stop,
            warnings: Mutex::default(),
        }
    }

    /// Measures and sends until it is stopped. If nothing can be counted in the first period it
    /// fails, and after that it warns and tries again.
    pub fn run(&self, servers: Vec<Client>) -> Result<()> {
        let sender = Sender::new(servers, self.spool.clone(), self.plan.period);
        std::thread::spawn(move || sender.run());

        let mut turns = Turns::default();
        let mut is_first = true;
        let mut outcome = Ok(());
        while !self.stop.is_asked() {
            let start = Instant::now();
            match self.measure_period(&mut turns) {
                Err(error) if is_first => {
                    outcome = Err(error);
                    break;
                }
                Err(error) => self.warn(format!("{error:#}")),
                Ok(()) => {}
            }
            is_first = false;
            if self.plan.scope.has_ended(&self.machine) {
                terminal::note("the process has ended");
                break;
            }
            self.stop
                .sleep(self.plan.period.saturating_sub(start.elapsed()));
        }

        self.spool.wait_until_empty(LAST_SENDING);
        self.spool.note_waiting();
        outcome
    }

    fn measure_period(&self, turns: &mut Turns) -> Result<()> {
        let topology = Topology::read(&self.machine.sys)?;
        let Some(target) = self.plan.scope.target(self, &topology)? else {
            return Ok(());
        };
        let recorded = turns.next(&target);

        // A failure to count ends the period at once, and with it the wait for the recording.
        let period_over = self.stop.child();
        let (counted, program) = std::thread::scope(|threads| {
            let recorder = threads.spawn(|| {
                let sampling = self.plan.sampling.as_ref()?;
                // A recording at a fixed time in each period would keep meeting the same periodic
                // job.
                let room = self.plan.period.saturating_sub(sampling.length);
                period_over.sleep(room.mul_f64(fastrand::f64()));
                let labels = (!period_over.is_asked())
                    .then(|| self.record(sampling, &topology, recorded.as_deref(), &period_over));
                labels?
                    .map_err(|error| self.warn(format!("no recording: {error:#}")))
                    .ok()
            });
            let counted = self.count(&topology, &target);
            if counted.is_err() || target.has_ended(&self.machine) {
                period_over.ask();
            }
            (
                counted,
                recorder
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic)),
            )
        });

        for run in counted? {
            let mut labels = self.labels(run.cgroup.as_deref());
            if run.cgroup == recorded {
                labels.extend(
                    program
                        .iter()
                        .flatten()
                        .map(|(key, value)| (key.clone(), value.clone())),
                );
            }
            self.spool_counts(run, labels)?;
        }
        Ok(())
    }

    /// The labels of what is measured of `cgroup`, or of the whole target. The user's come first.
    fn labels(&self, cgroup: Option<&str>) -> Labels {
        let own = self.plan.scope.own_cgroup(&self.machine);
        let cgroup = cgroup.or(own.as_deref());
        let mut labels = self.plan.labels.clone();
        let facts = [
            (AGENT_LABEL, Some(env!("CARGO_PKG_VERSION").into())),
            ("host", self.machine.sysctl("hostname")),
            ("cgroup", cgroup.map(String::from)),
            ("container", cgroup.and_then(targets::container_of)),
        ];
        for (key, value) in facts {
            if let Some(value) = value {
                labels.entry(key.into()).or_insert(label_value(key, &value));
            }
        }
        labels
    }

    fn warn(&self, message: String) {
        let mut warnings = self.warnings.lock().unwrap_or_else(PoisonError::into_inner);
        if warnings.len() >= MAX_WARNINGS {
            warnings.clear();
        }
        if !warnings.contains(&message) {
            terminal::warn(&message);
            warnings.insert(message);
        }
    }
}

/// `text` in a form that a label can hold. The end of a long path is what tells it from others.
fn label_value(key: &str, text: &str) -> String {
    let room = api::MAX_TEXT - key.len() - 1;
    let kept = text.chars().skip(text.chars().count().saturating_sub(room));
    kept.collect::<String>().replace(',', "_").trim().into()
}
