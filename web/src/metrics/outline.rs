//! A top-down tree as bars that open level by level.

use pmuscope_shared::metric::{Graph, MetricId, Tree, Verdict};
use pmuscope_shared::text;
use yew::prelude::*;

use super::row::{Evaluated, badges};

/// The colour of a first-level node and all below it. Each category has the same one on every CPU.
pub fn colour(graph: &Graph, tree: &Tree, mut at: usize) -> usize {
    while let Some(parent) = tree.nodes[at].parent {
        at = parent;
    }
    let name = graph[tree.nodes[at].metric].name.to_ascii_lowercase();
    [("front", 3), ("spec", 1), ("back", 0), ("retir", 2)]
        .into_iter()
        .find(|(word, _)| name.contains(word))
        .map_or(7, |(_, series)| series)
}

pub struct Outline<'a> {
    pub shown: &'a Evaluated,
    pub tree: &'a Tree,
    pub verdict: &'a Verdict,
    pub selected: Option<MetricId>,
    pub on_select: &'a Callback<MetricId>,
    pub is_open: &'a dyn Fn(usize) -> bool,
    pub on_toggle: &'a Callback<(usize, bool)>,
}

impl Outline<'_> {
    pub fn view(&self) -> Html {
        let mut visible = Vec::new();
        for node in &self.tree.nodes {
            visible.push(
                node.parent
                    .is_none_or(|parent| visible[parent] && (self.is_open)(parent)),
            );
        }
        html! {
            <ul class="outline">
                {for (0..visible.len()).filter(|&at| visible[at]).map(|at| self.line(at))}
            </ul>
        }
    }

    fn line(&self, at: usize) -> Html {
        let node = &self.tree.nodes[at];
        let graph = self.shown.graph();
        let id = node.metric;
        let report = self.shown.report(node.metric);
        let open = (self.is_open)(at);
        let is_percent = graph[id].is_percent();
        let is_known = report.value.is_some();

        let class = classes!(
            self.verdict.path.contains(&at).then_some("path"),
            (self.selected == Some(id)).then_some("selected")
        );
        let style = format!(
            "--depth:{};--series:var(--series-{})",
            node.level - 1,
            colour(graph, self.tree, at)
        );

        html! {
            <li key={at} {class} {style} data-name={report.name.to_owned()}>
                <span class="name">
                    if self.tree.children(Some(at)).next().is_some() {
                        <button
                            class="toggle"
                            aria-expanded={open.to_string()}
                            aria-label={format!("Below {}", report.name)}
                            onclick={self.on_toggle.reform(move |_| (at, !open))}
                        />
                    } else {
                        <span class="toggle" />
                    }
                    <button
                        class="link mono"
                        title={graph[id].summary().to_owned()}
                        onclick={self.on_select.reform(move |_| id)}
                    >
                        {report.name}
                    </button>
                </span>
                <span class="number">
                    {text::measured(report.value, report.estimate)}
                    if is_percent && is_known {
                        {"%"}
                    }
                </span>
                if is_percent || self.tree.stand_in.is_none() {
                    // The bar stops at its track's ends. The number beside it is never clamped.
                    <span class="track">
                        if let Some(share) = self.verdict.shares[at] {
                            <span
                                style={format!("width:{:.2}%", (share * 100.0).clamp(0.0, 100.0))}
                            />
                        }
                    </span>
                } else {
                    <span class="muted unit">{report.unit}</span>
                }
                <span class="notes">
                    if self.verdict.path.last() == Some(&at) {
                        <span class="badge main">{"bottleneck"}</span>
                    }
                    {badges(report.over_threshold, &self.verdict.flags[at])}
                    if node.of_parent && report.value.is_some() {
                        <span class="muted">{"of its parent"}</span>
                    }
                    if let Some(missing) = report.missing.first() {
                        <span class="muted">
                            {if self.shown.analysis.covers(id) { missing.to_string() } else { "not measured".into() }}
                        </span>
                    }
                </span>
            </li>
        }
    }
}
