//! The values that each time, count and metric has in the repeats of one measurement.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;

use super::Measurement;
use super::names::identity;
use crate::compare::{Basis, Kind};
use crate::counters::kernel_events::is_clock;
use crate::counters::{Count, CountedEvent, EventName, Row, Spread, is_arm_core};
use crate::metric::{Analysis, Graph, MetricId};
use crate::statistics::Moments;

/// The column in which `stat -r` keeps a command's largest resident size.
pub const PEAK_MEMORY: &str = "peak_memory";
/// Where perf does not tell the number of repeats, the fewest give the widest interval.
const ASSUMED_REPEATS: usize = 2;
/// A metric's spread takes an evaluation for each column, so a paste with more gets none.
const MAX_VARIED_COLUMNS: usize = 2000;

/// What two quantities must have in common to be compared.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Key {
    Event {
        event: EventName,
        unit: String,
    },
    Metric {
        pmu: String,
        name: String,
        unit: String,
    },
}

impl Key {
    /// The event without its modifiers.
    pub fn event_in_any_mode(&self) -> Option<EventName> {
        match self {
            Key::Event { event, .. } => Some(event.with_modifiers(String::new())),
            Key::Metric { .. } => None,
        }
    }
}

pub struct Series {
    pub name: String,
    pub unit: String,
    /// How many of the values' units are one `unit`. All times are compared in nanoseconds.
    pub base_units: f64,
    pub kind: Kind,
    pub level: Option<u8>,
    /// One for each repeat, unless only their moments are known.
    pub values: Vec<Option<f64>>,
    pub moments: Moments,
    pub is_estimate: bool,
}

impl Series {
    /// `spread` is that of the one value of a measurement that is a mean.
    fn new(
        name: &str,
        unit: &str,
        kind: Kind,
        values: Vec<Option<f64>>,
        spread: Option<(&Spread, f64)>,
    ) -> Self {
        let (values, moments) = match (spread, &values[..]) {
            (Some((Spread { repeats, .. }, spread)), &[Some(mean)]) => {
                let repeats = repeats.unwrap_or(ASSUMED_REPEATS).max(ASSUMED_REPEATS);
                (Vec::new(), Moments::of_mean(repeats, mean, spread * mean))
            }
            _ => {
                let moments = Moments::of(values.iter().flatten().copied());
                (values, moments)
            }
        };
        Series {
            name: name.into(),
            unit: unit.into(),
            base_units: 1.0,
            kind,
            level: None,
            values,
            moments,
            is_estimate: false,
        }
    }
}

/// The elapsed time, each event and each metric. `factor` gives what the `basis` multiplies a
/// repeat of so many seconds by.
pub fn series_of(
    measurement: &Measurement,
    graph: Arc<Graph>,
    factor: impl Fn(Option<f64>) -> Option<f64>,
    basis: Basis,
) -> Vec<(Key, Series)> {
    let rows = &measurement.counts.rows;
    let spread = measurement.spread.as_ref();
    let is_per_second = basis == Basis::PerSecond;
    let mut all = Vec::new();

    if rows.iter().any(|row| row.duration.is_some()) {
        let elapsed = |row: &Row| {
            let factor = if is_per_second { 1.0 } else { factor(None)? };
            Some(row.duration? * 1e9 * factor)
        };
        let values = rows.iter().map(elapsed).collect();
        let spread = spread.and_then(|spread| Some((spread, spread.duration?)));
        let key = Key::Event {
            event: EventName::new("duration_time"),
            unit: String::new(),
        };
        all.push((
            key,
            Series::new("duration_time", "ns", Kind::Time, values, spread),
        ));
    }

    for (event, column) in best_columns(measurement) {
        let CountedEvent { name, unit, .. } = &measurement.counts.events[column];
        let is_time = is_clock(&event.name);
        let is_level = event.name == PEAK_MEMORY || event.is_latency();
        let base_units = if is_time && unit == "msec" { 1e6 } else { 1.0 };

        let value = |row: &Row| {
            let factor = if is_level { 1.0 } else { factor(row.duration)? };
            Some(row.counts[column].value()? * base_units * factor)
        };
        let spread = spread.and_then(|spread| {
            let of_divisor = if is_per_second && !is_level {
                spread.duration?
            } else {
                0.0
            };
            Some((spread, spread.of(0, column)? + of_divisor))
        });
        let (kind, shown_unit, key_unit) = match unit.as_str() {
            "" if is_time => (Kind::Time, "ns", ""),
            unit if is_time => (Kind::Time, unit, ""),
            unit => (Kind::Count, unit, unit),
        };
        let series = Series {
            base_units,
            is_estimate: rows.iter().any(|row| row.counts[column].is_estimate()),
            ..Series::new(
                name,
                shown_unit,
                kind,
                rows.iter().map(value).collect(),
                spread,
            )
        };
        let unit = key_unit.into();
        all.push((Key::Event { event, unit }, series));
    }

    all.extend(metric_series(
        measurement,
        &Analysis::new(graph, &measurement.counts),
    ));
    all
}

