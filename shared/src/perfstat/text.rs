//! The human-readable form of `perf stat`'s output.

use std::borrow::Cow;
use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::line::{self, Line, Reading};
use super::numbers::{has_fraction, is_number};
use crate::counters::generic;

/// Units that may stand between a count and its event.
const UNITS: [&str; 12] = [
    "msec", "ns", "us", "ms", "s", "Joules", "MiB", "KiB", "KB", "MB", "Bytes", "C",
];
/// Units of perf's own metrics, which a wrapped line may have after a number.
const METRIC_UNITS: [&str; 5] = ["GHz", "K/sec", "M/sec", "G/sec", "IPC"];
/// The length of `scaled from 100.00%`, with room for padding.
const MAX_NOTE: usize = 28;

const HEADING: &str = "Performance counter stat";

// Every line is searched for these.
static HEADINGS: LazyLock<Finder> = LazyLock::new(|| Finder::new(HEADING));
static STARTED: LazyLock<Finder> = LazyLock::new(|| Finder::new("# started on "));
static COMMAND: LazyLock<Finder> = LazyLock::new(|| Finder::new("perf stat "));
static SECONDS: LazyLock<Finder> = LazyLock::new(|| Finder::new("seconds"));

/// The part of a line after which a new run begins.
pub struct Heading<'a> {
    /// What was counted, if this is perf's own heading and not a prompt.
    pub subject: Option<&'a str>,
    /// The number of runs of `-r`.
    pub repeats: Option<usize>,
    pub written: &'a str,
}

pub fn is_unit(word: &str) -> bool {
    UNITS.contains(&word)
}

fn strip_prefix_in_any_case<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    let (head, rest) = text.split_at_checked(start.len())?;
    head.eq_ignore_ascii_case(start).then_some(rest)
}

/// Where the heading of perf or simpleperf starts in a line. It may be glued to the line before.
pub fn heading_start(written: &str) -> Option<usize> {
    let trimmed = written.trim_start();
    let start = match strip_prefix_in_any_case(trimmed, HEADING) {
        Some(_) => written.len() - trimmed.len(),
        None => HEADINGS.find(written.as_bytes())?,
    };
    let rest = &written[start + HEADING.len()..];
    let is_heading = ["s for", "istics:", "istics,"]
        .iter()
        .any(|end| strip_prefix_in_any_case(rest, end).is_some());
    is_heading.then_some(start)
}

/// perf's heading, the comment that starts its file, or a prompt.
pub fn heading(written: &str) -> Option<Heading<'_>> {
    let Some(start) = heading_start(written) else {
        let is_comment = strip_prefix_in_any_case(written.trim_start(), "# started on ").is_some();
        let is_prompt = COMMAND.find(written.as_bytes()).is_some();
        let start = STARTED
            .find(written.as_bytes())
            .or((is_comment || is_prompt).then_some(0))?;
        return Some(Heading {
            subject: None,
            repeats: None,
            written: &written[start..],
        });
    };

    // Where a line's end was lost, counts follow the heading.
    let written = &written[start..];
    let length = written
        .rfind("': ")
        .map_or(written.len(), |at| at + "':".len());
    let written = &written[..length];

    let subject = strip_prefix_in_any_case(&written[HEADING.len()..], "s for").unwrap_or_default();
    let subject = subject.trim().trim_end_matches(':');
    let repeats = subject
        .strip_suffix(" runs)")
        .and_then(|rest| rest.rsplit_once('(')?.1.parse().ok());
    let quoted = subject
        .strip_prefix('\'')
        .map(|rest| rest.rsplit_once('\'').map_or(rest, |(inside, _)| inside));

    Some(Heading {
        subject: Some(quoted.unwrap_or(subject)),
        repeats,
        written,
    })
}

/// Whether a line holds the titles of the columns of `-I`.
pub fn is_titles(written: &str) -> bool {
    let mut words = written.split_whitespace();
    words.any(|word| word == "time") && words.any(|word| word == "counts")
}

/// One of the times at the end of a run.
pub fn closing_time(written: &str) -> Option<Line<'_>> {
    let (before, after) = written.split_at(SECONDS.find(written.as_bytes())?);
    if let Some(seconds) = before.trim_start().strip_prefix("Total test time") {
        let seconds = seconds.trim_matches([':', ',', ' ', '\t']);
        return is_number(seconds).then_some(Line::Elapsed(seconds, None));
    }

    let seconds = before
        .split("+-")
        .next()
        .map(str::trim)
        .filter(|seconds| is_number(seconds))?;
    match after.split_whitespace().nth(1)? {
        "time" => {
            let note = after
                .split_once('(')
                .and_then(|(_, note)| percent_in_note(note));
            Some(Line::Elapsed(seconds, note.and_then(spread)))
        }
        "user" => Some(Line::CpuTime("user_time", seconds)),
        "sys" => Some(Line::CpuTime("system_time", seconds)),
        _ => None,
    }
}

