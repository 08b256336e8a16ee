//! Comparing recordings: in all, by function, by call stack and by branch.

mod digest;
mod flame;
mod item;
mod judge;
mod lists;
mod pairing;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

pub use digest::Digest;
pub use flame::{ChangeFlame, FlameFrame};
pub use item::{HotLine, ItemChange, Total};
use judge::Scaled;
use pairing::Pairing;
use serde::{Deserialize, Serialize};

use super::counts::same_event;
use super::{Basis, Change, Comparison, Kind, NOT_INTERLEAVED, Side, SideSummary, Unit, Unpaired};
use super::{SIDES, difference, percent_text};
use crate::session::spelling::is_clock;
use crate::statistics::{Estimate, Moments, Verdict};

/// Where the weight of a profile has changed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProfileChanges {
    /// What weights are of.
    pub event: String,
    pub unit: String,
    /// The mean weight of a recording.
    pub before: f64,
    pub after: f64,
    /// How many recordings, or batches of them, each side has.
    pub recordings: [usize; 2],
    /// By their self weight. The one that explains most of the change comes first.
    pub functions: Vec<ItemChange>,
    /// Functions, by the cycles that their branch records were timed at.
    pub cycles: Vec<ItemChange>,
    /// Taken branches, by how often they ran.
    pub branches: Vec<ItemChange>,
    /// What the verdicts rest on.
    pub notes: Vec<String>,
    /// It is not part of the JSON.
    #[serde(skip)]
    pub flame: ChangeFlame,
}

impl ProfileChanges {
    /// The unit in which people best read its weights.
    pub fn readable_unit(&self) -> Unit {
        // A function has a part of the whole, so the unit is that of a hundredth.
        Unit::suiting(&self.unit, self.before.max(self.after) / 100.0)
    }

    /// Keeps only the first `rows` of each list.
    pub fn truncate(&mut self, rows: usize) {
        for list in [&mut self.functions, &mut self.cycles, &mut self.branches] {
            list.truncate(rows);
        }
    }

    /// A frame of its flame graph, in words.
    pub fn describe(&self, frame: &FlameFrame) -> String {
        let (name, module) = &self.flame.names[frame.name];
        let module = module
            .as_ref()
            .map(|module| format!(" in {module}"))
            .unwrap_or_default();
        let unit = self.readable_unit();
        let [before, after] = [frame.before, frame.after].map(|weight| unit.write(weight, false));
        let change =
            Some((frame.after - frame.before) / frame.before).filter(|change| change.is_finite());
        let change = change.map_or("new".into(), percent_text);
        let doubt = if frame.is_clear {
            ""
        } else {
            ", within the noise"
        };
        let weights = format!("{before} → {after} {}", unit.name);
        format!("{name}{module}: {} ({change}{doubt})", weights.trim_end())
    }

    /// Those of the functions that were sampled themselves, and did not only call others.
    pub fn sampled_functions(&self) -> &[ItemChange] {
        &self.functions[..self.functions.partition_point(ItemChange::has_weight)]
    }
}

