//! Telling the totals that `perf stat -I --summary` prints from a second run.

use crate::counters::Counts;

/// perf takes the elapsed time just after the last interval.
const CLOSING_SECONDS: f64 = 0.01;
/// What printing a count that has a unit may take from it or add.
const ROUNDING: f64 = 0.01;

/// Whether `totals` only sums the `intervals` before it. Its exact counts tell; with none, it stays
/// a run of its own.
pub fn repeats(totals: &Counts, intervals: &Counts) -> bool {
    let (Some(first), Some(end)) = (
        totals.rows.first(),
        intervals.rows.last().and_then(|row| row.time),
    ) else {
        return false;
    };
    let has_the_events = totals.events.len() >= intervals.events.len()
        && totals
            .events
            .iter()
            .zip(&intervals.events)
            .all(|(a, b)| a.name == b.name);
    if first.time.is_some()
        || first
            .duration
            .is_some_and(|it| (it - end).abs() > CLOSING_SECONDS)
        || !has_the_events
    {
        return false;
    }
    let [told, summed] = [totals, intervals].map(|counts| counts.total().rows.remove(0).counts);
    let pairs = intervals.events.iter().zip(told.into_iter().zip(summed));
    let mut exact = pairs
        .filter(|(event, (told, _))| {
            event.unit != "ns" && told.value() > Some(0.0) && !told.is_estimate()
        })
        .peekable();
    exact.peek().is_some()
        && exact.all(|(event, (told, summed))| {
            let slack = if event.unit.is_empty() {
                0.0
            } else {
                ROUNDING * intervals.rows.len() as f64
            };
            told.value()
                .zip(summed.value())
                .is_some_and(|(told, summed)| (told - summed).abs() <= slack)
        })
}
