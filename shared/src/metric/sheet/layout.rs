//! Finds the parts of a sheet by their labels.

use std::ops::RangeInclusive;

use super::{MAX_CELLS, MAX_COLUMNS, SheetError, at_most, cell};

/// The deepest level that a header may name.
const MAX_LEVELS: usize = 16;

/// Each row's number, from 1, and its cells without the spaces around them.
pub type Grid = Vec<(usize, Vec<String>)>;

/// What the user says about a sheet whose labels mislead. Rows count from 1, columns from 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overrides {
    pub header_row: Option<usize>,
    pub server_row: Option<usize>,
    pub cpu_columns: Option<RangeInclusive<usize>>,
}

/// Where things are. Rows count from 1, columns from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub separator: char,
    pub header_row: usize,
    /// The row that marks servers' columns, if any is marked.
    pub server_row: Option<usize>,
    /// The first and the last row of the top-down tree.
    pub tree_rows: Option<(usize, usize)>,
    pub levels: Vec<usize>,
    pub cpu_columns: RangeInclusive<usize>,
    pub key: Option<usize>,
    pub locate_with: Option<usize>,
    pub domain: Option<usize>,
    pub description: Option<usize>,
    pub group: Option<usize>,
    pub threshold: Option<usize>,
}

impl Layout {
    /// Each thing that was looked for, and where it is.
    pub fn facts(&self) -> Vec<(&'static str, String)> {
        let or_none = |found: Option<String>| found.unwrap_or("not found".into());
        let columns = |first: usize, last: usize| {
            format!("columns {} to {}", column_name(first), column_name(last))
        };
        let column =
            |at: Option<usize>| or_none(at.map(|at| format!("column {}", column_name(at))));
        vec![
            ("Separator", format!("{:?}", self.separator)),
            ("Header", format!("row {}", self.header_row)),
            (
                "Server marks",
                or_none(self.server_row.map(|row| format!("row {row}"))),
            ),
            (
                "Tree",
                or_none(
                    self.tree_rows
                        .map(|(first, last)| format!("rows {first} to {last}")),
                ),
            ),
            (
                "Levels",
                or_none(
                    self.levels
                        .first()
                        .zip(self.levels.last())
                        .map(|(first, last)| columns(*first, *last)),
                ),
            ),
            (
                "CPUs",
                columns(*self.cpu_columns.start(), *self.cpu_columns.end()),
            ),
            ("Locate-with", column(self.locate_with)),
            ("Count domain", column(self.domain)),
            ("Description", column(self.description)),
            ("Group", column(self.group)),
            ("Threshold", column(self.threshold)),
        ]
    }
}

/// Column 0 is `A`, and 26 is `AA`.
pub fn column_name(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    if column < 26 {
        last.into()
    } else {
        format!("{}{last}", column_name(column / 26 - 1))
    }
}

/// The columns in `H-AF`.
pub fn column_range(text: &str) -> Result<RangeInclusive<usize>, &'static str> {
    let (first, last) = text.split_once(['-', ':']).unwrap_or((text, text));
    let ends = column_number(first.trim())
        .zip(column_number(last.trim()))
        .filter(|(first, last)| first <= last);
    ends.map(|(first, last)| first..=last)
        .ok_or("expected a spreadsheet's column letters, such as H-AF")
}

/// The inverse of [`column_name`], ignoring case.
fn column_number(name: &str) -> Option<usize> {
    let letter = |byte: u8| {
        byte.is_ascii_alphabetic()
            .then(|| usize::from(byte.to_ascii_uppercase() - b'A') + 1)
    };
    name.bytes()
        .try_fold(0usize, |sum, byte| {
            sum.checked_mul(26)?.checked_add(letter(byte)?)
        })?
        .checked_sub(1)
}

/// Lets `Locate With` pass for `Locate-with`.
fn label(cell: &str) -> String {
    cell.chars()
        .filter(char::is_ascii_alphanumeric)
        .map(|c| c.to_ascii_lowercase())
        .collect()
}

fn is_header(cells: &[String]) -> bool {
    cells.len() > 1 && cells.iter().any(|cell| label(cell) == "level1")
}

