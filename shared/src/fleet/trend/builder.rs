//! Gathers the values of many runs, and makes their trend.

use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::HashMap;

use super::functions::{Namer, Weights};
use super::series::Values;
use super::{Per, Quantity, QuantityKind, Series, Trend};
use crate::address::BuildId;
use crate::fleet::{Figure, RunSummary};
use crate::profile::{EventChoice, Profile};
use crate::session::spelling::is_clock;
use crate::statistics::Moments;
use crate::symbols::Binary;
use crate::text::counted;

/// The functions that are searched for changes. Each further one would make the test of all
/// stricter.
const MAX_FUNCTIONS: usize = 100;
/// Runs may name any events, and each quantity takes a pass over all runs.
const MAX_FIGURES: usize = 1000;

/// A run's place in a trend.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observation {
    pub id: String,
    pub time_ms: u64,
    /// In a trend over a label, the run's value of it.
    pub label: Option<String>,
}

impl Observation {
    pub fn new(id: String, time_ms: u64, label: Option<String>) -> Self {
        Observation { id, time_ms, label }
    }
}

enum RunValues {
    /// By the indexes of the figures, in order.
    Counts(Vec<(usize, f64)>),
    Recording(Recording),
}

struct Recording {
    event: String,
    has_periods: bool,
    whole: f64,
    samples: u64,
    seconds: Option<f64>,
    weights: Weights,
}

/// Where the values of a quantity are.
#[derive(Clone, Copy)]
enum Source {
    Figure(usize),
    Whole,
    Function(usize),
}

/// Takes the summaries of runs in any order.
pub struct TrendBuilder<'a> {
    per: Per,
    runs: Vec<(Observation, RunValues)>,
    figures: Vec<Quantity>,
    /// By the name and the unit.
    figure_indexes: HashMap<(String, String), usize>,
    namer: Namer<'a>,
    /// How many runs are left out, by the reason.
    left_out: BTreeMap<String, usize>,
}

impl<'a> TrendBuilder<'a> {
    /// `find_files` gives the files of a build, and is asked once for each.
    pub fn new(per: Per, find_files: impl FnMut(&BuildId) -> Vec<Rc<Binary>> + 'a) -> Self {
        TrendBuilder {
            per,
            runs: Vec::new(),
            figures: Vec::new(),
            figure_indexes: HashMap::default(),
            namer: Namer::new(Box::new(find_files)),
            left_out: BTreeMap::new(),
        }
    }

    pub fn add(&mut self, run: Observation, summary: RunSummary) {
        let values = match summary {
            RunSummary::Counts(figures) => Ok(self.counts(figures)),
            RunSummary::Profile(profile) => self.recording(&profile),
            RunSummary::Refused(why) => Err(why),
        };
        match values {
            Ok(values) => self.runs.push((run, values)),
            Err(why) => self.leave_out(why),
        }
    }

    /// Notes that one more run is left out for this reason.
    pub fn leave_out(&mut self, why: String) {
        *self.left_out.entry(why).or_default() += 1;
    }

    fn counts(&mut self, figures: Vec<Figure>) -> RunValues {
        let mut values = Vec::new();
        for figure in figures {
            let value = match self.per {
                Per::Run => Some(figure.total),
                // For each second, the duration says only how long the collector was told to count.
                _ if figure.name == "duration_time" => None,
                _ => figure.per_second,
            };
            if let Some(value) = value.filter(|value| value.is_finite()) {
                values.push((self.figure_index(figure), value));
            }
        }
        values.sort_by_key(|value| value.0);
        RunValues::Counts(values)
    }

    fn figure_index(&mut self, figure: Figure) -> usize {
        let is_rate = self.per != Per::Run && figure.per_second != Some(figure.total);
        let indexes = self.figure_indexes.entry((figure.name, figure.unit));
        let index = *indexes.or_insert_with_key(|(name, unit)| {
            self.figures.push(Quantity {
                kind: if figure.is_metric {
                    QuantityKind::Metric
                } else {
                    QuantityKind::Count
                },
                name: name.clone(),
                unit: unit.clone(),
                ..Quantity::default()
            });
            self.figures.len() - 1
        });

        let quantity = &mut self.figures[index];
        quantity.estimate |= figure.is_estimate;
        if is_rate && !quantity.unit.ends_with("/s") {
            quantity.unit += "/s";
        }
        index
    }

