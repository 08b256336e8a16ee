//! Intel's TMA_Metrics spreadsheets, saved as CSV. docs/sheets.md says how they are read.

mod cpus;
mod events;
mod layout;
mod metrics;
mod tokens;
mod translate;

use std::collections::HashMap;
use std::fmt;

pub use cpus::SheetCpu;
use layout::column_name;
pub use layout::{Layout, Overrides, column_range};
pub use metrics::{SheetMetric, SheetMetrics};
use serde::Serialize;

/// The most rows with a metric. Version 5.2 has under 400.
const MAX_ROWS: usize = 5000;
/// Version 5.2 has 46 columns, 31 CPUs and 18,000 cells.
const MAX_COLUMNS: usize = 1024;
const MAX_CPUS: usize = 256;
const MAX_CELLS: usize = 1 << 20;
/// The longest name of a metric or a CPU, and the longest key, in bytes. Each is repeated in many
/// rows and messages, so a long one would be multiplied.
const MAX_NAME: usize = 128;

/// A sheet's rows, with a formula cell for each CPU.
#[derive(Debug, PartialEq)]
pub struct Sheet {
    /// As the sheet gives it: `5.2-full`.
    pub version: Option<String>,
    pub layout: Layout,
    /// From left to right.
    pub cpus: Vec<SheetCpu>,
    /// What is wrong whatever the CPU.
    pub problems: Vec<SheetProblem>,
    rows: Vec<Row>,
    /// By lower-case name.
    by_name: HashMap<String, usize>,
}

#[derive(Debug, PartialEq)]
struct Row {
    /// Counted from 1.
    number: usize,
    key: String,
    name: String,
    /// `None` outside the tree.
    level: Option<u8>,
    parent: Option<usize>,
    children: Vec<usize>,
    cells: Vec<String>,
}

/// A cell at fault.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SheetProblem {
    /// Counted from 1.
    pub row: usize,
    /// In a spreadsheet's letters.
    pub column: String,
    pub message: String,
}

impl fmt::Display for SheetProblem {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(
            out,
            "row {}, column {}: {}",
            self.row, self.column, self.message
        )
    }
}

/// A file that cannot be read as a sheet, or a CPU that it lacks.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SheetError {
    #[error("no row has a `Level1` cell, so this is not a TMA sheet saved as CSV")]
    NoHeader,
    #[error("this is a workbook. Save the sheet as CSV")]
    Workbook,
    #[error("row {0} has no `Level1` cell, so it is not the header")]
    NotHeader(usize),
    #[error("the sheet has no row {0}")]
    NoSuchRow(usize),
    #[error(
        "the header in row {0} names no CPU between its levels and `Locate-with`; name the CPU \
         columns if they are elsewhere"
    )]
    NoCpus(usize),
    #[error("the sheet has no metrics below its header in row {0}")]
    NoMetrics(usize),
    #[error("the sheet is past the limit of {most} {what}")]
    TooLarge { what: &'static str, most: usize },
    #[error("the sheet has no CPU `{name}`; it has {}", .known.join(", "))]
    NoSuchCpu { name: String, known: Vec<String> },
}

impl Sheet {
    /// The largest sheet. Version 5.2 has 171 KB.
    pub const MAX_BYTES: usize = 8 << 20;
    #[deprecated(note = "renamed to `MAX_BYTES`")]
    pub const MOST_BYTES: usize = Self::MAX_BYTES;

