//! Numbers as any locale writes them.

use super::StatError;
use super::line::{Form, Line};

/// What locales put between thousands, besides a point or a comma. The last is a byte that was not UTF-8.
const GROUP_MARKS: [char; 8] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’', '٬', '\u{fffd}'];

/// Whether `text` is digits with marks between them.
pub fn is_number(text: &str) -> bool {
    let digit = |c: char| c.is_ascii_digit();
    text.starts_with(digit)
        && text.ends_with(digit)
        && text.chars().all(|c| digit(c) || ".,".contains(c) || GROUP_MARKS.contains(&c))
}

/// The mark between a number's whole part and its fraction.
#[derive(Clone, Copy, PartialEq)]
pub struct Decimal(char);

impl Decimal {
    /// The mark that the first unambiguous number in the text form of `lines` has.
    pub fn shown_by<'a>(mut lines: impl Iterator<Item = &'a Line>) -> Option<Self> {
        lines.find_map(|line| match line {
            Line::Reading(reading) if reading.form == Form::Text => {
                Self::of(&reading.value).or_else(|| Self::of(reading.running.as_ref()?))
            }
            Line::Elapsed(seconds) | Line::CpuTime(_, seconds) => Self::of(seconds),
            _ => None,
        })
    }

    /// `None` for `1,234`, `1.234` and `1234`.
    fn of(number: &str) -> Option<Self> {
        let at = number.rfind(['.', ','])?;
        let (whole, mark, rest) = (&number[..at], char::from(number.as_bytes()[at]), &number[at + 1..]);
        if whole.contains(mark) {
            return Some(Decimal(if mark == '.' { ',' } else { '.' }));
        }
        (rest.len() != 3 || whole.len() > 3 || whole == "0" || !whole.bytes().all(|byte| byte.is_ascii_digit()))
            .then_some(Decimal(mark))
    }
}

/// Reads the numbers of one run.
pub struct Numbers(pub Option<Decimal>);

/// What is known of a number besides its digits.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// perf groups its thousands, and gives it no fraction: a count without a unit, in the text form.
    Whole,
    /// perf groups its thousands, and it may have a fraction.
    Grouped,
    /// perf does not group its thousands, so any mark is the decimal one.
    Ungrouped,
}

impl Numbers {
    pub fn read(&self, text: &str, kind: Kind, line: usize) -> Result<f64, StatError> {
        let marks = text.matches(['.', ',']).count();
        let decimal = match Decimal::of(text).or(self.0) {
            _ if marks == 0 => '.',
            _ if kind == Kind::Ungrouped && marks == 1 => {
                if text.contains(',') {
                    ','
                } else {
                    '.'
                }
            }
            Some(Decimal(mark)) if kind != Kind::Whole || Decimal::of(text).is_some() => mark,
            _ if kind == Kind::Whole => {
                if text.contains(',') {
                    '.'
                } else {
                    ','
                }
            }
            _ => return Err(StatError::AmbiguousNumber { line, number: text.into() }),
        };
        let (whole, fraction) = text.split_once(decimal).unwrap_or((text, "0"));
        // India groups by two, and some of East Asia by four.
        let is_group = |group: &str| (2..=4).contains(&group.len());
        let sound = whole.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).skip(1).all(is_group);
        let digits: String = whole.chars().filter(char::is_ascii_digit).collect();
        let value = format!("{digits}.{fraction}").parse().ok().filter(|value: &f64| sound && value.is_finite());
        value.ok_or_else(|| StatError::BadNumber { line, number: text.into(), decimal })
    }
}
