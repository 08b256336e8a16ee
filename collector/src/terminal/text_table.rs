//! Rows of text in aligned columns.

use std::borrow::Cow;
use std::io::{self, Write};

use pmuscope_shared::text::printable;

/// A table, kept until it is written, since any row may widen a column.
pub struct Table {
    flush_right: Vec<bool>,
    rows: Vec<Vec<String>>,
    overflow: Overflow,
}

/// What becomes of a last column that is wider than the terminal. In a pipe it always stays whole.
#[derive(PartialEq)]
enum Overflow {
    Keep,
    Cut,
    Wrap,
}

impl Table {
    /// A title that starts with `>` marks a column of numbers, which is set flush right.
    /// If every title is empty, the table has no heading.
    pub fn new(titles: &[&str]) -> Self {
        let heading: Vec<String> = titles
            .iter()
            .map(|title| title.trim_start_matches('>').into())
            .collect();
        let rows = if heading.iter().all(String::is_empty) {
            vec![]
        } else {
            vec![heading]
        };
        Table {
            flush_right: titles.iter().map(|title| title.starts_with('>')).collect(),
            rows,
            overflow: Overflow::Keep,
        }
    }

    /// Cuts the last column off at the terminal's edge.
    pub fn fit_terminal(self) -> Self {
        Table {
            overflow: Overflow::Cut,
            ..self
        }
    }

    /// Wraps the last column at the terminal's edge.
    pub fn wrap_terminal(self) -> Self {
        Table {
            overflow: Overflow::Wrap,
            ..self
        }
    }

    /// Adds a row. Its cells may hold any text.
    pub fn row<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) {
        self.rows.push(
            cells
                .into_iter()
                .map(|cell| printable(cell.as_ref()).into_owned())
                .collect(),
        );
    }

    /// Writes the table.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let last = self.flush_right.len().saturating_sub(1);
        let width = |column: usize| {
            // Nothing follows the last column, so text there needs no padding.
            if column == last && !self.flush_right[column] {
                return 0;
            }
            let cells = self.rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell| cell.chars().count()).max().unwrap_or(0)
        };
        let widths: Vec<usize> = (0..self.flush_right.len()).map(width).collect();

        // Only the last column is cut or wrapped to fit the terminal.
        let indent = widths.iter().take(last).map(|width| width + 2).sum();
        let screen = super::width().filter(|_| self.overflow != Overflow::Keep);
        let room = screen.map(|width| width.saturating_sub(indent).max(24));

        let mut line = String::new();
        for row in &self.rows {
            line.clear();
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                let cell = match room.filter(|&room| column == last && cell.chars().count() > room)
                {
                    None => Cow::from(cell),
                    Some(room) if self.overflow == Overflow::Cut => {
                        cell.chars().take(room - 1).chain(['…']).collect()
                    }
                    Some(room) => textwrap::wrap(cell, room)
                        .join(&format!("\n{:indent$}", ""))
                        .into(),
                };
                let padding = " ".repeat(width.saturating_sub(cell.chars().count()));
                line.extend(if self.flush_right[column] {
                    [&padding, &*cell, "  "]
                } else {
                    [&cell, &*padding, "  "]
                });
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
