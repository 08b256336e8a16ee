//! Counts a known loop on one core type, by the same path as `stat`.

use std::time::Duration;

use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{Count, Row, Selection};

use super::loops::{Loop, Runner};
use crate::counting::{Counting, Grouping, Job};
use crate::machine::{Machine, Topology};
use crate::target::Target;

/// Why something could not be measured.
pub type Obstacle = String;

/// One core type, with the calling thread bound to it.
pub struct Rig<'a> {
    pub machine: &'a Machine,
    pub topology: &'a Topology,
    pub catalog: Option<&'a Catalog>,
    pub runner: &'a dyn Runner,
    /// The name of the core type's PMU.
    pub pmu: &'a str,
    /// The calling thread.
    pub target: Target,
}

/// What a loop did and what was counted of it.
pub struct Measurement {
    pub rounds: u64,
    pub row: Row,
}

impl<'a> Rig<'a> {
    pub fn new(
        machine: &'a Machine,
        topology: &'a Topology,
        catalog: Option<&'a Catalog>,
        runner: &'a dyn Runner,
        pmu: &'a str,
    ) -> Self {
        Rig {
            machine,
            topology,
            catalog,
            runner,
            pmu,
            target: Target::Threads(vec![0]),
        }
    }

    /// Does `work` on a thread that is bound to `cpus`, if the core type has its own.
    pub fn on_cpus<T: Send>(
        &self,
        cpus: Option<&[u32]>,
        work: impl Fn(&Self) -> T + Sync,
    ) -> Result<T, Obstacle> {
        let Some(cpus) = cpus else {
            return Ok(work(self));
        };
        let mut outcome = None;
        self.machine
            .kernel
            .run_on(cpus, &mut || outcome = Some(work(self)));
        outcome.ok_or_else(|| "this process may not run on its CPUs".into())
    }

    /// A generic event of this core type, in user space.
    pub fn event(&self, name: &str) -> String {
        format!("{}/{name}/u", self.pmu)
    }

    pub fn select(&self, selection: &Selection) -> Result<Counting<'_>, Obstacle> {
        let job = Job {
            target: &self.target,
            grouping: Grouping::All,
            selection,
            catalog: self.catalog,
            sheet: None,
        };
        // The last line of the error has the cause.
        Counting::select(self.machine, self.topology, job).map_err(|error| {
            let message = error.to_string();
            message.lines().last().unwrap_or_default().to_string()
        })
    }

    pub fn measure(
        &self,
        counting: &mut Counting,
        known: Loop,
        time: Duration,
    ) -> Result<Measurement, Obstacle> {
        self.runner.prepare(known);
        let mut rounds = 0;
        let interval = counting.measure(|| rounds = self.runner.run(known, time));
        let interval = interval.map_err(|error| format!("{error:#}"))?;
        let row = counting.header.rows(0, &interval).swap_remove(0);
        Ok(Measurement { rounds, row })
    }

    /// Counts a list of `events` over a loop. Gives the rounds, and each event's name and count.
    pub fn count(
        &self,
        events: String,
        known: Loop,
        time: Duration,
    ) -> Result<(u64, Vec<(String, Count)>), Obstacle> {
        let mut counting = self.select(&Selection {
            events: vec![events],
            ..Selection::default()
        })?;
        let Measurement { rounds, row } = self.measure(&mut counting, known, time)?;
        let names = counting
            .header
            .columns
            .into_iter()
            .map(|column| column.name);
        Ok((rounds, names.zip(row.counts).collect()))
    }
}
