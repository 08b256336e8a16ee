//! One row of counts with its metrics, as the views of it share it.

use std::rc::Rc;

use pmuscope_shared::counters::{Counts, Row};
use pmuscope_shared::metric::{
    Analysis, Commands, Facts, Flag, Graph, MetricId, Report, Values, counting_commands,
};
use yew::prelude::*;

use crate::widgets::{CommandLine, Same};

pub struct Evaluated {
    pub analysis: Rc<Analysis>,
    /// The constants and columns that the analysis was made for.
    pub counts: Same<Counts>,
    pub row: Row,
    pub values: Values,
    /// The id of the model that events link to.
    pub cpu: String,
    /// The name of the sheet that the formulas came from.
    pub sheet: Option<String>,
}

impl Evaluated {
    pub fn graph(&self) -> &Graph {
        self.analysis.graph()
    }

    /// Whether neither the counts nor the user have said which CPU the counts are from.
    pub fn lacks_cpu(&self) -> bool {
        self.cpu.is_empty() && self.counts.cpu_id.is_none()
    }

    pub fn report(&self, id: MetricId) -> Report<'_> {
        self.analysis.report(id, &self.row, &self.values)
    }

    /// The two commands that would count `metrics`.
    pub fn commands(&self, metrics: &[MetricId]) -> Html {
        let Commands { pmuscope, perf } = counting_commands(
            self.graph(),
            metrics,
            &Facts::of(&self.counts),
            self.sheet.as_deref(),
        );
        html! {
            <>
                <CommandLine text={pmuscope} />
                <CommandLine text={perf} />
            </>
        }
    }
}

/// What qualifies a value, in a word or two each.
pub fn badges(over_threshold: Option<bool>, flags: &[Flag]) -> Html {
    let badge = |flag: &Flag| {
        html! {
            <span
                class={classes!("badge", flag.is_impossible().then_some("bad"))}
                title={flag.to_string()}
            >
                {flag.label()}
            </span>
        }
    };
    let mut flags = flags.to_vec();
    flags.dedup_by_key(|flag| flag.label());
    html! {
        <>
            if over_threshold == Some(true) {
                <span class="badge warn">{"over threshold"}</span>
            }
            {for flags.iter().map(badge)}
        </>
    }
}
