//! A table of results, which the terminal, the page and JSON each show in their way.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::address::{FileOffset, Spot};
use crate::text;

/// How a column's cells are written.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Style {
    /// Words, or a name that may be long.
    Text,
    /// A word or two, which JSON joins with underscores.
    Short,
    /// Text for programs, which is left out for people.
    Key,
    /// An address, or other text for a fixed-width face.
    Code,
    Count,
    /// A number that names something, as a pid or a line does.
    Id,
    /// From 0 to 1.
    Share,
    /// A difference of two shares.
    Change,
    Number,
}

impl Style {
    /// What writes the column's numbers, if it is one of numbers.
    pub fn number_format(self) -> Option<fn(f64) -> String> {
        match self {
            Style::Text | Style::Short | Style::Key | Style::Code => None,
            Style::Count => Some(|count| text::thousands(count as u64)),
            Style::Id => Some(|id| id.to_string()),
            Style::Share => Some(text::percent),
            Style::Change => Some(|change| format!("{:+.2} pt", change * 100.0)),
            Style::Number => Some(text::number),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Cell {
    Unknown,
    Flag(bool),
    Count(u64),
    Number(f64),
    Text(String),
}

impl Cell {
    pub fn number(&self) -> Option<f64> {
        match *self {
            Cell::Count(count) => Some(count as f64),
            Cell::Number(number) => Some(number),
            Cell::Unknown | Cell::Flag(_) | Cell::Text(_) => None,
        }
    }

    /// The cell as people read it.
    pub fn written(&self, style: Style) -> String {
        match (self, style.number_format()) {
            (Cell::Text(text), _) => text.clone(),
            (Cell::Flag(flag), _) => if *flag { "yes" } else { "no" }.into(),
            (cell, Some(format)) => cell.number().map_or(text::UNKNOWN.into(), format),
            (_, None) => String::new(),
        }
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Cell::Count(count)
    }
}

impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        if number.is_finite() {
            Cell::Number(number)
        } else {
            Cell::Unknown
        }
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Cell::Text(text)
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Cell::Text(text.into())
    }
}

impl From<FileOffset> for Cell {
    fn from(offset: FileOffset) -> Self {
        Cell::Text(offset.to_string())
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Cell::Unknown, Into::into)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub cells: Vec<Cell>,
    /// The code that the row tells of.
    pub spot: Option<Spot>,
}

/// The first rows of a result, the most important first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// Titles and styles.
    pub columns: Vec<(String, Style)>,
    pub rows: Vec<Row>,
    /// How many rows there are in all.
    pub total: usize,
}

impl Table {
    /// A table of the `limit` items with the highest `rank`. Items of equal rank keep their order.
    pub(crate) fn ranked<T, K: Ord, const N: usize>(
        columns: [(&str, Style); N],
        (items, limit): (impl IntoIterator<Item = T>, usize),
        rank: impl Fn(&T) -> K,
        row: impl Fn(&T) -> (Option<Spot>, [Cell; N]),
    ) -> Table {
        let items: Vec<T> = items.into_iter().collect();
        let mut order: Vec<_> = items
            .iter()
            .map(|item| std::cmp::Reverse(rank(item)))
            .zip(0..items.len())
            .collect();
        // Only the rows that are shown need to be in order.
        if limit < order.len() {
            order.select_nth_unstable(limit);
            order.truncate(limit);
        }
        order.sort_unstable();

        let rows = order
            .iter()
            .map(|&(_, at)| row(&items[at]))
            .map(|(spot, cells)| Row {
                cells: cells.into(),
                spot,
            });
        let columns = columns
            .map(|(title, style)| (title.to_owned(), style))
            .into();
        Table {
            columns,
            rows: rows.collect(),
            total: items.len(),
        }
    }

    /// Without the columns that tell people nothing.
    pub fn trimmed(mut self) -> Table {
        for column in (0..self.columns.len()).rev() {
            let is_blank =
                |row: &Row| matches!(row.cells[column], Cell::Unknown | Cell::Flag(false));
            if self.columns[column].1 == Style::Key
                || (!self.rows.is_empty() && self.rows.iter().all(is_blank))
            {
                self.columns.remove(column);
                for row in &mut self.rows {
                    row.cells.remove(column);
                }
            }
        }
        self
    }

    /// The table as people read it: [trimmed](Self::trimmed), with each function's name indented by
    /// its depth in a tree and marked if it is inlined.
    pub fn for_people(mut self) -> Table {
        let column = |title: &str| self.columns.iter().position(|(own, _)| own == title);
        let depth = column("Depth");
        let inlined = column("Inlined");
        if let Some(function) = column("Function") {
            for Row { cells, .. } in &mut self.rows {
                let depth = depth.and_then(|at| cells[at].number()).unwrap_or(0.0);
                let is_inlined = inlined.is_some_and(|at| cells[at] == Cell::Flag(true));
                if let Cell::Text(name) = &mut cells[function] {
                    let mark = if is_inlined { " (inlined)" } else { "" };
                    *name = format!("{}{name}{mark}", " ".repeat(depth as usize));
                }
            }
        }
        self.trimmed()
    }

    /// The table as a CSV file, with its numbers unrounded.
    pub fn to_csv(&self) -> String {
        let titles = self
            .columns
            .iter()
            .map(|(title, _)| title.clone())
            .collect::<Vec<_>>();
        let saved = |cell: &Cell| {
            cell.number()
                .map_or_else(|| cell.written(Style::Text), |number| number.to_string())
        };
        let rows = self
            .rows
            .iter()
            .map(|row| row.cells.iter().map(saved).collect());
        String::from_utf8_lossy(&text::csv([titles].into_iter().chain(rows))).into_owned()
    }

    /// An object for each row, whose keys are the titles in lower case with underscores.
    pub fn to_json(&self) -> Vec<Map<String, Value>> {
        let keys: Vec<_> = self
            .columns
            .iter()
            .map(|(title, _)| title.to_lowercase().replace(' ', "_"))
            .collect();
        let value = |(cell, (_, style)): (&Cell, &(String, Style))| match cell {
            Cell::Text(words) if *style == Style::Short => words.replace(' ', "_").into(),
            _ => serde_json::to_value(cell).unwrap_or_default(),
        };
        self.rows
            .iter()
            .map(|row| {
                keys.iter()
                    .cloned()
                    .zip(row.cells.iter().zip(&self.columns).map(value))
                    .collect()
            })
            .collect()
    }
}

/// `part` over `whole`, unknown if there is no whole.
pub(super) fn share(part: u64, whole: u64) -> Cell {
    (part as f64 / whole as f64).into()
}