/// `None` if no row is a header when cut at `separator`.
fn grid(text: &str, separator: u8) -> Result<Option<Grid>, SheetError> {
    let mut reader = csv::ReaderBuilder::new();
    let mut reader = reader
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .from_reader(text.as_bytes());

    let mut record = csv::StringRecord::new();
    let mut rows = Grid::new();
    let mut number = 0;
    let mut cells = 0;
    while reader.read_record(&mut record).is_ok_and(|more| more) {
        cells += record.len();
        at_most(record.len(), MAX_COLUMNS, "columns").and(at_most(cells, MAX_CELLS, "cells"))?;

        // The reader passes over empty lines, which a spreadsheet shows as rows.
        let start = record
            .position()
            .map_or(0, |position| position.byte() as usize);
        let skipped = text.as_bytes()[start..]
            .iter()
            .take_while(|byte| b"\r\n".contains(byte))
            .filter(|byte| **byte == b'\n')
            .count();
        let ends_last_row = start > 0 && text.as_bytes()[start - 1] == b'\r' && skipped > 0;
        number += 1 + skipped - usize::from(ends_last_row);

        rows.push((
            number,
            record.iter().map(|cell| cell.trim().into()).collect(),
        ));
    }

    Ok(rows
        .iter()
        .any(|(_, cells)| is_header(cells))
        .then_some(rows))
}

pub fn read(text: &str, overrides: &Overrides) -> Result<(Grid, Layout), SheetError> {
    let cut_at = |separator| {
        Some(
            grid(text, separator)
                .transpose()?
                .map(|grid| (separator, grid)),
        )
    };
    let (separator, grid) = [b',', b';', b'\t', b'|']
        .into_iter()
        .find_map(cut_at)
        .ok_or(SheetError::NoHeader)??;

    let numbered = |wanted: usize| {
        grid.iter()
            .find(|(number, _)| *number == wanted)
            .ok_or(SheetError::NoSuchRow(wanted))
    };
    let (header_row, header) = match overrides.header_row {
        Some(number) => numbered(number).and_then(|row| {
            Some(row)
                .filter(|row| is_header(&row.1))
                .ok_or(SheetError::NotHeader(number))
        })?,
        None => grid
            .iter()
            .find(|(_, cells)| is_header(cells))
            .ok_or(SheetError::NoHeader)?,
    };

    let labels: Vec<String> = header.iter().map(|cell| label(cell)).collect();
    let find = |names: &[&str]| {
        labels
            .iter()
            .position(|label| names.contains(&label.as_str()))
    };
    let levels: Vec<usize> = (1..=MAX_LEVELS)
        .map_while(|level| find(&[&format!("level{level}")]))
        .collect();
    let locate_with = find(&["locatewith"]);
    let domain = find(&["countdomain"]);
    let description = find(&["metricdescription", "description"]);
    let group = find(&["metricgroup", "group"]);
    let key = find(&["key"]);
    let threshold = find(&["threshold"]);

    // The CPUs' columns lie between the last level and the next column that has a known title.
    let first = levels.iter().max().map_or(0, |last| last + 1);
    let others = [locate_with, domain, description, group, key, threshold]
        .into_iter()
        .flatten();
    let end = others
        .filter(|&column| column >= first)
        .min()
        .unwrap_or(header.len());
    let cpu_columns = overrides
        .cpu_columns
        .clone()
        .unwrap_or(first..=end.saturating_sub(1));

    let marks_servers = |cells: &[String]| {
        cells
            .iter()
            .enumerate()
            .any(|(at, it)| cpu_columns.contains(&at) && is_server_mark(it))
    };
    let server_row = match overrides.server_row {
        Some(number) => Some(numbered(number)?.0),
        None => grid
            .iter()
            .find(|(_, cells)| marks_servers(cells))
            .map(|(number, _)| *number),
    };

    let separator = separator.into();
    let header_row = *header_row;
    let layout = Layout {
        separator,
        header_row,
        server_row,
        tree_rows: None,
        levels,
        cpu_columns,
        key,
        locate_with,
        domain,
        description,
        group,
        threshold,
    };
    Ok((grid, layout))
}

pub fn is_server_mark(cell: &str) -> bool {
    cell.eq_ignore_ascii_case("server")
}

/// The cell after the one that says `Version`, above the header.
pub fn version(grid: &Grid, layout: &Layout) -> Option<String> {
    let mut above = grid
        .iter()
        .take_while(|(number, _)| *number < layout.header_row);
    let found = above.find_map(|(_, cells)| {
        Some(cell(
            cells,
            cells.iter().position(|cell| label(cell) == "version")? + 1,
        ))
    });
    found
        .filter(|version| !version.is_empty())
        .map(|version| version.replace(',', "."))
}
