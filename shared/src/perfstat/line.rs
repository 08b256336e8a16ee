//! What one line of `perf stat` says, in any of its forms. Numbers stay text until the decimal mark
//! is known.

use std::borrow::Cow;

/// The limit on a line's length. perf prints no longer line.
pub const MAX_LENGTH: usize = 4096;

pub enum Line<'a> {
    Reading(Reading<'a>),
    /// The seconds that the run took, and the percentage of their spread.
    Elapsed(&'a str, Option<&'a str>),
    /// The event that stands for user or system time, and its seconds.
    CpuTime(&'static str, &'a str),
    /// The titles of the columns of `-I`.
    Titles,
    /// A further metric of the count before it, in `-x`.
    Metric,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Text,
    Separated,
    /// The `-x` of older perfs, which ends with the event.
    Short,
    Json,
}

#[derive(Default)]
pub struct Reading<'a> {
    pub form: Form,
    pub time: Option<f64>,
    pub scope: Option<Cow<'a, str>>,
    pub cpus: Option<u32>,
    /// A number, `<not counted>` or `<not supported>`.
    pub value: Cow<'a, str>,
    pub unit: &'a str,
    pub event: Cow<'a, str>,
    /// The percentage of the time that it ran.
    pub running: Option<Cow<'a, str>>,
    /// The percentage after `+-`, if the value is the mean of several repeats.
    pub spread: Option<Cow<'a, str>>,
    /// The nanoseconds that the event ran. This is empty in the forms that do not print it.
    pub run_time: &'a str,
    /// Whether the value covers only the time that the event ran, as simpleperf's does.
    pub is_unscaled: bool,
    /// Whether the line has marks that only perf would print.
    pub sure: bool,
}

impl Line<'_> {
    /// A count's form, and whether it has a time.
    pub fn shape(&self) -> Option<(Form, bool)> {
        if let Line::Reading(reading) = self {
            Some((reading.form, reading.time.is_some()))
        } else {
            None
        }
    }

    pub fn is_sure(&self) -> bool {
        matches!(
            self,
            Line::Reading(Reading { sure: true, .. }) | Line::Elapsed(..)
        )
    }
}

impl<'a> Reading<'a> {
    /// Gives a clock its unit, however an older perf wrote that. Some perfs print a clock with no
    /// unit in milliseconds, and others in nanoseconds: `is_milliseconds` decides.
    pub fn find_clock_unit(&mut self, is_milliseconds: impl Fn(&Self) -> bool) {
        if !self.unit.is_empty() || !is_clock(&self.event) {
            return;
        }
        let suffix = [" (msec)", "-msecs"]
            .into_iter()
            .find(|suffix| self.event.contains(suffix));
        if let Some(suffix) = suffix {
            self.event = self.event.replace(suffix, "").into();
        }
        if suffix.is_some() || is_milliseconds(self) {
            self.unit = "msec";
        }
    }

    /// Puts it in the scope of a cgroup.
    pub fn in_cgroup(&mut self, cgroup: &'a str) {
        self.scope = Some(
            self.scope
                .take()
                .map_or(cgroup.into(), |scope| format!("{scope} {cgroup}").into()),
        );
    }
}

/// Whether an event counts CPU time.
pub fn is_clock(event: &str) -> bool {
    ["task-clock", "cpu-clock"].iter().any(|clock| {
        event
            .get(..clock.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(clock))
    })
}

/// Whether a field stands where a number would.
pub fn is_no_count(field: &str) -> bool {
    ["<not counted>", "<not supported>"]
        .iter()
        .any(|mark| mark.eq_ignore_ascii_case(field))
}

/// The seconds in an interval's stamp. perf writes these with a point in every locale, and a
/// spreadsheet may not.
pub fn time(field: &str) -> Option<f64> {
    let (whole, fraction) = field.trim().split_once(['.', ','])?;
    let digits = |part: &str| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit());
    (digits(whole) && digits(fraction)).then(|| {
        field
            .trim()
            .parse()
            .or_else(|_| [whole, ".", fraction].concat().parse())
            .ok()
    })?
}

/// Whether a field is surely an interval's stamp: it has nine decimals, and no count has.
pub fn is_stamp(field: &str) -> bool {
    field
        .rsplit_once('.')
        .is_some_and(|(_, fraction)| fraction.len() == 9)
}

/// A line without what the program had begun it with, such as the dots of its progress. perf's part
/// starts with an object, or with a stamp whose seconds are padded to six places.
pub fn without_progress(written: &str) -> &str {
    let is_stamp_at = |start: usize| {
        let Some(([seconds @ .., b'.'], rest)) =
            written.as_bytes()[start..].split_first_chunk::<7>()
        else {
            return false;
        };
        let digits = |bytes: &[u8]| {
            bytes
                .iter()
                .take_while(|byte| byte.is_ascii_digit())
                .count()
        };
        let whole = seconds.trim_ascii_start();
        (1..6).contains(&whole.len()) && digits(whole) == whole.len() && digits(rest) == 9
    };

    let mut stamps =
        memchr::memchr_iter(b'.', written.as_bytes()).filter_map(|point| point.checked_sub(6));
    let start = stamps
        .find(|&start| is_stamp_at(start))
        .filter(|&start| start == 0 || !written.contains("{\""));
    &written[start.or_else(|| written.find("{\"interval\"")).unwrap_or(0)..]
}

/// Whether a field names several CPUs (`S0`, `S0-D0-C1`, `N1`), so that their number follows it.
pub fn is_aggregate(field: &str) -> bool {
    let part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic())
            && part.ends_with(|c: char| c.is_ascii_digit())
    };
    let mut letters = field.chars();
    matches!(letters.next(), Some('S' | 'N' | 's' | 'n'))
        && letters.next().is_some_and(|c| c.is_ascii_digit())
        && field.split('-').all(part)
}

/// Whether a field names one CPU.
pub fn is_cpu(field: &str) -> bool {
    field
        .get(..3)
        .is_some_and(|start| start.eq_ignore_ascii_case("CPU"))
        && field[3..].parse::<u32>().is_ok()
}

/// Whether a field could be a thread, which perf writes as its name, a dash and its id.
pub fn is_thread(field: &str) -> bool {
    field
        .rsplit_once('-')
        .is_some_and(|(name, id)| !name.is_empty() && id.parse::<u32>().is_ok())
        && field.parse::<f64>().is_err()
}

/// Whether a field could be an event's name.
pub fn is_event(field: &str) -> bool {
    let allowed = |c: u8| c.is_ascii_alphanumeric() || b"_-.,:/=?@ []{}".contains(&c);
    field.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && field.bytes().all(allowed)
        && !field.ends_with([':', '.', ','])
}

/// The lines of `text`, whichever way they end.
pub fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split('\n')
        .flat_map(|line| line.trim_end_matches('\r').split('\r'))
}

/// Where `part` is in `text`, of which it is a part.
pub fn offset(part: &str, text: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}
