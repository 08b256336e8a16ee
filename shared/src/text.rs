//! How numbers and users' text are written, the same in the terminal and in the page.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::collections::BTreeSet;

/// Stands for a value that is not known.
pub const UNKNOWN: &str = "–";

/// `1234567` as `1,234,567`.
pub fn thousands(number: u64) -> String {
    group_digits(&number.to_string())
}

fn group_digits(digits: &str) -> String {
    let mut out = String::with_capacity(digits.len() * 4 / 3);
    for (at, digit) in digits.chars().enumerate() {
        if at > 0 && (digits.len() - at).is_multiple_of(3) {
            out.push(',');
        }
        out.push(digit);
    }
    out
}

/// A measured value with at least three significant digits, so that a small value never reads as 0.
pub fn number(value: f64) -> String {
    let size = value.abs();
    if !value.is_finite() {
        UNKNOWN.into()
    } else if size >= 1e21 || (size < 1e-4 && size > 0.0) {
        format!("{value:.2e}")
    } else if size >= 1000.0 || size.fract() == 0.0 {
        format!(
            "{}{}",
            if value < 0.0 { "-" } else { "" },
            group_digits(&format!("{size:.0}"))
        )
    } else {
        let decimals = (2.0 - size.log10().floor()).max(1.0) as usize;
        format!("{value:.decimals$}")
    }
}

/// `2.5G`, for an axis.
pub fn brief(value: f64) -> String {
    let power = (value.abs().max(1.0).log10() / 3.0).floor().min(5.0);
    precise(value / 1000f64.powf(power)) + ["", "k", "M", "G", "T", "P"][power as usize]
}

/// A result that may be unknown. An estimate gets a `~`.
pub fn measured(value: Option<f64>, estimate: bool) -> String {
    measured_as(value, estimate, number)
}

/// As [`measured`], with the number written by `format`.
pub fn measured_as(value: Option<f64>, estimate: bool, format: fn(f64) -> String) -> String {
    match value.map(format) {
        None => UNKNOWN.into(),
        // Right before a sign, it would pass for one.
        Some(text) if estimate && text.starts_with(['+', '-']) => format!("~ {text}"),
        Some(text) if estimate => format!("~{text}"),
        Some(text) => text,
    }
}

/// A difference, with its sign.
pub fn signed(value: f64) -> String {
    format!("{}{}", if value > 0.0 { "+" } else { "" }, number(value))
}

/// A relative change as `+12.3%`.
pub fn signed_percent(change: f64) -> String {
    signed(change * 100.0) + "%"
}

/// A number that a user typed, with a decimal point or comma. `1,000` could be either, and is
/// `None`.
pub fn typed_number(typed: &str) -> Option<f64> {
    let typed = typed.trim();
    let may_be_grouped = typed
        .split_once(',')
        .is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0");
    typed
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite() && !may_be_grouped)
}

/// A number inside a calculation, with digits enough to check the result: whole ones in full,
/// others to six.
pub fn precise(value: f64) -> String {
    if value.fract() == 0.0 || !(1e-4..1e5).contains(&value.abs()) {
        return number(value);
    }
    let decimals = (5.0 - value.abs().log10().floor()) as usize;
    format!("{value:.decimals$}")
        .trim_end_matches('0')
        .trim_end_matches('.')
        .into()
}

/// A share from 0 to 1 as `12.3%`. Only none reads `0.0%`, and only all reads `100.0%`.
pub fn percent(share: f64) -> String {
    match share {
        share if !share.is_finite() => UNKNOWN.into(),
        share if share > 0.0 && share < 0.0005 => "<0.1%".into(),
        share if (0.9995..1.0).contains(&share) => ">99.9%".into(),
        share => format!("{:.1}%", share * 100.0),
    }
}

/// The standard error of a mean, as a share of it: `± 1.25%`. Only none reads `± 0.00%`.
pub fn spread(share: f64) -> String {
    let least = if share > 0.0 { 0.01 } else { 0.0 };
    format!("± {:.2}%", (share * 100.0).max(least))
}

/// A size in binary units: `3.74 MiB`.
pub fn bytes(size: u64) -> String {
    let power = (size.max(1).ilog2() / 10).min(4);
    let unit = ["B", "KiB", "MiB", "GiB", "TiB"][power as usize];
    format!(
        "{} {unit}",
        number(size as f64 / (1u64 << (10 * power)) as f64)
    )
}

/// `1 event`, `1,200 events`, for nouns whose plural adds an `s`.
pub fn counted(count: usize, noun: &str) -> String {
    format!(
        "{} {noun}{}",
        thousands(count as u64),
        if count == 1 { "" } else { "s" }
    )
}

