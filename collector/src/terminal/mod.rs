//! Output for a terminal or a pipe. Writes return their errors, so that a closed pipe is not a
//! panic.

mod text_table;

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use pmuscope_shared::text::printable;
use serde::Serialize;
pub use text_table::Table;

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

/// Whether `error` only means that whoever reads our output has seen enough, as `head` does.
pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    let error = error.downcast_ref::<io::Error>();
    error.is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
}

/// The columns of standard output, if it is a terminal.
fn width() -> Option<usize> {
    terminal_size::terminal_size_of(io::stdout()).map(|(width, _)| width.0.into())
}

/// Writes any text after `lead`, wrapped at the terminal's edge. The spaces in `lead` indent each
/// line.
pub fn paragraph(out: &mut impl Write, lead: &str, text: &str) -> io::Result<()> {
    let indent = lead.trim_start_matches('\n');
    let width = width().map_or(usize::MAX, |width| width.min(120));
    let options = textwrap::Options::new(width)
        .initial_indent(indent)
        .subsequent_indent(indent)
        .break_words(false);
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
    let lines: Vec<_> = message
        .to_string()
        .lines()
        .map(|line| printable(line).into_owned())
        .collect();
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