/// `[time] [scope [CPUs]] count [unit] event [cgroup] [# metric] [( +- spread )] [(running%)]`
pub fn reading(written: &str) -> Option<Reading<'_>> {
    let (mut reading, rest) = margins(written)?;
    let after = &written[line::offset(rest, written) + rest.len()..];

    let (scope, cpus, rest) = scope(rest)?;
    reading.scope = scope.map(Cow::from);
    reading.cpus = cpus;

    let (value, rest) = value(rest)?;
    reading.sure |= line::is_no_count(value);
    reading.value = value.into();

    // simpleperf puts a clock's unit right after the count, and older perfs after the event.
    let rest = without_arrow(rest);
    let name = rest.strip_prefix("(ms)").or(rest.strip_suffix("(msec)"));
    read_event(name.map_or(rest, str::trim), &mut reading)?;
    if name.is_some() {
        reading.unit = "msec";
        reading.sure = true;
    }
    reading.find_clock_unit(|clock| has_fraction(&clock.value));

    let is_sound = line::is_event(&reading.event)
        && !METRIC_UNITS.contains(&&*reading.event)
        && !holds_a_count(after);
    is_sound.then_some(reading)
}

/// Reads `[unit] event [cgroup]`.
fn read_event<'a>(text: &'a str, reading: &mut Reading<'a>) -> Option<()> {
    // Newer perfs write an uncore event as `NAME [pmu]`.
    let (text, pmu) = text.find(" [").map_or((text, ""), |at| text.split_at(at));
    let (unit, event, cgroup) = match text.split_whitespace().take(4).collect::<Vec<_>>()[..] {
        [event] => ("", event, None),
        [unit, event] if is_unit(unit) => (unit, event, None),
        [unit, event, cgroup] if is_unit(unit) => (unit, event, Some(cgroup)),
        // perf pads a name to 25 columns or more before a cgroup, and sets a unit just before the
        // name.
        [event, cgroup] if text.len() - cgroup.len() > 25 => ("", event, Some(cgroup)),
        [unit, event] if is_other_unit(unit) && event.contains(['/', '_', '.']) => {
            (unit, event, None)
        }
        _ => return None,
    };

    reading.unit = unit;
    reading.event = match event.strip_prefix("raw-") {
        // This is how simpleperf spells the events of Arm's tables.
        Some(name) => name.replace('-', "_").into(),
        None if pmu.is_empty() => event.into(),
        None => [event, pmu].concat().into(),
    };
    if let Some(cgroup) = cgroup {
        reading.in_cgroup(cgroup);
    }
    Some(())
}

/// Whether a word could be a unit that a PMU's driver or the catalog names, such as `64Bytes`.
fn is_other_unit(word: &str) -> bool {
    word.contains(char::is_alphabetic) && !generic::is_named(word)
}

/// `text` up to any arrow that someone has drawn to it.
fn without_arrow(text: &str) -> &str {
    text.split(['<', '←']).next().unwrap_or(text).trim_end()
}

/// Whether another count follows on the same line, as when two runs stand side by side. The running
/// share could then belong to either.
fn holds_a_count(metric: &str) -> bool {
    let words = || metric.split_whitespace().filter(|word| *word != "msec");
    words().zip(words().skip(1)).any(|(value, event)| {
        let name = event.split(':').next().unwrap_or(event);
        is_number(value)
            && (line::is_clock(name) || !has_fraction(value))
            && generic::is_named(name)
    })
}

/// An event's further metrics each get a line without a count, and its spread and its running share
/// then end the last of those.
pub fn add_later_notes<'a>(reading: &mut Reading<'a>, following: impl Iterator<Item = &'a str>) {
    let has_notes = |later: &Reading| later.running.is_some() || later.spread.is_some();
    if let Some(later) = following.map_while(further_metric).find(has_notes) {
        reading.running = later.running;
        reading.spread = later.spread;
    }
}

/// Whether a line has no count, but only a metric and perhaps a running share.
pub fn is_further_metric(written: &str) -> bool {
    written.contains('#') && further_metric(written).is_some()
}

/// If a line has no count, what its margins say.
fn further_metric(written: &str) -> Option<Reading<'_>> {
    let (reading, rest) = margins(written)?;
    let (first, after) = word(rest);
    let is_scope = line::is_cpu(rest)
        || line::is_thread(rest)
        || (line::is_aggregate(first) && is_number(after));
    (rest.is_empty() || is_scope).then_some(reading)
}

