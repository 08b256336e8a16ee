//! Parses definitions and links them into a graph.

use std::ops::Range;

use foldhash::HashMap;

use super::{Compiled, EventUse, Graph, Listed, MetricId, Node, Parsed, Problem, ProblemKind};
use crate::catalog::{Event, is_core_pmu};
use crate::counters::EventName;
use crate::counters::kernel_events::may_come_from_kernel;
use crate::metric::definition::Definition;
use crate::metric::formula::{Operation, Query, parse, unescaped};
use crate::text;

/// The node of every formula that has no value.
const BROKEN: usize = 0;
/// The most unknown names that are reported for one formula. A report is far larger than the name,
/// and finding its position takes a pass over the formula.
const MAX_UNKNOWN_NAMES: usize = 16;
/// The most metrics that the report of a cycle names. Every metric of a long chain may close one.
const MAX_CYCLE_NAMES: usize = 8;

pub fn build(definitions: Vec<Definition>, listed: Option<&[Event]>) -> Graph {
    build_with(definitions, listed, &[])
}

/// Builds a graph that takes its knowledge of the catalog's events from `earlier`.
pub fn rebuild(definitions: Vec<Definition>, earlier: &Graph) -> Graph {
    Graph {
        model: earlier.model.clone(),
        ..build_with(definitions, None, &earlier.events)
    }
}

fn build_with(
    mut definitions: Vec<Definition>,
    listed: Option<&[Event]>,
    inherited: &[EventUse],
) -> Graph {
    definitions.sort_by(|a, b| text::order(&a.name, &b.name).then_with(|| a.pmu.cmp(&b.pmu)));
    definitions.dedup_by(|b, a| a.pmu == b.pmu && a.name.eq_ignore_ascii_case(&b.name));

    let metrics = definitions.into_iter().map(|definition| Parsed {
        definition,
        value: Compiled::default(),
        threshold: None,
    });
    let graph = Graph {
        metrics: metrics.collect(),
        nodes: vec![Node::Broken],
        events: Vec::new(),
        words: Vec::new(),
        problems: Vec::new(),
        trees: Vec::new(),
        model: String::new(),
    };
    let mut builder = Builder {
        graph,
        listed,
        inherited,
        nodes: HashMap::default(),
        events: HashMap::default(),
        words: HashMap::default(),
        unknown_names: 0,
    };

    let ids = (0..builder.graph.metrics.len()).map(MetricId);
    let mut formulas: Vec<_> = ids
        .clone()
        .map(|id| {
            builder.parse(Part {
                id,
                threshold: false,
            })
        })
        .collect();
    for id in builder.order(&mut formulas) {
        builder.graph.metrics[id.0].value = builder.link(
            Part {
                id,
                threshold: false,
            },
            &formulas[id.0],
        );
    }

    for id in ids {
        if !builder.graph[id].threshold.is_empty() {
            let part = Part {
                id,
                threshold: true,
            };
            let formula = builder.parse(part);
            builder.graph.metrics[id.0].threshold = Some(builder.link(part, &formula));
        }
    }
    builder.graph
}

/// A metric's formula or its threshold.
#[derive(Clone, Copy)]
struct Part {
    id: MetricId,
    threshold: bool,
}

/// A formula's operations, each with the metric that it names, if any. It is empty if the formula
/// has an error.
type Formula = Vec<(Operation, Option<MetricId>)>;

struct Builder<'a> {
    graph: Graph,
    listed: Option<&'a [Event<'a>]>,
    /// The events of an earlier graph, which stand in for the catalog's.
    inherited: &'a [EventUse],
    nodes: HashMap<Node, usize>,
    /// The index of each event, keyed by the metric's PMU and the event's spelling in the formula.
    events: HashMap<String, usize>,
    words: HashMap<String, usize>,
    /// How many have been reported for the formula that is being linked.
    unknown_names: usize,
}

