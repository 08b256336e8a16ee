//! Turns each metric into steps over its own choice of columns.

use foldhash::HashMap;

use super::columns::Columns;
use super::program::{Instruction, Program};
use crate::catalog::{is_core_pmu, scale_and_unit};
use crate::counters::Counts;
use crate::counters::kernel_events::is_time;
use crate::metric::graph::{EventUse, Node};
use crate::metric::{Graph, Parameter};

/// A metric's place in the program, and what it rests on.
#[derive(Default)]
pub struct Bound {
    pub value: usize,
    pub threshold: Option<usize>,
    pub scale: f64,
    pub unit: String,
    pub is_percent: bool,
    /// The slot of each node that it rests on.
    pub slots: HashMap<usize, usize>,
    /// The events that it rests on, in the order of the formula, each with its node and its column.
    pub events: Vec<(usize, usize, Option<usize>)>,
    pub mean_latencies: Vec<usize>,
    pub open: Vec<Parameter>,
    pub covered: bool,
    /// Its core events come from more than one group.
    pub split: bool,
    /// `has_event` steered it away from all counts.
    pub empty: bool,
}

pub fn bind(graph: &Graph, counts: &Counts, columns: &Columns) -> (Program, Vec<Bound>) {
    let has_event = |event: usize, _: &EventUse| {
        Some(
            columns.copies[event]
                .iter()
                .any(|&column| columns.counted[column]),
        )
    };
    let fixed = graph.fixed(&counts.constants, counts.cpu_id.as_deref(), has_event);
    let mut binder = Binder {
        graph,
        counts,
        columns,
        fixed,
        program: Program::default(),
    };
    let coverable = binder.coverable();
    let mut bound: Vec<Bound> = Vec::new();
    for metric in &graph.metrics {
        let mut own = binder.bind(metric.value.root, &[]);
        // Nearly all counts have a clock, so that alone covers only a metric that has no other
        // event.
        let only_times = own
            .events
            .iter()
            .all(|&(_, event, _)| is_time(&graph.events[event].name.name));
        let uses_counts = own.events.iter().any(|&(_, event, column)| {
            (column.is_some() || binder.is_known_duration(event))
                && (only_times || !is_time(&graph.events[event].name.name))
        });
        own.covered = coverable[metric.value.root]
            && (uses_counts || (binder.fixed[metric.value.root].is_some() && !own.empty));
        let definition = &metric.definition;
        (own.scale, own.unit, own.is_percent) = (
            definition.scale(),
            definition.unit().into(),
            definition.is_percent(),
        );
        bound.push(own);
    }
    for (at, metric) in graph.metrics.iter().enumerate() {
        bound[at].threshold = metric
            .threshold
            .as_ref()
            .map(|threshold| binder.bind(threshold.root, &bound).value);
    }
    (binder.program, bound)
}

struct Binder<'a> {
    graph: &'a Graph,
    counts: &'a Counts,
    columns: &'a Columns<'a>,
    fixed: Vec<Option<f64>>,
    program: Program,
}