    fn recording(&mut self, profile: &Profile) -> Result<RunValues, String> {
        // A recording of an idle service has no samples, and so weights of 0.
        let without_samples = || {
            Some(EventChoice {
                name: profile.events.first()?.name.clone(),
                ..EventChoice::default()
            })
        };
        let event = profile
            .event_choices()
            .into_iter()
            .next()
            .or_else(without_samples);
        let event = event.ok_or("a recording has no events")?;
        let seconds = profile.summary.seconds.filter(|&seconds| seconds > 0.0);
        if self.per == Per::Second && seconds.is_none() {
            return Err("a recording has no duration".into());
        }
        let mut parts = event.events.iter().map(|id| &profile.events[id.0 as usize]);
        Ok(RunValues::Recording(Recording {
            event: event.name.clone(),
            has_periods: parts.all(|part| part.has_periods),
            whole: event.recorded.period as f64,
            samples: event.recorded.samples,
            seconds,
            weights: self.namer.weigh(profile, &event.events),
        }))
    }

    /// The trend, with the points of the quantity whose key or name is `wanted`. Without one, it
    /// has those of the most telling one that has changed.
    pub fn finish(mut self, wanted: Option<&str>) -> Trend {
        let event = self.keep_one_event();
        self.sort();
        let mut trend = Trend {
            runs: self.runs.len(),
            per: self.per,
            ..Trend::default()
        };

        let candidates = self.candidates(event.as_deref(), wanted, &mut trend.notes);
        let tests = candidates.len();
        let mut sources = Vec::new();
        for (mut quantity, source) in candidates {
            let values = self.values(source, event.as_deref());
            if values.count() > 0 {
                quantity.runs = values.count();
                quantity.mean = values.mean();
                quantity.shifts = values.shifts(tests, self.quantum(source, event.as_deref()));
                trend.quantities.push(quantity);
                sources.push(source);
            }
        }

        let mut quantities = trend.quantities.iter().enumerate();
        let shown = match wanted {
            Some(wanted) => quantities.find(|(_, it)| it.key() == wanted || it.name == wanted),
            None => quantities.min_by_key(|(_, it)| (it.shifts.is_empty(), rank(it))),
        };
        let shown = shown.map(|(index, _)| index);
        trend.series = shown.map(|quantity| Series {
            quantity,
            points: self.values(sources[quantity], event.as_deref()).points(),
        });
        for (why, &count) in &self.left_out {
            let runs = counted(count, "run");
            trend.notes.push(format!("Left out {runs}: {why}."));
        }
        trend
    }

    /// Different events are never added, so only the recordings of the commonest one are kept.
    fn keep_one_event(&mut self) -> Option<String> {
        let mut counts = BTreeMap::<String, usize>::new();
        for recording in self.recordings() {
            *counts.entry(recording.event.clone()).or_default() += 1;
        }
        let (kept, _) = counts.iter().max_by_key(|&(_, count)| count)?;

        for (event, &count) in counts.iter().filter(|(event, _)| *event != kept) {
            let why = format!("the event is {event}, and most recordings are of {kept}");
            self.left_out.insert(why, count);
        }
        self.runs.retain(|(_, values)| match values {
            RunValues::Recording(recording) => recording.event == *kept,
            RunValues::Counts(_) => true,
        });
        Some(kept.clone())
    }

    /// By time. The values of a label come in the order in which they were first seen.
    fn sort(&mut self) {
        self.runs
            .sort_by(|(a, _), (b, _)| (a.time_ms, &a.id).cmp(&(b.time_ms, &b.id)));
        let mut places = HashMap::default();
        for (run, _) in &self.runs {
            let next = places.len();
            places.entry(run.label.clone()).or_insert(next);
        }
        self.runs.sort_by_cached_key(|(run, _)| places[&run.label]);
    }

    fn recordings(&self) -> impl Iterator<Item = &Recording> {
        self.runs.iter().filter_map(|(_, values)| match values {
            RunValues::Recording(recording) => Some(recording),
            RunValues::Counts(_) => None,
        })
    }

    /// Whether the weights are nanoseconds. They are shown as milliseconds.
    fn weighs_time(&self, event: Option<&str>) -> bool {
        event.is_some_and(is_clock) && self.recordings().all(|it| it.has_periods)
    }

