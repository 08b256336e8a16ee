//! A change and its interval, drawn in a table's cell.

use pmuscope_shared::compare::{interval_text, percent_text};
use pmuscope_shared::statistics::{Interval, Verdict};
use pmuscope_shared::text::UNKNOWN;
use yew::prelude::*;

use crate::widgets::Column;

/// Below this size a change is drawn in proportion, and above it by its logarithm. One scale then
/// serves both 2% and 200%.
const LINEAR_UP_TO: f64 = 0.02;
const LARGEST: f64 = 3.0;

/// What the columns show of a row.
#[derive(Clone, Copy)]
pub struct Shift {
    /// `None` for a rise from 0.
    pub change: Option<f64>,
    pub interval: Option<Interval>,
    pub verdict: Verdict,
}

/// Where a change is drawn, as a percentage of the width.
fn position(change: f64) -> f64 {
    let scaled = |change: f64| (change / LINEAR_UP_TO).asinh();
    50.0 + 48.0 * (scaled(change) / scaled(LARGEST)).clamp(-1.0, 1.0)
}

fn picture(
    Shift {
        change,
        interval,
        verdict,
    }: Shift,
) -> Html {
    let range = interval.map(|interval| {
        let left = position(interval.low);
        format!(
            "left:{left:.1}%;width:{:.1}%",
            position(interval.high) - left
        )
    });
    let point = format!("left:{:.1}%", position(change.unwrap_or(LARGEST)));
    html! {
        <span class={classes!("interval", verdict.name())} aria-hidden="true">
            if let Some(style) = range {
                <span class="range" {style} />
            }
            <span class="point" style={point} />
        </span>
    }
}

/// The change, its picture and its interval. `from_zero` stands for the change of what was 0.
pub fn columns<T: 'static>(shift: fn(&T) -> Shift, from_zero: &'static str) -> [Column<T>; 3] {
    let interval = move |row: &T| shift(row).interval.map_or(UNKNOWN.into(), interval_text);
    [
        Column::number("Change", percent_text, move |row| shift(row).change)
            .view(move |row| {
                shift(row)
                    .change
                    .map_or(from_zero.into(), percent_text)
                    .into()
            })
            .width(84),
        Column::text("lower · higher", |_| String::new())
            .view(move |row| picture(shift(row)))
            .width(150),
        Column::text("95% interval", interval).width(140),
    ]
}

/// A verdict's words, marked if they tell of a change.
pub fn verdict(text: String, verdict: Verdict) -> Html {
    html! { <span class={classes!("verdict", verdict.name())}>{text}</span> }
}
