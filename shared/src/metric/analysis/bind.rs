//! Turns each metric into steps over its own choice of columns.

use foldhash::HashMap;

use super::columns::Columns;
use super::liberties;
use super::program::{Instruction, Program};
use crate::catalog::{is_core_pmu, scale_and_unit};
use crate::counters::kernel_events::is_time;
use crate::counters::{Counts, generic};
use crate::metric::graph::{Asked, EventUse, Node};
use crate::metric::{Definition, Graph, Parameter};

/// A metric's slots in the program, and the nodes and events that it depends on.
#[derive(Default)]
pub struct BoundMetric {
    pub value: usize,
    pub threshold: Option<usize>,
    pub scale: f64,
    pub unit: String,
    pub is_percent: bool,
    /// The slot of each node that the metric depends on.
    pub slots: HashMap<usize, usize>,
    /// The events that the metric depends on, in the order of the formula, each with its node and
    /// its column.
    pub events: Vec<(usize, usize, Option<usize>)>,
    pub mean_latencies: Vec<usize>,
    pub open: Vec<Parameter>,
    asked: Asked,
    pub covered: bool,
    /// Whether its core events come from more than one group.
    pub split: bool,
    /// Whether a false `has_event` chose a side of the formula that uses no counts.
    pub empty: bool,
    /// Whether the counts lack the events that correct a share of the PERF_METRICS register.
    pub is_uncorrected: bool,
    /// Caveats about the counts that the metric was bound to.
    pub caveats: Vec<&'static str>,
}

/// Binds each metric in the first of `views` that covers it.
pub fn bind(graph: &Graph, counts: &Counts, views: &[Columns]) -> (Program, Vec<BoundMetric>) {
    let binders: Vec<Binder> = views
        .iter()
        .map(|columns| Binder::new(graph, counts, columns))
        .collect();

    let mut program = Program::default();

    let mut bound: Vec<BoundMetric> = Vec::new();
    for metric in &graph.metrics {
        let definition = &metric.definition;
        let root = metric.value.root;
        let mut own = binders[0].bind_metric(definition, root, &mut program);
        if !own.covered {
            let others = binders[1..]
                .iter()
                .filter(|it| it.can_cover(definition, root));
            own = others
                .map(|binder| binder.bind_metric(definition, root, &mut program))
                .find(|other| other.covered)
                .unwrap_or(own);
        }

        own.scale = definition.scale();
        own.unit = definition.unit().into();
        own.is_percent = definition.is_percent();
        bound.push(own);
    }

    for (at, metric) in graph.metrics.iter().enumerate() {
        if let Some(threshold) = &metric.threshold {
            let task = Task {
                definition: &metric.definition,
                is_uncorrected: false,
                results: &bound,
            };
            let slot = binders[0].bind(threshold.root, &task, &mut program).value;
            bound[at].threshold = Some(slot);
        }
    }
    (program, bound)
}

struct Binder<'a> {
    graph: &'a Graph,
    counts: &'a Counts,
    columns: &'a Columns<'a>,
    fixed: Vec<Option<f64>>,
    /// For each node, whether the counts have its events for some values of the parameters.
    coverable: Vec<bool>,
    /// Like `coverable`, but allowing the correction events to be missing.
    coverable_uncorrected: Vec<bool>,
    /// Whether some of the counts are of events that only this CPU's tables have.
    has_own_events: bool,
}

/// What one formula is bound with.
struct Task<'a> {
    definition: &'a Definition,
    /// Whether corrections that the counts lack are taken as zero.
    is_uncorrected: bool,
    /// The metrics that a threshold may refer to.
    results: &'a [BoundMetric],
}

impl<'a> Binder<'a> {
    fn new(graph: &'a Graph, counts: &'a Counts, columns: &'a Columns) -> Self {
        let has_event = |event: usize, _: &EventUse| Some(columns.is_counted(event));
        let is_own = |(at, event): (usize, &EventUse)| {
            columns.is_counted(at) && !generic::is_named(&event.name.name)
        };
        let mut binder = Binder {
            graph,
            counts,
            columns,
            fixed: graph.fixed(&counts.constants, counts.cpu_id.as_deref(), has_event),
            coverable: Vec::new(),
            coverable_uncorrected: Vec::new(),
            has_own_events: graph.events.iter().enumerate().any(is_own),
        };
        binder.coverable = binder.coverable(false);
        binder.coverable_uncorrected = binder.coverable(true);
        binder
    }

    fn name(&self, event: usize) -> &str {
        &self.graph.events[event].name.name
    }

    fn can_cover(&self, definition: &Definition, root: usize) -> bool {
        self.coverable[root] || self.lacks_only_corrections(definition, root)
    }

    /// Plain `perf stat` counts the fields of Intel's PERF_METRICS register, but not the events
    /// that the formulas adjust them by.
    fn lacks_only_corrections(&self, definition: &Definition, root: usize) -> bool {
        let is_field = |node: usize| matches!(self.graph.nodes[node], Node::Event(it) if self.name(it).starts_with("topdown-"));
        !self.coverable[root]
            && self.coverable_uncorrected[root]
            && liberties::is_in_register(definition)
            && self
                .graph
                .reach(root, &self.fixed)
                .into_iter()
                .any(is_field)
    }

