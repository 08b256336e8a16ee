//! Numbers as any locale writes them.

use super::StatError;
use super::line::{Form, Line};

/// What locales put between thousands, besides a point or a comma. The last is a byte that was not
/// UTF-8.
const GROUP_MARKS: [char; 8] = [
    ' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '٬', '\u{fffd}',
];

/// Whether `text` is digits with marks between them.
pub fn is_number(text: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    text.starts_with(digit)
        && text.ends_with(digit)
        && text
            .chars()
            .all(|c| digit(c) || ".,".contains(c) || GROUP_MARKS.contains(&c))
}

/// Whether a number surely has a fraction. `1,234` and `1.234` may not.
pub fn has_fraction(number: &str) -> bool {
    Decimal::of(number).is_some_and(|Decimal(mark)| number.contains(mark))
}

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, PartialEq)]
pub struct Decimal(char);

impl Decimal {
    /// The decimal mark of a line in the text form, if one of its numbers shows it.
    pub fn shown_by(line: &Line) -> Option<Self> {
        match line {
            Line::Reading(reading) if reading.form == Form::Text => {
                Self::of(&reading.value).or_else(|| Self::of(reading.running.as_ref()?))
            }
            Line::Reading(_) | Line::Titles | Line::Metric => None,
            Line::Elapsed(seconds, _) | Line::CpuTime(_, seconds) => Self::of(seconds),
        }
    }

    /// The decimal mark that `number` shows. It is `None` for `1,234`, `1.234` and `1234`, which
    /// are ambiguous.
    fn of(number: &str) -> Option<Self> {
        let at = number.rfind(['.', ','])?;
        let whole = &number[..at];
        let mark = char::from(number.as_bytes()[at]);
        let rest = &number[at + 1..];
        if whole.contains(mark) {
            return Some(Decimal(if mark == '.' { ',' } else { '.' }));
        }
        (rest.len() != 3
            || whole.len() > 3
            || whole == "0"
            || !whole.bytes().all(|byte| byte.is_ascii_digit()))
        .then_some(Decimal(mark))
    }
}

/// What is known of a number besides its digits.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// perf groups its thousands, and gives it no fraction: a count without a unit, in the text
    /// form.
    Whole,
    /// perf groups its thousands, and it may have a fraction.
    Grouped,
    /// perf does not group its thousands, so any mark is the decimal one.
    Ungrouped,
}

/// The value of `text`, which stands in `line`. `around` gives the mark of the lines around it, and
/// is rarely needed.
pub fn read(
    text: &str,
    kind: Kind,
    around: impl Fn() -> Option<Decimal>,
    line: usize,
) -> Result<f64, StatError> {
    let is_plain = text
        .bytes()
        .all(|byte| byte.is_ascii_digit() || (byte == b'.' && kind == Kind::Ungrouped));
    if let Some(value) = is_plain
        .then(|| text.parse().ok())
        .flatten()
        .filter(|value: &f64| value.is_finite())
    {
        return Ok(value);
    }

    let marks = text.matches(['.', ',']).count();
    let has_comma = text.contains(',');
    let decimal = match (kind, Decimal::of(text)) {
        _ if marks == 0 => '.',
        (Kind::Ungrouped, _) if marks == 1 && has_comma => ',',
        (Kind::Ungrouped, _) if marks == 1 => '.',
        (_, Some(Decimal(mark))) => mark,
        (Kind::Whole, None) if has_comma => '.',
        (Kind::Whole, None) => ',',
        (_, None) => {
            around()
                .ok_or_else(|| StatError::AmbiguousNumber {
                    line,
                    number: text.into(),
                })?
                .0
        }
    };

    let (whole, fraction) = text.split_once(decimal).unwrap_or((text, "0"));
    // India groups by two, and some of East Asia by four.
    let is_group = |group: &str| (2..=4).contains(&group.len());
    let sound = whole
        .split(|c: char| !c.is_ascii_digit())
        .filter(|group| !group.is_empty())
        .skip(1)
        .all(is_group);
    let digits: String = whole
        .chars()
        .filter(char::is_ascii_digit)
        .chain(['.'])
        .chain(fraction.chars())
        .collect();
    let value = digits
        .parse()
        .ok()
        .filter(|value: &f64| sound && value.is_finite());

    value.ok_or_else(|| StatError::BadNumber {
        line,
        number: text.into(),
        decimal,
    })
}
