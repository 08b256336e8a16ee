//! A profile's tables in the terminal.

use std::io::{self, Write};

use pmuscope_shared::report::{Detail, Style, Table};
use pmuscope_shared::text::{printable, thousands};

use crate::terminal;

/// Writes titles and values in two columns.
pub fn facts(out: &mut impl Write, facts: &[(&str, String)]) -> io::Result<()> {
    let mut lines = terminal::Table::new(&["", ""]);
    for (title, value) in facts {
        lines.row([*title, value.as_str()]);
    }
    lines.write(out)
}

/// The key that a table has in JSON.
pub fn json_key(name: &str) -> String {
    name.replace('-', "_")
}

/// Writes `table` under a heading.
pub fn table(out: &mut impl Write, title: &str, table: Table) -> io::Result<()> {
    let Table {
        columns,
        rows,
        total,
    } = table.for_people();
    match rows.len() {
        0 => return writeln!(out, "\n{title}: none"),
        shown if shown < total => writeln!(
            out,
            "\n{title} (the first {shown} of {})",
            thousands(total as u64)
        )?,
        _ => writeln!(out, "\n{title}")?,
    }
    let mark = |(title, style): &(String, Style)| match style.number_format() {
        Some(_) => format!(">{title}"),
        None => title.clone(),
    };
    let titles: Vec<String> = columns.iter().map(mark).collect();
    let mut lines = terminal::Table::new(&titles.iter().map(String::as_str).collect::<Vec<_>>());
    for row in rows {
        lines.row(
            row.cells
                .iter()
                .zip(&columns)
                .map(|(cell, (_, style))| cell.written(*style)),
        );
    }
    lines.write(out)
}

pub fn function(detail: Detail) -> io::Result<()> {
    let mut out = terminal::stdout();
    let listing = detail.listing_table();
    writeln!(
        out,
        "{} {}",
        printable(&detail.name),
        printable(&detail.standing())
    )?;
    for (title, calls) in [("Callers", detail.callers), ("Callees", detail.callees)] {
        match calls {
            Some(calls) => table(&mut out, title, calls)?,
            None => writeln!(out, "\n{title}: unknown without branch stacks")?,
        }
    }
    table(&mut out, "Instructions", listing)?;
    out.flush()
}

/// Writes a whole file to standard output.
pub fn text(text: &str) -> io::Result<()> {
    let mut out = terminal::stdout();
    out.write_all(text.as_bytes())?;
    out.flush()
}
