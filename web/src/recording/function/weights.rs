//! The cells that tell how hot an instruction or a source line is.

use pmuscope_shared::profile::SampleSum;
use pmuscope_shared::report::Annotated;
use pmuscope_shared::text::{counted, percent, thousands};
use yew::prelude::*;

/// What is known of one line.
#[derive(Clone, Copy, Default)]
pub struct Heat {
    /// How often it ran in the branch stacks.
    pub runs: u64,
    pub own: SampleSum,
    pub total: Option<SampleSum>,
}

impl Heat {
    pub fn is_cold(self) -> bool {
        self.runs == 0 && self.total.unwrap_or(self.own).samples == 0
    }
}

/// The columns that a function's recording can fill, with the largest value of each.
#[derive(Clone, Copy)]
pub struct HeatColumns {
    whole: SampleSum,
    /// `None` without ranges.
    max_runs: Option<u64>,
    has_totals: bool,
    max_period: u64,
}

impl HeatColumns {
    pub fn new(function: &Annotated, lines: impl Iterator<Item = Heat> + Clone) -> Self {
        let has_ranges = function
            .detail
            .listing
            .iter()
            .any(|line| line.count.is_some());
        HeatColumns {
            whole: function.whole,
            max_runs: has_ranges.then(|| lines.clone().map(|line| line.runs).max().unwrap_or(0)),
            has_totals: function
                .instructions
                .iter()
                .any(|weight| weight.total.is_some()),
            max_period: lines
                .map(|line| line.total.unwrap_or(line.own).period)
                .max()
                .unwrap_or(0),
        }
    }

    pub fn heading(self) -> Html {
        html! {
            <>
                if self.max_runs.is_some() {
                    <span class="count">{"Count"}</span>
                } else {
                    <span
                        class="count narrow"
                        title="The share of all weight that was sampled here"
                    >
                        {"Self"}
                    </span>
                }
                if self.has_totals {
                    <span
                        class="count narrow"
                        title="The share of all weight that was sampled here or in what was called here"
                    >
                        {"Total"}
                    </span>
                }
            </>
        }
    }

    pub fn cells(self, heat: Heat) -> Html {
        let share = |sum: SampleSum| {
            let title = counted(sum.samples as usize, "sample");
            html! {
                <span class="count narrow" style={bar(sum.period, self.max_period)} {title}>
                    {(sum.samples > 0).then(|| percent(sum.share_of(self.whole)))}
                </span>
            }
        };
        html! {
            <>
                if let Some(max) = self.max_runs {
                    <span class="count" style={bar(heat.runs, max)}>
                        {(heat.runs > 0).then(|| thousands(heat.runs))}
                    </span>
                } else {
                    {share(heat.own)}
                }
                if self.has_totals {
                    {share(heat.total.unwrap_or_default())}
                }
            </>
        }
    }
}

/// The style of a cell whose bar shows `count` out of `max`.
fn bar(count: u64, max: u64) -> String {
    format!("--heat:{:.0}%", 100.0 * count as f64 / max.max(1) as f64)
}
