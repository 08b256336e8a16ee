//! The metrics of some counts: top-down, the others by group, and the explanation of any.

use std::rc::Rc;
use std::sync::Arc;

use pmuscope_shared::compare::Basis;
use pmuscope_shared::counters::Counts;
use pmuscope_shared::metric::{Analysis, Graph, MetricId, Tree};
use serde::{Deserialize, Serialize};
use yew::prelude::*;

use super::comparison::{Measured, use_compared_counts};
use super::explanation::explanation;
use super::listing::Listing;
use super::over_time::OverTime;
use super::parameters::Answers;
use super::row::Evaluated;
use super::sheet_file::use_sheet_file;
use super::source::Source;
use super::top_down::TopDown;
use crate::catalog::WithCatalog;
use crate::compare::Changes;
use crate::route::{Query, use_query};
use crate::widgets::{self, FileDrop, Same};

#[derive(Clone, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct Choices {
    /// The model that the user chose in place of the counts' own.
    pub cpu: String,
    pub sheet_cpu: String,
    /// The values that the user gave for parameters, in the form that [`Answers`] reads.
    pub set: String,
    /// The metric that is explained, as `-M` names it.
    pub metric: String,
    /// The interval that is shown in place of the whole run, counted from 1.
    pub interval: Option<usize>,
}

#[derive(Clone, PartialEq, Properties)]
pub struct MetricsViewProps {
    /// The counts, summed into one row.
    pub total: Same<Counts>,
    /// The same columns, with a row for each interval.
    pub over_time: Same<Counts>,
    /// Another run and this one, if they are to be compared.
    #[prop_or_default]
    pub compared: Option<Measured>,
}

#[component]
pub fn MetricsView(props: &MetricsViewProps) -> Html {
    html! {
        <WithCatalog>
            <Metrics ..props.clone() />
        </WithCatalog>
    }
}

/// `counts` with the user's answers, bound to `graph`.
fn analyse(graph: &Arc<Graph>, counts: &Counts, answers: &Answers) -> (Same<Counts>, Rc<Analysis>) {
    let mut counts = counts.clone();
    counts.constants.extend(answers.numbers());
    counts.cpu_id = answers.cpu_id().or(counts.cpu_id);
    let analysis = Rc::new(Analysis::new(graph.clone(), &counts));
    (Same(Rc::new(counts)), analysis)
}

#[component]
fn Metrics(
    MetricsViewProps {
        total,
        over_time,
        compared,
    }: &MetricsViewProps,
) -> Html {
    let choices = use_query::<Choices>();
    let (dropped, take_sheet) = use_sheet_file();
    let sheet = dropped.sheet;
    let formulas = (
        choices.cpu.clone(),
        choices.sheet_cpu.clone(),
        sheet.clone(),
    );
    let source = use_memo(
        (total.events.clone(), total.cpu_id.clone(), formulas),
        |_| Source::new(total, &choices, sheet.as_deref()),
    );
    let answers = Answers::read(&choices.set);

    let evaluate = |source: &Source, counts: &Counts, interval: Option<usize>| {
        let (counts, analysis) = analyse(source.graph.as_ref().ok()?, counts, &answers);
        let row = interval
            .and_then(|number| over_time.rows.get(number.checked_sub(1)?))
            .or(counts.rows.first())?
            .clone();
        let cpu = source
            .model
            .map(|model| model.id.clone())
            .unwrap_or_default();
        let sheet = sheet.as_ref().map(|it| it.name.clone());
        Some(Same(Rc::new(Evaluated {
            values: analysis.evaluate(&row),
            analysis,
            counts,
            row,
            cpu,
            sheet,
        })))
    };

    let shown = use_memo(
        (
            total.clone(),
            Same(source.clone()),
            choices.set.clone(),
            choices.interval,
        ),
        |_| evaluate(&source, total, choices.interval),
    );
    let comparison = use_compared_counts(compared.clone(), Basis::Total, sheet.clone());
    let parameters_form = |analysis: &Analysis| {
        let open = analysis.open_parameters(&analysis.covered());
        answers.form(&open, &choices.replace(|it, set| it.set = set))
    };

    html! {
        <>
            <div class="toolbar">
                {source.selects(&choices)}
                if let Some(sheet) = &sheet {
                    <button onclick={take_sheet.reform(|_| Vec::new())}>
                        {"Stop using "}
                        {&sheet.name}
                    </button>
                } else {
                    <FileDrop compact=true on_files={take_sheet}>
                        {"Use a TMA sheet's formulas…"}
                    </FileDrop>
                }
                {interval_button(&choices, over_time)}
            </div>
            {for dropped.refusal.into_iter().chain(source.graph.clone().err()).map(widgets::error)}
            {source.offer(&choices)}
            if let Some(shown) = &*shown {
                {parameters_form(&shown.analysis)}
                if shown.analysis.is_user_only() {
                    {widgets::info("These counts are of user mode only, so the metrics leave out the kernel.")}
                }
                if let Some(comparison) = comparison {
                    <Changes {comparison}>
                        if choices.interval.is_some() {
                            {widgets::info("This compares the whole runs. The chosen interval is shown further down.")}
                        }
                    </Changes>
                }
                {results(shown, over_time, &choices)}
            }
        </>
    }
}