/// Whether a line is a count or a further metric, and has no running share.
pub fn lacks_share(written: &str) -> bool {
    let is_perfs = reading(written).is_some() || is_further_metric(written);
    is_perfs && !has_share(written)
}

/// Whether a line has a running share, a spread or a metric.
pub fn has_note(written: &str) -> bool {
    margins(written).is_some_and(|(reading, _)| reading.sure)
}

pub fn has_share(written: &str) -> bool {
    margins(written).is_some_and(|(reading, _)| reading.running.is_some())
}

/// The time at the start of a line and the running share at its end, and what stands between them
/// before any metric.
fn margins(written: &str) -> Option<(Reading<'_>, &str)> {
    let mut reading = Reading::default();
    let written = written.trim();
    let metric = metric_start(written);

    let mut end = metric.unwrap_or(written.len());

    for (at, _) in written.match_indices(['(', '[']) {
        let Some(percent) = percent_in_note(&written[at + 1..]) else {
            continue;
        };
        // perf gives a share two decimals. simpleperf gives it none, and always has a comment.
        let is_share = is_number(percent) && (has_fraction(percent) || metric.is_some());
        if is_share {
            reading.running = Some(percent.into());
            reading.is_unscaled = !has_fraction(percent);
        }
        if let Some(spread) = spread(percent) {
            reading.spread = Some(spread.into());
        }
        if is_share || percent.starts_with("+-") {
            end = end.min(at);
        }
    }

    reading.sure = end < written.len();
    let mut rest = written[..end].trim_end();

    let (first, after) = word(rest);
    if line::is_stamp(first) {
        reading.time = Some(line::time(first)?);
        reading.sure = true;
        rest = after;
    }
    Some((reading, rest))
}

/// The place of the `#` before a line's metric. A thread's name may hold one too.
fn metric_start(written: &str) -> Option<usize> {
    let mut marks = written.match_indices('#').map(|(at, _)| at).take(4);
    marks.find(|&at| {
        let follows_space = at == 0 || written[..at].ends_with([' ', '\t']);
        follows_space && !line::is_thread(word(&written[at..]).0)
    })
}

/// What stands before the `%` in a note that `text` starts inside of.
fn percent_in_note(text: &str) -> Option<&str> {
    let mut start = text.bytes().take(MAX_NOTE);
    let end = start.position(|byte| b")]".contains(&byte))?;
    let percent = text[..end].trim().strip_suffix('%')?;
    Some(percent.trim_start_matches("scaled from").trim())
}

/// The number in `+- 1.25`.
fn spread(percent: &str) -> Option<&str> {
    Some(percent.strip_prefix("+-")?.trim()).filter(|number| is_number(number))
}

fn word(text: &str) -> (&str, &str) {
    text.split_once([' ', '\t'])
        .map_or((text, &text[text.len()..]), |(word, rest)| {
            (word, rest.trim_start())
        })
}

/// The scope, its number of CPUs, and the rest of the line.
fn scope(text: &str) -> Option<(Option<&str>, Option<u32>, &str)> {
    let (first, rest) = word(text);
    if line::is_cpu(first) && value(rest).is_some() {
        return Some((Some(first), Some(1), rest));
    }
    if line::is_aggregate(first) {
        let (cpus, rest) = word(rest);
        if let (Ok(cpus), Some(_)) = (cpus.parse(), value(rest)) {
            return Some((Some(first), Some(cpus), rest));
        }
    }

    // A thread's name may hold spaces, and may start with a number.
    let mut ends = text
        .match_indices([' ', '\t'])
        .map(|(at, _)| at)
        .take_while(|&at| at < 64);
    let is_thread_end =
        |&end: &usize| line::is_thread(&text[..end]) && value(text[end..].trim_start()).is_some();
    match ends.find(is_thread_end) {
        Some(end) => Some((Some(&text[..end]), None, text[end..].trim_start())),
        None => Some((None, None, text)),
    }
}

/// The count at the start of `text`, and the rest. A single space before a digit is a thousands
/// separator.
fn value(text: &str) -> Option<(&str, &str)> {
    let end = if text.starts_with('<') {
        text.find('>')? + 1
    } else {
        let ends_it = |&(at, mark): &(usize, &str)| {
            mark != " " || !text[at + 1..].starts_with(|c: char| c.is_ascii_digit())
        };
        text.match_indices([' ', '\t', '(']).find(ends_it)?.0
    };
    let (value, rest) = text.split_at(end);
    (is_number(value) || line::is_no_count(value)).then(|| (value, rest.trim_start()))
}
