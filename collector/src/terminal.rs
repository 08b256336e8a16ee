//! Output for a terminal or a pipe. Writes return their errors, so that a closed pipe is not a panic.

use std::borrow::Cow;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufWriter, Read, StdoutLock, Write};
use std::path::Path;

use anyhow::Context;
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

/// The content of a file, or of standard input for `-`. Past `most` bytes it stops, one byte over.
pub fn read_input(path: &Path, most: usize) -> anyhow::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut read = |input: &mut dyn Read| input.take(most as u64 + 1).read_to_end(&mut bytes);
    let result =
        if path == "-" { read(&mut io::stdin()) } else { File::open(path).and_then(|mut file| read(&mut file)) };
    result.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(bytes)
}

/// Writes any text after `lead`, wrapped at the terminal's edge. The spaces in `lead` indent each line.
pub fn paragraph(out: &mut impl Write, lead: &str, text: &str) -> io::Result<()> {
    let indent = lead.trim_start_matches('\n');
    let width =
        terminal_size::terminal_size_of(io::stdout()).map_or(usize::MAX, |(width, _)| usize::from(width.0).min(120));
    let options = textwrap::Options::new(width).initial_indent(indent).subsequent_indent(indent).break_words(false);
    let options = options.word_splitter(textwrap::WordSplitter::NoHyphenation);
    writeln!(
        out,
        "{}{}",
        &lead[..lead.len() - indent.len()],
        textwrap::fill(&printable(&text.replace('\n', " ")), options)
    )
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
        let heading: Vec<String> = titles.iter().map(|title| title.trim_start_matches('>').into()).collect();
        let rows = if heading.iter().all(String::is_empty) { vec![] } else { vec![heading] };
        Table {
            flush_right: titles.iter().map(|title| title.starts_with('>')).collect(),
            rows,
            overflow: Overflow::Keep,
        }
    }

    /// Cuts the last column off at the terminal's edge.
    pub fn fit_terminal(self) -> Self {
        Table { overflow: Overflow::Cut, ..self }
    }

    /// Wraps the last column at the terminal's edge.
    pub fn wrap_terminal(self) -> Self {
        Table { overflow: Overflow::Wrap, ..self }
    }

    /// Adds a row. Its cells may hold any text.
    pub fn row<S: AsRef<str>>(&mut self, cells: impl IntoIterator<Item = S>) {
        self.rows.push(cells.into_iter().map(|cell| printable(cell.as_ref()).into_owned()).collect());
    }

    /// Writes the table.
    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let last = self.flush_right.len().saturating_sub(1);
        let width = |column: usize| match column == last && !self.flush_right[column] {
            true => 0,
            false => self.rows.iter().filter_map(|row| row.get(column)).map(|it| it.chars().count()).max().unwrap_or(0),
        };
        let widths: Vec<usize> = (0..self.flush_right.len()).map(width).collect();
        let indent = widths.iter().take(last).map(|width| width + 2).sum();
        let screen = terminal_size::terminal_size_of(io::stdout()).filter(|_| self.overflow != Overflow::Keep);
        let room = screen.map(|(width, _)| usize::from(width.0).saturating_sub(indent).max(24));
        let mut line = String::new();
        for row in &self.rows {
            line.clear();
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                let cell = match room.filter(|&room| column == last && cell.chars().count() > room) {
                    None => Cow::from(cell),
                    Some(room) if self.overflow == Overflow::Cut => cell.chars().take(room - 1).chain(['…']).collect(),
                    Some(room) => textwrap::wrap(cell, room).join(&format!("\n{:indent$}", "")).into(),
                };
                let padding = " ".repeat(width.saturating_sub(cell.chars().count()));
                line.extend(if self.flush_right[column] { [&padding, &*cell, "  "] } else { [&cell, &*padding, "  "] });
            }
            writeln!(out, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