impl Binder<'_> {
    fn is_duration(&self, event: usize) -> bool {
        self.graph.events[event].name.name == "duration_time"
    }

    fn is_known_duration(&self, event: usize) -> bool {
        let rows = &self.counts.rows;
        self.is_duration(event)
            && (rows.is_empty() || rows.iter().any(|row| row.duration.is_some()))
    }

    /// The vendor's mean, if this is a retire latency that was not measured.
    fn mean_latency(&self, event: usize) -> Option<f64> {
        let measured = self.columns.copies[event]
            .iter()
            .any(|&column| self.columns.counted[column]);
        let event = &self.graph.events[event];
        event
            .listed
            .as_ref()?
            .latency
            .filter(|_| event.name.is_latency() && !measured)
    }

    /// For each node, whether the counts have its events for some values of the parameters.
    fn coverable(&self) -> Vec<bool> {
        let mut can: Vec<bool> = Vec::with_capacity(self.graph.nodes.len());
        for &node in &self.graph.nodes {
            can.push(match (node, node.taken(&self.fixed)) {
                (_, Some(side)) => can[side],
                (Node::Broken, _) => false,
                (Node::Event(it), _) => {
                    !self.columns.copies[it].is_empty()
                        || self.is_duration(it)
                        || self.mean_latency(it).is_some()
                }
                (
                    Node::If {
                        condition,
                        then,
                        otherwise,
                    },
                    _,
                ) => can[condition] && (can[then] || can[otherwise]),
                _ => node.operands().all(|operand| can[operand]),
            });
        }
        can
    }

    /// `results` are the metrics that a threshold may refer to.
    fn bind(&mut self, root: usize, results: &[Bound]) -> Bound {
        let mut nodes = self.graph.reach(root, &self.fixed);
        let event_of = |&node: &usize| {
            if let Node::Event(event) = self.graph.nodes[node] {
                Some((node, event))
            } else {
                None
            }
        };
        let events: Vec<(usize, usize)> = nodes.iter().filter_map(event_of).collect();
        let (times, scheduled): (Vec<usize>, Vec<usize>) = events
            .iter()
            .map(|(_, event)| event)
            .partition(|&&event| is_time(&self.graph.events[event].name.name));
        let mut chosen = self.columns.choose(&scheduled);
        chosen.extend(
            times
                .into_iter()
                .filter_map(|event| Some((event, *self.columns.copies[event].first()?))),
        );

        let on_core = |event: &&usize| {
            self.graph.events[**event]
                .listed
                .as_ref()
                .is_some_and(|it| is_core_pmu(&it.pmu))
        };
        let groups: Vec<_> = scheduled
            .iter()
            .filter(on_core)
            .filter_map(|it| self.counts.events[*chosen.get(it)?].group)
            .collect();
        let steered = |&node: &usize| {
            matches!(self.graph.nodes[node], Node::HasEvent(_)) && self.fixed[node] == Some(0.0)
        };
        let mut bound = Bound {
            split: groups.iter().any(|group| *group != groups[0]),
            empty: events.is_empty() && nodes.iter().any(steered),
            events: events
                .into_iter()
                .map(|(node, event)| (node, event, chosen.get(&event).copied()))
                .collect(),
            ..Bound::default()
        };
        nodes.sort_unstable();
        for node in nodes {
            let slot = self.slot(node, &chosen, results, &mut bound);
            bound.slots.insert(node, slot);
        }
        bound.value = bound.slots[&root];
        bound
    }

    fn slot(
        &mut self,
        index: usize,
        chosen: &HashMap<usize, usize>,
        results: &[Bound],
        bound: &mut Bound,
    ) -> usize {
        let node = self.graph.nodes[index];
        if let Some(value) = self.fixed[index] {
            return self.program.number(Some(value));
        }
        let slot = |node: usize| bound.slots[&node];
        let instruction = match (node, node.taken(&self.fixed)) {
            (_, Some(side)) | (Node::Metric(_, side), _) => return slot(side),
            (Node::Result(id), _) => return results[id.0].value,
            (Node::Event(event), _) => {
                return self.count(event, chosen.get(&event).copied(), bound);
            }
            (Node::Negate(a), _) => Instruction::Negate(slot(a)),
            (Node::Binary(operator, a, b), _) => Instruction::Binary(operator, slot(a), slot(b)),
            (
                Node::If {
                    condition,
                    then,
                    otherwise,
                },
                _,
            ) => Instruction::If {
                condition: slot(condition),
                then: slot(then),
                otherwise: slot(otherwise),
            },
            (Node::AggrNr, _) if self.counts.rows.iter().all(|row| row.cpus.is_some()) => {
                Instruction::Cpus
            }
            _ => {
                let column = if let Node::SourceCount(event) = node {
                    self.columns.copies[event].first()
                } else {
                    None
                };
                let sources = column.and_then(|&column| self.counts.events[column].sources);
                bound.open.extend(
                    self.graph
                        .parameter(index)
                        .filter(|it| sources.is_none() && !bound.open.contains(it)),
                );
                return self.program.number(sources.map(f64::from));
            }
        };
        self.program.slot(instruction)
    }

    fn count(&mut self, event: usize, column: Option<usize>, bound: &mut Bound) -> usize {
        if let Some(mean) = self.mean_latency(event) {
            bound.mean_latencies.push(event);
            return self.program.number(Some(mean));
        }
        let count = column.and_then(|column| {
            Some(Instruction::Count(
                column,
                self.divisor(event, column)?.to_bits(),
            ))
        });
        let slot = match count {
            Some(count) => self.program.slot(count),
            None => self.program.number(None),
        };
        if !self.is_duration(event) {
            return slot;
        }
        if count.is_none() && !self.is_known_duration(event) {
            bound.open.push(Parameter::Number("duration_time".into()));
        }
        self.program.slot(Instruction::Duration(slot))
    }

    /// What turns a column's values back into what formulas take: raw counts, or seconds.
    fn divisor(&self, event: usize, column: usize) -> Option<f64> {
        let (event, column) = (&self.graph.events[event], &self.counts.events[column]);
        let listed = event
            .listed
            .as_ref()
            .map(|it| scale_and_unit(&it.scale_unit))
            .filter(|(_, unit)| *unit == column.unit);
        let scale = column
            .scale
            .or(column.unit.is_empty().then_some(1.0))
            .or(listed.map(|(scale, _)| scale))?;
        Some(if is_time(&event.name.name) {
            scale * 1e9
        } else {
            scale
        })
    }
}