fn interval_button(choices: &Query<Choices>, over_time: &Counts) -> Html {
    let time = choices
        .interval
        .and_then(|number| over_time.rows.get(number.checked_sub(1)?)?.time);
    let Some(time) = time else {
        return Html::default();
    };
    html! {
        <>
            <span class="badge warn">{format!("The interval that ends at {time:.3} s")}</span>
            <a class="button" href={choices.href(|it| it.interval = None)}>
                {"Show the whole run"}
            </a>
        </>
    }
}

fn results(shown: &Same<Evaluated>, over_time: &Same<Counts>, choices: &Query<Choices>) -> Html {
    let graph = shown.analysis.graph().clone();
    let selected = graph.named(&choices.metric);
    let href = |id: MetricId| choices.href(|it| it.metric = graph[id].qualified_name());
    let select = choices.push({
        let graph = graph.clone();
        move |it, id: MetricId| it.metric = graph[id].qualified_name()
    });

    let chart = |metrics: Vec<MetricId>| {
        let on_pick = choices.replace(|it, at: usize| it.interval = Some(at + 1));
        let picked = choices.interval.and_then(|number| number.checked_sub(1));
        html! {
            if over_time.rows.len() > 1 {
                <OverTime
                    analysis={Same(shown.analysis.clone())}
                    counts={over_time.clone()}
                    {metrics}
                    {picked}
                    {on_pick}
                />
            }
        }
    };
    let tree = |(at, tree): (usize, &Tree)| {
        let layers = shown.analysis.layers(tree, &shown.values, selected);
        html! {
            <TopDown
                key={format!("{} {}", shown.cpu, tree.pmu)}
                shown={shown.clone()}
                tree={at}
                {selected}
                on_select={&select}
            >
                if !layers.is_empty() {
                    {chart(layers)}
                }
            </TopDown>
        }
    };
    let chart_if_measured = |id| {
        if shown.analysis.covers(id) {
            chart(vec![id])
        } else {
            Html::default()
        }
    };

    html! {
        <div class={classes!("analysis", selected.is_some().then_some("explaining"))}>
            <div>
                <>{for graph.trees().iter().enumerate().map(tree)}</>
                <Listing shown={shown.clone()} {selected} on_select={&select} />
            </div>
            if let Some(id) = selected {
                <aside class="panel explanation" aria-label="Explanation" tabindex="0">
                    <a class="button small close" href={choices.href(|it| it.metric.clear())}>
                        {"Close"}
                    </a>
                    {explanation(shown, id, &href, chart_if_measured(id))}
                </aside>
            }
        </div>
    }
}
