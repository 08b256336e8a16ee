//! The metrics of one CPU as one graph over events, constants and parameters.

mod build;
mod needs;
mod problem;
mod select;

use std::ops::Range;

pub use needs::{Facts, Needs, Parameter};
pub use problem::{Problem, ProblemKind};
pub use select::SelectError;

use super::definition::Definition;
use super::event_name::EventName;
use super::formula::{Binary, unescaped};
use super::top_down::{self, Tree};
use crate::catalog::{Catalog, CatalogError, Event, Model, is_core_pmu};
use crate::text;

/// A metric of a [`Graph`].
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct MetricId(pub(super) usize);

/// Parsed formulas, in which what two of them share stands once.
pub struct Graph {
    /// In order of name, ignoring case, and then of PMU.
    pub(super) metrics: Vec<Parsed>,
    /// Each node's operands come before it.
    pub(super) nodes: Vec<Node>,
    pub(super) events: Vec<EventUse>,
    /// The names of constants, in lower case without `#`, and the CPU ids that formulas ask about.
    pub(super) words: Vec<String>,
    problems: Vec<Problem>,
    trees: Vec<Tree>,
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
    /// Another metric's formula with this root, computed from the same counts as the one that refers to it.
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
    /// What the catalog has on it.
    pub listed: Option<Listed>,
}

pub(super) struct Listed {
    pub name: String,
    pub pmu: String,
    pub scale_unit: String,
    pub latency: Option<f64>,
}

/// A stretch of a formula's text.
#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    /// Without escapes.
    pub text: String,
    /// `None` for operators and numbers.
    pub target: Option<Target>,
    /// In an explanation, what a name stood for.
    pub value: Option<f64>,
}

impl Piece {
    /// The formula as text.
    pub fn written(pieces: &[Piece]) -> String {
        pieces.iter().map(|piece| piece.text.as_str()).collect()
    }

    /// The formula with each name's number in its place. A name without one stays.
    pub fn filled_in(pieces: &[Piece]) -> String {
        pieces.iter().map(|piece| piece.value.map_or_else(|| piece.text.clone(), text::precise)).collect()
    }
}

/// What a name in a formula refers to.
#[derive(Clone, Debug, PartialEq)]
pub enum Target {
    Metric(MetricId),
    /// An event, with its PMU and name in the catalog if it is there.
    Event(Option<(String, String)>),
    /// A constant, or a question about the machine.
    Parameter,
}

impl Graph {
    /// The metrics of `model`, and the generic ones. Without a model there are only those.
    pub fn of_model(catalog: &Catalog, model: Option<&Model>) -> Result<Self, CatalogError> {
        let Some(model) = model else { return Ok(Graph::generic()) };
        let events = catalog.events(Some(model))?;
        let metrics = catalog.metrics(Some(model))?;
        let mut definitions: Vec<_> = metrics.iter().map(Definition::from_catalog).collect::<Result<_, _>>()?;
        let mut cores: Vec<&str> = Vec::new();
        for event in events.iter().filter(|event| is_core_pmu(&event.pmu)) {
            cores.extend(Some(event.details().pmu.as_str()).filter(|pmu| !cores.contains(pmu)));
        }
        for (at, core) in cores.into_iter().enumerate() {
            let is_new = |generic: &Definition| !metrics.iter().any(|own| own.name.eq_ignore_ascii_case(&generic.name));
            definitions.extend(Definition::generic(core, at == 0).filter(is_new));
        }
        Ok(Graph::new(definitions, Some(&events)))
    }

    /// The metrics over the kernel's generic events, which need no catalog.
    pub fn generic() -> Self {
        Graph::new(Definition::generic("cpu", true).collect(), None)
    }

    /// Parses and links `definitions`. A formula at fault becomes a [`Problem`], and its value is unknown.
    /// `events`, in the catalog's order, are those that the CPU has; without them any name passes for an event.
    pub fn new(definitions: Vec<Definition>, events: Option<&[Event]>) -> Self {
        let mut graph = build::build(definitions, events);
        graph.trees = top_down::trees(&graph);
        graph
    }

    /// All metrics but the auxiliary ones, in order of name.
    pub fn metrics(&self) -> impl Iterator<Item = MetricId> {
        (0..self.metrics.len()).map(MetricId).filter(|&id| !self[id].auxiliary)
    }

    /// The metric of that name and PMU, by binary search, ignoring case.
    pub fn find(&self, pmu: &str, name: &str) -> Option<MetricId> {
        let order = |it: &Parsed| text::order(&it.definition.name, name).then(it.definition.pmu.as_str().cmp(pmu));
        self.metrics.binary_search_by(order).ok().map(MetricId)
    }

