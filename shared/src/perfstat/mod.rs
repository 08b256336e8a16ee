//! Reads the output of `perf stat`, as text, as `-x` or as `-j`, out of whatever was copied along with it.

mod json;
mod line;
mod numbers;
mod separated;
mod table;
mod text;

use line::Line;
use numbers::{Decimal, Numbers};
use table::Table;

use crate::counters::Counts;

/// The most text that is read.
pub const MOST_BYTES: usize = 512 << 20;
/// The most rows times events in one paste.
pub const MOST_CELLS: usize = 32_000_000;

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
    #[error("this has metrics but no counts, as `perf stat --metric-only` prints. Run it without that flag")]
    MetricsOnly,
    #[error("this is a perf.data, not the output of `perf stat`. `pmuscope branches` and the Branches page read it")]
    Recording,
    #[error(
        "line {line}: `{number}` could be a whole number or a fraction, and no other line tells. Run perf with LC_ALL=C"
    )]
    AmbiguousNumber { line: usize, number: String },
    #[error(
        "line {line}: `{number}` is not a number with `{decimal}` as its decimal mark, which the lines around it have"
    )]
    BadNumber { line: usize, number: String, decimal: char },
    #[error(
        "line {0} has the fields of a count, but a number or the event's name is not as perf writes it. A spreadsheet may have changed it"
    )]
    DamagedLine(usize),
    #[error("the text is longer than the limit of {} MiB", MOST_BYTES >> 20)]
    TooLong,
    #[error("the counts have more rows times events than the limit of {MOST_CELLS}")]
    TooManyCells,
}

/// The runs in `bytes`, in order. There is at least one.
pub fn parse(bytes: &[u8]) -> Result<Vec<StatRun>, StatError> {
    if bytes.len() > MOST_BYTES {
        return Err(StatError::TooLong);
    }
    if bytes.starts_with(b"PERFILE2") {
        return Err(StatError::Recording);
    }
    let text = crate::text::decode(bytes);
    let mut blocks: Vec<Block> = vec![Block::default()];
    let mut separated = separated::Reader::default();
    for (at, written) in text.split('\n').flat_map(|line| line.trim_end_matches('\r').split('\r')).enumerate() {
        let written = line::without_colours(written);
        let line = text::frame(&written).or_else(|| {
            let reading = json::reading(&written).or_else(|| separated.reading(&written, at + 1));
            reading.or_else(|| text::reading(&written)).map(Line::Reading)
        });
        match line {
            Some(Line::Start(subject)) => blocks.push(Block { subject, ..Block::default() }),
            Some(line) => blocks.last_mut().expect("there is one from the start").lines.push((at + 1, line)),
            None => {}
        }
    }
    let runs = runs(blocks)?;
    if let Some(line) = separated.damaged_line(runs.is_empty()) {
        return Err(StatError::DamagedLine(line));
    }
    match runs.is_empty() {
        false => Ok(runs),
        true if text.contains("Performance counter stats") && text.contains(['%', '#']) => Err(StatError::MetricsOnly),
        true => Err(StatError::NoCounts),
    }
}

/// The lines from one heading or prompt to the next, each with its number.
#[derive(Default)]
struct Block {
    subject: Option<String>,
    lines: Vec<(usize, Line)>,
}

fn runs(mut blocks: Vec<Block>) -> Result<Vec<StatRun>, StatError> {
    let mut seen = false;
    for block in &mut blocks {
        seen |= block.drop_stray_lines();
    }
    // Lines that merely look like counts are the program's own, if perf's are plain to see elsewhere.
    blocks.retain(|block| !seen || block.subject.is_some() || block.lines.iter().any(|(_, line)| line.is_sure()));
    let shown = |block: &Block| Decimal::shown_by(block.lines.iter().map(|(_, line)| line));
    let anywhere = blocks.iter().find_map(shown);
    let (mut runs, mut cells) = (Vec::new(), 0);
    for block in blocks {
        let numbers = Numbers(shown(&block).or(anywhere));
        let mut table = Table::new(block.subject.clone());
        for (number, line) in block.lines {
            if table.has_ended_before(&line) {
                cells += table.cells();
                runs.extend(std::mem::replace(&mut table, Table::new(None)).finish());
            }
            table.add(line, |text, whole| numbers.read(text, whole, number))?;
            if cells + table.cells() > MOST_CELLS {
                return Err(StatError::TooManyCells);
            }
        }
        cells += table.cells();
        runs.extend(table.finish());
    }
    Ok(runs)
}

impl Block {
    /// Under perf's heading, its lines run up to the elapsed time. Without a heading, they are those that have the same
    /// form as the ones that are surely perf's. Tells whether there were any such.
    fn drop_stray_lines(&mut self) -> bool {
        let form = |line: &Line| {
            if let Line::Reading(reading) = line { Some((reading.form, reading.time.is_some())) } else { None }
        };
        let sure: Vec<_> =
            self.lines.iter().filter(|(_, line)| line.is_sure()).filter_map(|(_, line)| form(line)).collect();
        let mut ended = false;
        let has_heading = self.subject.is_some();
        self.lines.retain(|(_, line)| {
            ended |= matches!(line, Line::Elapsed(_));
            let fits = sure.first().is_none_or(|first| form(line) == Some(*first))
                || (has_heading && form(line) == Some((line::Form::Text, false)));
            form(line).is_none() || line.is_sure() || (fits && !ended)
        });
        has_heading || !sure.is_empty()
    }
}

#[cfg(test)]
mod tests;
