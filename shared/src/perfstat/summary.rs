//! Distinguishes the totals that `perf stat -I --summary` prints from a second run.

use crate::counters::Counts;

/// perf takes the elapsed time just after the last interval.
const CLOSING_SECONDS: f64 = 0.01;
/// The largest rounding error of a printed count that has a unit.
const ROUNDING: f64 = 0.01;

/// Whether `totals` only sums the `intervals` before it. This is decided by its exact counts. If it
/// has none, it is taken for a run of its own.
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

    let [printed, summed] = [totals, intervals].map(|counts| counts.total().rows.remove(0).counts);
    let pairs = intervals.events.iter().zip(printed.into_iter().zip(summed));
    let mut exact = pairs
        .filter(|(event, (printed, _))| {
            event.unit != "ns" && printed.value() > Some(0.0) && !printed.is_estimate()
        })
        .peekable();
    exact.peek().is_some()
        && exact.all(|(event, (printed, summed))| {
            let slack = if event.unit.is_empty() {
                0.0
            } else {
                ROUNDING * intervals.rows.len() as f64
            };
            printed
                .value()
                .zip(summed.value())
                .is_some_and(|(printed, summed)| (printed - summed).abs() <= slack)
        })
}