/// Each event once, with the column of the copy that had a counter for longest.
fn best_columns(measurement: &Measurement) -> Vec<(EventName, usize)> {
    let counts = &measurement.counts;
    let pmus = counts
        .events
        .iter()
        .map(|event| EventName::new(&event.name).pmu);
    let has_core_types = BTreeSet::from_iter(pmus.filter(|pmu| is_arm_core(pmu))).len() > 1;
    let running = |column: usize| -> f64 {
        counts
            .rows
            .iter()
            .filter_map(|row| row.counts[column].running())
            .sum()
    };

    let mut best = Vec::<(EventName, usize)>::new();
    let mut places = HashMap::default();
    for (column, event) in counts.events.iter().enumerate() {
        let event = identity(&event.name, has_core_types);
        let is_absent = counts
            .rows
            .iter()
            .all(|row| row.counts[column] == Count::Absent);
        if event.name == "duration_time" || is_absent {
            continue;
        }
        let place = *places.entry(event.clone()).or_insert(best.len());
        match best.get_mut(place) {
            None => best.push((event, column)),
            Some((_, known)) if running(column) > running(*known) => *known = column,
            Some(_) => {}
        }
    }
    best
}

/// The metrics that have a value in some repeat: the top-down tree, and then the rest by group.
fn metric_series(measurement: &Measurement, analysis: &Analysis) -> Vec<(Key, Series)> {
    let graph = analysis.graph();
    let trees = graph.trees().iter().filter(|tree| tree.stand_in.is_none());
    let nodes = trees.flat_map(|tree| &tree.nodes);
    let mut metrics: Vec<(MetricId, Option<u8>)> = nodes
        .filter(|node| analysis.covers(node.metric))
        .map(|node| (node.metric, Some(node.level)))
        .collect();
    let mut others = analysis.covered();
    others.retain(|&id| !graph[id].auxiliary && metrics.iter().all(|&(node, _)| node != id));
    others.sort_by_key(|&id| graph[id].main_group());
    metrics.extend(others.into_iter().map(|id| (id, None)));

    let evaluate = |row: &Row| {
        let values = analysis.evaluate(row);
        Vec::from_iter(metrics.iter().map(|&(id, _)| analysis.value(id, &values)))
    };
    let rows = &measurement.counts.rows;
    let results = Vec::from_iter(rows.iter().map(evaluate));
    let spread = measurement.spread.as_ref();
    let errors = spread.and_then(|spread| {
        worst_errors(rows.first()?, spread, |row| {
            evaluate(row).iter().map(|it| it.value).collect()
        })
    });

    let mut all = Vec::new();
    for (at, &(id, level)) in metrics.iter().enumerate() {
        let values = Vec::from_iter(results.iter().map(|result| result[at].value));
        let Some(&first) = values.iter().flatten().next() else {
            continue;
        };
        let error = errors.as_ref().and_then(|errors| errors[at]);
        let share = error.map(|error| if error == 0.0 { 0.0 } else { error / first });

        let metric = &graph[id];
        let kind = if level.is_some() {
            Kind::TopDown
        } else {
            Kind::Metric
        };
        let spread = spread.zip(share.filter(|share| share.is_finite()));
        let series = Series {
            level,
            is_estimate: results.iter().any(|result| result[at].estimate),
            ..Series::new(
                &metric.qualified_name(),
                metric.unit(),
                kind,
                values,
                spread,
            )
        };
        let key = Key::Metric {
            pmu: metric.pmu.clone(),
            name: metric.name.to_ascii_lowercase(),
            unit: metric.unit().into(),
        };
        all.push((key, series));
    }
    all
}

/// The most that the standard error of each result can be, where only the means of the counts are
/// known. Each count is moved by its own error in turn, and the effects are added, since nothing
/// tells whether they would cancel.
fn worst_errors(
    means: &Row,
    spread: &Spread,
    evaluate: impl Fn(&Row) -> Vec<Option<f64>>,
) -> Option<Vec<Option<f64>>> {
    if means.counts.len() > MAX_VARIED_COLUMNS {
        return None;
    }
    let results = evaluate(means);
    let mut errors = vec![Some(0.0); results.len()];
    let mut add_effect = |varied: &Row| {
        for ((error, result), moved) in errors.iter_mut().zip(&results).zip(evaluate(varied)) {
            *error = error.and_then(|error| Some(error + (moved? - (*result)?).abs()));
        }
    };

    for column in 0..means.counts.len() {
        let mut varied = means.clone();
        if let Count::Counted { value, .. } = &mut varied.counts[column] {
            *value *= 1.0 + spread.of(0, column)?;
            add_effect(&varied);
        }
    }
    if let Some(seconds) = means.duration {
        add_effect(&Row {
            duration: Some(seconds * (1.0 + spread.duration?)),
            ..means.clone()
        });
    }
    Some(errors)
}
