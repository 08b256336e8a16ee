//! Counting events: the plan is settled with the kernel, opened at every place of the target, and
//! read.

mod formulas;
mod group;
mod known_loop;
mod negotiate;
mod residency;
mod scopes;
mod session;
#[cfg(test)]
mod tests;
mod times;

use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use anyhow::bail;
pub use formulas::Formulas;
use formulas::graph_if;
pub use known_loop::{LOOP_INSTRUCTIONS, count_known_loop};
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{
    CatalogTable, Class, Encoder, Group, Plan, Selection, Situation, Tool,
};
use pmuscope_shared::metric::Graph;
use pmuscope_shared::run::{Axis, Column, Ending, Header, Interval, Reading};
pub use scopes::Grouping;
use scopes::Scopes;
use session::Session;

use crate::machine::{Machine, Topology};
use crate::target::{Target, Watch};

/// Takes a run as it is counted.
pub trait Sink {
    /// Called once the events are open, before anything is counted.
    fn begin(&mut self, header: &Header) -> anyhow::Result<()>;
    fn interval(&mut self, header: &Header, interval: &Interval) -> anyhow::Result<()>;
}

/// What to count.
pub struct Job<'a, 'b> {
    pub target: &'a Target,
    pub grouping: Grouping,
    pub selection: &'b Selection,
    pub catalog: Option<&'b Catalog>,
    /// Formulas to use in place of the catalog's.
    pub sheet: Option<Arc<Graph>>,
}

/// A plan that the kernel accepts, and the header of the run that it will give.
pub struct Counting<'a> {
    machine: &'a Machine,
    target: &'a Target,
    scopes: Scopes,
    pub plan: Plan,
    /// The caller adds what only it knows: the name, the command, the labels and the interval.
    pub header: Header,
    pub formulas: Formulas,
}

impl<'a> Counting<'a> {
    /// Works out the job's events, and tries each event and group. What is refused or split is told
    /// in the header's notes.
    pub fn select(
        machine: &'a Machine,
        topology: &Topology,
        job: Job<'a, '_>,
    ) -> anyhow::Result<Self> {
        let Job {
            target,
            grouping,
            selection,
            catalog,
            sheet,
        } = job;
        let (host, constants) = (
            machine.host(catalog),
            machine.constants(topology, target.whole_cpus()),
        );
        let table = CatalogTable::for_id(catalog, &host.cpu_id);
        let encoder = Encoder::new(&machine.sys, &table);
        let graph = graph_if(
            !selection.metrics.is_empty() || selection.topdown.is_some(),
            sheet,
            &table,
        )?;
        let situation = Situation {
            constants: &constants,
            cpu_id: Some(&host.cpu_id),
            watchdog: machine.watchdog(),
        };
        let known = graph.clone().unwrap_or_else(|| Graph::generic().into());
        let mut wants = selection.wants(&encoder, &known, &situation)?;
        let notes = Vec::from_iter(selection.lacks_tree(&known).map(String::from));
        let (plan, notes) = negotiate::settle(machine, topology, target, &mut wants, notes)?;
        let refused = |(name, reason): (String, String)| Column {
            name,
            refused: Some(reason),
            ..Column::default()
        };
        let scopes = Scopes::new(topology, target, grouping);
        let header = Header {
            collector: env!("CARGO_PKG_VERSION").into(),
            target: target.describe(machine, topology),
            host,
            constants,
            columns: columns(&plan)
                .chain(wants.missing.into_iter().map(refused))
                .collect(),
            scopes: scopes.list.clone(),
            notes,
            metrics: selection.metrics.clone(),
            topdown: selection.topdown,
            ..Header::default()
        };
        // The default events of one core type, and software events, allow only the generic metrics.
        let beyond_default = !selection.is_empty() || encoder.core_pmus().count() > 1;
        let graph = graph_if(
            beyond_default && plan.groups.iter().any(Group::takes_counters),
            graph,
            &table,
        )?;
        Ok(Counting {
            machine,
            target,
            scopes,
            plan,
            formulas: Formulas::new(graph, selection, &header)?,
            header,
        })
    }

