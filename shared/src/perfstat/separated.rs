//! `perf stat -x`: `[time] [scope [CPUs]] count unit event [cgroup] [spread%] run-time running%
//! [metric unit]`.
//!
//! perf quotes nothing, so the separator may also be in an event's name and, as a decimal comma, in
//! a number.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use super::line::{self, Form, Reading};
use super::numbers::{has_fraction, is_number};

/// The limit on a line's fields, which is several times what perf prints.
const MAX_FIELDS: usize = 64;

/// A separator, and a number of fields.
type Shape<'a> = (&'a str, usize);

/// What the lines so far have shown of the form.
#[derive(Default)]
pub struct Reader<'a> {
    separator: Option<&'a str>,
    /// The number of the last line that had a count or a further metric.
    last_line: usize,
    /// The shapes of lines that were read.
    shapes: HashSet<Shape<'a>>,
    /// For each shape, the first line that has a run time and a percentage, and yet could not be
    /// read.
    suspects: HashMap<Shape<'a>, usize>,
}

impl<'a> Reader<'a> {
    /// Reads the line numbered `number`, with the separator of the line before if that fits.
    pub fn reading(&mut self, written: &'a str, number: usize) -> Option<Reading<'a>> {
        if let Some(reading) = self
            .separator
            .and_then(|known| from_fields(&fields(written, known), known))
        {
            self.last_line = number;
            return Some(reading);
        }

        for separator in candidates(written) {
            let fields = fields(written, separator);
            let shape = (separator, fields.len());
            if let Some(reading) = from_fields(&fields, separator) {
                self.separator = Some(separator);
                self.last_line = number;
                self.shapes.insert(shape);
                return Some(reading);
            }

            let is_percent = |field: &str| {
                is_number(field)
                    && field
                        .rsplit_once(['.', ','])
                        .is_some_and(|(_, end)| end.len() == 2)
            };
            let has_times = fields
                .windows(3)
                .any(|it| line::is_event(it[0]) && is_number(it[1]) && is_percent(it[2]));
            if has_times && separator != " " {
                self.suspects.entry(shape).or_insert(number);
            }
        }
        None
    }

    /// Whether a line that is no count has only a further metric of the line before it. Its first
    /// fields are then empty, and with tabs or spaces between them it could pass for text.
    pub fn is_metric(&mut self, written: &str, number: usize) -> bool {
        let is_metric = number == self.last_line + 1
            && self.separator.is_some_and(|separator| {
                let after_gap = written.split_once(&separator.repeat(4));
                let value =
                    after_gap.and_then(|(_, rest)| fields(rest, separator).first().copied());
                value.is_some_and(is_number) && !written.contains(" # ")
            });
        if is_metric {
            self.last_line = number;
        }
        is_metric
    }

    /// The first line that has the shape of the counts, but is none. With `alone`, no counts were
    /// found at all.
    pub fn damaged_line(&self, alone: bool) -> Option<usize> {
        self.suspects
            .iter()
            .filter(|(shape, _)| alone || self.shapes.contains(shape))
            .map(|(_, number)| *number)
            .min()
    }
}

/// A line's fields. A spreadsheet may have quoted some, and put empty ones before them.
pub fn fields<'a>(written: &'a str, separator: &str) -> Vec<&'a str> {
    let mut fields = Vec::with_capacity(12);
    let mut rest = Some(written.trim_start_matches(' '));
    while let Some(text) = rest.filter(|_| fields.len() <= MAX_FIELDS) {
        let quoted = text
            .strip_prefix('"')
            .and_then(|inside| inside.find('"'))
            .map_or(0, |length| length + 2);
        let end = find(&text[quoted..], separator).map(|at| quoted + at);
        let field = text[..end.unwrap_or(text.len())].trim().trim_matches('"');
        fields.extend(Some(field).filter(|field| !field.is_empty() || !fields.is_empty()));
        rest = end.map(|end| &text[end + separator.len()..]);
    }
    fields
}

/// Finds `separator` in `text`. A single byte is found by a plain scan, since fields are too short
/// to repay preparing a substring search.
fn find(text: &str, separator: &str) -> Option<usize> {
    match separator.as_bytes() {
        [single] => text.bytes().position(|byte| byte == *single),
        _ => text.find(separator),
    }
}

/// Fields that were one before they were split at the separator.
fn joined<'a>(fields: &[&'a str], separator: &str) -> Cow<'a, str> {
    if let [only] = fields {
        (*only).into()
    } else {
        fields.join(separator).into()
    }
}

/// The possible separators of a line. The run time is all digits and the percentage follows it, so
/// the separator is among the strings that stand between two digits.
fn candidates(written: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for between in written
        .split(|c: char| c.is_ascii_digit())
        .filter(|it| (1..=8).contains(&it.len()) && *it != ".")
    {
        let between = if between.len() > 1 {
            between.trim_matches('"')
        } else {
            between
        };
        if !between.is_empty() && !found.contains(&between) && found.len() < 16 {
            found.push(between);
        }
    }
    // A comma is the only one that may also be a decimal mark.
    found.sort_by_key(|it| *it == ",");
    found
}

