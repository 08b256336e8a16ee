//! Whether something has changed, how sure that is, and where. docs/comparing.md gives the rules.
//!
//! Each side is one or more [`Measurement`]s of counts, or [`Digest`]s of recordings. Both give a
//! [`Comparison`], which the command and the page only show.
//!
//! ```
//! use pmuscope_shared::compare::{Basis, Measurement, Side, compare_counts};
//! use pmuscope_shared::{metric::Graph, perfstat};
//!
//! let side = |text| -> Result<_, Box<dyn std::error::Error>> {
//!     let measurements = Measurement::of_paste(&perfstat::read(text)?, None)?;
//!     Ok(Side::new("a paste", measurements))
//! };
//! let before = side("1,000 instructions\n 500 cycles")?;
//! let after = side("1,250 instructions\n 500 cycles")?;
//! let comparison = compare_counts(&before, &after, Basis::Total, |_| Graph::generic().into());
//! assert_eq!(comparison.changes[0].change, Some(0.25));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod change;
mod counts;
mod gate;
mod headline;
mod markdown;
mod profiles;
mod tables;

pub use change::{Change, Kind};
pub(crate) use counts::means_of;
pub use counts::{INTERLEAVED_LABEL, Measurement, MeasurementError, PEAK_MEMORY, compare_counts};
pub use gate::{BadLimit, GateError, Limit};
pub use profiles::{
    ChangeFlame, Digest, FlameFrame, HotLine, ItemChange, ProfileChanges, Total, compare_profiles,
};
use serde::{Deserialize, Serialize};
pub use tables::{TextTable, Unit, interval_text, percent_text};

/// The inputs that stand for before, or for after.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Side<T> {
    /// What the user calls it: a file, a label or a command.
    pub name: String,
    pub inputs: Vec<T>,
}

impl<T> Side<T> {
    pub fn new(name: impl Into<String>, inputs: Vec<T>) -> Self {
        Side {
            name: name.into(),
            inputs,
        }
    }
}

/// What times, counts and weights are divided by.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Basis {
    #[default]
    Total,
    PerSecond,
    /// The units of work that one repeat did before, and after.
    PerUnit([f64; 2]),
}

impl Basis {
    /// The factor for a repeat of `side`, which is 0 for before, that took so many `seconds`.
    fn factor(self, side: usize, seconds: Option<f64>) -> Option<f64> {
        let divisor = match self {
            Basis::Total => 1.0,
            Basis::PerSecond => seconds?,
            Basis::PerUnit(units) => units[side],
        };
        (divisor > 0.0).then(|| 1.0 / divisor)
    }

    /// What follows a quantity's name in a sentence.
    pub fn suffix(self) -> &'static str {
        match self {
            Basis::Total => "",
            Basis::PerSecond => " for each second",
            Basis::PerUnit(_) => " for each unit of work",
        }
    }
}

/// What a side's values are the means of.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct SideSummary {
    pub name: String,
    /// `None` if perf's output does not tell.
    pub repeats: Option<usize>,
}

/// Something that only one side has a value of, or neither.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Unpaired {
    pub name: String,
    pub why: String,
}

/// The result. It is also the JSON of `pmuscope compare`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Comparison {
    /// Times first, then counts, the top-down tree and other metrics.
    pub changes: Vec<Change>,
    pub before: SideSummary,
    pub after: SideSummary,
    pub basis: Basis,
    /// Whether the sides ran in turns, so that drift fell on both.
    pub interleaved: bool,
    pub unpaired: Vec<Unpaired>,
    /// Reasons to distrust the result.
    pub warnings: Vec<String>,
    /// What the intervals rest on, or why there are none.
    pub notes: Vec<String>,
    pub profile: Option<ProfileChanges>,
}

impl Comparison {
    /// Adds what recordings of the same two sides tell.
    pub fn add_profiles(&mut self, other: Comparison) {
        self.profile = other.profile;
        for warning in other.warnings {
            if !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }
}

/// The words for the two sides, by their indexes.
const SIDES: [&str; 2] = ["before", "after"];

/// A warning that the two sides differ in `what`, if both tell it and they do.
fn difference<'a, T>(
    what: &str,
    sides: [&'a Side<T>; 2],
    fact: impl Fn(&'a T) -> Option<String>,
) -> Option<String> {
    let [old, new] = sides.map(|side| {
        let facts = side.inputs.iter().filter_map(&fact);
        Vec::from_iter(std::collections::BTreeSet::from_iter(facts))
    });
    let is_mixed = old.len() > 1 || new.len() > 1;
    let differ = !old.is_empty() && !new.is_empty() && old != new;
    let list = |facts: Vec<String>| match facts.len() {
        0 => "unknown".into(),
        1..=3 => facts.join(", "),
        count => format!("{} and {} others", facts[..2].join(", "), count - 2),
    };
    (is_mixed || differ).then(|| {
        format!(
            "The {what} differ: {} before, and {} after.",
            list(old),
            list(new)
        )
    })
}

const NOT_INTERLEAVED: &str = "The sides were not interleaved, so the intervals leave out any \
                               drift of the machine between them.";
