//! Comparing times, counts and metrics.

mod cautions;
mod measurement;
mod names;
mod series;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use foldhash::HashMap;
pub use measurement::{INTERLEAVED_LABEL, Measurement, MeasurementError};
pub(super) use names::same_event;
pub use series::PEAK_MEMORY;
use series::{Key, Series, series_of};

use super::{Basis, Change, Comparison, Kind, Side, SideSummary, Unpaired};
use crate::counters::Counts;
use crate::metric::Graph;
use crate::statistics::{Estimate, Moments, outliers};
use crate::text::counted;

/// A quantity, with a series for each measurement of each side that has it.
struct Pair {
    key: Key,
    sides: [Vec<Series>; 2],
}

impl Pair {
    fn first(&self) -> &Series {
        let mut all = self.sides.iter().flatten();
        all.next().expect("a pair is made with a series")
    }

    /// The value of each repeat of a side, in order.
    fn values(&self, side: usize) -> impl Iterator<Item = Option<f64>> {
        self.sides[side]
            .iter()
            .flat_map(|series| series.values.iter().copied())
    }

    /// A side's moments, and whether its measurements disagree.
    fn moments(&self, side: usize) -> (Moments, bool) {
        Moments::of_batches(&Vec::from_iter(
            self.sides[side].iter().map(|it| it.moments),
        ))
    }

    fn estimate(&self, is_interleaved: bool) -> Option<Estimate> {
        if is_interleaved && self.values(0).count() == self.values(1).count() {
            let rounds = self.values(0).zip(self.values(1));
            let whole_rounds = rounds.filter_map(|(before, after)| before.zip(after));
            return Estimate::of_pairs(&Vec::from_iter(whole_rounds));
        }
        Estimate::of_independent(self.moments(0).0, self.moments(1).0)
    }

    fn change(&self, is_interleaved: bool) -> Option<Change> {
        let first = self.first();
        let mut estimate = self.estimate(is_interleaved)?;
        estimate.before /= first.base_units;
        estimate.after /= first.base_units;
        Some(Change {
            estimate: self.sides.iter().flatten().any(|series| series.is_estimate),
            level: first.level,
            ..Change::new(&first.name, &first.unit, first.kind, estimate)
        })
    }

    fn unpaired(&self) -> Unpaired {
        let has_values = [0, 1].map(|side| self.moments(side).0.count() > 0);
        let why = match has_values {
            [true, false] => "only the side before has a value",
            [false, true] => "only the side after has a value",
            [false, false] => "neither side has a value",
            [true, true] => "no round has a value on both sides",
        };
        Unpaired {
            name: self.first().name.clone(),
            why: why.into(),
        }
    }
}

/// Compares all that two sides have in common. `graph_of` gives the formulas for some counts.
pub fn compare_counts(
    before: &Side<Measurement>,
    after: &Side<Measurement>,
    basis: Basis,
    mut graph_of: impl FnMut(&Counts) -> Arc<Graph>,
) -> Comparison {
    let sides = [before, after];
    let mut pairs = Vec::<Pair>::new();
    let mut places = HashMap::default();
    for (side, Side { inputs, .. }) in sides.into_iter().enumerate() {
        for measurement in inputs {
            let graph = graph_of(&measurement.counts).for_core_types(&measurement.counts);
            for (key, series) in series_of(
                measurement,
                graph,
                |seconds| basis.factor(side, seconds),
                basis,
            ) {
                let place = *places.entry(key.clone()).or_insert(pairs.len());
                if place == pairs.len() {
                    pairs.push(Pair {
                        key,
                        sides: Default::default(),
                    });
                }
                pairs[place].sides[side].push(series);
            }
        }
    }
    pairs.sort_by_key(|pair| pair.first().kind);

    let interleaved = cautions::are_interleaved(sides);
    let mut comparison = Comparison {
        before: summary(before),
        after: summary(after),
        basis,
        interleaved,
        warnings: cautions::warnings(sides),
        notes: cautions::notes(sides, interleaved),
        ..Comparison::default()
    };
    for pair in &pairs {
        match pair.change(interleaved) {
            Some(change) => comparison.changes.push(change),
            None => comparison.unpaired.push(pair.unpaired()),
        }
    }

    comparison.warnings.extend(other_modes(&pairs));
    let main = comparison.main_change().map(|change| &change.name);
    if let Some(main) = pairs.iter().find(|pair| Some(&pair.first().name) == main) {
        comparison
            .warnings
            .extend(noise_warnings(main, interleaved));
    }
    comparison
}

/// A quantity's mean over the repeats of one measurement.
pub(crate) struct Mean {
    pub name: String,
    pub unit: String,
    pub kind: Kind,
    pub value: f64,
    pub is_estimate: bool,
}

/// Each time, count and metric that has a value.
pub(crate) fn means_of(measurement: &Measurement, graph: &Arc<Graph>, basis: Basis) -> Vec<Mean> {
    let graph = graph.for_core_types(&measurement.counts);
    let all = series_of(
        measurement,
        graph,
        |seconds| basis.factor(0, seconds),
        basis,
    );
    let mean = |(_, series): (Key, Series)| {
        Some(Mean {
            value: series.moments.mean()? / series.base_units,
            name: series.name,
            unit: series.unit,
            kind: series.kind,
            is_estimate: series.is_estimate,
        })
    };
    all.into_iter().filter_map(mean).collect()
}

fn summary(side: &Side<Measurement>) -> SideSummary {
    SideSummary {
        name: side.name.clone(),
        repeats: side.inputs.iter().map(Measurement::repeats).sum(),
    }
}

/// A warning if an event is unpaired only because one side counted it in other modes.
fn other_modes(pairs: &[Pair]) -> Option<String> {
    let only_on = |side: usize| {
        let alone = pairs
            .iter()
            .filter(move |pair| pair.sides[1 - side].is_empty());
        alone.filter_map(|pair| Some((pair.key.event_in_any_mode()?, &pair.first().name)))
    };
    let before: HashMap<_, _> = only_on(0).collect();
    let (old, new) = only_on(1).find_map(|(event, new)| Some((before.get(&event)?, new)))?;
    Some(format!(
        "The sides counted in different modes, as in {old} before and {new} after. Such events \
         are not paired, and their metrics differ for that reason too."
    ))
}

/// What the repeats of the main quantity tell of the machine.
fn noise_warnings(pair: &Pair, is_interleaved: bool) -> Vec<String> {
    let name = &pair.first().name;
    let mut warnings = Vec::new();
    for (side, word) in super::SIDES.into_iter().enumerate() {
        let values = Vec::from_iter(pair.values(side).flatten());
        let far = outliers(&values);
        if far > 0 && pair.first().kind == Kind::Time {
            warnings.push(format!(
                "The side {word} has {} in {name} among {}. Outliers stay in the mean, and widen \
                 the interval. A cold cache or another program may have caused them.",
                counted(far, "outlier"),
                counted(values.len(), "run"),
            ));
        }
        if pair.moments(side).1 && !is_interleaved {
            warnings.push(format!(
                "The files of the side {word} differ in {name} by more than their own repeats do, \
                 so each file counts as one value."
            ));
        }
    }
    warnings
}