fn from_fields<'a>(fields: &[&'a str], separator: &str) -> Option<Reading<'a>> {
    if !(5..=MAX_FIELDS).contains(&fields.len()) {
        return None;
    }

    let (mut reading, rest) = up_to_count(fields, separator)?;
    let (unit, rest) = rest
        .split_first()
        .filter(|(unit, _)| !unit.starts_with(|c: char| c.is_ascii_digit()))?;
    let (name, mut rest) = event(rest, separator)?;
    reading.unit = unit;
    reading.event = name;

    if let Some((cgroup, tail)) = rest
        .split_first()
        .filter(|(field, _)| !field.starts_with(|c: char| c.is_ascii_digit()))
    {
        // This is the text form, with tabs or single spaces.
        if *cgroup == "#" {
            return None;
        }
        if !cgroup.is_empty() {
            reading.in_cgroup(cgroup);
        }
        rest = tail;
    }

    if let Some(last) = rest.iter().take(2).position(|field| field.ends_with('%')) {
        reading.spread = spread(&rest[..=last]);
        rest = &rest[last + 1..];
    }

    let (run_time, rest) = rest
        .split_first()
        .filter(|(run_time, _)| is_number(run_time))?;
    let (running, _) = number(rest, separator).filter(|(running, _)| is_number(running))?;
    reading.run_time = run_time;
    reading.running = Some(running);
    reading.find_clock_unit(is_in_milliseconds);
    line::is_event(&reading.event).then_some(reading)
}

/// The number in a field such as `1.25%`, which a decimal comma may have split in two.
pub fn spread<'a>(fields: &[&str]) -> Option<Cow<'a, str>> {
    let percent = fields.join(".");
    let number = percent.strip_suffix('%')?.trim();
    is_number(number).then(|| number.to_owned().into())
}

/// Whether a clock without a unit is in milliseconds. A fraction shows that, but a spreadsheet
/// drops a fraction of 0. A clock in nanoseconds would be close to its own run time.
fn is_in_milliseconds(clock: &Reading) -> bool {
    let value = clock.value.parse::<f64>().ok();
    let run_time = clock.run_time.parse::<f64>().ok();
    has_fraction(&clock.value)
        || value
            .zip(run_time)
            .is_some_and(|(value, run_time)| value * 1e3 < run_time)
}

/// Reads the time, the scope and the count, and gives the fields after them.
pub fn up_to_count<'a, 'b>(
    fields: &'b [&'a str],
    separator: &str,
) -> Option<(Reading<'a>, &'b [&'a str])> {
    let mut reading = Reading {
        form: Form::Separated,
        sure: true,
        ..Reading::default()
    };
    let mut rest = fields;

    match rest {
        ["summary", tail @ ..] => rest = tail,
        [time, tail @ ..] if starts_with_time(rest, separator) => {
            reading.time = Some(line::time(time).or_else(|| time.parse().ok())?);
            rest = tail;
        }
        _ => {}
    }

    match rest {
        [cpu, tail @ ..] if line::is_cpu(cpu) => {
            reading.scope = Some((*cpu).into());
            reading.cpus = Some(1);
            rest = tail;
        }
        [scope, cpus, tail @ ..] if line::is_aggregate(scope) && cpus.parse::<u32>().is_ok() => {
            reading.scope = Some((*scope).into());
            reading.cpus = cpus.parse().ok();
            rest = tail;
        }
        [first, ..] if !is_value(first) => {
            let (thread, tail) =
                rest.split_at(rest.iter().position(|field| line::is_thread(field))? + 1);
            reading.scope = Some(joined(thread, separator));
            rest = tail;
        }
        _ => {}
    }

    let (value, rest) = number(rest, separator).filter(|(value, _)| is_value(value))?;
    reading.value = value;
    Some((reading, rest))
}

fn is_value(field: &str) -> bool {
    is_number(field) || line::is_no_count(field)
}

fn starts_with_time(fields: &[&str], separator: &str) -> bool {
    let [first, second, ..] = fields else {
        return false;
    };
    let fits = line::is_stamp(first)
        || line::is_cpu(second)
        || line::is_aggregate(second)
        || line::is_thread(second)
        || is_value(second);
    // With decimal commas and no interval, the first two fields are one count.
    is_number(first) && fits && !starts_with_halves(fields, separator)
}

/// The event's name, and the fields after it. A name with terms runs to its second slash.
pub fn event<'a, 'b>(
    fields: &'b [&'a str],
    separator: &str,
) -> Option<(Cow<'a, str>, &'b [&'a str])> {
    let mut slashes = 0;
    let last = fields.iter().position(|field| {
        slashes += field.matches('/').count();
        slashes != 1
    })?;
    let (name, rest) = fields.split_at(last + 1);
    Some((joined(name, separator), rest))
}

/// Whether the first two fields are the halves of a number with a decimal comma. It has two
/// decimals, or six in the clock of an older perf.
fn starts_with_halves(fields: &[&str], separator: &str) -> bool {
    let digits = |field: &str| !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_digit());
    let [whole, fraction, rest @ ..] = fields else {
        return false;
    };
    let is_clock = || rest.iter().take(2).any(|field| line::is_clock(field));
    separator == ","
        && (fraction.len() == 2 || (fraction.len() == 6 && is_clock()))
        && digits(whole)
        && digits(fraction)
}

/// The first field, joined with the second if they are the halves of a number with a decimal comma.
fn number<'a, 'b>(fields: &'b [&'a str], separator: &str) -> Option<(Cow<'a, str>, &'b [&'a str])> {
    match fields {
        [whole, fraction, rest @ ..] if starts_with_halves(fields, separator) => {
            Some((format!("{whole}.{fraction}").into(), rest))
        }
        [first, rest @ ..] => Some(((*first).into(), rest)),
        [] => None,
    }
}
