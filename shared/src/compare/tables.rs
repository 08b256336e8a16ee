//! A comparison as tables of text, the same in the terminal and in Markdown.

use super::{Change, Comparison, ItemChange, Kind, ProfileChanges, SideSummary};
use crate::statistics::Interval;
use crate::text::{self, UNKNOWN, counted, thousands};

/// A unit for people, and what a value is multiplied by to be in it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Unit {
    pub name: String,
    pub factor: f64,
}

impl Unit {
    /// The multiple of `unit` in which a value of this `size` has few digits.
    pub fn suiting(unit: &str, size: f64) -> Self {
        let (ladder, step, factor): (&[&str], f64, f64) = match unit {
            "ns" => (&["ns", "µs", "ms", "s"], 1000.0, 1.0),
            "msec" => (&["ns", "µs", "ms", "s"], 1000.0, 1e6),
            "KiB" => (&["KiB", "MiB", "GiB"], 1024.0, 1.0),
            _ => (&[unit], 1.0, 1.0),
        };
        let reaches = |&power: &usize| size * factor >= step.powi(power as i32);
        let power = (0..ladder.len()).rfind(reaches).unwrap_or(0);
        Unit {
            name: ladder[power].into(),
            factor: factor / step.powi(power as i32),
        }
    }

    /// A value in this unit, without the unit's name.
    pub fn write(&self, value: f64, is_estimate: bool) -> String {
        text::measured(Some(value * self.factor), is_estimate)
    }
}

/// The digits of a share as a percentage: two that matter, and never 0 for what is not.
pub(super) fn percent_digits(share: f64) -> String {
    let percent = share.abs() * 100.0;
    match percent {
        0.0 => "0".into(),
        ..0.005 => "<0.01".into(),
        ..0.995 => format!("{percent:.2}"),
        ..9.95 => format!("{percent:.1}"),
        // A fall of 100% means that nothing is left, so a smaller one must not round to that.
        99.5..100.0 => format!("{:.1}", percent.min(99.9)),
        _ => text::number(percent.round()),
    }
}

fn signed_digits(share: f64) -> String {
    let sign = match share {
        0.0 => "",
        ..0.0 => "-",
        _ => "+",
    };
    format!("{sign}{}", percent_digits(share))
}

/// A relative change, as `+12%`.
pub fn percent_text(change: f64) -> String {
    signed_digits(change) + "%"
}

/// The interval of a relative change, as `+10 to +14%`.
pub fn interval_text(interval: Interval) -> String {
    format!(
        "{} to {}",
        signed_digits(interval.low),
        percent_text(interval.high)
    )
}

/// A table whose cells are written already.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct TextTable {
    pub title: String,
    /// A title that starts with `>` is of numbers. One that starts with a backtick is of names.
    pub columns: Vec<&'static str>,
    pub rows: Vec<Vec<String>>,
}

impl TextTable {
    /// Without the columns that have nothing in them.
    fn trimmed(mut self) -> Self {
        for column in (0..self.columns.len()).rev() {
            let is_blank = |row: &Vec<String>| ["", UNKNOWN].contains(&row[column].as_str());
            if self.rows.iter().all(is_blank) {
                self.columns.remove(column);
                for row in &mut self.rows {
                    row.remove(column);
                }
            }
        }
        self
    }
}

impl SideSummary {
    /// Such as "10 repeats".
    pub fn repeats_text(&self, noun: &str) -> String {
        match self.repeats {
            Some(repeats) => counted(repeats, noun),
            None => format!("an unknown number of {noun}s"),
        }
    }
}

