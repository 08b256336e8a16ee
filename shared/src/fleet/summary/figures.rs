//! The summary of a run of counts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::compare::{Basis, Kind, Measurement, means_of};
use crate::metric::Graph;

/// A time, a count or a metric of one run. Of several repeats it is the mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Figure {
    pub name: String,
    pub unit: String,
    pub is_metric: bool,
    pub total: f64,
    /// For a metric or a level this is the total again. `None` if the run has no duration.
    pub per_second: Option<f64>,
    /// Whether it was scaled up from a part of the time.
    pub is_estimate: bool,
}

impl Figure {
    /// Each figure that has a value, under the names that a comparison gives them.
    pub fn all_of(measurement: &Measurement, graph: &Arc<Graph>) -> Vec<Figure> {
        let rates = means_of(measurement, graph, Basis::PerSecond);
        let rates: foldhash::HashMap<_, _> = rates
            .iter()
            .map(|rate| ((&rate.name, rate.kind), rate.value))
            .collect();

        let totals = means_of(measurement, graph, Basis::Total).into_iter();
        let figures = totals.map(|total| Figure {
            per_second: rates.get(&(&total.name, total.kind)).copied(),
            is_metric: matches!(total.kind, Kind::Metric | Kind::TopDown),
            name: total.name,
            unit: total.unit,
            total: total.value,
            is_estimate: total.is_estimate,
        });
        figures.collect()
    }
}
