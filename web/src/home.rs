//! The start page: the four questions that pmuscope answers.

use yew::prelude::*;

use crate::recording::sample_href;
use crate::route::{Route, use_title};

#[component]
pub fn HomePage() -> Html {
    use_title("");
    let card = |question: &str, answer: &str, links: &[(String, &str)]| {
        let link = |(at, (href, title)): (usize, &(String, &str))| {
            html! {
                <a class={classes!("button", (at == 0).then_some("primary"))} href={href.clone()}>
                    {*title}
                </a>
            }
        };
        html! {
            <section class="panel">
                <h2>{question}</h2>
                <p>{answer}</p>
                <div class="toolbar">{for links.iter().enumerate().map(link)}</div>
            </section>
        }
    };
    html! {
        <div class="home">
            <h1>{"Linux CPU performance counters, in a browser"}</h1>
            <p class="muted">
                {"What you paste or drop is read here, in this page, and is sent nowhere."}
            </p>
            <div class="columns">
                {card(
                    "What can this CPU count?",
                    "Every event and metric in the kernel's tables, for Intel, AMD, Arm, POWER, IBM Z and RISC\u{2011}V.",
                    &[(Route::Catalog.href(), "Open the catalog")],
                )}
                {card(
                    "What holds my program back?",
                    "Metrics and a top-down tree from perf stat or from the collector, each number traceable to its counts.",
                    &[(Route::Counts.href(), "Paste perf stat output"), (Route::Runs.href(), "Runs")],
                )}
                {card(
                    "Where, in the code?",
                    "The flame graph, hot lines, control-flow graphs and mispredicts of a perf.data, and profiles for compilers.",
                    &[(Route::Recording.href(), "Open a perf.data"), (sample_href(), "See a sample")],
                )}
                {card(
                    "Did it get slower?",
                    "Two runs or two recordings side by side: how much has changed, how sure that is, and in which function.",
                    &[(Route::Changes.href(), "Compare two")],
                )}
            </div>
        </div>
    }
}
