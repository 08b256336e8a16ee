//! A comparison as Markdown, for a pull request.

use super::{Comparison, SIDES, TextTable};
use crate::text::printable;

/// The most names that a sentence lists.
const MAX_NAMES: usize = 12;

impl Comparison {
    /// The tables of a profile have no more than `limit` rows.
    pub fn to_markdown(&self, limit: usize) -> String {
        let mut out = format!("**{}**\n\n", self.headline_with(code));
        for (word, side) in SIDES.into_iter().zip([&self.before, &self.after]) {
            let repeats = side.repeats_text(self.repeat_noun());
            out += &format!("- {word}: {}, {repeats}\n", code(&side.name));
        }
        for warning in &self.warnings {
            out += &format!("\n> **Warning:** {}\n", escaped(warning));
        }
        for table in self.tables(limit) {
            out += &format!("\n#### {}\n\n{}", escaped(&table.title), table_text(&table));
        }

        let profile_notes = self.profile.iter().flat_map(|profile| &profile.notes);
        let unpaired = self.unpaired_sentences(MAX_NAMES);
        for note in unpaired.iter().chain(&self.notes).chain(profile_notes) {
            out += &format!("\n{}\n", escaped(note));
        }
        out
    }
}

fn table_text(table: &TextTable) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let titles = table.columns.iter();
    let alignment = |title: &&str| {
        if title.starts_with('>') {
            "---:"
        } else {
            "---"
        }
    };
    let mut out = line(
        titles
            .clone()
            .map(|title| title.trim_start_matches(['>', '`']).into())
            .collect(),
    );
    out += &line(
        titles
            .clone()
            .map(|title| alignment(title).into())
            .collect(),
    );

    for row in &table.rows {
        let cell = |(title, text): (&&str, &String)| {
            let name = text.trim_start();
            if title.starts_with('`') && !name.is_empty() {
                // A table is cut into cells before its code spans are read.
                "&nbsp;".repeat(text.len() - name.len()) + &code(name).replace('|', "\\|")
            } else if text.ends_with("higher") || text.ends_with("lower") {
                format!("**{text}**")
            } else {
                escaped(text)
            }
        };
        out += &line(titles.clone().zip(row).map(cell).collect());
    }
    out
}

/// A name as a code span, in which nothing is markup, a link or a mention.
fn code(name: &str) -> String {
    let name = printable(name);
    let longest_run = name.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run + 1);
    let padding = if longest_run > 0 { " " } else { "" };
    format!("{fence}{padding}{name}{padding}{fence}")
}

/// A sentence, in which no character is markup.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for character in printable(text).chars() {
        if "\\`*_[]<>|~#&!@$".contains(character) {
            out.push('\\');
        }
        out.push(character);
    }
    out
}
