//! A comparison in each of the formats.

use std::io::{self, Write};

use anyhow::{Context, Result};
use pmuscope_shared::compare::{Comparison, TextTable};
use pmuscope_shared::export::write_change_svg;
use pmuscope_shared::text::printable;

use crate::terminal::{self, Table};

const DEFAULT_ROWS: usize = 12;
/// The most names that a sentence lists. The JSON has all.
const MAX_NAMES: usize = 12;

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Table,
    /// For programs
    Json,
    /// For a pull request
    Markdown,
    /// The differential flame graph of recordings
    Svg,
}

/// `limit` is that of `-n`.
pub fn print(comparison: &Comparison, format: Format, limit: Option<usize>) -> Result<()> {
    let rows = match limit {
        None if format != Format::Json => DEFAULT_ROWS,
        None | Some(0) => usize::MAX,
        Some(rows) => rows,
    };
    for warning in &comparison.warnings {
        terminal::warn(warning);
    }

    let mut out = terminal::stdout();
    match format {
        Format::Table => write_text(&mut out, comparison, rows)?,
        Format::Markdown => out.write_all(comparison.to_markdown(rows).as_bytes())?,
        Format::Json => return Ok(terminal::print_json(&json(comparison, rows)?)?),
        Format::Svg => {
            let profile = comparison
                .profile
                .as_ref()
                .context("there are no samples to draw")?;
            write_change_svg(comparison, profile, &mut out)?;
            for note in &profile.notes {
                terminal::note(note);
            }
        }
    }
    Ok(out.flush()?)
}

fn json(comparison: &Comparison, rows: usize) -> Result<serde_json::Value> {
    let mut comparison = comparison.clone();
    let headline = comparison.headline();
    if let Some(profile) = &mut comparison.profile {
        profile.truncate(rows);
    }
    let mut json = serde_json::to_value(comparison)?;
    json["headline"] = headline.into();
    Ok(json)
}

/// The headline comes last, where a terminal still shows it.
fn write_text(out: &mut impl Write, comparison: &Comparison, rows: usize) -> io::Result<()> {
    for (word, side) in [
        ("Before", &comparison.before),
        ("After ", &comparison.after),
    ] {
        let repeats = side.repeats_text(comparison.repeat_noun());
        writeln!(out, "{word}  {} ({repeats})", printable(&side.name))?;
    }
    for table in comparison.tables(rows) {
        write_table(out, &table)?;
    }

    let profile_notes = comparison.profile.iter().flat_map(|profile| &profile.notes);
    let unpaired = comparison.unpaired_sentences(MAX_NAMES);
    let notes = unpaired
        .iter()
        .chain(&comparison.notes)
        .chain(profile_notes);
    for (at, note) in notes.enumerate() {
        terminal::paragraph(out, if at == 0 { "\n" } else { "" }, note)?;
    }
    terminal::paragraph(out, "\n", &comparison.headline())
}

fn write_table(out: &mut impl Write, table: &TextTable) -> io::Result<()> {
    writeln!(out, "\n{}", printable(&table.title))?;
    let titles = table
        .columns
        .iter()
        .map(|title| title.trim_start_matches('`'));
    let mut lines = Table::new(&Vec::from_iter(titles));
    for row in &table.rows {
        lines.row(row);
    }
    lines.write(out)
}
