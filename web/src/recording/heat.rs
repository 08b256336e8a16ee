//! How a mispredict rate is coloured.

use pmuscope_shared::profile::{MISPREDICT_STEPS, mispredict_step};
use yew::prelude::*;

/// The class that gives an element its rate's colour.
pub fn class(rate: Option<f64>) -> String {
    rate.map_or("miss-unknown".into(), |rate| {
        format!("miss-{}", mispredict_step(rate))
    })
}

pub fn legend() -> Html {
    let step = |(step, (_, label)): (usize, &(f64, &str))| {
        html! { <span class={format!("key miss-{step}")}>{*label}</span> }
    };
    html! {
        <span class="legend">
            {"Mispredicted"}
            {for MISPREDICT_STEPS.iter().enumerate().map(step)}
        </span>
    }
}