    pub fn parse(text: &str, overrides: &Overrides) -> Result<Self, SheetError> {
        at_most(text.len().div_ceil(1 << 20), Sheet::MAX_BYTES >> 20, "MiB")?;
        // A workbook is a zip file.
        if text.starts_with("PK\x03\x04") {
            return Err(SheetError::Workbook);
        }

        let (grid, mut layout) = layout::read(text.trim_start_matches('\u{feff}'), overrides)?;
        let version = layout::version(&grid, &layout);
        let cpus = cpus::read(&grid, &layout)?;
        at_most(cpus.len(), MAX_CPUS, "CPUs")?;
        if cpus.is_empty() {
            return Err(SheetError::NoCpus(layout.header_row));
        }

        let mut rows = Vec::<Row>::new();
        let mut by_name = HashMap::<String, usize>::new();
        let mut problems = Vec::new();
        // The rows of the tree from its root down to the latest node.
        let mut path: Vec<usize> = Vec::new();
        for (number, cells) in grid
            .into_iter()
            .filter(|(number, _)| *number > layout.header_row)
        {
            let named = layout
                .levels
                .iter()
                .enumerate()
                .find(|(_, column)| !cell(&cells, **column).is_empty());
            let key = layout.key.map_or("", |column| cell(&cells, column));
            // A row whose key is a dot separates sections, and may have a title.
            let Some((depth, &column)) = named.filter(|_| key != ".") else {
                continue;
            };

            let name = cell(&cells, column).to_owned();
            at_most(name.len(), MAX_NAME, "bytes in a name")?;
            at_most(key.len(), MAX_NAME, "bytes in a key")?;
            if let Some(&first) = by_name.get(&name.to_ascii_lowercase()) {
                let message = format!(
                    "`{name}` is already defined in row {}, which counts",
                    rows[first].number
                );
                problems.push(SheetProblem {
                    row: number,
                    column: column_name(column),
                    message,
                });
                continue;
            }

            let mut level = None;
            let mut parent = None;
            if is_tree_key(key) {
                path.retain(|&above| {
                    rows[above]
                        .level
                        .is_some_and(|level| usize::from(level) <= depth)
                });
                level = Some(depth as u8 + 1);
                parent = path.last().copied();
                let at = rows.len();
                if let Some(parent) = parent {
                    rows[parent].children.push(at);
                }
                path.push(at);
                layout.tree_rows =
                    Some((layout.tree_rows.map_or(number, |(first, _)| first), number));
            }

            by_name.insert(name.to_ascii_lowercase(), rows.len());
            rows.push(Row {
                number,
                key: key.into(),
                name,
                level,
                parent,
                children: Vec::new(),
                cells,
            });
            at_most(rows.len(), MAX_ROWS, "metrics")?;
        }

        if rows.is_empty() {
            return Err(SheetError::NoMetrics(layout.header_row));
        }
        Ok(Sheet {
            version,
            layout,
            cpus,
            problems,
            rows,
            by_name,
        })
    }

    /// The index of the row of that name, ignoring case.
    fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(&name.to_ascii_lowercase()).copied()
    }

    /// A row's formula for a CPU, and the column that it stands in. An empty cell inherits from the
    /// right: a client's from the nearest client, a server's from the nearest column of either
    /// kind.
    fn formula<'a>(&self, row: &'a Row, cpu: &SheetCpu) -> Option<(&'a str, usize)> {
        let sources = self
            .cpus
            .iter()
            .filter(|other| other.column >= cpu.column && (cpu.server || !other.server));
        let found = sources
            .map(|other| (cell(&row.cells, other.column), other.column))
            .find(|(text, _)| !text.is_empty());
        found.filter(|(text, _)| !is_not_available(text))
    }
}

impl Row {
    fn field(&self, column: Option<usize>) -> &str {
        column.map_or("", |column| cell(&self.cells, column))
    }

    fn problem(&self, column: usize, message: &str) -> SheetProblem {
        SheetProblem {
            row: self.number,
            column: column_name(column),
            message: format!("{}: {message}", self.name),
        }
    }
}

fn at_most(count: usize, most: usize, what: &'static str) -> Result<(), SheetError> {
    if count > most {
        Err(SheetError::TooLarge { what, most })
    } else {
        Ok(())
    }
}

fn cell(cells: &[String], column: usize) -> &str {
    cells.get(column).map_or("", String::as_str)
}

fn is_not_available(cell: &str) -> bool {
    ["#NA", "N/A", "#N/A", "NA"]
        .iter()
        .any(|mark| mark.eq_ignore_ascii_case(cell))
}

/// `FE`, `BAD`, `BE/Mem`, `BE_aux`, `RET`.
fn is_tree_key(key: &str) -> bool {
    let category = key.split(['/', '_']).next().unwrap_or_default();
    ["FE", "BAD", "BE", "RET"]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(category))
}

#[cfg(test)]
mod tests;
