//! The page: its controls, the chart with its changes, and the list of all quantities.

use pmuscope_shared::fleet::Trend;
use pmuscope_shared::text::{counted, shell_word};
use yew::prelude::*;

use super::chart::TrendChart;
use super::choices::{self, Choices};
use super::quantities::Quantities;
use super::shifts::{comparison_href, shift_list};
use crate::route::{Query, Route, use_query, use_title};
use crate::runs::{Trouble, api, loading, use_load};
use crate::widgets::{self, CommandLine, Same};

#[component]
pub fn TrendsPage() -> Html {
    use_title("Trends");
    let choices = use_query::<Choices>();
    let load = async |query: String, _: Option<&Trend>| {
        api::get(&format!("trend?{query}")).await.map(Some)
    };
    let (loaded, retry) = use_load(choices::trend_query(&choices), None, load);

    // The last trend stays while the next is loaded, so that the controls keep the focus.
    let last = use_mut_ref(|| None::<(Same<Trend>, Choices)>);
    if let Some(outcome) = &loaded {
        last.replace(
            outcome
                .clone()
                .ok()
                .map(|trend| (trend, Choices::clone(&choices))),
        );
    }
    let shown = last.borrow().clone();

    html! {
        <div class="trends" aria-busy={loaded.is_none().to_string()}>
            <div class="toolbar">
                <h1>{"Trends"}</h1>
                if loaded.is_none() {
                    {loading("Reading the runs' summaries", None)}
                }
            </div>
            if !matches!(loaded, Some(Err(api::Error::NoServer | api::Error::Token(_)))) {
                {choices::controls(&choices, shown.as_ref().map(|(trend, _)| &**trend))}
            }
            if let Some(Err(error)) = loaded {
                <Trouble {error} {retry} />
            }
            if let Some((trend, asked)) = shown {
                <div class="result">{result(&trend, &asked, &choices)}</div>
            }
        </div>
    }
}

/// `asked` has the choices that `trend` is the answer to.
fn result(trend: &Same<Trend>, asked: &Choices, choices: &Query<Choices>) -> Html {
    let notes = html! {
        for note in &trend.notes {
            <p class="muted">{note}</p>
        }
    };
    if trend.quantities.is_empty() {
        return html! { <>{nothing(trend, asked)}{notes}</> };
    }

    let chart = trend.series.as_ref().map(|series| {
        let quantity = &trend.quantities[series.quantity];
        let links = quantity
            .shifts
            .iter()
            .map(|shift| comparison_href(trend, shift, asked));
        html! {
            <>
                <TrendChart trend={trend.clone()} links={Vec::from_iter(links)} />
                {shift_list(trend, quantity, asked, choices)}
            </>
        }
    });
    let absent = || {
        widgets::info("These runs have no value of what the address names. Choose from the table.")
    };
    let changed = trend
        .quantities
        .iter()
        .filter(|it| !it.shifts.is_empty())
        .count();
    html! {
        <>
            {chart.unwrap_or_else(absent)}
            <h2>
                {format!("In {}, {changed} of {} changed", counted(trend.runs, "run"), trend.quantities.len())}
            </h2>
            <Quantities
                trend={trend.clone()}
                on_choose={choices.push(|it, key| choices::set(it, "of", key))}
            />
            {notes}
        </>
    }
}

fn nothing(trend: &Trend, asked: &Choices) -> Html {
    if !trend.notes.is_empty() {
        return widgets::info("None of the runs can be drawn.");
    }
    if choices::has_filter(asked) {
        return widgets::info(html! {
            <>
                {"No run matches. "}
                <a href={Route::Trends.href()}>{"Show all"}</a>
            </>
        });
    }
    let url = format!("{}?token=TOKEN", api::server_url());
    let url = shell_word(&url);
    html! {
        <>
            {widgets::info("No runs yet. An agent on each host sends some every few minutes, and a benchmark can send one for each build:")}
            <CommandLine text={format!("pmuscope agent --server {url} --label service=api")} />
            <CommandLine
                text={format!("pmuscope stat -r 5 --label build=42 --upload {url} -- ./benchmark")}
            />
        </>
    }
}
