//! `perf stat -j`: one object a line.
//!
//! This is not read as JSON because often it is none: perf leaves commas before the closing brace,
//! writes decimal commas in bare numbers, and escapes nothing.

use std::borrow::Cow;

use super::line::{self, Form, Reading};
use super::numbers::is_number;

pub fn reading(written: &str) -> Option<Reading<'_>> {
    let object = written.trim().strip_prefix('{')?;
    let value = field(object, "counter-value")
        .filter(|value| is_number(value) || line::is_no_count(value))?;
    let cpu = field(object, "cpu").map(|cpu| Cow::from(format!("CPU{cpu}")));
    let scope = [
        "core", "cache", "cluster", "die", "socket", "node", "thread",
    ]
    .iter()
    .find_map(|key| field(object, key));
    let cpus = field(object, "aggregate-number")
        .or(field(object, "counters"))
        .and_then(|cpus| cpus.parse().ok());

    let mut reading = Reading {
        form: Form::Json,
        time: field(object, "interval").and_then(line::time),
        cpus: cpus.or(cpu.as_ref().map(|_| 1)),
        scope: cpu.or(scope.map(Cow::from)),
        value: value.into(),
        unit: field(object, "unit").unwrap_or_default(),
        event: field(object, "event")?.into(),
        running: field(object, "pcnt-running").map(Cow::from),
        spread: field(object, "variance").map(Cow::from),
        run_time: field(object, "event-runtime").unwrap_or_default(),
        is_unscaled: false,
        sure: true,
    };
    if let Some(cgroup) = field(object, "cgroup").filter(|cgroup| !cgroup.is_empty()) {
        reading.in_cgroup(cgroup);
    }
    Some(reading)
}

/// The text of a key's value, without quotes.
fn field<'a>(object: &'a str, key: &str) -> Option<&'a str> {
    let after_key = |(at, _): (usize, &str)| {
        let rest = object[at + key.len()..]
            .strip_prefix('"')
            .filter(|_| object[..at].ends_with('"'))?;
        rest.trim_start().strip_prefix(':')
    };
    let rest = object.match_indices(key).find_map(after_key)?.trim_start();
    match rest.strip_prefix('"') {
        Some(quoted) => Some(quoted.split_once('"')?.0),
        None => rest
            .split(|c: char| !c.is_ascii_digit() && !".,".contains(c))
            .next()
            .map(|it| it.trim_end_matches(',')),
    }
}
