//! `perf stat -x`: `[time] [scope [CPUs]] count unit event [cgroup] [spread%] run-time running% [metric unit]`.
//!
//! perf quotes nothing, so the separator may also be in an event's name and, as a decimal comma, in a number.

use super::line::{self, Form, Reading};
use super::numbers::is_number;

/// Reads a line. `separator` is that of the line before, and is replaced if this line has another.
pub fn reading(written: &str, separator: &mut Option<String>) -> Option<Reading> {
    if let Some(reading) = separator.as_ref().and_then(|known| with_separator(written, known)) {
        return Some(reading);
    }
    let (found, reading) = candidates(written).into_iter().find_map(|it| Some((it, with_separator(written, it)?)))?;
    *separator = Some(found.into());
    Some(reading)
}

/// The run time is all digits and the percentage follows it, so the separator is among what stands between two digits.
fn candidates(written: &str) -> Vec<&str> {
    let mut found = Vec::new();
    for between in written.split(|c: char| c.is_ascii_digit()).filter(|it| (1..=8).contains(&it.len()) && *it != ".") {
        let between = if between.len() > 1 { between.trim_matches('"') } else { between };
        if !between.is_empty() && !found.contains(&between) && found.len() < 16 {
            found.push(between);
        }
    }
    // A comma is the only one that may also be a decimal mark.
    found.sort_by_key(|it| *it == ",");
    found
}

fn with_separator(written: &str, separator: &str) -> Option<Reading> {
    // A spreadsheet quotes the fields that hold the separator. Those are joined again below, as perf's are.
    let fields: Vec<&str> =
        written.trim_start_matches(' ').split(separator).map(|field| field.trim().trim_matches('"')).collect();
    if fields.len() < 5 || fields.len() > 64 {
        return None;
    }
    let is_value = |field: &str| is_number(field) || line::is_no_count(field);
    let mut reading = Reading { form: Form::Separated, sure: true, ..Reading::default() };
    let mut rest = &fields[..];
    if rest[0] == "summary" {
        rest = &rest[1..];
    } else if is_number(rest[0])
        && (line::is_cpu(rest[1]) || line::is_aggregate(rest[1]) || line::is_thread(rest[1]) || is_value(rest[1]))
    {
        // With decimal commas and no interval, the first two fields are one count, and a unit follows.
        let is_split_count = separator == "," && rest[1].len() == 2 && !rest[0].contains('.');
        if !is_split_count {
            (reading.time, rest) = (Some(line::time(rest[0]).or(rest[0].parse().ok())?), &rest[1..]);
        }
    }
    match rest {
        [cpu, tail @ ..] if line::is_cpu(cpu) => {
            (reading.scope, reading.cpus, rest) = (Some((*cpu).into()), Some(1), tail)
        }
        [scope, cpus, tail @ ..] if line::is_aggregate(scope) => {
            (reading.scope, reading.cpus, rest) = (Some((*scope).into()), Some(cpus.parse().ok()?), tail);
        }
        [first, ..] if !is_value(first) => {
            let (thread, tail) = rest.split_at(rest.iter().position(|field| line::is_thread(field))? + 1);
            (reading.scope, rest) = (Some(thread.join(separator)), tail);
        }
        _ => {}
    }

    let (value, rest) = number(rest, separator).filter(|(value, _)| is_value(value))?;
    let (unit, rest) = rest.split_first().filter(|(unit, _)| !unit.starts_with(|c: char| c.is_ascii_digit()))?;
    // A name with terms runs to its second slash.
    let length =
        (1..=rest.len()).find(|&length| rest[..length].iter().map(|it| it.matches('/').count()).sum::<usize>() != 1)?;
    let (event, mut rest) = rest.split_at(length);
    (reading.value, reading.unit, reading.event) = (value, (*unit).into(), event.join(separator));
    if let Some((cgroup, tail)) =
        rest.split_first().filter(|(field, _)| !field.starts_with(|c: char| c.is_ascii_digit()))
    {
        if !cgroup.is_empty() {
            reading.in_cgroup(cgroup);
        }
        rest = tail;
    }
    if let Some(spread) = rest.iter().take(2).position(|field| field.ends_with('%')) {
        rest = &rest[spread + 1..];
    }
    let (_, rest) = rest.split_first().filter(|(run_time, _)| is_number(run_time))?;
    let (running, _) = number(rest, separator).filter(|(running, _)| is_number(running))?;
    reading.running = Some(running);
    line::is_event(&reading.event).then_some(reading)
}

/// The first field, joined with the second if they are the halves of a number with a decimal comma.
fn number<'a>(fields: &'a [&'a str], separator: &str) -> Option<(String, &'a [&'a str])> {
    let digits = |field: &str| !field.is_empty() && field.bytes().all(|byte| byte.is_ascii_digit());
    match fields {
        [whole, fraction, rest @ ..]
            if separator == "," && digits(whole) && digits(fraction) && fraction.len() == 2 =>
        {
            Some((format!("{whole}.{fraction}"), rest))
        }
        [first, rest @ ..] => Some(((*first).into(), rest)),
        [] => None,
    }
}
