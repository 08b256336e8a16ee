//! The limits of `--fail-if`.

use std::fmt;
use std::str::FromStr;

use super::counts::same_event;
use super::{Comparison, interval_text};
use crate::statistics::{Interval, Verdict};
use crate::text;

/// A rise or a fall that must not happen, as in `task-clock>5%`.
#[derive(Clone, Debug, PartialEq)]
pub struct Limit {
    name: String,
    is_fall: bool,
    /// As a share of the value before. It is never negative.
    size: f64,
}

/// Text that is not a [`Limit`].
#[derive(Debug, thiserror::Error)]
#[error(
    "give a name, > or <, and a percentage: 'task-clock>5%' fails on a rise of over 5%, and \
     'insn_per_cycle<5%' on such a fall"
)]
pub struct BadLimit;

/// Why a limit can't be judged.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum GateError {
    #[error("`{name}` is not among what was compared{hint}")]
    NoSuchName { name: String, hint: String },
    #[error(
        "`{0}` has no interval, so nothing tells a change from noise. Repeat both sides, with \
         `stat -r` or `compare --command`"
    )]
    NoInterval(String),
}

impl FromStr for Limit {
    type Err = BadLimit;

    fn from_str(typed: &str) -> Result<Self, BadLimit> {
        // A C++ function's name may have both signs in it.
        let sign = typed.rfind(['<', '>']).ok_or(BadLimit)?;
        let name = typed[..sign].trim();
        let is_fall = typed[sign..].starts_with('<');
        let percent = typed[sign + 1..].trim_start_matches('=').trim();
        let percent = percent.strip_suffix('%').and_then(text::typed_number);
        let percent = percent.filter(|&percent| !name.is_empty() && (is_fall || percent >= 0.0));
        Ok(Limit {
            name: name.into(),
            is_fall,
            size: percent.ok_or(BadLimit)?.abs() / 100.0,
        })
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.is_fall { "<-" } else { ">" };
        let percent = text::precise(self.size * 100.0);
        write!(out, "{}{sign}{percent}%", self.name)
    }
}

/// What a limit is held against.
struct Subject {
    before: f64,
    interval: Option<Interval>,
    verdict: Verdict,
}

impl Limit {
    /// The interval that the limit is held against, if it has one.
    pub fn interval(&self, comparison: &Comparison) -> Result<Option<Interval>, GateError> {
        Ok(self.subject(comparison)?.interval)
    }

    /// Says how the limit is broken, if the whole interval is past it.
    pub fn breach(&self, comparison: &Comparison) -> Result<Option<String>, GateError> {
        let subject = self.subject(comparison)?;
        let Some(interval) = subject.interval else {
            // No share can say how large a rise from nothing is, but it is past any limit.
            return match subject.verdict {
                Verdict::Higher if subject.before == 0.0 => {
                    Ok((!self.is_fall).then(|| format!("{self}: it rose from 0")))
                }
                _ => Err(GateError::NoInterval(self.name.clone())),
            };
        };
        let is_past = if self.is_fall {
            interval.high < -self.size
        } else {
            interval.low > self.size
        };
        Ok(is_past.then(|| format!("{self}: it changed by {}", interval_text(interval))))
    }

    fn subject(&self, comparison: &Comparison) -> Result<Subject, GateError> {
        let changes = &comparison.changes;
        let exact = changes
            .iter()
            .find(|change| change.name.eq_ignore_ascii_case(&self.name));
        let alias = || changes.iter().find(|it| same_event(&it.name, &self.name));
        if let Some(change) = exact.or_else(alias) {
            return Ok(Subject {
                before: change.before,
                interval: change.interval(),
                verdict: change.verdict,
            });
        }

        let mut functions = comparison.profile.iter().flat_map(|it| &it.functions);
        if let Some(function) = functions.find(|function| function.name == self.name) {
            return Ok(Subject {
                before: function.before,
                interval: function.interval(),
                verdict: function.verdict,
            });
        }

        let mut unpaired = comparison.unpaired.iter();
        let names = changes.iter().map(|change| change.name.as_str());
        let near = text::nearest(&self.name, names.clone());
        let hint = match unpaired.find(|it| same_event(&it.name, &self.name)) {
            Some(unpaired) => format!(": {}", unpaired.why),
            None if near.is_empty() => {
                format!(", such as {}", Vec::from_iter(names.take(4)).join(", "))
            }
            None => format!(". Did you mean {}?", near.join(" or ")),
        };
        Err(GateError::NoSuchName {
            name: self.name.clone(),
            hint,
        })
    }
}
