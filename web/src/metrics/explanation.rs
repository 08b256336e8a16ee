//! A value's formula with the numbers filled in, down to its counts.

use pmuscope_shared::catalog::Kind;
use pmuscope_shared::metric::{Flag, MetricId, Piece, Source, Step, sampling_command};
use pmuscope_shared::text;
use yew::prelude::*;

use super::formula::{filled_in, formula};
use super::row::Evaluated;
use crate::catalog::item_href;
use crate::widgets::{self, CommandLine};

/// `href` leads to another metric's explanation. `chart` shows this one over time.
pub fn explanation(
    shown: &Evaluated,
    id: MetricId,
    href: &dyn Fn(MetricId) -> String,
    chart: Html,
) -> Html {
    let graph = shown.graph();
    let report = shown.report(id);
    let metric = &graph[id];
    let explanation = shown.analysis.explain(id, &shown.row, &shown.values);

    let equation = |title: Html, pieces: &[Piece], result: String| {
        html! {
            <div class="step">
                <div class="mono">
                    {title}
                    {" = "}
                    <b>{result}</b>
                </div>
                {formula(pieces, &shown.cpu, href)}
                if pieces.len() > 1 && pieces.iter().any(|piece| piece.value.is_some()) {
                    {filled_in(pieces)}
                }
            </div>
        }
    };
    let step = |step: &Step| {
        equation(
            graph[step.metric].name.as_str().into(),
            &step.pieces,
            step.value.map_or("unknown".into(), text::precise),
        )
    };
    let in_catalog = shown.sheet.is_none() && !metric.is_generic();
    let is_over = report
        .over_threshold
        .map_or("unknown", |over| if over { "over" } else { "not over" });
    let caution = |flag: &Flag| {
        let sentence = format!("Take care: {flag}.");
        if flag.is_impossible() {
            widgets::error(sentence)
        } else {
            widgets::warning(sentence)
        }
    };
    let missing = Vec::from_iter(report.missing.iter().map(ToString::to_string));

    html! {
        <>
            <h2 class="mono">{metric.qualified_name()}</h2>
            <p class="value">
                {text::measured(report.value, report.estimate)}
                {" "}
                <span class="muted">{report.unit}</span>
            </p>
            {for flags(shown, id).iter().map(caution)}
            if !report.missing.is_empty() {
                {widgets::warning(format!("Unknown: {}.", missing.join(", ")))}
            }
            if !shown.analysis.covers(id) {
                <p>{"Either of these measures it:"}</p>
                {shown.commands(&[id])}
            }
            <p>
                {&metric.description}
                {" "}
                if in_catalog {
                    <a href={item_href(Kind::Metric, &shown.cpu, &metric.pmu, &metric.name)}>
                        {"In the catalog"}
                    </a>
                }
            </p>
            {chart}
            <h3>{"Formula"}</h3>
            if metric.scale() != 1.0 {
                <p class="muted">
                    {format!("The value above is this × {}.", text::precise(metric.scale()))}
                </p>
            }
            {for explanation.steps.iter().map(step)}
            if !explanation.threshold.is_empty() {
                {equation("threshold".into(), &explanation.threshold, is_over.into())}
            }
            if !explanation.sources.is_empty() {
                <h3>{"Counts"}</h3>
                <table class="counts">
                    <thead>
                        <tr>
                            <th>{"Event"}</th>
                            <th class="number">{"Value"}</th>
                            <th class="number">{"Ran"}</th>
                        </tr>
                    </thead>
                    <tbody>
                        {for explanation.sources.iter().map(|it| source(it, &shown.cpu))}
                    </tbody>
                </table>
            }
            if let Some(command) = sampling_command(graph, id) {
                <h3>{"To find it in the code"}</h3>
                <CommandLine text={command} />
            }
        </>
    }
}

/// A metric's flags. For a node of a tree, they include the flag of its level.
fn flags(shown: &Evaluated, id: MetricId) -> Vec<Flag> {
    let in_tree = shown.graph().trees().iter().find_map(|tree| {
        let at = tree.nodes.iter().position(|node| node.metric == id)?;
        Some(
            shown
                .analysis
                .verdict(tree, &shown.values)
                .flags
                .swap_remove(at),
        )
    });
    in_tree.unwrap_or_else(|| shown.analysis.flags(id, &shown.values))
}

fn source(source: &Source, cpu: &str) -> Html {
    let name = match &source.listed {
        Some((pmu, name)) => {
            html! { <a href={item_href(Kind::Event, cpu, pmu, name)}>{&source.event}</a> }
        }
        None => source.event.as_str().into(),
    };
    html! {
        <tr>
            <td>
                <span class="mono">{name}</span>
                {" "}
                <span class="muted">{source.origin()}</span>
            </td>
            <td class="number">{source.value.map_or(text::UNKNOWN.into(), text::precise)}</td>
            <td class="number">{source.count.running().map(text::percent)}</td>
        </tr>
    }
}
