//! The metrics and events behind a metric, drawn in columns from left to right.

use pmuscope_shared::metric::{Graph, MetricId, Piece, Target};
use yew::prelude::*;

use super::formula::href;

/// In pixels. The text is 11.5px of a fixed-width face.
const CHARACTER: f64 = 7.0;
const ROW: f64 = 26.0;
const GAP: f64 = 46.0;

struct Node {
    piece: Piece,
    column: usize,
    row: f64,
    /// The nodes that name it.
    parents: Vec<usize>,
}

/// Each node goes just right of the last that names it, and as near to their middle as its column allows.
fn placed(graph: &Graph, id: MetricId) -> Vec<Node> {
    let metrics = graph.dependencies(id);
    let piece = |&id: &MetricId| Piece { text: graph[id].name.clone(), target: Some(Target::Metric(id)), value: None };
    let node = |piece| Node { piece, column: 0, row: 0.0, parents: Vec::new() };
    let mut nodes: Vec<Node> = metrics.iter().map(piece).map(node).collect();
    for (parent, &metric) in metrics.iter().enumerate() {
        for named in graph.refers_to(metric).iter().map(piece).chain(graph.names_events(metric)) {
            let at = nodes.iter().position(|node| node.piece == named).unwrap_or(nodes.len());
            nodes.extend((at == nodes.len()).then(|| node(named)));
            nodes[at].column = nodes[at].column.max(nodes[parent].column + 1);
            nodes[at].parents.push(parent);
        }
    }
    for column in 1..=nodes.iter().map(|node| node.column).max().unwrap_or(0) {
        let middle =
            |node: &Node| node.parents.iter().map(|&parent| nodes[parent].row).sum::<f64>() / node.parents.len() as f64;
        let mut members: Vec<(f64, usize)> =
            (0..nodes.len()).filter(|&at| nodes[at].column == column).map(|at| (middle(&nodes[at]), at)).collect();
        members.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut free = 0.0;
        for (middle, at) in members {
            nodes[at].row = middle.max(free);
            free = nodes[at].row + 1.0;
        }
    }
    nodes
}

/// A picture in which each name links as it does in a formula.
pub fn dependency_graph(graph: &Graph, id: MetricId, cpu: &str, metric_href: &dyn Fn(MetricId) -> String) -> Html {
    let nodes = placed(graph, id);
    let width = |node: &Node| node.piece.text.chars().count() as f64 * CHARACTER + 14.0;
    let mut lefts = vec![2.0];
    for column in 0..=nodes.iter().map(|node| node.column).max().unwrap_or(0) {
        lefts.push(
            lefts[column] + nodes.iter().filter(|node| node.column == column).map(width).fold(0.0, f64::max) + GAP,
        );
    }
    let (left, middle) = (|node: &Node| lefts[node.column], |node: &Node| (node.row + 0.5) * ROW);
    let edge = |from: &Node, to: &Node| {
        let (start, bend, end) = (left(from) + width(from), left(to) - GAP, left(to));
        let (y0, y1, pull) = (middle(from), middle(to), bend + GAP / 2.0);
        html! { <path d={format!("M{start} {y0}H{bend}C{pull} {y0} {pull} {y1} {end} {y1}")} /> }
    };
    let shape = |node: &Node| {
        let is_metric = matches!(node.piece.target, Some(Target::Metric(_)));
        let drawn = html! {
            <g class={if is_metric { "metric" } else { "event" }} transform={format!("translate({} {})", left(node), middle(node))}>
                <rect y="-10" width={width(node).to_string()} height="20" rx={if is_metric { "10" } else { "2" }} />
                <text x="7" y="4">{&node.piece.text}</text>
            </g>
        };
        href(&node.piece, cpu, metric_href).map_or(drawn.clone(), |href| html! { <a {href}>{drawn}</a> })
    };
    let size = [lefts[lefts.len() - 1] - GAP + 2.0, nodes.iter().map(middle).fold(0.0, f64::max) + ROW / 2.0];
    html! {
        <div class="dependencies" tabindex="0" role="group" aria-label="Dependency graph">
            <svg width={size[0].to_string()} height={size[1].to_string()}>
                {for nodes.iter().flat_map(|to| to.parents.iter().map(|&from| edge(&nodes[from], to)))}
                {for nodes.iter().map(shape)}
            </svg>
        </div>
    }
}
