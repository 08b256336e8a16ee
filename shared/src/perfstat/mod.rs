//! Reads the output of `perf stat`, as text, as `-x` or as `-j`, out of whatever was copied along
//! with it.
//!
//! `tidy` undoes what passing it on has done to the text, and `block` cuts that at the headings.
//! `text`, `separated`, `short` and `json` each read a line of one form. `runs` puts the lines into
//! tables, which `repeats`, `intervals` and `summary` tell apart. `own` rewrites what
//! `pmuscope stat` prints into one of those forms.

mod block;
mod counts_builder;
mod intervals;
mod json;
mod line;
mod numbers;
mod own;
mod recognize;
mod remarks;
mod repeats;
mod runs;
mod separated;
mod short;
mod summary;
mod text;
mod tidy;

pub use remarks::{Remarks, UnusedLine};

use crate::counters::{Counts, Spread};
use crate::text::thousands;

/// The limit on the size of a text.
pub const MAX_BYTES: usize = 512 << 20;
#[deprecated(note = "renamed to `MAX_BYTES`")]
pub const MOST_BYTES: usize = MAX_BYTES;
/// The limits on one text, over all of its runs. A day of 256 CPUs at intervals of ten seconds has
/// 2.2 million rows.
const MAX_RUNS: usize = 10_000;
const MAX_EVENTS: usize = 500_000;
const MAX_ROWS: usize = 4_000_000;
const MAX_CELLS: usize = 32_000_000;

/// The counts of one `perf stat` command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatRun {
    /// What perf says that it counted: a command, or `system wide`.
    pub subject: Option<String>,
    pub counts: Counts,
}

/// The runs that were read from a text, with remarks on what was not read.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Paste {
    /// The runs, in order. There is at least one.
    pub runs: Vec<StatRun>,
    /// For each run, its spread if it is the mean of `perf stat -r`.
    pub spreads: Vec<Option<Spread>>,
    pub remarks: Remarks,
}

/// Why a text gives no counts.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StatError {
    #[error(
        "no counts found. Expected what `perf stat` writes to standard error or to -o FILE, as \
         text, with -x or with -j"
    )]
    NoCounts,
    #[error(
        "this has metrics but no counts, as `perf stat --metric-only` prints. Run it without that \
         flag"
    )]
    MetricsOnly,
    #[error(
        "this is a perf.data, not the output of `perf stat`. `pmuscope report` and the Profiles \
         page read it"
    )]
    Recording,
    #[error(
        "line {line}: `{number}` could be a whole number or a fraction, and no other line tells. \
         Run perf with LC_ALL=C"
    )]
    AmbiguousNumber { line: usize, number: String },
    #[error(
        "line {line}: `{number}` is not a number with `{decimal}` as its decimal mark, which the \
         lines around it have"
    )]
    BadNumber {
        line: usize,
        number: String,
        decimal: char,
    },
    #[error(
        "line {0} looks like a count, but is not as perf writes one. A spreadsheet may have \
         changed it, or its line ends were lost"
    )]
    DamagedLine(usize),
    #[error("the text is longer than the limit of {} MiB", MAX_BYTES >> 20)]
    TooLong,
    #[error("the counts have more {what} than the limit of {}", thousands(*.most as u64))]
    TooMany { what: &'static str, most: usize },
}

/// The runs in `text`, in order. There is at least one. [`read`] also reports what was left out.
pub fn parse(text: &str) -> Result<Vec<StatRun>, StatError> {
    Ok(read(text)?.runs)
}

/// The runs in `text`, and what the user should be told of the rest of it.
///
/// ```
/// let paste = pmuscope_shared::perfstat::read("> 1,500  instructions\n> 1.0k  cycles\n")?;
/// assert_eq!(paste.runs[0].counts.events[0].name, "instructions");
/// assert_eq!(paste.remarks.unused[0].to_string(), "line 2: 1.0k cycles");
/// # Ok::<(), pmuscope_shared::perfstat::StatError>(())
/// ```
pub fn read(text: &str) -> Result<Paste, StatError> {
    if text.len() > MAX_BYTES {
        return Err(StatError::TooLong);
    }
    refuse_recording(text.as_bytes())?;

    let text = tidy::without_colours(text.trim_start_matches('\u{feff}'));
    let text = own::as_perf_s(&text).map_or(text, Into::into);
    let passages = tidy::passages(&text)?;

    let mut reader = separated::Reader::default();
    let paste = runs::read(&passages, &mut reader)?;
    if let Some(line) = reader.damaged_line(paste.runs.is_empty()) {
        return Err(StatError::DamagedLine(line));
    }

    if !paste.runs.is_empty() {
        Ok(paste)
    } else if let Some(line) = paste.remarks.unused.first() {
        Err(StatError::DamagedLine(line.number))
    } else if text.contains("Performance counter stats") && text.contains(['%', '#']) {
        Err(StatError::MetricsOnly)
    } else {
        Err(StatError::NoCounts)
    }
}

/// Fails if a file that begins with `start` is a perf.data, which is the likeliest wrong file.
pub fn refuse_recording(start: &[u8]) -> Result<(), StatError> {
    if start.starts_with(b"PERFILE2") {
        Err(StatError::Recording)
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod passed_on_tests;
#[cfg(test)]
mod tests;
