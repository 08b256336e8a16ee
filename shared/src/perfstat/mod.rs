//! Reads the output of `perf stat`, as text, as `-x` or as `-j`, out of whatever was copied along
//! with it.

mod block;
mod json;
mod line;
mod numbers;
mod separated;
mod summary;
mod table;
mod text;

use std::cell::LazyCell;

use block::{Block, blocks};
use table::Table;

use crate::counters::Counts;
use crate::text::thousands;

/// The most text that is read.
pub const MOST_BYTES: usize = 512 << 20;
/// The most of each in one text, over all of its runs. A day of 256 CPUs at intervals of ten
/// seconds has 2.2 million rows.
const MOST_RUNS: usize = 10_000;
const MOST_EVENTS: usize = 500_000;
const MOST_ROWS: usize = 4_000_000;
const MOST_CELLS: usize = 32_000_000;

/// The counts of one `perf stat` command.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StatRun {
    /// What perf says that it counted: a command, or `system wide`.
    pub subject: Option<String>,
    pub counts: Counts,
}

/// Text from which no counts can be had.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum StatError {
    #[error(
        "no counts found. Expected what `perf stat` writes to standard error or to -o FILE, as text, with -x or with -j"
    )]
    NoCounts,
    #[error(
        "this has metrics but no counts, as `perf stat --metric-only` prints. Run it without that flag"
    )]
    MetricsOnly,
    #[error(
        "this is a perf.data, not the output of `perf stat`. `pmuscope branches` and the Branches page read it"
    )]
    Recording,
    #[error(
        "line {line}: `{number}` could be a whole number or a fraction, and no other line tells. Run perf with LC_ALL=C"
    )]
    AmbiguousNumber { line: usize, number: String },
    #[error(
        "line {line}: `{number}` is not a number with `{decimal}` as its decimal mark, which the lines around it have"
    )]
    BadNumber {
        line: usize,
        number: String,
        decimal: char,
    },
    #[error(
        "line {0} has the fields of a count, but a number or the event's name is not as perf writes it. A spreadsheet may have changed it"
    )]
    DamagedLine(usize),
    #[error("the text is longer than the limit of {} MiB", MOST_BYTES >> 20)]
    TooLong,
    #[error("the counts have more {what} than the limit of {}", thousands(*.most as u64))]
    TooMany { what: &'static str, most: usize },
}

/// The runs in `text`, in order. There is at least one.
pub fn parse(text: &str) -> Result<Vec<StatRun>, StatError> {
    if text.len() > MOST_BYTES {
        return Err(StatError::TooLong);
    }
    refuse_recording(text.as_bytes())?;
    let text = line::without_colours(text.trim_start_matches('\u{feff}'));
    let mut reader = separated::Reader::default();
    let runs = runs(&text, &mut reader)?;
    if let Some(line) = reader.damaged_line(runs.is_empty()) {
        return Err(StatError::DamagedLine(line));
    }
    match runs.is_empty() {
        false => Ok(runs),
        true if text.contains("Performance counter stats") && text.contains(['%', '#']) => {
            Err(StatError::MetricsOnly)
        }
        true => Err(StatError::NoCounts),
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

fn runs<'a>(text: &'a str, reader: &mut separated::Reader<'a>) -> Result<Vec<StatRun>, StatError> {
    // Lines that merely look like counts are the program's own, if perf's are plain to see
    // elsewhere.
    let is_perf_seen = LazyCell::new(|| blocks(text).any(|block| block.is_perfs()));
    let is_wanted = |block: &Block| block.is_perfs() || !*is_perf_seen;
    let any_decimal = LazyCell::new(|| {
        blocks(text)
            .filter(is_wanted)
            .find_map(|block| block.decimal())
    });
    let mut runs = Runs::default();
    for block in blocks(text) {
        if !is_wanted(&block) {
            // The reader still has to see them: counts that a spreadsheet has damaged look the
            // same.
            block.lines(reader).for_each(drop);
            continue;
        }
        let decimal = LazyCell::new(|| block.decimal().or_else(|| *any_decimal));
        let mut table = Table::new(block.subject);
        for (number, line) in block.lines(reader) {
            if table.has_ended_before(&line) {
                runs.add(std::mem::take(&mut table));
            }
            table.add(line, |text, kind| {
                numbers::read(text, kind, || *decimal, number)
            })?;
            runs.check_room(&table)?;
        }
        runs.add(table);
    }
    Ok(runs.finished)
}

/// The runs so far, held to the limits.
#[derive(Default)]
struct Runs {
    finished: Vec<StatRun>,
    cells: usize,
    rows: usize,
    events: usize,
}

impl Runs {
    fn check_room(&self, table: &Table) -> Result<(), StatError> {
        let (rows, events) = table.size();
        let sizes = [
            ("runs", self.finished.len() + 1, MOST_RUNS),
            ("events", self.events + events, MOST_EVENTS),
            ("rows", self.rows + rows, MOST_ROWS),
            ("rows times events", self.cells + rows * events, MOST_CELLS),
        ];
        let past = sizes
            .into_iter()
            .find(|(_, size, most)| rows > 0 && size > most);
        past.map_or(Ok(()), |(what, _, most)| {
            Err(StatError::TooMany { what, most })
        })
    }

    fn add(&mut self, table: Table) {
        let (rows, events) = table.size();
        (self.cells, self.rows, self.events) = (
            self.cells + rows * events,
            self.rows + rows,
            self.events + events,
        );
        let Some(run) = table.finish() else { return };
        match self
            .finished
            .last_mut()
            .filter(|last| summary::repeats(&run.counts, &last.counts))
        {
            Some(last) => last.subject = run.subject,
            None => self.finished.push(run),
        }
    }
}

#[cfg(test)]
mod tests;
