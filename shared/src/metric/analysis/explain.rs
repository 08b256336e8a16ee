//! How a value came about, down to its counts.

use super::{Analysis, Values, liberties};
use crate::counters::{Count, CountedEvent, Row};
use crate::metric::graph::Node;
use crate::metric::{MetricId, Piece};
use crate::text;

/// A metric's formula and everything that it depends on, with the numbers of one row.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// The metric itself, and then each metric that it refers to, directly or not.
    pub steps: Vec<Step>,
    /// The counts, in the order in which the formulas name them.
    pub sources: Vec<Source>,
    /// Its threshold, with the values of the metrics in it. Empty if it has none.
    pub threshold: Vec<Piece>,
}

/// One formula.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub metric: MetricId,
    pub pieces: Vec<Piece>,
    /// The value before scaling. It is computed from the explained metric's group of counts, so it
    /// may differ a little from the value that this metric has by itself.
    pub value: Option<f64>,
}

/// One count.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// The event's name, as the formula spells it.
    pub event: String,
    /// Its PMU and name in the catalog.
    pub listed: Option<(String, String)>,
    /// The value that the formula used.
    pub value: Option<f64>,
    /// The cell that it came from.
    pub count: Count,
    /// The name of that column, and which copy of that name it is, from 1, if there are several.
    pub column: Option<(String, Option<usize>)>,
}

impl Source {
    /// Where the value came from, if not plainly from a column of the event's own name.
    pub fn origin(&self) -> String {
        match (&self.column, self.count) {
            (_, Count::NotCounted) if self.value.is_none() => "never ran".into(),
            (_, Count::NotSupported) if self.value.is_none() => "not supported".into(),
            (_, Count::Absent) if self.value.is_none() => "not among the counts".into(),
            _ if self.event.eq_ignore_ascii_case("duration_time") => "seconds".into(),
            (None, _) if liberties::is_correction(&self.event) => {
                "not among the counts, and left out".into()
            }
            (_, Count::Counted { value, .. })
                if self.event.contains("energy-") && self.value != Some(value) =>
            {
                format!("{} J, in the formula's unit", text::precise(value))
            }
            (Some((name, Some(copy))), Count::Counted { .. }) => format!("copy {copy} of {name}"),
            (Some((name, None)), Count::Counted { .. })
                if name.eq_ignore_ascii_case(&self.event) =>
            {
                String::new()
            }
            (Some((name, None)), Count::Counted { .. }) => format!("counted as {name}"),
            _ => "the vendor's mean".into(),
        }
    }
}

impl Analysis {
    /// Explains a metric's value in `row`, whose values are `values`.
    pub fn explain(&self, id: MetricId, row: &Row, values: &Values) -> Explanation {
        let graph = &self.graph;
        let bound = &self.bound[id.0];
        let value = |node: usize| values.get(*bound.slots.get(&node)?);

        let mut metrics = vec![id];
        let mut steps = Vec::new();
        while let Some(&metric) = metrics.get(steps.len()) {
            let formula = &graph.metrics[metric.0].value;
            for (_, node) in formula
                .names
                .iter()
                .filter(|(_, node)| bound.slots.contains_key(node))
            {
                if let Node::Metric(other, _) = graph.nodes[*node] {
                    metrics.extend(Some(other).filter(|other| !metrics.contains(other)));
                }
            }
            steps.push(Step {
                metric,
                pieces: graph.pieces(&graph[metric].formula, formula, value),
                value: value(formula.root),
            });
        }

        let source = |&(node, event, column): &(usize, usize, Option<usize>)| Source {
            event: graph.events[event].spelling.clone(),
            listed: graph.events[event]
                .listed
                .as_ref()
                .map(|it| (it.pmu.clone(), it.name.clone())),
            value: value(node),
            count: column
                .and_then(|column| row.counts.get(column))
                .copied()
                .unwrap_or_default(),
            column: column.map(|column| {
                let name = &self.events[column].name;
                let copies =
                    |events: &[CountedEvent]| events.iter().filter(|it| it.name == *name).count();
                (
                    name.clone(),
                    (copies(&self.events) > 1).then(|| copies(&self.events[..=column])),
                )
            }),
        };

        let result = |node: usize| {
            if let Node::Result(id) = graph.nodes[node] {
                values.get(self.bound[id.0].value)
            } else {
                None
            }
        };
        let threshold = graph.metrics[id.0]
            .threshold
            .as_ref()
            .map(|it| graph.pieces(&graph[id].threshold, it, result));

        Explanation {
            steps,
            sources: bound.events.iter().map(source).collect(),
            threshold: threshold.unwrap_or_default(),
        }
    }
}