/// A message that was written to follow `warning:`, as a sentence.
pub fn sentence(message: &str) -> String {
    let (first, rest) = message.split_at_checked(1).unwrap_or(("", message));
    format!("{}{}.", first.to_uppercase(), rest.trim_end_matches('.'))
}

/// The text of a file: UTF-8, or what its byte order mark says.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The order of two names, ignoring ASCII case.
pub fn order(a: &str, b: &str) -> Ordering {
    a.bytes()
        .map(|byte| byte.to_ascii_lowercase())
        .cmp(b.bytes().map(|byte| byte.to_ascii_lowercase()))
}

/// Up to three of `names` that `typed` could be a slip for, the likeliest first.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    let typed = typed.to_ascii_lowercase();
    let max_distance = (typed.len() / 3).clamp(1, 6);
    let plausible = names
        .into_iter()
        .filter(|name| name.len().abs_diff(typed.len()) <= max_distance);
    let scored = plausible.map(|name| {
        (
            strsim::osa_distance(&typed, &name.to_ascii_lowercase()),
            name,
        )
    });
    let close: BTreeSet<_> = scored
        .filter(|(distance, _)| *distance <= max_distance)
        .collect();
    close.into_iter().take(3).map(|(_, name)| name).collect()
}

/// Text from a file, with the control characters that a terminal would obey written as escapes.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if c.is_control() {
                c.escape_default().collect()
            } else {
                String::from(c)
            }
        })
        .collect()
}

/// `word` as one word of a POSIX shell command, quoted only where it has to be.
pub fn shell_word(word: &str) -> Cow<'_, str> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "_-.,:/=@%+".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''")).into()
    }
}

/// Text for the inside of a quoted string of Graphviz, which reads backslashes and entities there.
pub fn dot_escaped(text: &str) -> String {
    printable(text)
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('&', "&amp;")
}

/// Text for the inside of an XML element or attribute.
pub fn xml_escaped(text: &str) -> String {
    // XML allows neither control characters nor these two, even as references.
    let text = printable(text).replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}

/// `cell`, with a leading `'` if a spreadsheet would run it as a formula.
pub fn inert_cell(cell: String) -> String {
    let runs =
        cell.trim_start().starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']);
    if runs && !cell.parse::<f64>().is_ok_and(f64::is_finite) {
        format!("'{cell}")
    } else {
        cell
    }
}

/// A CSV file of `rows`, whose cells are [inert](inert_cell).
pub fn csv<R: IntoIterator<Item = String>>(rows: impl IntoIterator<Item = R>) -> Vec<u8> {
    let mut writer = csv::WriterBuilder::new()
        .flexible(true)
        .from_writer(Vec::new());
    for row in rows {
        writer
            .write_record(row.into_iter().map(inert_cell))
            .expect("writing to memory cannot fail");
    }
    writer.into_inner().expect("writing to memory cannot fail")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_values_do_not_read_as_zero() {
        let shown = [0.0, 0.000_012, 0.012_34, 1.5, 12.345, 123.45, -1234.5, 1e12].map(number);
        assert_eq!(
            shown,
            [
                "0",
                "1.20e-5",
                "0.0123",
                "1.50",
                "12.3",
                "123.5",
                "-1,234",
                "1,000,000,000,000"
            ]
        );
        assert_eq!(
            [0.0, 1e-9, 0.5, 0.9999, 1.0].map(percent),
            ["0.0%", "<0.1%", "50.0%", ">99.9%", "100.0%"]
        );
    }

    #[test]
    fn unknowns_and_estimates_are_marked() {
        assert_eq!(
            [
                measured(None, true),
                measured(Some(2.0), true),
                measured(Some(2.0), false)
            ],
            [UNKNOWN, "~2", "2"]
        );
        assert_eq!(measured_as(Some(-0.5), true, signed_percent), "~ -50%");
    }

    #[test]
    fn sizes_take_binary_units() {
        assert_eq!(
            [0, 1023, 1024, 3_919_676].map(bytes),
            ["0 B", "1,023 B", "1 KiB", "3.74 MiB"]
        );
    }

    #[test]
    fn users_text_stays_text() {
        assert_eq!(printable("a\x1b[2J\nb"), r"a\u{1b}[2J\nb");
        assert_eq!(
            shell_word("cpu/event=0x3c,umask=1/u"),
            "cpu/event=0x3c,umask=1/u"
        );
        assert_eq!(shell_word("it's $(x)"), r"'it'\''s $(x)'");
        assert_eq!(dot_escaped("a\"];\\N&lt;\n"), r#"a\"];\\N&amp;lt;\\n"#);
        assert_eq!(
            csv([["=1+1", "-2.5", "a,b"].map(String::from)]),
            b"'=1+1,-2.5,\"a,b\"\n"
        );
    }
}
