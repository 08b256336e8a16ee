//! One top-down tree with its values, its bottleneck, and what to measure next.

use std::collections::BTreeMap;

use pmuscope_shared::metric::{MetricId, Tree, Verdict, sampling_command};
use pmuscope_shared::text;
use yew::prelude::*;

use super::outline::Outline;
use super::row::Evaluated;
use crate::catalog::event_link;
use crate::widgets::{self, CommandLine, Same, save_file};

#[derive(PartialEq, Properties)]
pub struct TopDownProps {
    pub shown: Same<Evaluated>,
    /// The index of the tree among the graph's trees.
    pub tree: usize,
    pub selected: Option<MetricId>,
    pub on_select: Callback<MetricId>,
    /// The chart over time.
    pub children: Html,
}

#[component]
pub fn TopDown(props: &TopDownProps) -> Html {
    let shown = &props.shown;
    let tree = &props.shown.graph().trees()[props.tree];
    let verdict = shown.analysis.verdict(tree, &shown.values);
    // Nodes that the user has opened or closed. The others are open on the way to the bottleneck
    // or, if the counts do not cover the first level, to those that they do cover.
    let toggled = use_state(BTreeMap::<usize, bool>::new);
    let is_covered = |at: usize| shown.analysis.covers(tree.nodes[at].metric);
    let is_scattered = verdict.path.is_empty() && !tree.children(None).all(is_covered);
    let has_values_below = |at: usize| {
        let mut below = (at + 1..tree.nodes.len())
            .take_while(|&other| tree.nodes[other].level > tree.nodes[at].level);
        below.any(is_covered)
    };
    let is_open = |at: usize| {
        toggled
            .get(&at)
            .copied()
            .unwrap_or((is_scattered || verdict.path.contains(&at)) && has_values_below(at))
    };

    let on_toggle = Callback::from({
        let toggled = toggled.clone();
        move |(at, open): (usize, bool)| {
            toggled.set(
                toggled
                    .iter()
                    .map(|(at, open)| (*at, *open))
                    .chain([(at, open)])
                    .collect(),
            )
        }
    });
    let level_button = |level: u8| {
        let toggled = toggled.setter();
        let open = tree
            .nodes
            .iter()
            .map(|node| node.level < level)
            .enumerate()
            .collect::<BTreeMap<_, _>>();
        html! {
            <button
                class="small"
                aria-label={format!("Open down to level {level}")}
                onclick={move |_| toggled.set(open.clone())}
            >
                {level}
            </button>
        }
    };

    let save = {
        let shown = shown.clone();
        let tree = tree.clone();
        move |_| save_file("top-down.csv", "text/csv", &csv(&shown, &tree))
    };

    let depth = tree.nodes.iter().map(|node| node.level).max().unwrap_or(1);
    let (title, stand_in) = match tree.stand_in {
        None => ("Top-down", None),
        Some(_) if shown.lacks_cpu() => ("Generic metrics", None),
        why => ("Nearest to top-down", why),
    };
    let title = [title, tree.core()].join(" ");
    let is_measured = tree
        .nodes
        .iter()
        .any(|node| shown.analysis.covers(node.metric));
    if !is_measured && shown.cpu.is_empty() && shown.sheet.is_none() {
        return Html::default();
    }
    let outline = Outline {
        shown,
        tree,
        verdict: &verdict,
        selected: props.selected,
        on_select: &props.on_select,
        is_open: &is_open,
        on_toggle: &on_toggle,
    };

    html! {
        <section class="top-down">
            <div class="toolbar">
                <h2 class="grow">{title}</h2>
                if is_measured && depth > 1 {
                    <span class="levels">
                        <span class="muted">{"Levels"}</span>
                        {for (1..=depth).map(level_button)}
                    </span>
                }
                if is_measured {
                    <button class="small" onclick={save}>{"Save CSV"}</button>
                }
            </div>
            {for stand_in.map(widgets::info)}
            if is_measured {
                {outline.view()}
                {props.children.clone()}
            }
            {advice(shown, tree, &verdict, &props.on_select)}
        </section>
    }
}

fn csv(shown: &Evaluated, tree: &Tree) -> Vec<u8> {
    let heading = [
        "Node",
        "Level",
        "Value",
        "Unit",
        "Over threshold",
        "Ran",
        "Estimate",
    ]
    .map(String::from);
    let rows = tree.nodes.iter().map(|node| {
        let report = shown.report(node.metric);
        let [value, running] = [report.value, report.running]
            .map(|number| number.map(|it| it.to_string()).unwrap_or_default());
        [
            report.name.into(),
            node.level.to_string(),
            value,
            report.unit.into(),
            report
                .over_threshold
                .map(|it| it.to_string())
                .unwrap_or_default(),
            running,
            report
                .value
                .map(|_| report.estimate.to_string())
                .unwrap_or_default(),
        ]
    });
    text::csv([heading].into_iter().chain(rows))
}

fn advice(
    shown: &Evaluated,
    tree: &Tree,
    verdict: &Verdict,
    on_select: &Callback<MetricId>,
) -> Html {
    let graph = shown.graph();
    let step = |(at, &node): (usize, &usize)| {
        let id = tree.nodes[node].metric;
        html! {
            <>
                if at > 0 {
                    {" › "}
                }
                <button class="link mono" onclick={on_select.reform(move |_| id)}>
                    {&graph[id].name}
                </button>
            </>
        }
    };
    let bottleneck = verdict.path.last().map(|&at| tree.nodes[at].metric);
    let is_calm = bottleneck.is_none()
        && tree.stand_in.is_none()
        && tree.children(None).all(|at| verdict.shares[at].is_some());
    let next = shown
        .analysis
        .next_to_count(tree, verdict)
        .filter(|(_, metrics)| metrics.len() <= 24);
    if bottleneck.is_none() && !is_calm && next.is_none() {
        return Html::default();
    }

    html! {
        <div class="panel advice">
            if let Some(id) = bottleneck {
                <h3>{"Main bottleneck: "}{for verdict.path.iter().enumerate().map(step)}</h3>
                if verdict.partial {
                    <p class="muted">
                        {"That is among the nodes that were measured. Some beside it were not."}
                    </p>
                }
                <p>
                    {&graph[id].description}
                </p>
                if let Some(command) = sampling_command(graph, id) {
                    <p>
                        {"To find it in the code, sample "}
                        <span class="list">
                            {for graph[id].sample_with.iter().map(|it| event_link(&shown.cpu, it))}
                        </span>
                    </p>
                    <CommandLine text={command} />
                }
            }
            if is_calm {
                <p>{"No node is over its threshold."}</p>
            }
            if let Some((what, metrics)) = next {
                <p>
                    {"The counts do not cover all of "}
                    {what}
                    {". Either of these measures it:"}
                </p>
                {shown.commands(&metrics)}
            }
        </div>
    }
}
