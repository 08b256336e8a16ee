//! Moments as users and URLs give them.

use std::time::{Duration, SystemTime};

use crate::counting::now_ms;

/// A shorter number is more likely an age that lacks its unit, or a time in seconds.
const MIN_DIGITS_OF_MILLISECONDS: usize = 12;

/// Parses an age, a date or a time in UTC, or a number of milliseconds since 1970. Gives the last.
pub fn parse(text: &str) -> Result<u64, String> {
    parse_at(text.trim(), now_ms()).ok_or_else(|| {
        format!(
            "`{text}` is not a time: give an age such as 7d or 12h, or in UTC 2026-03-14 or \
             2026-03-14T09:30:00"
        )
    })
}

fn parse_at(text: &str, now_ms: u64) -> Option<u64> {
    if let Ok(milliseconds) = text.parse() {
        return (text.len() >= MIN_DIGITS_OF_MILLISECONDS).then_some(milliseconds);
    }
    if let Ok(age) = humantime::parse_duration(text) {
        return Some(now_ms.saturating_sub(age.as_millis().try_into().ok()?));
    }
    let whole = ["", ":00", "T00:00:00"].map(|rest| format!("{text}{rest}"));
    let time = (whole.iter()).find_map(|it| humantime::parse_rfc3339_weak(it).ok())?;
    let since_1970 = time.duration_since(SystemTime::UNIX_EPOCH).ok()?;
    Some(since_1970.as_millis() as u64)
}

/// A moment in a form that [`parse`] takes back.
pub fn as_parameter(milliseconds: u64) -> String {
    format!("{milliseconds:0MIN_DIGITS_OF_MILLISECONDS$}")
}

/// For people: `2026-03-14T09:30:00Z`.
pub fn text(milliseconds: u64) -> String {
    /// The end of the year 9999. An uploader can claim any time, and a later one can't be written.
    const LAST_MS: u64 = 253_402_300_799_000;
    let time = SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds.min(LAST_MS));
    humantime::format_rfc3339_seconds(time).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ages_dates_and_milliseconds_are_read() {
        const NOW: u64 = 1_773_480_600_000;
        assert_eq!(text(NOW), "2026-03-14T09:30:00Z");
        for (typed, expected) in [
            ("7d", Some(NOW - 7 * 86_400_000)),
            ("1h 30m", Some(NOW - 5_400_000)),
            ("2026-03-14", Some(NOW - 34_200_000)),
            ("2026-03-14 09:30", Some(NOW)),
            ("2026-03-14T09:30:00Z", Some(NOW)),
            (&as_parameter(5), Some(5)),
            ("7", None),
            ("1773480600", None),
            ("Tuesday", None),
        ] {
            assert_eq!(parse_at(typed, NOW), expected, "{typed}");
        }
    }
}
