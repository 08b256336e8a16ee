//! The changes of one quantity's level, each with the way to its comparison.

use pmuscope_shared::compare::percent_text;
use pmuscope_shared::fleet::{Per, Quantity, QuantityKind, Shift, Trend};
use pmuscope_shared::text;
use yew::prelude::*;

use super::choices::{self, Choices};
use crate::compare::stored_runs_href;
use crate::route::Query;
use crate::runs::local_time;
use crate::widgets;

/// The comparison has the rest.
const MAX_FUNCTIONS: usize = 3;

/// The address of the comparison of the runs before `shift` with those after it.
pub fn comparison_href(trend: &Trend, shift: &Shift, asked: &Choices) -> String {
    let side = |side: usize| {
        let mut own = asked.clone();
        match &shift.labels {
            Some(values) => {
                let label = format!("{}={}", choices::get(asked, "by"), values[side]);
                choices::add_label(&mut own, &label);
            }
            None => {
                // The server takes a short number for a slip.
                choices::set(&mut own, "since", format!("{:013}", shift.times_ms[side]));
                choices::set(
                    &mut own,
                    "until",
                    format!("{:013}", shift.times_ms[side + 1]),
                );
            }
        }
        choices::runs_query(&own)
    };
    stored_runs_href([side(0), side(1)], trend.per != Per::Run)
}

pub fn change_text(shift: &Shift) -> String {
    shift.change.map_or("new".into(), percent_text)
}

/// Where the new level begins.
pub fn place_text(shift: &Shift) -> String {
    match &shift.labels {
        Some([old, new]) => format!("{old} → {new}"),
        None => local_time(shift.times_ms[1]),
    }
}

pub fn shift_list(
    trend: &Trend,
    quantity: &Quantity,
    asked: &Choices,
    choices: &Query<Choices>,
) -> Html {
    /// Each of two levels takes three runs.
    const MIN_RUNS: usize = 6;
    if quantity.runs < MIN_RUNS {
        return widgets::info("It takes at least six runs to tell a change from noise.");
    }
    if quantity.shifts.is_empty() {
        return widgets::info("Its level has not changed by more than the noise.");
    }

    let item = |shift: &Shift| {
        let [before, after] =
            [shift.before, shift.after].map(|it| text::measured(Some(it), quantity.estimate));
        let interval = shift.low.zip(shift.high);
        let interval = interval
            .map(|(low, high)| format!(" ({} to {})", percent_text(low), percent_text(high)));
        let mut behind = trend.functions_behind(shift);
        behind.truncate(if quantity.kind == QuantityKind::Function {
            0
        } else {
            MAX_FUNCTIONS
        });
        html! {
            <li>
                <strong>{change_text(shift)}</strong>
                {interval.unwrap_or_default()}
                {format!(" at {}, from {before} to {after} {}", place_text(shift), quantity.unit).trim_end()}
                {". "}
                for (at, (function, own)) in behind.iter().enumerate() {
                    {if at == 0 { "Functions that changed with it: " } else { ", " }}
                    <a href={choices.href(|it| choices::set(it, "of", function.key()))}>
                        <code>{&function.name}</code>
                    </a>
                    {" "}
                    {change_text(own)}
                }
                if !behind.is_empty() {
                    {". "}
                }
                <a href={comparison_href(trend, shift, asked)}>
                    {"Compare before and after"}
                </a>
            </li>
        }
    };
    html! { <ul class="shifts">{for quantity.shifts.iter().map(item)}</ul> }
}
