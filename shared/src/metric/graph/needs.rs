//! What a metric needs, once the conditions that the machine decides have been decided.

use std::collections::BTreeMap;
use std::fmt;

use foldhash::HashSet;

use super::{Compiled, EventUse, Graph, MetricId, Node};
use crate::catalog::cpu_id_matches;
use crate::counters::Counts;

/// What is known of a machine before anything is counted.
#[derive(Clone, Copy)]
pub struct Facts<'a> {
    /// The values of formulas' constants, by lower-case name without the `#`.
    pub constants: &'a BTreeMap<String, f64>,
    pub cpu_id: Option<&'a str>,
    /// Whether the machine has an event, given the metric's PMU and the event's spelling. `None` if
    /// that is not known.
    pub has_event: &'a dyn Fn(&str, &str) -> Option<bool>,
}

impl<'a> Facts<'a> {
    /// The facts that `counts` record about their machine.
    pub fn of(counts: &'a Counts) -> Self {
        Facts {
            constants: &counts.constants,
            cpu_id: counts.cpu_id.as_deref(),
            has_event: &|_, _| None,
        }
    }

    /// Nothing is known, so both sides of every condition are needed.
    pub const NONE: Facts<'static> = Facts {
        constants: &BTreeMap::new(),
        cpu_id: None,
        has_event: &|_, _| None,
    };
}

/// The events and parameters that a metric's value depends on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Needs {
    /// The events as perf spells them, in the order of the formula. A name without a PMU belongs to
    /// the metric's own. They include `duration_time` and retire latencies (`EVENT:R`), which take
    /// no counter.
    pub events: Vec<String>,
    /// The parameters that the facts do not supply.
    pub parameters: Vec<Parameter>,
}

/// A fact about the machine or the measurement that can't be derived from the counts.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Parameter {
    /// A number, by the name that `--set` takes: `smt_on`, `source_count`.
    Number(String),
    /// The CPU's id, with its revision.
    CpuId,
}

impl Parameter {
    /// What to give, for someone who has not read the formula.
    pub fn help(&self) -> &'static str {
        let Parameter::Number(name) = self else {
            return "the CPU's id with its revision, such as 0x00000000410fd493";
        };
        match name.as_str() {
            "smt_on" => "1 if SMT was on (/sys/devices/system/cpu/smt/active), else 0",
            "core_wide" => "1 if all threads of each core were counted, as with -a, else 0",
            "target_cpu" => "1 if CPUs were counted, 0 if a process was",
            "has_pmem" => "1 if the machine has persistent or CXL memory, else 0",
            "num_packages" => "the number of sockets",
            "num_dies" => "the number of dies in the machine",
            "num_cores" => "the number of cores in the machine",
            "num_cpus" | "num_cpus_online" => "the number of logical CPUs",
            "slots" => "the pipeline's slots in a cycle (caps/slots of the PMU in sysfs)",
            "system_tsc_freq" => "the rate of one CPU's time stamp counter, in Hz",
            "source_count" => "the number of uncore boxes that were summed into each count",
            "aggr_nr" => "the number of CPUs that were summed into each count",
            "duration_time" => {
                "the seconds of the run, or of an excerpt's first interval, which the counts do \
                 not tell"
            }
            "ebs_mode" => "1 if the counts are of one thread of a core at a time, else 0",
            _ => "a parameter of the formula",
        }
    }
}

/// Tells which of one formula's parameters are new, without searching those that came before.
#[derive(Default)]
pub(in crate::metric) struct Asked {
    cpu_id: bool,
    source_count: bool,
    aggr_nr: bool,
}

impl Asked {
    /// Each node may be offered once. A constant is one node, so only what a function asks for can
    /// come up again.
    pub fn is_new(&mut self, parameter: &Parameter) -> bool {
        let asked = match parameter {
            Parameter::CpuId => &mut self.cpu_id,
            Parameter::Number(name) if name == "source_count" => &mut self.source_count,
            Parameter::Number(name) if name == "aggr_nr" => &mut self.aggr_nr,
            Parameter::Number(_) => return true,
        };
        !std::mem::replace(asked, true)
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(if let Parameter::Number(name) = self {
            name
        } else {
            "the CPU id"
        })
    }
}

impl Graph {
    /// What each of `metrics` needs on a machine of which `facts` are known.
    pub fn needs(&self, metrics: &[MetricId], facts: &Facts) -> Vec<Needs> {
        let fixed = self.fixed(facts.constants, facts.cpu_id, |_, event| {
            (facts.has_event)(&event.metric_pmu, &event.spelling)
        });
        let needs = |id: &MetricId| {
            let mut needs = Needs::default();
            let mut asked = Asked::default();
            for node in self.reach(self.metrics[id.0].value.root, &fixed) {
                if let Node::Event(event) = self.nodes[node] {
                    needs.events.push(self.events[event].spelling.clone());
                }
                let open = self.parameter(node).filter(|_| fixed[node].is_none());
                needs.parameters.extend(open.filter(|it| asked.is_new(it)));
            }
            needs
        };
        metrics.iter().map(needs).collect()
    }