    /// Counts until `watch` ends, and reads at each of the header's intervals and at the end.
    pub fn run(&mut self, watch: &mut Watch, sink: &mut dyn Sink) -> anyhow::Result<Ending> {
        let mut session = self.open(None)?;
        sink.begin(&self.header)?;
        let started = session.start(watch)?;
        let period = self.header.interval_ms.map(Duration::from_millis);
        let mut tick = period.map(|period| started + period);
        loop {
            // A reading just before time is up would leave a last interval too short to count in.
            let due = tick
                .zip(period)
                .filter(|&(due, period)| !watch.ends_by(due + period / 10))
                .map(|(due, _)| due);
            let over = watch.wait(self.machine, self.target, due, &[])?;
            sink.interval(&self.header, &session.read()?)?;
            if over {
                return Ok(Ending {
                    exit_status: watch.finish()?,
                });
            }
            // Ticks keep to their grid. Those that were missed are not made up for.
            while let (Some(due), Some(period)) =
                (tick.filter(|&due| due <= Instant::now()), period)
            {
                tick = Some(due + period);
            }
        }
    }

    /// Runs the command once for each pass of the plan, so that no group waits for a counter. If
    /// the user stops it or the command fails, the later passes' events are not counted.
    pub fn run_in_passes(
        &mut self,
        watch: &mut Watch,
        sink: &mut dyn Sink,
    ) -> anyhow::Result<Ending> {
        let (mut passes, mut ending) = (Vec::<Interval>::new(), Ending::default());
        while passes.len() < self.plan.passes()
            && ending.exit_status.unwrap_or(0) == 0
            && !watch.was_stopped()
        {
            let mut session = self.open(Some(passes.len()))?;
            session.start(watch)?;
            watch.wait(self.machine, self.target, None, &[])?;
            passes.push(session.read()?);
            ending.exit_status = watch.finish()?;
        }
        let ran = passes.len();
        let seconds = || passes.iter().map(|pass| pass.end as f64 / 1e9);
        if self.plan.passes() > 1 {
            self.header.notes.push(format!(
                "the counts are from {} of {} runs of the command, which took {:.3} to {:.3} s; times are the first run's",
                passes.len(),
                self.plan.passes(),
                seconds().fold(f64::INFINITY, f64::min),
                seconds().fold(0.0, f64::max),
            ));
        }
        let merge = |mut all: Interval, pass: Interval| {
            all.cells
                .iter_mut()
                .zip(pass.cells)
                .for_each(|(cell, other)| *cell = cell.or(other));
            all
        };
        let Some(mut all) = passes.into_iter().reduce(merge) else {
            bail!("stopped before anything was counted")
        };
        let missed = |column: &Column| {
            column
                .group
                .is_some_and(|group| self.plan.groups[group as usize].pass >= ran)
        };
        for (cell, _) in all
            .cells
            .iter_mut()
            .zip(self.header.columns.iter().cycle())
            .filter(|(_, column)| missed(column))
        {
            *cell = Some(Reading::unknown(all.end));
        }
        sink.begin(&self.header)?;
        sink.interval(&self.header, &all)?;
        Ok(ending)
    }

    fn open(&mut self, pass: Option<usize>) -> anyhow::Result<Session<'a>> {
        let layout = session::Layout {
            plan: &self.plan,
            scopes: &self.scopes,
            columns: self.header.columns.len(),
            pass,
        };
        let (session, missed) = self.target.open_all(self.machine, |places| {
            Session::open(self.machine, self.target, places, &layout)
        })?;
        self.header.notes.extend(missed);
        self.header.notes.dedup();
        if pass.unwrap_or(0) == 0 {
            self.header.started_ms = now_ms();
        }
        Ok(session)
    }
}

/// The time in milliseconds since 1970 UTC.
pub fn now_ms() -> u64 {
    SystemTime::UNIX_EPOCH
        .elapsed()
        .unwrap_or_default()
        .as_millis() as u64
}

/// A column for each name of each member, in the plan's order.
fn columns(plan: &Plan) -> impl Iterator<Item = Column> {
    (0..).zip(&plan.groups).flat_map(|(number, group)| {
        group.members.iter().flat_map(move |member| {
            let event = &member.event;
            let snapshot = event.snapshot.then_some(Axis::Time);
            member.names.iter().map(move |name| Column {
                name: name.clone(),
                unit: event.unit.clone(),
                scale: event.scale,
                group: group.takes_counters().then_some(number),
                sources: event.attrs.len() as u32,
                level_over: if event.class == Class::Tool(Tool::Duration) {
                    Some(Axis::Scopes)
                } else {
                    snapshot
                },
                refused: None,
            })
        })
    })
}
