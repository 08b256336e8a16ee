//! `perf stat`'s form for people.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::line::{self, Line, Reading};
use super::numbers::is_number;

/// Units that may stand between a count and its event.
const UNITS: [&str; 12] = [
    "msec", "ns", "us", "ms", "s", "Joules", "MiB", "KiB", "KB", "MB", "Bytes", "C",
];

// Every line is searched for these.
static COMMAND: LazyLock<Finder> = LazyLock::new(|| Finder::new("perf stat "));
static SECONDS: LazyLock<Finder> = LazyLock::new(|| Finder::new(" seconds "));

/// A line after which a new run begins: perf's heading, which has a subject, or a prompt.
pub fn heading(written: &str) -> Option<Option<&str>> {
    let line = written.trim();
    let starts = |start: &str| {
        line.get(..start.len())
            .filter(|it| it.eq_ignore_ascii_case(start))
            .map(|_| &line[start.len()..])
    };
    if let Some(subject) = starts("Performance counter stats for ") {
        let subject = subject.trim_end_matches(':');
        let quoted = subject
            .strip_prefix('\'')
            .and_then(|rest| rest.rsplit_once('\''));
        return Some(Some(quoted.map_or(subject, |(inside, _)| inside)));
    }
    (starts("# started on ").is_some() || COMMAND.find(line.as_bytes()).is_some()).then_some(None)
}

/// One of the times at the end of a run.
pub fn closing_time(written: &str) -> Option<Line<'_>> {
    let (before, after) = written.split_at(SECONDS.find(written.as_bytes())?);
    let seconds = before
        .split(" +-")
        .next()
        .map(str::trim)
        .filter(|seconds| is_number(seconds))?;
    match after.split_whitespace().nth(1)? {
        "time" => Some(Line::Elapsed(seconds)),
        "user" => Some(Line::CpuTime("user_time", seconds)),
        "sys" => Some(Line::CpuTime("system_time", seconds)),
        _ => None,
    }
}

/// `[time] [scope [CPUs]] count [unit] event [cgroup] [# metric] [( +- spread )] [(running%)]`
pub fn reading(written: &str) -> Option<Reading<'_>> {
    let (mut reading, rest) = margins(written)?;
    let (scope, cpus, rest) = scope(rest)?;
    (reading.scope, reading.cpus) = (scope.map(Cow::from), cpus);
    let (value, rest) = value(rest)?;
    reading.sure |= line::is_no_count(value);
    reading.value = value.into();

    // Newer perfs write an uncore event as `NAME [pmu]`.
    let (rest, pmu) = rest.find(" [").map_or((rest, ""), |at| rest.split_at(at));
    let (unit, event, cgroup) = match rest.split_whitespace().take(4).collect::<Vec<_>>()[..] {
        [event] => ("", event, None),
        [unit, event] if UNITS.contains(&unit) => (unit, event, None),
        [unit, event, cgroup] if UNITS.contains(&unit) => (unit, event, Some(cgroup)),
        // perf pads a name to 25 columns or more before a cgroup, and sets a unit just before the
        // name.
        [event, cgroup] if rest.len() - cgroup.len() > 25 => ("", event, Some(cgroup)),
        [unit, event] if event.contains(['/', '_', '.']) => (unit, event, None),
        _ => return None,
    };
    (reading.unit, reading.event) = (
        unit,
        if pmu.is_empty() {
            event.into()
        } else {
            [event, pmu].concat().into()
        },
    );
    cgroup.inspect(|cgroup| reading.in_cgroup(cgroup));
    line::is_event(&reading.event).then_some(reading)
}

/// An event's further metrics each get a line without a count, and its running share then ends the
/// last of those.
pub fn later_share<'a>(following: impl Iterator<Item = &'a str>) -> Option<Cow<'a, str>> {
    let further_metric = |written: &'a str| {
        let (reading, rest) = margins(written)?;
        let (first, after) = word(rest);
        let is_scope = line::is_cpu(rest)
            || line::is_thread(rest)
            || (line::is_aggregate(first) && is_number(after));
        (rest.is_empty() || rest.starts_with('#') || is_scope).then_some(reading.running)
    };
    following.map_while(further_metric).flatten().next()
}

/// The time at the start of a line and the running share at its end, and what stands between them
/// before any metric.
fn margins(written: &str) -> Option<(Reading<'_>, &str)> {
    let mut reading = Reading::default();
    let mut rest = written.trim();
    while let Some((before, note)) = rest.strip_suffix(')').and_then(|it| it.rsplit_once('(')) {
        let Some(share) = note.trim().strip_suffix('%') else {
            break;
        };
        if is_number(share) {
            reading.running = Some(share.into());
        }
        (rest, reading.sure) = (before.trim_end(), true);
    }
    if let Some((before, _)) = rest.split_once(" #") {
        (rest, reading.sure) = (before.trim_end(), true);
    }

    let (first, after) = word(rest);
    if line::is_stamp(first) {
        (reading.time, rest, reading.sure) = (Some(line::time(first)?), after, true);
    }
    Some((reading, rest))
}

fn word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t'])
        .map_or((text, ""), |(word, rest)| (word, rest.trim_start()))
}

/// The scope, its number of CPUs, and the rest of the line.
fn scope(text: &str) -> Option<(Option<&str>, Option<u32>, &str)> {
    let (first, rest) = word(text);
    if line::is_cpu(first) {
        return Some((Some(first), Some(1), rest));
    }
    if line::is_aggregate(first) {
        let (cpus, rest) = word(rest);
        return Some((Some(first), Some(cpus.parse().ok()?), rest));
    }
    if !line::is_thread(first) && value(text).is_some() {
        return Some((None, None, text));
    }
    // A thread's name may hold spaces, and has at most 15 bytes.
    let mut ends = text
        .match_indices(' ')
        .map(|(at, _)| at)
        .take_while(|&at| at < 64);
    let end = ends
        .find(|&end| line::is_thread(&text[..end]) && value(text[end..].trim_start()).is_some())?;
    Some((Some(&text[..end]), None, text[end..].trim_start()))
}

/// The count at the start of `text`, and the rest. A single space before a digit is a thousands
/// separator.
fn value(text: &str) -> Option<(&str, &str)> {
    let end = if text.starts_with('<') {
        text.find('>')? + 1
    } else {
        let ends_it =
            |(at, _): &(usize, &str)| !text[at + 1..].starts_with(|c: char| c.is_ascii_digit());
        text.match_indices([' ', '\t']).find(ends_it)?.0
    };
    let (value, rest) = text.split_at(end);
    (is_number(value) || line::is_no_count(value)).then(|| (value, rest.trim_start()))
}