impl Builder<'_> {
    fn text(&self, part: Part) -> &str {
        if part.threshold {
            &self.graph[part.id].threshold
        } else {
            &self.graph[part.id].formula
        }
    }

    fn report(&mut self, part: Part, at: usize, kind: ProblemKind, message: String) {
        let pmu = self.graph[part.id].pmu.clone();
        let metric = self.graph[part.id].name.clone();
        let position = self.text(part)[..at].chars().count() + 1;
        self.graph.problems.push(Problem {
            pmu,
            metric,
            in_threshold: part.threshold,
            position,
            kind,
            message,
        });
    }

    fn parse(&mut self, part: Part) -> Formula {
        let operations = parse(self.text(part)).unwrap_or_else(|error| {
            self.report(part, error.at, ProblemKind::Syntax, error.message);
            Vec::new()
        });

        let metric = |operation: &Operation| {
            let Operation::Name(place) = operation else {
                return None;
            };
            let name = &self.text(part)[place.clone()];
            let found = self.graph.find(&self.graph[part.id].pmu, name)?;
            // A metric may bear the name of the event that it scales.
            let is_event =
                found == part.id && !part.threshold && self.listed_event(name, "").is_some();
            (!is_event).then_some(found)
        };
        operations
            .into_iter()
            .map(|operation| (operation.clone(), metric(&operation)))
            .collect()
    }

    /// Sorts the metrics so that each comes after those that it refers to. A formula that closes a
    /// cycle is emptied.
    fn order(&mut self, formulas: &mut [Formula]) -> Vec<MetricId> {
        let mut order = Vec::new();
        // For each metric that has been reached, its place on the path at that time.
        let mut depths = vec![None; formulas.len()];
        let mut done = vec![false; formulas.len()];
        for first in 0..formulas.len() {
            // This is the stack of a depth-first search. It holds each metric with the number of
            // its operations that have been visited.
            let mut path = if done[first] {
                vec![]
            } else {
                vec![(first, 0)]
            };
            while let Some((metric, next)) = path.pop() {
                depths[metric] = Some(path.len());
                let Some((operation, named)) = formulas[metric].get(next) else {
                    done[metric] = true;
                    order.push(MetricId(metric));
                    continue;
                };
                path.push((metric, next + 1));
                let Some(named) = named.filter(|named| !done[named.0]) else {
                    continue;
                };
                if let (Operation::Name(place), Some(depth)) = (operation, depths[named.0]) {
                    let part = Part {
                        id: MetricId(metric),
                        threshold: false,
                    };
                    let message = self.describe_cycle(&path[depth..]);
                    self.report(part, place.start, ProblemKind::Cycle, message);
                    formulas[metric].clear();
                } else {
                    path.push((named.0, 0));
                }
            }
        }
        order
    }

    /// `cycle` is the end of a path, whose last metric refers to its first.
    fn describe_cycle(&self, cycle: &[(usize, usize)]) -> String {
        let name = |&(metric, _): &(usize, usize)| self.graph[MetricId(metric)].name.as_str();
        let mut names: Vec<&str> = cycle.iter().take(MAX_CYCLE_NAMES).map(name).collect();
        if cycle.len() > MAX_CYCLE_NAMES {
            names.push("…");
        }
        names.push(names[0]);
        format!("the metrics form a cycle: {}", names.join(" → "))
    }

    fn link(&mut self, part: Part, formula: &Formula) -> Compiled {
        self.unknown_names = 0;
        let mut stack = Vec::new();
        let mut names = Vec::new();
        for (operation, metric) in formula {
            let mut pop = || stack.pop().expect("the parser puts operands first");
            let node = match (operation, *metric) {
                (_, Some(id)) if part.threshold => Node::Result(id),
                (_, Some(id)) => Node::Metric(id, self.graph.metrics[id.0].value.root),
                (Operation::Number(value), _) => Node::Number(value.to_bits()),
                (Operation::Name(place), _) => {
                    match self.text(part)[place.clone()].strip_prefix('#') {
                        Some(constant) => Node::Constant(self.word(constant.to_ascii_lowercase())),
                        None => Node::Event(self.event(part, place, true)),
                    }
                }
                (
                    Operation::Query {
                        function, argument, ..
                    },
                    _,
                ) => match function {
                    Query::HasEvent => Node::HasEvent(self.event(part, argument, false)),
                    Query::SourceCount => Node::SourceCount(self.event(part, argument, true)),
                    Query::AggrNr => Node::AggrNr,
                    Query::CpuId => {
                        Node::IsCpu(self.word(unescaped(&self.text(part)[argument.clone()])))
                    }
                },
                (Operation::Negate, _) => Node::Negate(pop()),
                (Operation::Binary(operator), _) => {
                    let right = pop();
                    Node::Binary(*operator, pop(), right)
                }
                (Operation::If, _) => Node::If {
                    otherwise: pop(),
                    condition: pop(),
                    then: pop(),
                },
            };

            let index = *self.nodes.entry(node).or_insert_with(|| {
                self.graph.nodes.push(node);
                self.graph.nodes.len() - 1
            });
            if let Operation::Name(place) | Operation::Query { call: place, .. } = operation {
                names.push((place.clone(), index));
            }
            stack.push(index);
        }
        Compiled {
            root: stack.pop().unwrap_or(BROKEN),
            names,
        }
    }

    fn word(&mut self, word: String) -> usize {
        if let Some(&index) = self.words.get(&word) {
            return index;
        }
        let index = self.graph.words.len();
        self.words.insert(word.clone(), index);
        self.graph.words.push(word);
        index
    }

    fn event(&mut self, part: Part, place: &Range<usize>, must_exist: bool) -> usize {
        let written = &self.text(part)[place.clone()];
        let metric_pmu = &self.graph[part.id].pmu;
        let key = [metric_pmu, " ", written].concat();
        let index = self
            .events
            .get(&key)
            .copied()
            .unwrap_or(self.graph.events.len());

        if index == self.graph.events.len() {
            let spelling = unescaped(written);
            let name = EventName::new(&spelling);
            let listed = self.listed_event(
                &name.name,
                if name.is_hybrid() {
                    &name.pmu
                } else {
                    metric_pmu
                },
            );
            self.graph.events.push(EventUse {
                spelling,
                name,
                metric_pmu: metric_pmu.clone(),
                listed,
            });
            self.events.insert(key, index);
        }

        // The events of any other PMU may be aliases in its sysfs folder.
        let EventUse {
            spelling,
            name,
            listed,
            ..
        } = &self.graph.events[index];
        let from_tables = (name.pmu.is_empty() || is_core_pmu(&name.pmu))
            && !name.name.is_empty()
            && !spelling.contains("event=");
        if must_exist
            && self.listed.is_some()
            && listed.is_none()
            && from_tables
            && !may_come_from_kernel(&name.name)
            && self.unknown_names < MAX_UNKNOWN_NAMES
        {
            self.unknown_names += 1;
            let message = format!("`{spelling}` is neither a metric nor an event of this CPU");
            self.report(part, place.start, ProblemKind::UnknownName, message);
        }

        index
    }

    /// The catalog's event of that name. If `pmu` is a core type of a hybrid CPU, the events of the
    /// other core types are ignored.
    fn listed_event(&self, name: &str, pmu: &str) -> Option<Listed> {
        let is_on_pmu =
            |own: &str| own == pmu || !own.starts_with("cpu_") || !pmu.starts_with("cpu_");
        let Some(events) = self.listed else {
            let mut known = self.inherited.iter().filter_map(|it| it.listed.as_ref());
            return known
                .find(|it| it.name.eq_ignore_ascii_case(name) && is_on_pmu(&it.pmu))
                .cloned();
        };

        let first = events.partition_point(|event| text::order(event.name, name).is_lt());
        let event = events[first..]
            .iter()
            .take_while(|event| event.name.eq_ignore_ascii_case(name))
            .find(|event| is_on_pmu(&event.pmu))?;
        Some(Listed {
            name: event.name.into(),
            pmu: event.pmu.clone(),
            scale_unit: event.scale_unit.clone(),
            latency: event.latency_mean,
        })
    }
}
