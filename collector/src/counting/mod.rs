//! Counting events: the plan is settled with the kernel, opened at every place of the target, and
//! read.

mod fit;
mod formulas;
mod group;
mod hotplug;
mod negotiate;
mod places;
mod repeat;
mod residency;
mod run;
mod scopes;
mod session;
mod source;
#[cfg(test)]
mod tests;
mod times;
mod trial;

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::ensure;
pub use formulas::Formulas;
use formulas::graph_if;
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{Class, Encoder, Group, Plan, Selection, Situation, Tool};
use pmuscope_shared::metric::Graph;
use pmuscope_shared::run::{Axis, Column, Header};
pub use repeat::Repeat;
pub use run::Sink;
pub use scopes::Grouping;
use scopes::Scopes;

use crate::kernel::Descriptor;
use crate::machine::{Machine, Topology};
use crate::target::Target;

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
    pub target: &'a Target,
    topology: Topology,
    pub grouping: Grouping,
    /// How long to let the target run before the run begins.
    pub delay: Duration,
    pub plan: Plan,
    /// The caller adds what only it knows: the name, the command, the labels and the interval.
    pub header: Header,
    pub formulas: Formulas,
    usage_columns: Vec<repeat::UsageColumn>,
    /// Events that stay open from the first repeat on.
    held_events: Vec<Box<dyn Descriptor>>,
}

impl<'a> Counting<'a> {
    /// Works out the job's events, and tries each event and group on the kernel. The header's notes
    /// report what is refused or split.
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
        let host = machine.host(catalog);
        let constants = machine.constants(topology, target.whole_cpus());
        let tables = machine.tables(catalog);
        let encoder = machine.encoder(&tables);

        let has_metrics = !selection.metrics.is_empty() || selection.topdown.is_some();
        let graph = graph_if(has_metrics, sheet, &tables.main)?;
        let situation = Situation {
            constants: &constants,
            cpu_id: Some(&host.cpu_id),
            watchdog: machine.watchdog(),
        };
        let known = graph.clone().unwrap_or_else(|| Graph::generic().into());
        let mut wants = selection.wants(&encoder, &known, &situation)?;

        let mut notes = Vec::from_iter(selection.lacks_tree(&known).map(String::from));
        notes.extend(other_models_note(&encoder).filter(|_| has_metrics));
        let plan = negotiate::settle(machine, topology, target, &encoder, &mut wants, &mut notes)?;
        if grouping == Grouping::Thread {
            let mut leaders = plan.groups.iter().map(Group::leader);
            ensure!(
                leaders.all(|event| event.class != Class::Uncore),
                "uncore events can't be told apart by thread: leave out --per-thread"
            );
        }

        let refused = |(name, reason): (String, String)| Column {
            name,
            refused: Some(reason),
            ..Column::default()
        };
        let scopes = Scopes::new(machine, topology, target, &target.places(machine), grouping);
        let header = Header {
            collector: env!("CARGO_PKG_VERSION").into(),
            target: target.describe(machine, topology),
            host,
            constants,
            columns: columns(&plan)
                .chain(wants.missing.into_iter().map(refused))
                .collect(),
            scopes: scopes.list,
            notes,
            metrics: selection.metrics.clone(),
            topdown: selection.topdown,
            ..Header::default()
        };

        // The default events of one core type, and software events, allow only the generic metrics.
        let beyond_default = !selection.is_empty() || encoder.is_hybrid();
        let graph = graph_if(
            beyond_default && plan.groups.iter().any(Group::takes_counters),
            graph,
            &tables.main,
        )?;

        Ok(Counting {
            machine,
            target,
            topology: topology.clone(),
            grouping,
            delay: Duration::ZERO,
            plan,
            formulas: Formulas::new(graph, selection, &header)?,
            header,
            usage_columns: Vec::new(),
            held_events: Vec::new(),
        })
    }

    /// Tries each pass of the plan on the kernel, and adds passes until no group is multiplexed.
    pub fn fit_passes(&mut self) {
        fit::fit_passes(self.machine, &mut self.plan);
    }
}

/// A note that a big.LITTLE machine has metrics for only one of its core types.
fn other_models_note(encoder: &Encoder) -> Option<String> {
    let names = encoder.core_pmus().map(|pmu| pmu.name.as_str());
    let others: Vec<&str> = names
        .filter(|pmu| encoder.is_of_another_model(pmu))
        .collect();
    (!others.is_empty()).then(|| {
        format!(
            "the catalog's metrics are those of CPU 0's core type, and leave out what runs on {}",
            others.join(" and ")
        )
    })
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