impl Comparison {
    /// What a side's repeats are called.
    pub fn repeat_noun(&self) -> &'static str {
        let is_sampled = |change: &Change| {
            self.profile
                .as_ref()
                .is_some_and(|it| it.event == change.name && change.estimate)
        };
        let has_only_recordings =
            self.profile.is_some() && self.changes.first().is_none_or(is_sampled);
        if has_only_recordings {
            "recording"
        } else {
            "run"
        }
    }

    /// The tables that have any rows. Those of a profile have no more than `limit`.
    pub fn tables(&self, limit: usize) -> Vec<TextTable> {
        let of_kinds = |title: String, kinds: &[Kind]| {
            let changes = self.changes.iter().filter(|it| kinds.contains(&it.kind));
            TextTable {
                title,
                columns: vec![
                    "`Name",
                    ">Before",
                    ">After",
                    "Unit",
                    ">Change",
                    ">95% interval",
                    "Verdict",
                ],
                rows: changes.map(change_row).collect(),
            }
        };
        let mut tables = vec![
            of_kinds(
                format!("Times and counts{}", self.basis.suffix()),
                &[Kind::Time, Kind::Count],
            ),
            of_kinds("Top-down".into(), &[Kind::TopDown]),
            of_kinds("Metrics".into(), &[Kind::Metric]),
        ];
        if let Some(profile) = &self.profile {
            tables.push(self.functions_table(profile, limit));
            tables.push(branch_table(
                "Cycles in branch stacks",
                &profile.cycles,
                [">Cycles an instruction", "`Function"],
                text::number,
                limit,
            ));
            tables.push(branch_table(
                "Branches",
                &profile.branches,
                [">Mispredicted", "`Branch"],
                text::percent,
                limit,
            ));
        }
        tables.retain(|table| !table.rows.is_empty());
        tables.into_iter().map(TextTable::trimmed).collect()
    }

    fn functions_table(&self, profile: &ProfileChanges, limit: usize) -> TextTable {
        let unit = profile.readable_unit();
        let sampled = profile.sampled_functions();
        let row = |function: &ItemChange| {
            vec![
                function.explains.map_or(UNKNOWN.into(), part_text),
                unit.write(function.before, false),
                unit.write(function.after, false),
                function.change.map_or("new".into(), percent_text),
                function.interval().map_or(UNKNOWN.into(), interval_text),
                function.shares_text(),
                function.verdict_text(),
                function.name.clone(),
                function.module.clone().unwrap_or_default(),
                function.line_text().unwrap_or_default(),
            ]
        };

        let in_unit = match unit.name.as_str() {
            "" => String::new(),
            name => format!(", in {name}"),
        };
        let title = format!(
            "Functions, by sampled {}{}{in_unit}",
            profile.event,
            self.basis.suffix()
        );

        TextTable {
            title: with_count(title, sampled.len(), limit),
            columns: vec![
                ">Explains",
                ">Before",
                ">After",
                ">Change",
                ">95% interval",
                ">Share",
                "Verdict",
                "`Function",
                "`Module",
                "`Hottest line",
            ],
            rows: sampled.iter().take(limit).map(row).collect(),
        }
    }

    /// What could not be compared, with a sentence for each reason. `limit` is the most names in
    /// each.
    pub fn unpaired_sentences(&self, limit: usize) -> Vec<String> {
        let mut by_reason = std::collections::BTreeMap::<&str, Vec<&str>>::new();
        for unpaired in &self.unpaired {
            by_reason
                .entry(&unpaired.why)
                .or_default()
                .push(&unpaired.name);
        }
        let sentence = |(why, names): (&str, Vec<&str>)| {
            let shown = names[..names.len().min(limit)].join(", ");
            match names.len().saturating_sub(limit) {
                0 => format!("Not compared, as {why}: {shown}."),
                more => format!("Not compared, as {why}: {shown} and {more} more."),
            }
        };
        by_reason.into_iter().map(sentence).collect()
    }
}

/// A part of the whole change, which is negative for what moved the other way.
fn part_text(part: f64) -> String {
    percent_text(part).trim_start_matches('+').into()
}

fn with_count(title: String, count: usize, limit: usize) -> String {
    if count > limit {
        format!("{title} (the first {limit} of {})", thousands(count as u64))
    } else {
        title
    }
}

fn change_row(change: &Change) -> Vec<String> {
    let unit = change.readable_unit();
    let depth = usize::from(change.level.unwrap_or(1).saturating_sub(1));
    vec![
        format!("{}{}", "  ".repeat(depth), change.name),
        unit.write(change.before, change.estimate),
        unit.write(change.after, change.estimate),
        unit.name,
        change.change.map_or("from 0".into(), percent_text),
        change.interval().map_or(UNKNOWN.into(), interval_text),
        change.verdict_text().into(),
    ]
}

/// A table of what branch stacks tell. `titles` are those of the items' rates and of their names.
fn branch_table(
    title: &str,
    items: &[ItemChange],
    [rate_title, name_title]: [&'static str; 2],
    write_rate: fn(f64) -> String,
    limit: usize,
) -> TextTable {
    let row = |item: &ItemChange| {
        vec![
            item.change.map_or("new".into(), percent_text),
            item.interval().map_or(UNKNOWN.into(), interval_text),
            item.shares_text(),
            item.rates_text(write_rate),
            item.verdict_text(),
            item.name.clone(),
            item.module.clone().unwrap_or_default(),
        ]
    };

    TextTable {
        title: with_count(title.into(), items.len(), limit),
        columns: vec![
            ">Change",
            ">95% interval",
            ">Share",
            rate_title,
            "Verdict",
            name_title,
            "`Module",
        ],
        rows: items.iter().take(limit).map(row).collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::percent_text;

    #[test]
    fn a_fall_of_nearly_everything_is_a_plain_number_short_of_100_percent() {
        assert_eq!(
            [-0.99, -0.998, -0.99999, -1.0].map(percent_text),
            ["-99%", "-99.8%", "-99.9%", "-100%"]
        );
    }
}
