//! Metrics for each function or line, from the weights of several events.

use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::stacks::StackScope;
use super::{Cell, Row as TableRow, Style, Symbolized, Table};
use crate::address::Spot;
use crate::counters::{Count, CountedEvent, Counts, Row};
use crate::metric::{Analysis, Graph, MetricId};
use crate::profile::SampleSum;
use crate::session::spelling::is_clock;
use crate::symbols::demangle;
use crate::text::{self, UNKNOWN};

/// A 95% interval reaches this many standard errors.
const ERRORS_IN_MARGIN: f64 = 1.96;
/// Where no error can stand beside a value, an event needs this many samples.
const MIN_SAMPLES: u64 = 25;

/// The samples of each event in one function or line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SampledPlace {
    /// A function's name, or `FILE:LINE`.
    pub name: String,
    pub module: String,
    pub spot: Spot,
    pub sums: Vec<SampleSum>,
}

/// The self weights of all events, by function or by line.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EventWeights {
    pub cpu_id: Option<String>,
    /// Each with its samples in all.
    pub events: Vec<(String, SampleSum)>,
    /// By their weight in the first event, the heaviest first.
    pub places: Vec<SampledPlace>,
    /// How many places there are in all.
    pub total: usize,
}

/// A metric's value, and the half width of the 95% interval that sampling leaves it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct SampledValue {
    pub value: f64,
    pub margin: f64,
}

impl SampledValue {
    /// Such as `1.25 ± 0.04`.
    pub fn text(value: Option<Self>) -> String {
        value.map_or(UNKNOWN.into(), |it| {
            format!("{} ± {}", text::number(it.value), text::number(it.margin))
        })
    }
}

impl EventWeights {
    pub fn of(symbolized: &Symbolized, by_line: bool, scope: StackScope) -> Self {
        let profile = symbolized.profile();
        let mut columns = vec![None; profile.events.len()];
        let mut events = Vec::new();
        for (column, event) in columns.iter_mut().zip(&profile.events) {
            if event.is_admitted
                && event.has_periods
                && event.kept.samples > 0
                && !event.is_of_waits()
            {
                *column = Some(events.len());
                events.push((event.name.clone(), event.kept));
            }
        }

        let mut places = HashMap::<(u32, String), SampledPlace>::default();
        let addresses = profile.addresses.iter();
        let addresses =
            addresses.filter(|it| scope.module.is_none_or(|module| module == it.spot.module));
        for address in addresses {
            let Some(column) = columns[address.event.0 as usize] else {
                continue;
            };
            let spot = address.spot;
            let Some(name) = place_name(symbolized, spot, by_line) else {
                continue;
            };
            let place = places
                .entry((spot.module, name))
                .or_insert_with_key(|(_, name)| SampledPlace {
                    name: name.clone(),
                    module: symbolized.module_name(spot.module).into(),
                    spot,
                    sums: vec![SampleSum::default(); events.len()],
                });
            place.sums[column] += address.sum;
        }

        let mut places = Vec::from_iter(places.into_values());
        places.sort_by_key(|place| (std::cmp::Reverse(place.sums[0].period), place.spot));
        let total = places.len();
        places.truncate(scope.limit);
        EventWeights {
            cpu_id: profile
                .summary
                .info
                .cpu_id
                .as_deref()
                .map(crate::catalog::map_file_id),
            events,
            places,
            total,
        }
    }

    fn with_row(&self, counts: Vec<Count>) -> Counts {
        let event = |(name, _): &(String, SampleSum)| CountedEvent {
            name: name.clone(),
            unit: if is_clock(name) { "ns" } else { "" }.into(),
            scale: Some(1.0),
            ..CountedEvent::default()
        };
        Counts {
            cpu_id: self.cpu_id.clone(),
            events: self.events.iter().map(event).collect(),
            rows: vec![Row {
                counts,
                ..Row::default()
            }],
            ..Counts::default()
        }
    }

    /// The weights of the whole recording, as counts.
    pub fn whole(&self) -> Counts {
        self.with_row(
            self.events
                .iter()
                .map(|(_, sum)| exact(sum.period as f64))
                .collect(),
        )
    }

    /// The weights of one place, as counts that are marked as estimates. An event with too few
    /// samples there is unknown.
    pub fn counts(&self, place: &SampledPlace) -> Counts {
        let count = |sum: &SampleSum| match sum.samples {
            ..MIN_SAMPLES => Count::NotCounted,
            _ => Count::Counted {
                value: sum.period as f64,
                running: 1.0 - f64::EPSILON,
            },
        };
        self.with_row(place.sums.iter().map(count).collect())
    }
}

fn exact(value: f64) -> Count {
    Count::Counted {
        value,
        running: 1.0,
    }
}

/// `None` for a line that is not known.
fn place_name(symbolized: &Symbolized, spot: Spot, by_line: bool) -> Option<String> {
    let image = symbolized.image(spot.module);
    let module = symbolized.module_name(spot.module);
    if by_line {
        return image
            .line_at(spot.offset)
            .map(|(file, line)| format!("{file}:{line}"));
    }
    Some(match image.function_at(spot.offset.0) {
        None => format!("[{}]", module.trim_matches(['[', ']'])),
        Some(extent) if extent.symbol.is_empty() => format!("{module}+{:#x}", extent.begin),
        Some(extent) => demangle(&String::from_utf8_lossy(extent.symbol)),
    })
}

