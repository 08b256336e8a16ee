//! A comparison in a sentence or two.

use super::tables::percent_digits;
use super::{Basis, Change, Comparison, ItemChange, Kind, ProfileChanges};
use super::{interval_text, percent_text};
use crate::statistics::Verdict;

/// How many of the counts that moved are named.
const MAX_NAMED_COUNTS: usize = 3;
/// A function that has more of the weight below it is the whole program, and tells nothing.
const MAX_CALLER_SHARE: f64 = 0.9;

impl Comparison {
    /// The change that the headline is of: the elapsed time if that tells anything, or else the
    /// first.
    pub fn main_change(&self) -> Option<&Change> {
        let is_divided_by =
            |change: &&Change| self.basis == Basis::PerSecond && change.name == "duration_time";
        self.changes.iter().find(|change| !is_divided_by(change))
    }

    /// Such as "12% slower (10 to 14%), and most of it is in `parse`."
    pub fn headline(&self) -> String {
        self.headline_with(|name| format!("`{name}`"))
    }

    /// `quoted` writes the name of an event or a function.
    pub(super) fn headline_with(&self, quoted: fn(&str) -> String) -> String {
        let Some(main) = self.main_change() else {
            return match self.profile {
                Some(_) => "Only the functions' shares can be compared.".into(),
                None => "The two sides have no event in common.".into(),
            };
        };

        let mut headline = self.size_of(main, quoted);
        let may_have_changed = main.verdict != Verdict::Unclear || main.interval().is_none();
        if let Some(profile) = self.profile.as_ref().filter(|_| may_have_changed) {
            let is_rise = main.after > main.before;
            headline += &culprit(profile, is_rise, quoted).unwrap_or_default();
        }
        headline.push('.');

        let mut moved = self.moved_counts(main, quoted);
        if let Some(profile) = self.profile.as_ref().filter(|_| !may_have_changed) {
            let mut flagged = profile.functions.iter().filter(|function| function.flagged);
            moved.extend(flagged.next().map(|function| {
                let change = function.change.map_or("is new".into(), percent_text);
                format!("{} {change}", quoted(&function.name))
            }));
        }
        if !moved.is_empty() {
            headline += &format!(" Clear changes: {}.", moved.join(", "));
        }
        headline
    }

    fn size_of(&self, main: &Change, quoted: fn(&str) -> String) -> String {
        let subject = match main.kind {
            Kind::Time if main.name == "duration_time" => "time".into(),
            Kind::Time => "CPU time".into(),
            _ => quoted(&main.name),
        };
        let is_elapsed = subject == "time";
        let suffix = self.basis.suffix();
        let Some(change) = main.change else {
            return format!("{subject} rose from 0");
        };

        let size = percent_digits(change.abs());
        let words = match (change > 0.0, is_elapsed) {
            (true, true) => "slower".into(),
            (true, false) => format!("more {subject}"),
            (false, _) => format!("less {subject}"),
        };
        match main.interval() {
            None if change == 0.0 => {
                format!("The same {subject}{suffix}, with no measure of the noise")
            }
            None => format!("{size}% {words}{suffix}, with no measure of the noise"),
            Some(interval) if main.verdict == Verdict::Unclear => format!(
                "No clear change in {subject}{suffix}: {} ({})",
                percent_text(change),
                interval_text(interval)
            ),
            Some(interval) => {
                let [low, high] = [interval.low, interval.high].map(f64::abs);
                let min = percent_digits(low.min(high));
                let max = percent_digits(low.max(high));
                format!("{size}% {words}{suffix} ({min} to {max}%)")
            }
        }
    }

    /// The counts that surely changed, with the largest sure change first.
    fn moved_counts(&self, main: &Change, quoted: fn(&str) -> String) -> Vec<String> {
        let sure_size = |change: &Change| {
            let interval = change.interval()?;
            Some(interval.low.max(-interval.high)).filter(|&size| size >= 0.01)
        };
        let counts = self.changes.iter();
        let counts = counts.filter(|change| change.kind == Kind::Count && change.name != main.name);
        let mut moved =
            Vec::from_iter(counts.filter_map(|it| Some((sure_size(it)?, it.change?, &it.name))));
        moved.sort_by(|a, b| b.0.total_cmp(&a.0));

        let named = moved.into_iter().take(MAX_NAMED_COUNTS);
        named
            .map(|(_, change, name)| format!("{} {}", quoted(name), percent_text(change)))
            .collect()
    }
}

/// The end of the sentence that tells where a rise or a fall is, if the recordings tell.
fn culprit(profile: &ProfileChanges, is_rise: bool, quoted: fn(&str) -> String) -> Option<String> {
    let whole = profile.after - profile.before;
    if (whole > 0.0) != is_rise {
        return None;
    }
    let wanted = if is_rise {
        Verdict::Higher
    } else {
        Verdict::Lower
    };
    let is_sure =
        |function: &&ItemChange| function.verdict == wanted || function.share_verdict == wanted;

    let first = profile.functions.iter().find(is_sure);
    let part = first.and_then(|function| function.explains).unwrap_or(0.0);
    if part > 0.5 {
        return Some(format!(", and most of it is in {}", quoted(&first?.name)));
    }

    // Of the callers that have most of the change below them, the smallest is the most telling.
    let callers = profile.functions.iter().filter_map(|function| {
        let total = function.total?;
        let holds_most = (total.after - total.before) / whole > 0.5 && total.verdict == wanted;
        let size = (total.before + total.after) / (profile.before + profile.after);
        (holds_most && size < MAX_CALLER_SHARE).then_some((size, &function.name))
    });
    if let Some((_, name)) = callers.min_by(|a, b| a.0.total_cmp(&b.0)) {
        return Some(format!(
            ", and most of it is in {} and what it calls",
            quoted(name)
        ));
    }
    Some(match first.filter(|_| part > 0.0) {
        Some(function) => format!(
            ", and the largest clear part, {}%, is in {}",
            percent_digits(part),
            quoted(&function.name)
        ),
        None => ", and no one function stands out".into(),
    })
}
