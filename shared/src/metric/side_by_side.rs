//! The metrics of two rows of counts, paired by name.

use std::collections::HashMap;

use super::{Analysis, MetricId, Value};
use crate::counters::Row;

/// One of the two rows, and the metrics of it that are wanted.
pub struct Side<'a> {
    pub analysis: &'a Analysis,
    pub metrics: &'a [MetricId],
    pub row: &'a Row,
}

/// A metric on both sides. On a side that lacks it, it is unknown.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pair {
    pub pmu: String,
    pub name: String,
    /// The name, qualified by its PMU on a hybrid CPU.
    pub label: String,
    pub unit: String,
    pub group: String,
    pub before: Value,
    pub after: Value,
}

impl Pair {
    /// The value after minus the value before, in the metric's unit.
    pub fn difference(&self) -> Option<f64> {
        Some(self.after.value? - self.before.value?)
    }

    /// The difference as a share of the value before.
    pub fn change(&self) -> Option<f64> {
        Some(self.difference()? / self.before.value?.abs()).filter(|change| change.is_finite())
    }

    pub fn is_estimate(&self) -> bool {
        self.before.estimate || self.after.estimate
    }
}

/// A reason why the two do not measure the same thing, whatever their programs did.
pub fn mismatch(before: &Analysis, after: &Analysis) -> Option<&'static str> {
    (before.is_user_only() != after.is_user_only())
        .then_some("one run counts the kernel, and the other only user mode")
}

/// The metrics of both sides: the top-down trees first, then by group. The two may be of different
/// CPUs.
pub fn side_by_side(before: &Side, after: &Side) -> Vec<Pair> {
    let mut pairs = Vec::<Pair>::new();
    let mut places = HashMap::new();
    for (side, is_after) in [(before, false), (after, true)] {
        let graph = side.analysis.graph();
        let values = side.analysis.evaluate(side.row);
        let tree = graph.top_down(u8::MAX);
        let mut metrics = side.metrics.to_vec();
        metrics.sort_by_key(|id| {
            (
                tree.iter()
                    .position(|node| node == id)
                    .unwrap_or(tree.len()),
                graph[*id].main_group(),
            )
        });

        for id in metrics {
            let metric = &graph[id];
            // Values in different units are not compared.
            let at = *places
                .entry((&metric.pmu, metric.name.to_ascii_lowercase(), metric.unit()))
                .or_insert_with(|| {
                    let group = if tree.contains(&id) {
                        "Top-down"
                    } else {
                        metric.main_group()
                    }
                    .into();
                    let pmu = metric.pmu.clone();
                    let name = metric.name.clone();
                    let label = metric.qualified_name();
                    let unit = metric.unit().into();
                    pairs.push(Pair {
                        pmu,
                        name,
                        label,
                        unit,
                        group,
                        ..Pair::default()
                    });
                    pairs.len() - 1
                });

            let value = side.analysis.value(id, &values);
            if is_after {
                pairs[at].after = value;
            } else {
                pairs[at].before = value;
            }
        }
    }
    pairs
}