    /// The quantities to search.
    fn candidates(
        &self,
        event: Option<&str>,
        wanted: Option<&str>,
        notes: &mut Vec<String>,
    ) -> Vec<(Quantity, Source)> {
        let sources = (0..).map(Source::Figure);
        let mut candidates = Vec::from_iter(self.figures.iter().cloned().zip(sources));
        candidates.sort_by_key(|(quantity, _)| quantity.kind);
        if candidates.len() > MAX_FIGURES {
            let all = counted(candidates.len(), "count");
            notes.push(format!(
                "The runs have {all} and metrics, and only the first {MAX_FIGURES} are searched."
            ));
            candidates.truncate(MAX_FIGURES);
        }
        let Some(event) = event else {
            return candidates;
        };

        let weight_unit = if self.weighs_time(Some(event)) {
            "msec"
        } else {
            ""
        };
        let sampled = |kind, name: &str| Quantity {
            kind,
            name: name.into(),
            unit: match self.per {
                Per::Run => weight_unit.into(),
                Per::Share if kind == QuantityKind::Function => "%".into(),
                _ => format!("{weight_unit}/s"),
            },
            estimate: true,
            ..Quantity::default()
        };
        candidates.push((sampled(QuantityKind::Samples, event), Source::Whole));

        let functions = self.namer.functions();
        let ranked = self.functions_by_weight();
        if ranked.len() > MAX_FUNCTIONS {
            let all = counted(ranked.len(), "function");
            notes.push(format!(
                "Of {all}, the {MAX_FUNCTIONS} heaviest are searched for changes."
            ));
        }
        let wanted = wanted.map(|key| key.strip_prefix("function:").unwrap_or(key));
        for (rank, index) in ranked.into_iter().enumerate() {
            let name = &functions[index].name;
            if rank < MAX_FUNCTIONS || wanted == Some(name) {
                let quantity = sampled(QuantityKind::Function, name);
                candidates.push((quantity, Source::Function(index)));
            }
        }
        candidates
    }

    fn functions_by_weight(&self) -> Vec<usize> {
        let mut totals = vec![0.0; self.namer.functions().len()];
        for recording in self.recordings() {
            for &(function, weight) in &recording.weights.by_function {
                totals[function] += weight;
            }
        }
        let mut ranked = Vec::from_iter((0..totals.len()).filter(|&at| totals[at] > 0.0));
        ranked.sort_by(|&a, &b| f64::total_cmp(&totals[b], &totals[a]));
        ranked
    }

    /// Turns a weight in a recording into a value of `source`.
    fn scale(
        &self,
        source: Source,
        event: Option<&str>,
    ) -> impl Fn(&Recording, f64) -> Option<f64> {
        let per = self.per;
        let unit = if self.weighs_time(event) { 1e-6 } else { 1.0 };
        move |recording, weight| match (per, source) {
            (Per::Run, _) => Some(weight * unit),
            (Per::Share, Source::Function(_)) => Some(100.0 * weight / recording.whole),
            _ => Some(weight * unit / recording.seconds?),
        }
    }

    /// What one sample adds to a value of `source`, on average. It is 0 for what is counted.
    fn quantum(&self, source: Source, event: Option<&str>) -> f64 {
        if matches!(source, Source::Figure(_)) {
            return 0.0;
        }
        let scaled = self.scale(source, event);
        let sampled = self.recordings().filter(|it| it.samples > 0);
        let quanta = sampled.filter_map(|it| scaled(it, it.whole / it.samples as f64));
        Moments::of(quanta).mean().unwrap_or(0.0)
    }

    fn values(&self, source: Source, event: Option<&str>) -> Values<'_> {
        let scaled = self.scale(source, event);
        let value = |values: &RunValues| match (source, values) {
            (Source::Figure(index), RunValues::Counts(figures)) => {
                let at = figures.binary_search_by_key(&index, |it| it.0).ok()?;
                Some(figures[at].1)
            }
            (Source::Whole, RunValues::Recording(recording)) => scaled(recording, recording.whole),
            (Source::Function(index), RunValues::Recording(recording)) => {
                let weight = (recording.weights).of(index, &self.namer.functions()[index])?;
                scaled(recording, weight)
            }
            _ => None,
        };
        let known = self.runs.iter().filter_map(|(run, values)| {
            let value = value(values).filter(|value| value.is_finite())?;
            Some((run, value))
        });
        Values::new(known)
    }
}

/// The lower it is, the more a quantity tells of whether something got slower.
fn rank(quantity: &Quantity) -> u8 {
    let is_time = ["ns", "msec"].contains(&quantity.unit.trim_end_matches("/s"));
    match quantity.kind {
        QuantityKind::Samples => 0,
        QuantityKind::Count if is_time => 1,
        QuantityKind::Function => 2,
        _ => 3,
    }
}