/// Compares recordings. `is_interleaved` tells that each was made beside the one at the same place
/// in the other side. Each side must have at least one.
pub fn compare_profiles(
    before: &Side<Digest>,
    after: &Side<Digest>,
    basis: Basis,
    is_interleaved: bool,
) -> Comparison {
    let sides = [before, after];
    let digests = || sides.into_iter().flat_map(|side| &side.inputs);
    let event = digests().next().map_or("", |first| &first.event);
    let is_like_first = |digest: &Digest| {
        same_event(event, &digest.event) || (is_clock(event) && is_clock(&digest.event))
    };
    let is_one_event = digests().all(is_like_first);

    let mut comparison = Comparison {
        before: summary(before),
        after: summary(after),
        basis,
        interleaved: is_interleaved && before.inputs.len() == after.inputs.len(),
        warnings: Vec::from_iter(difference("CPUs", sides, |it| it.cpu.clone())),
        ..Comparison::default()
    };
    for (word, side) in SIDES.into_iter().zip(sides) {
        let omissions =
            BTreeSet::from_iter(side.inputs.iter().flat_map(|digest| &digest.omissions));
        let warning =
            |omission: &String| format!("A recording {word}: {}.", omission.trim_end_matches('.'));
        comparison
            .warnings
            .extend(omissions.into_iter().map(warning));
    }
    if basis == Basis::PerSecond && digests().any(|digest| digest.seconds.is_none()) {
        let warning = "A recording's samples have no times, so the weights are in all, and not \
                       for each second.";
        comparison.warnings.push(warning.into());
        comparison.basis = Basis::Total;
    }
    if digests().any(|digest| !digest.has_periods) {
        let warning = "A recording has no periods, so each sample weighs 1. The weights compare \
                       only if the sampling rates were the same.";
        comparison.warnings.push(warning.into());
    }
    if !is_one_event {
        let events = difference("events", sides, |it| Some(it.event.clone()));
        let warning = events.unwrap_or_default() + " Only shares are compared.";
        comparison.warnings.push(warning);
        comparison.basis = Basis::Total;
        comparison.unpaired.push(Unpaired {
            name: event.into(),
            why: "the recordings are of different events".into(),
        });
    }

    let scaled = [0, 1].map(|side| {
        let scale = |digest| Scaled::new(digest, side, comparison.basis, is_one_event);
        Vec::from_iter(sides[side].inputs.iter().map(scale))
    });
    let unit = match is_one_event {
        false => "%",
        true if is_clock(event) && digests().all(|digest| digest.has_periods) => "ns",
        true => "",
    };
    let weight = estimate(&scaled, comparison.interleaved, |it| Some(it.whole()));
    if let Some(weight) = weight.filter(|_| is_one_event) {
        let kind = if unit == "ns" {
            Kind::Time
        } else {
            Kind::Count
        };
        comparison
            .changes
            .push(sampled_change(event, unit, kind, weight));
    }

    // Parts of a change that may be noise, or that is next to nothing, would mean nothing.
    let is_explained = weight.is_some_and(|weight| match weight.interval {
        Some(_) => weight.verdict() != Verdict::Unclear,
        None => weight.change.is_none_or(|change| change.abs() >= 0.01),
    });
    let mut pairing = Pairing::new(sides);
    comparison.warnings.extend(pairing.warnings());
    let lists = lists::Lists::new(&scaled, comparison.interleaved, is_explained);
    let (functions, numbers) = lists.functions(&mut pairing);

    let recordings = sides.map(|side| side.inputs.len());
    let is_batched = digests().any(|digest| digest.recordings > 1);
    if recordings != [1, 1] && !comparison.interleaved {
        comparison.notes.push(NOT_INTERLEAVED.into());
    }
    comparison.profile = Some(ProfileChanges {
        event: if is_one_event { event } else { "share" }.into(),
        unit: unit.into(),
        before: weight.map_or(0.0, |weight| weight.before),
        after: weight.map_or(0.0, |weight| weight.after),
        recordings,
        flame: flame::build(&scaled, &numbers, &pairing),
        functions,
        cycles: lists.cycles(sides),
        branches: lists.branches(sides),
        notes: vec![basis_of_verdicts(recordings, is_batched)],
    });
    comparison
}

fn summary(side: &Side<Digest>) -> SideSummary {
    SideSummary {
        name: side.name.clone(),
        repeats: Some(side.inputs.iter().map(|digest| digest.recordings).sum()),
    }
}

fn sampled_change(name: &str, unit: &str, kind: Kind, estimate: Estimate) -> Change {
    Change {
        estimate: true,
        ..Change::new(name, unit, kind, estimate)
    }
}

/// The change in some `value` of a whole recording.
fn estimate(
    scaled: &[Vec<Scaled>; 2],
    is_interleaved: bool,
    value: impl Fn(&Scaled) -> Option<f64>,
) -> Option<Estimate> {
    let [old, new] = [0, 1].map(|side| Vec::from_iter(scaled[side].iter().filter_map(&value)));
    if is_interleaved {
        Estimate::of_pairs(&Vec::from_iter(old.into_iter().zip(new)))
    } else {
        Estimate::of_independent(Moments::of(old), Moments::of(new))
    }
}

fn basis_of_verdicts(recordings: [usize; 2], is_batched: bool) -> String {
    let correction = "Verdicts allow for the number of functions that were tested.";
    match recordings {
        [1, 1] => format!(
            "With one recording a side, weights have no interval, and shares are judged by their \
             spread over time. {correction}"
        ),
        [1, _] | [_, 1] => format!(
            "The side {} has one recording, and is taken to be as noisy as the other. {correction}",
            SIDES[usize::from(recordings[0] != 1)]
        ),
        [old, new] if is_batched => format!(
            "Recordings that follow each other are summed in batches. The functions' intervals \
             come from the spread between {old} batches before and {new} after. {correction}"
        ),
        [old, new] => format!(
            "The functions' intervals come from the spread between {old} recordings before and \
             {new} after. {correction}"
        ),
    }
}
