//! A function or a branch, before and after.

use serde::{Deserialize, Serialize};

use super::judge::Judged;
use super::pairing::Item;
use crate::statistics::{Interval, Verdict, is_rounding};
use crate::text::{self, UNKNOWN};

/// A line of source, with the mean weight that was sampled in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HotLine {
    pub file: String,
    pub line: u32,
    pub weight: f64,
}

/// A function's weight with that of all it called.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Total {
    pub before: f64,
    pub after: f64,
    /// That of its weight if there is an interval, and else that of its share.
    pub verdict: Verdict,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ItemChange {
    pub name: String,
    pub module: Option<String>,
    /// The mean weights.
    pub before: f64,
    pub after: f64,
    /// As a share of `before`. `None` for what is new.
    pub change: Option<f64>,
    /// The bounds of the interval of `change`, widened for the number of items that were tested.
    /// What had hardly a sample before has a verdict, but no bounds.
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    /// Its part of the whole change. `None` if the whole has not clearly changed.
    pub explains: Option<f64>,
    pub share_before: f64,
    pub share_after: f64,
    /// The bounds of the interval of the shares' difference.
    pub share_low: Option<f64>,
    pub share_high: Option<f64>,
    pub share_verdict: Verdict,
    /// Whether it has changed: by its weight if that has an interval, and else by its share.
    pub flagged: bool,
    pub total: Option<Total>,
    /// A function's cycles for each instruction, or a branch's rate of mispredicts.
    pub rate_before: Option<f64>,
    pub rate_after: Option<f64>,
    /// A function's hottest lines in each side's own source, the hottest first.
    pub lines_before: Vec<HotLine>,
    pub lines_after: Vec<HotLine>,
}

impl Judged {
    pub fn verdict(&self) -> Verdict {
        Verdict::of(self.weight_interval.or(self.share_interval))
    }
}

impl ItemChange {
    pub(super) fn new(item: &Item, judged: &Judged) -> Self {
        let [before, after] = judged.weights;
        let change = (after - before) / before;
        ItemChange {
            name: item.name.clone(),
            module: item.module.clone(),
            before,
            after,
            change: if before == after || is_rounding(change) {
                Some(0.0)
            } else {
                Some(change).filter(|change| change.is_finite())
            },
            low: judged.relative_interval.map(|it| it.low),
            high: judged.relative_interval.map(|it| it.high),
            verdict: Verdict::of(judged.weight_interval),
            share_before: judged.shares[0],
            share_after: judged.shares[1],
            share_low: judged.share_interval.map(|it| it.low),
            share_high: judged.share_interval.map(|it| it.high),
            share_verdict: Verdict::of(judged.share_interval),
            flagged: judged.verdict() != Verdict::Unclear,
            ..ItemChange::default()
        }
    }

    pub(super) fn has_weight(&self) -> bool {
        self.before + self.after > 0.0
    }

    pub fn interval(&self) -> Option<Interval> {
        Some(Interval {
            low: self.low?,
            high: self.high?,
        })
    }

    /// Such as `12.0% → 20.5%`.
    pub fn shares_text(&self) -> String {
        format!(
            "{} → {}",
            text::percent(self.share_before),
            text::percent(self.share_after)
        )
    }

    /// The two rates, as `write` writes them.
    pub fn rates_text(&self, write: fn(f64) -> String) -> String {
        match [self.rate_before, self.rate_after].map(|rate| rate.map(write)) {
            [None, None] => UNKNOWN.into(),
            rates => rates.map(|rate| rate.unwrap_or(UNKNOWN.into())).join(" → "),
        }
    }

    /// Such as `higher` or `share lower`. It is empty for what was not tested.
    pub fn verdict_text(&self) -> String {
        match (self.verdict, self.flagged) {
            (Verdict::Unclear, true) => format!("share {}", self.share_verdict.name()),
            (Verdict::Unclear, false) if self.share_low.or(self.low).is_none() => String::new(),
            (verdict, _) => verdict.name().into(),
        }
    }

    /// Its hottest line on the side where it weighs more, as `parse.c:12`.
    pub fn line_text(&self) -> Option<String> {
        let lines = if self.after >= self.before {
            &self.lines_after
        } else {
            &self.lines_before
        };
        let HotLine { file, line, .. } = lines.first()?;
        Some(format!("{}:{line}", file.rsplit('/').next()?))
    }
}