/// The metrics that the events of a recording allow.
pub struct PlaceMetrics {
    analysis: Analysis,
    /// The top-down tree first.
    pub metrics: Vec<MetricId>,
    /// Their values for the whole recording.
    overall: Vec<f64>,
    /// The mean period of each event.
    periods: Vec<f64>,
}

impl PlaceMetrics {
    /// How to read the values.
    pub const ABOUT: &str = "Each ± is the 95% interval that sampling leaves, and a dash stands \
                             for too few samples. Events that had to share the counters are \
                             understated, unless they were one group.";

    /// Those of the `chosen` metrics, or of all, that have a value for the whole recording.
    pub fn new(weights: &EventWeights, graph: Arc<Graph>, chosen: Option<Vec<MetricId>>) -> Self {
        let whole = weights.whole();
        let analysis = Analysis::new(graph, &whole);
        let wanted = chosen.unwrap_or_else(|| {
            let tree = analysis.graph().top_down(u8::MAX);
            let mut all = analysis.covered();
            all.retain(|&id| !analysis.graph()[id].auxiliary);
            all.sort_by_key(|id| {
                tree.iter()
                    .position(|node| node == id)
                    .unwrap_or(tree.len())
            });
            all
        });

        let values = analysis.evaluate(&whole.rows[0]);
        let known = wanted
            .into_iter()
            .filter_map(|id| Some((id, analysis.value(id, &values).value?)));
        let (metrics, overall) = known.unzip();
        let period = |(_, sum): &(String, SampleSum)| sum.period as f64 / sum.samples as f64;
        PlaceMetrics {
            periods: weights.events.iter().map(period).collect(),
            analysis,
            metrics,
            overall,
        }
    }

    pub fn graph(&self) -> &Arc<Graph> {
        self.analysis.graph()
    }

    /// A value for each metric. It is unknown if its margin is as large as both itself and the
    /// whole recording's, since it then tells nothing.
    pub fn values(&self, place: &SampledPlace) -> Vec<Option<SampledValue>> {
        let evaluate = |weights: &[f64]| {
            let counts = weights.iter().copied().map(exact).collect();
            let values = self.analysis.evaluate(&Row {
                counts,
                ..Row::default()
            });
            Vec::from_iter(
                self.metrics
                    .iter()
                    .map(|&id| self.analysis.value(id, &values).value),
            )
        };
        let weights = Vec::from_iter(place.sums.iter().map(|sum| sum.period as f64));
        let values = evaluate(&weights);

        // Each event's samples are independent of the others', and no sample is as uncertain as
        // one.
        let mut variances = vec![Some(0.0); values.len()];
        for (event, period) in self.periods.iter().enumerate() {
            let mut varied = weights.clone();
            varied[event] += (weights[event].max(*period) * period).sqrt();
            for ((variance, value), moved) in
                variances.iter_mut().zip(&values).zip(evaluate(&varied))
            {
                *variance = variance.and_then(|sum| Some(sum + (moved? - (*value)?).powi(2)));
            }
        }

        let judged = |at: usize| {
            let value = values[at]?;
            let margin = ERRORS_IN_MARGIN * variances[at]?.sqrt();
            let is_telling = margin < 0.7 * value.abs().max(self.overall[at].abs());
            is_telling.then_some(SampledValue { value, margin })
        };
        (0..values.len()).map(judged).collect()
    }

    /// A metric's name, with its unit if it has one.
    pub fn title(&self, id: MetricId) -> String {
        let metric = &self.graph()[id];
        match metric.unit() {
            "" => metric.qualified_name(),
            unit => format!("{} ({unit})", metric.qualified_name()),
        }
    }

    /// For people a metric has one column, and for programs its margin has another.
    pub fn to_table(&self, weights: &EventWeights, is_for_people: bool) -> Table {
        let mut columns = vec![("Self".to_owned(), Style::Share)];
        for &id in &self.metrics {
            let name = self.graph()[id].qualified_name();
            match is_for_people {
                true => columns.push((self.title(id), Style::Code)),
                false => columns
                    .extend([name.clone(), name + " margin"].map(|title| (title, Style::Number))),
            }
        }
        columns.extend(["Module", "Place"].map(|title| (title.into(), Style::Text)));

        let row = |place: &SampledPlace| {
            let mut cells = vec![Cell::from(place.sums[0].share_of(weights.events[0].1))];
            for value in self.values(place) {
                match is_for_people {
                    true => cells.push(SampledValue::text(value).into()),
                    false => cells.extend([
                        value.map(|it| it.value).into(),
                        value.map(|it| it.margin).into(),
                    ]),
                }
            }
            cells.extend([place.module.as_str().into(), place.name.as_str().into()]);
            TableRow {
                cells,
                spot: Some(place.spot),
            }
        };
        Table {
            columns,
            rows: weights.places.iter().map(row).collect(),
            total: weights.total,
        }
    }
}