    /// The metric with this [`qualified_name`](Definition::qualified_name).
    pub fn named(&self, qualified_name: &str) -> Option<MetricId> {
        (0..self.metrics.len()).map(MetricId).find(|&id| self[id].qualified_name() == qualified_name)
    }

    /// What does not parse or resolve.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// One top-down tree for each kind of core.
    pub fn trees(&self) -> &[Tree] {
        &self.trees
    }

    /// A metric's formula, split at its names.
    pub fn formula(&self, id: MetricId) -> Vec<Piece> {
        self.pieces(&self[id].formula, &self.metrics[id.0].value, |_| None)
    }

    /// A metric's threshold, split at its names. Empty if it has none.
    pub fn threshold(&self, id: MetricId) -> Vec<Piece> {
        let threshold = self.metrics[id.0].threshold.as_ref();
        threshold.map(|threshold| self.pieces(&self[id].threshold, threshold, |_| None)).unwrap_or_default()
    }

    /// The metrics that a metric's formula names, each once.
    pub fn refers_to(&self, id: MetricId) -> Vec<MetricId> {
        self.named_metrics(&self.metrics[id.0].value)
    }

    /// The metrics that a metric's threshold names, each once.
    pub fn threshold_refers_to(&self, id: MetricId) -> Vec<MetricId> {
        self.metrics[id.0].threshold.as_ref().map(|threshold| self.named_metrics(threshold)).unwrap_or_default()
    }

    /// The events that a metric's own formula names, each once.
    pub fn names_events(&self, id: MetricId) -> Vec<Piece> {
        let mut events: Vec<Piece> = Vec::new();
        for piece in self.formula(id).into_iter().filter(|piece| matches!(piece.target, Some(Target::Event(_)))) {
            events.extend(Some(piece).filter(|piece| !events.contains(piece)));
        }
        events
    }

    /// Whether a metric's own formula names the catalog's event `name` of `pmu`.
    pub fn names_listed_event(&self, id: MetricId, pmu: &str, name: &str) -> bool {
        self.formula(id)
            .iter()
            .any(|piece| matches!(&piece.target, Some(Target::Event(Some(it))) if it.0 == pmu && it.1 == name))
    }

    /// A metric and all that it refers to, directly or not, each before those that it refers to.
    pub fn dependencies(&self, id: MetricId) -> Vec<MetricId> {
        let mut found = vec![id];
        let mut next = 0;
        while let Some(&metric) = found.get(next) {
            let new: Vec<MetricId> =
                self.refers_to(metric).into_iter().filter(|other| !found.contains(other)).collect();
            found.extend(new);
            next += 1;
        }
        // A formula's root comes after the roots that it refers to.
        found.sort_by_key(|metric| std::cmp::Reverse(self.metrics[metric.0].value.root));
        found
    }

    /// The metrics that need the catalog's event `name` of `pmu`, directly or through other metrics.
    pub fn users_of_event(&self, pmu: &str, name: &str) -> Vec<MetricId> {
        let is_it =
            |event: usize| self.events[event].listed.as_ref().is_some_and(|it| it.pmu == pmu && it.name == name);
        let mut uses: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            uses.push(
                matches!(*node, Node::Event(event) if is_it(event)) || node.operands().any(|operand| uses[operand]),
            );
        }
        self.metrics().filter(|id| uses[self.metrics[id.0].value.root]).collect()
    }

    fn named_metrics(&self, formula: &Compiled) -> Vec<MetricId> {
        let mut found = Vec::new();
        for (_, node) in &formula.names {
            if let Node::Metric(id, _) | Node::Result(id) = self.nodes[*node] {
                found.extend(Some(id).filter(|id| !found.contains(id)));
            }
        }
        found
    }

    pub(super) fn pieces(&self, text: &str, formula: &Compiled, value: impl Fn(usize) -> Option<f64>) -> Vec<Piece> {
        let plain = |text: &str| (!text.is_empty()).then(|| Piece { text: text.into(), target: None, value: None });
        let (mut pieces, mut end) = (Vec::new(), 0);
        for (place, node) in &formula.names {
            let target = match self.nodes[*node] {
                Node::Metric(id, _) | Node::Result(id) => Target::Metric(id),
                Node::Event(event) => {
                    Target::Event(self.events[event].listed.as_ref().map(|it| (it.pmu.clone(), it.name.clone())))
                }
                _ => Target::Parameter,
            };
            pieces.extend(plain(&text[end..place.start]));
            pieces.push(Piece { text: unescaped(&text[place.clone()]), target: Some(target), value: value(*node) });
            end = place.end;
        }
        pieces.extend(plain(&text[end..]));
        pieces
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
            Node::If { condition, then, otherwise } => [Some(then), Some(condition), Some(otherwise)],
            _ => [None; 3],
        };
        operands.into_iter().flatten()
    }
}
