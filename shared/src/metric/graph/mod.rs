//! The metrics of one CPU as one graph over events, constants and parameters.

mod build;
mod cache;
mod core_types;
mod needs;
mod pieces;
mod problem;
mod references;
mod select;

use std::ops::Range;

pub use cache::GraphCache;
pub(super) use core_types::{core_pmus, core_types};
pub(super) use needs::Asked;
pub use needs::{Facts, Needs, Parameter};
pub use pieces::{Piece, Target};
pub use problem::{Problem, ProblemKind};

use super::definition::Definition;
use super::formula::Binary;
use super::generic;
use super::top_down::{self, Tree};
use crate::catalog::{Catalog, CatalogError, Event, Model, is_core_pmu};
use crate::counters::EventName;
use crate::text;

/// A metric of a [`Graph`].
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct MetricId(pub(super) usize);

/// Parsed formulas, in which a subexpression that several of them share is stored once.
pub struct Graph {
    /// The metrics, sorted by name without regard to case, and then by PMU.
    pub(super) metrics: Vec<Parsed>,
    /// Each node's operands come before it.
    pub(super) nodes: Vec<Node>,
    pub(super) events: Vec<EventUse>,
    /// The names of constants, in lower case without `#`, and the CPU ids that formulas ask about.
    pub(super) words: Vec<String>,
    problems: Vec<Problem>,
    trees: Vec<Tree>,
    /// The id of the model that the metrics are from. Empty if there is none.
    model: String,
}

pub(super) struct Parsed {
    pub definition: Definition,
    pub value: Compiled,
    pub threshold: Option<Compiled>,
}

/// A formula's root, and what each name in its text became.
#[derive(Default)]
pub(super) struct Compiled {
    pub root: usize,
    pub names: Vec<(Range<usize>, usize)>,
}

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub(super) enum Node {
    /// The value of a formula that has a [`Problem`].
    Broken,
    /// The bits of an `f64`.
    Number(u64),
    Event(usize),
    Constant(usize),
    HasEvent(usize),
    SourceCount(usize),
    AggrNr,
    IsCpu(usize),
    /// Another metric's formula with this root, computed from the same counts as the one that
    /// refers to it.
    Metric(MetricId, usize),
    /// In a threshold, a metric's own result.
    Result(MetricId),
    Negate(usize),
    Binary(Binary, usize, usize),
    If {
        condition: usize,
        then: usize,
        otherwise: usize,
    },
}

/// An event as the formulas of one PMU spell it.
pub(super) struct EventUse {
    pub spelling: String,
    pub name: EventName,
    pub metric_pmu: String,
    /// The catalog's entry for the event, if it has one.
    pub listed: Option<Listed>,
}

#[derive(Clone)]
pub(super) struct Listed {
    pub name: String,
    pub pmu: String,
    pub scale_unit: String,
    pub latency: Option<f64>,
}

impl Graph {
    /// The metrics of `model`, and the generic ones. Without a model there are only those.
    pub fn of_model(catalog: &Catalog, model: Option<&Model>) -> Result<Self, CatalogError> {
        let Some(model) = model else {
            return Ok(Graph::generic());
        };

        let events = catalog.events(Some(model))?;
        let metrics = catalog.metrics(Some(model))?;
        let mut definitions: Vec<_> = metrics
            .iter()
            .map(Definition::from_catalog)
            .collect::<Result<_, _>>()?;

        let mut cores: Vec<&str> = Vec::new();
        for event in events.iter().filter(|event| is_core_pmu(&event.pmu)) {
            cores.extend(Some(event.details().pmu.as_str()).filter(|pmu| !cores.contains(pmu)));
        }

        let is_new = |generic: &Definition| {
            !metrics
                .iter()
                .any(|own| own.name.eq_ignore_ascii_case(&generic.name))
        };
        let software = generic::software()
            .into_iter()
            .filter(|_| !cores.is_empty());
        let hardware = cores.iter().flat_map(|core| generic::hardware(core));
        definitions.extend(hardware.chain(software).filter(is_new));

        Ok(Graph {
            model: model.id.clone(),
            ..Graph::new(definitions, Some(&events))
        })
    }

    /// The metrics over the kernel's generic events, which need no catalog.
    pub fn generic() -> Self {
        let definitions = generic::hardware("cpu").chain(generic::software());
        Graph::new(definitions.collect(), None)
    }

    /// Parses and links `definitions`. A formula with an error becomes a [`Problem`], and its value
    /// is unknown. `events` are the CPU's events in the catalog's order. Without them, any name is
    /// accepted as an event.
    pub fn new(definitions: Vec<Definition>, events: Option<&[Event]>) -> Self {
        let mut graph = build::build(definitions, events);
        graph.trees = top_down::trees(&graph);
        graph
    }

    /// All metrics but the auxiliary ones, in order of name.
    pub fn metrics(&self) -> impl Iterator<Item = MetricId> {
        (0..self.metrics.len())
            .map(MetricId)
            .filter(|&id| !self[id].auxiliary)
    }

    /// The metric of that name and PMU, by binary search, ignoring case.
    pub fn find(&self, pmu: &str, name: &str) -> Option<MetricId> {
        let order = |it: &Parsed| {
            text::order(&it.definition.name, name).then(it.definition.pmu.as_str().cmp(pmu))
        };
        self.metrics.binary_search_by(order).ok().map(MetricId)
    }

    /// The metric with this [`qualified_name`](Definition::qualified_name).
    pub fn named(&self, qualified_name: &str) -> Option<MetricId> {
        (0..self.metrics.len())
            .map(MetricId)
            .find(|&id| self[id].qualified_name() == qualified_name)
    }

    /// The formulas that do not parse or whose names do not resolve.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// One top-down tree for each kind of core.
    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }
}

impl std::ops::Index<MetricId> for Graph {
    type Output = Definition;

    fn index(&self, id: MetricId) -> &Definition {
        &self.metrics[id.0].definition
    }
}

impl Node {
    pub fn operands(self) -> impl DoubleEndedIterator<Item = usize> {
        let operands = match self {
            Node::Metric(_, a) | Node::Negate(a) => [Some(a), None, None],
            Node::Binary(_, a, b) => [Some(a), Some(b), None],
            Node::If {
                condition,
                then,
                otherwise,
            } => [Some(then), Some(condition), Some(otherwise)],
            _ => [None; 3],
        };
        operands.into_iter().flatten()
    }
}
