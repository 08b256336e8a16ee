//! Output for a terminal or a pipe. Writes return their errors, so that a closed pipe is not a panic.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use pmuscope_shared::text::printable;
use serde::Serialize;

/// Buffered standard output. Flush it, or a write error is lost.
pub fn stdout() -> BufWriter<StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

/// Prints `value` as one line of JSON.
pub fn print_json(value: &impl Serialize) -> io::Result<()> {
    let mut out = stdout();
    serde_json::to_writer(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

/// Writes `kind: message` to standard error.
pub fn tell(kind: &str, message: impl Display) {
    let lines: Vec<_> = message.to_string().lines().map(|line| printable(line).into_owned()).collect();
    // There is nowhere left to report a failure of standard error.
    let _ = writeln!(io::stderr(), "{kind}: {}", lines.join("\n"));
}

/// Tells of something that makes a result less than the user asked for.
pub fn warn(message: impl Display) {
    tell("warning", message);
}

/// Tells of progress, or gives a hint.
pub fn note(message: impl Display) {
    tell("note", message);
}

/// Rows of text in aligned columns.
pub struct Table {
    flush_right: Vec<bool>,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A title that starts with `>` marks a column of numbers, which is set flush right.
    /// If every title is empty, the table has no heading.
    pub fn new(titles: &[&str]) -> Self {
        let heading: Vec<String> = titles.iter().map(|title| title.trim_start_matches('>').into()).collect();
        let rows = if heading.iter().all(String::is_empty) { vec![] } else { vec![heading] };
        Table { flush_right: titles.iter().map(|title| title.starts_with('>')).collect(), rows }
    }

    /// Adds a row. Its cells may hold any text.
    pub fn row<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) {
        self.rows.push(cells.into_iter().map(|cell| printable(cell.as_ref()).into_owned()).collect());
    }

    /// Writes the table.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let width =
            |column| self.rows.iter().filter_map(|row| row.get(column)).map(|c: &String| c.chars().count()).max();
        let widths: Vec<usize> = (0..self.flush_right.len()).map(|column| width(column).unwrap_or(0)).collect();
        let mut line = String::new();
        for row in &self.rows {
            line.clear();
            for ((cell, width), &right) in row.iter().zip(&widths).zip(&self.flush_right) {
                let padding = " ".repeat(width - cell.chars().count());
                line.extend(if right { [&padding, cell, "  "] } else { [cell, &padding, "  "] });
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