    /// Adds up what each of `metrics` depends on, directly or not: one for each operation and name,
    /// and one for each byte of an event or a constant. The metric that takes the sum past `limit`
    /// is returned, and it and all after it lose their formulas.
    pub(in crate::metric) fn prune(
        &mut self,
        metrics: &[MetricId],
        limit: usize,
    ) -> Option<MetricId> {
        let undecided = vec![None; self.nodes.len()];
        let size = |node: usize| match self.nodes[node] {
            Node::Event(event) => self.events[event].spelling.len(),
            Node::Constant(word) => self.words[word].len(),
            _ => 0,
        };
        let mut sum = 0;
        let first = metrics.iter().position(|id| {
            for node in self.reach(self.metrics[id.0].value.root, &undecided) {
                sum += 1 + size(node);
            }
            sum > limit
        })?;

        for id in &metrics[first..] {
            self.metrics[id.0].value = Compiled::default();
            self.metrics[id.0].definition.formula.clear();
        }
        Some(metrics[first])
    }

    /// Whether any formula has a use for a number of this name.
    pub fn takes(&self, name: &str) -> bool {
        let wanted = Some(Parameter::Number(name.into()));
        name == "duration_time" || (0..self.nodes.len()).any(|node| self.parameter(node) == wanted)
    }

    /// The parameter that a node asks for.
    pub(in crate::metric) fn parameter(&self, node: usize) -> Option<Parameter> {
        match self.nodes[node] {
            Node::Constant(word) => Some(Parameter::Number(self.words[word].clone())),
            Node::SourceCount(_) => Some(Parameter::Number("source_count".into())),
            Node::AggrNr => Some(Parameter::Number("aggr_nr".into())),
            Node::IsCpu(_) => Some(Parameter::CpuId),
            _ => None,
        }
    }

    /// The value of each node that no count can change.
    pub(in crate::metric) fn fixed(
        &self,
        constants: &BTreeMap<String, f64>,
        cpu_id: Option<&str>,
        has_event: impl Fn(usize, &EventUse) -> Option<bool>,
    ) -> Vec<Option<f64>> {
        let mut fixed: Vec<Option<f64>> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            let value = match *node {
                Node::Broken | Node::Event(_) | Node::Result(_) => None,
                Node::Number(bits) => Some(f64::from_bits(bits)),
                Node::Constant(word) => constant(constants, &self.words[word]),
                Node::SourceCount(_) => constants.get("source_count").copied(),
                Node::AggrNr => constants.get("aggr_nr").copied(),
                Node::HasEvent(event) => has_event(event, &self.events[event]).map(f64::from),
                Node::IsCpu(word) => cpu_id.map(|id| cpu_id_matches(id, &self.words[word]).into()),
                Node::Metric(_, root) => fixed[root],
                Node::Negate(a) => fixed[a].map(|a| -a),
                Node::Binary(operator, a, b) => {
                    fixed[a].zip(fixed[b]).map(|(a, b)| operator.apply(a, b))
                }
                Node::If { .. } => node.taken(&fixed).and_then(|side| fixed[side]),
            };
            fixed.push(value.filter(|value| !value.is_nan()));
        }
        fixed
    }

    /// The nodes that `root` depends on, including itself, in the order of the formula. The sides
    /// of conditions that are not taken are left out.
    pub(in crate::metric) fn reach(&self, root: usize, fixed: &[Option<f64>]) -> Vec<usize> {
        let mut found = Vec::new();
        let mut seen = HashSet::default();
        let mut stack = vec![root];
        while let Some(index) = stack.pop() {
            if seen.insert(index) {
                found.push(index);
                match (self.nodes[index], self.nodes[index].taken(fixed)) {
                    (Node::If { condition, .. }, Some(side)) => stack.extend([condition, side]),
                    (node, _) => stack.extend(node.operands().rev()),
                }
            }
        }
        found
    }
}

/// The value of a `#constant`. Without SMT a thread has its core to itself, whatever was measured.
fn constant(constants: &BTreeMap<String, f64>, name: &str) -> Option<f64> {
    if name == "core_wide" && constants.get("smt_on") == Some(&0.0) {
        return Some(1.0);
    }
    constants.get(name).copied()
}

impl Node {
    /// The side of a condition that the facts have decided.
    pub(in crate::metric) fn taken(self, fixed: &[Option<f64>]) -> Option<usize> {
        let Node::If {
            condition,
            then,
            otherwise,
        } = self
        else {
            return None;
        };
        Some(if fixed[condition]? != 0.0 {
            then
        } else {
            otherwise
        })
    }
}