    fn is_lacking_correction(&self, event: usize) -> bool {
        self.columns.copies[event].is_empty() && liberties::is_correction(self.name(event))
    }

    fn bind_metric(
        &self,
        definition: &Definition,
        root: usize,
        program: &mut Program,
    ) -> BoundMetric {
        let task = Task {
            definition,
            is_uncorrected: self.lacks_only_corrections(definition, root),
            results: &[],
        };
        let mut bound = self.bind(root, &task, program);
        bound.is_uncorrected = task.is_uncorrected;
        if task.is_uncorrected {
            bound.caveats.push(liberties::UNCORRECTED.message);
        }
        if let Some(modifiers) = self.columns.modifiers {
            bound.caveats.push(liberties::of_modifiers(modifiers));
        }

        // Nearly all counts have a clock, so that alone covers only a metric that has no other
        // event.
        let only_times = (bound.events.iter()).all(|&(_, event, _)| is_time(self.name(event)));
        let uses_counts = bound.events.iter().any(|&(_, event, column)| {
            (column.is_some() || self.is_known_duration(event))
                && (only_times || !is_time(self.name(event)))
        });
        // A value that constants alone decide says nothing of a run of generic events.
        let is_constant = self.fixed[root].is_some() && !bound.empty && self.has_own_events;
        bound.covered =
            (self.coverable[root] || task.is_uncorrected) && (uses_counts || is_constant);
        bound
    }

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
        let measured = self.columns.is_counted(event);
        let event = &self.graph.events[event];
        event
            .listed
            .as_ref()?
            .latency
            .filter(|_| event.name.is_latency() && !measured)
    }

    fn coverable(&self, is_uncorrected: bool) -> Vec<bool> {
        let mut can: Vec<bool> = Vec::with_capacity(self.graph.nodes.len());
        for &node in &self.graph.nodes {
            can.push(match (node, node.taken(&self.fixed)) {
                (_, Some(side)) => can[side],
                (Node::Broken, _) => false,
                (Node::Event(it), _) => {
                    !self.columns.copies[it].is_empty()
                        || self.is_duration(it)
                        || self.mean_latency(it).is_some()
                        || (is_uncorrected && self.is_lacking_correction(it))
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

    fn bind(&self, root: usize, task: &Task, program: &mut Program) -> BoundMetric {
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
        let mut bound = BoundMetric {
            split: groups.iter().any(|group| *group != groups[0]),
            empty: events.is_empty() && nodes.iter().any(steered),
            events: events
                .into_iter()
                .map(|(node, event)| (node, event, chosen.get(&event).copied()))
                .collect(),
            ..BoundMetric::default()
        };

        nodes.sort_unstable();
        for node in nodes {
            let slot = self.slot(node, &chosen, task, &mut bound, program);
            bound.slots.insert(node, slot);
        }

        bound.value = bound.slots[&root];
        bound
    }

    fn slot(
        &self,
        index: usize,
        chosen: &HashMap<usize, usize>,
        task: &Task,
        bound: &mut BoundMetric,
        program: &mut Program,
    ) -> usize {
        let node = self.graph.nodes[index];
        if let Some(value) = self.fixed[index] {
            return program.number(Some(value));
        }

        let slot = |node: usize| bound.slots[&node];
        let instruction = match (node, node.taken(&self.fixed)) {
            (_, Some(side)) | (Node::Metric(_, side), _) => return slot(side),
            (Node::Result(id), _) => return task.results[id.0].value,
            (Node::Event(event), _) => {
                return self.count(event, chosen.get(&event).copied(), task, bound, program);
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
                        .filter(|it| sources.is_none() && bound.asked.is_new(it)),
                );
                return program.number(sources.map(f64::from));
            }
        };
        program.slot(instruction)
    }

    fn count(
        &self,
        event: usize,
        column: Option<usize>,
        task: &Task,
        bound: &mut BoundMetric,
        program: &mut Program,
    ) -> usize {
        if let Some(mean) = self.mean_latency(event) {
            bound.mean_latencies.push(event);
            return program.number(Some(mean));
        }
        if task.is_uncorrected && self.is_lacking_correction(event) {
            return program.number(Some(0.0));
        }

        let mut joules = liberties::energy_unit(task.definition, self.name(event));
        let is_in_joules = column.is_none_or(|it| self.counts.events[it].unit == "Joules");
        if joules.take_if(|_| !is_in_joules).is_some() {
            bound.caveats = vec![liberties::RAW_ENERGY];
        }
        let count = column.and_then(|column| {
            let divisor = joules.or_else(|| self.divisor(event, column))?;
            Some(Instruction::Count(column, divisor.to_bits()))
        });
        let slot = match count {
            Some(count) => program.slot(count),
            None => program.number(None),
        };

        if !self.is_duration(event) {
            return slot;
        }
        if count.is_none() && !self.is_known_duration(event) {
            bound.open.push(Parameter::Number("duration_time".into()));
        }
        program.slot(Instruction::Duration(slot))
    }

    /// What turns a column's values back into what formulas take: raw counts, or seconds.
    fn divisor(&self, event: usize, column: usize) -> Option<f64> {
        let event = &self.graph.events[event];
        let column = &self.counts.events[column];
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
