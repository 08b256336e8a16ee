//! A graph bound to the columns of some counts.

mod bind;
mod columns;
mod explain;
mod flag;
mod liberties;
mod program;

use std::sync::Arc;

use bind::BoundMetric;
pub use explain::{Explanation, Source, Step};
pub use flag::{Flag, Missing};
use program::Program;
pub use program::Values;
use serde::Serialize;

use super::{Graph, MetricId, Parameter};
use crate::counters::{CountedEvent, Counts, Row};

/// Computes the metrics of any row that has the columns of the counts that it was made for.
pub struct Analysis {
    graph: Arc<Graph>,
    events: Vec<CountedEvent>,
    program: Program,
    /// The binding of each metric of the graph, by its id.
    bound: Vec<BoundMetric>,
    user_only: bool,
}

/// A metric's result in one row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Value {
    /// The value after scaling, or `None` if it is unknown.
    pub value: Option<f64>,
    /// Whether the value is over its threshold. It is `None` if there is no threshold, or if the
    /// threshold's value is unknown.
    pub over_threshold: Option<bool>,
    /// The smallest share of the time that any of its counts ran. Below 1, the value is an
    /// estimate. It is `None` if the value is unknown or uses no count.
    pub running: Option<f64>,
    /// Whether the value is inexact: counts were multiplexed, a vendor's mean stands in for a
    /// latency, or a correction is left out.
    pub estimate: bool,
}

/// A metric's result with all that qualifies it, as the JSON output has it.
#[derive(Clone, Debug, Serialize)]
pub struct Report<'a> {
    pub pmu: &'a str,
    pub name: &'a str,
    pub value: Option<f64>,
    pub unit: &'a str,
    pub over_threshold: Option<bool>,
    pub running: Option<f64>,
    pub estimate: bool,
    /// Reasons to distrust the value.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// Why the value is unknown.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<Missing>,
}

impl Analysis {
    /// Chooses a column for each event of each metric. `counts` needs no rows yet.
    pub fn new(graph: Arc<Graph>, counts: &Counts) -> Self {
        let index = columns::Index::new(counts);
        let (program, bound) = bind::bind(&graph, counts, &index.views(&graph));
        Analysis {
            events: counts.events.clone(),
            program,
            bound,
            user_only: index.user_only,
            graph,
        }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    /// Whether the counts have the events of a metric. It may still lack a parameter, or a row may
    /// lack a count.
    pub fn covers(&self, id: MetricId) -> bool {
        self.bound[id.0].covered
    }

    /// The metrics that the counts allow, in order of name.
    pub fn covered(&self) -> Vec<MetricId> {
        self.graph.metrics().filter(|&id| self.covers(id)).collect()
    }

    /// What has to be supplied for `metrics` and their thresholds.
    pub fn open_parameters(&self, metrics: &[MetricId]) -> Vec<Parameter> {
        let mut open: Vec<Parameter> = metrics
            .iter()
            .flat_map(|id| self.bound[id.0].open.iter().cloned())
            .collect();
        open.sort();
        open.dedup();
        open
    }

    /// Whether perf counted user mode only, so that all metrics leave out the kernel.
    pub fn is_user_only(&self) -> bool {
        self.user_only
    }

    /// Computes every metric of `row`.
    pub fn evaluate(&self, row: &Row) -> Values {
        self.program.run(row)
    }

    pub fn value(&self, id: MetricId, values: &Values) -> Value {
        let bound = &self.bound[id.0];
        let value = values
            .get(bound.value)
            .map(|value| value * bound.scale)
            .filter(|value| value.is_finite());
        let running = value
            .filter(|_| !bound.events.is_empty())
            .map(|_| values.running(bound.value));
        let is_rough = bound.is_uncorrected || !bound.mean_latencies.is_empty();
        Value {
            value,
            over_threshold: value
                .and(bound.threshold)
                .and_then(|slot| values.get(slot))
                .map(|over| over != 0.0),
            running,
            estimate: running.is_some_and(|running| running < 1.0 || is_rough),
        }
    }

    /// The results of `metrics` in `row`, whose values are `values`. A node of a tree has the flag
    /// of its level too.
    pub fn reports(&self, metrics: &[MetricId], row: &Row, values: &Values) -> Vec<Report<'_>> {
        let of_levels = self.graph.trees().iter().flat_map(|tree| {
            self.unsummed(tree, values)
                .into_iter()
                .map(|(at, flag)| (tree.nodes[at].metric, flag))
        });
        let of_levels: Vec<(MetricId, Flag)> = of_levels.collect();

        let report = |&id: &MetricId| {
            let mut report = self.report(id, row, values);
            report.flags.extend(
                of_levels
                    .iter()
                    .filter(|(node, _)| *node == id)
                    .map(|(_, flag)| flag.clone()),
            );
            report
        };
        metrics.iter().map(report).collect()
    }

    /// A metric's result in `row`, whose values are `values`.
    pub fn report(&self, id: MetricId, row: &Row, values: &Values) -> Report<'_> {
        let metric = &self.graph[id];
        let Value {
            value,
            over_threshold,
            running,
            estimate,
        } = self.value(id, values);
        let flags = self.flags(id, values);
        let missing = self.missing(id, row, values);
        Report {
            pmu: &metric.pmu,
            name: &metric.name,
            value,
            unit: &self.bound[id.0].unit,
            over_threshold,
            running,
            estimate,
            flags,
            missing,
        }
    }
}
