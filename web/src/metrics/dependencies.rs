//! The metrics and events behind a metric, drawn from left to right.

use pmuscope_shared::layout::{Edge, Point, Size, layered};
use pmuscope_shared::metric::{Graph, MetricId, Piece, Target};
use yew::prelude::*;

use super::formula::href;
use crate::widgets;

/// The width of a character in pixels, in the 11.5px monospace font.
const CHARACTER: f64 = 7.0;
const HEIGHT: f64 = 20.0;
/// The layout leaves room for boxes of many lines. These have one, so they are laid out larger and
/// drawn closer.
const SQUEEZE: f64 = 0.35;

/// The most edges that are drawn. The layout's work grows with the square of their number.
const MAX_EDGES: usize = 1500;

/// Each metric and event once, and an edge for each mention. `None` if there are too many.
fn nodes_and_edges(graph: &Graph, id: MetricId) -> Option<(Vec<Piece>, Vec<Edge>)> {
    let metrics = graph.dependencies(id);
    let piece = |&id: &MetricId| Piece {
        text: graph[id].name.clone(),
        target: Some(Target::Metric(id)),
        value: None,
    };
    let mut nodes: Vec<Piece> = metrics.iter().map(piece).collect();
    let mut edges = Vec::new();

    for (from, &metric) in metrics.iter().enumerate() {
        for named in graph
            .refers_to(metric)
            .iter()
            .map(piece)
            .chain(graph.names_events(metric))
        {
            if edges.len() == MAX_EDGES {
                return None;
            }
            let to = nodes
                .iter()
                .position(|node| *node == named)
                .unwrap_or(nodes.len());
            nodes.extend((to == nodes.len()).then_some(named));
            edges.push(Edge {
                from,
                to,
                weight: 1.0,
            });
        }
    }
    Some((nodes, edges))
}

/// A picture in which each name links as it does in a formula.
pub fn dependency_graph(
    graph: &Graph,
    id: MetricId,
    cpu: &str,
    metric_href: &dyn Fn(MetricId) -> String,
) -> Html {
    let Some((nodes, edges)) = nodes_and_edges(graph, id) else {
        return widgets::info("This metric has too many dependencies to draw.");
    };
    let width = |node: &Piece| node.text.chars().count() as f64 * CHARACTER + 14.0;
    // The layout runs from top to bottom, so it is given each node on its side.
    let sizes: Vec<Size> = nodes
        .iter()
        .map(|node| Size {
            width: HEIGHT / SQUEEZE,
            height: width(node),
        })
        .collect();
    let drawing = layered(&sizes, &edges);
    let turned = |point: &Point| format!("{:.1} {:.1}", point.y, point.x * SQUEEZE);

    let edge = |curves: &Vec<[Point; 4]>| {
        let curve = |[a, b, c, d]: &[Point; 4]| {
            format!("M{}C{} {} {}", turned(a), turned(b), turned(c), turned(d))
        };
        html! { <path d={curves.iter().map(curve).collect::<String>()} /> }
    };
    let shape = |(node, corner): (&Piece, &Point)| {
        let is_metric = matches!(node.target, Some(Target::Metric(_)));
        let drawn = html! {
            <g
                class={if is_metric { "metric" } else { "event" }}
                transform={format!("translate({})", turned(corner))}
            >
                <rect
                    width={width(node).to_string()}
                    height={HEIGHT.to_string()}
                    rx={if is_metric { "7" } else { "0" }}
                />
                <text x="7" y="14">{&node.text}</text>
            </g>
        };
        href(node, cpu, metric_href).map_or(drawn.clone(), |href| {
            html! { <a {href}>{drawn}</a> }
        })
    };

    html! {
        <div class="dependencies" tabindex="0" role="group" aria-label="Dependency graph">
            <svg
                width={drawing.size.height.to_string()}
                height={(drawing.size.width * SQUEEZE).to_string()}
            >
                {for drawing.edges.iter().map(edge)}
                {for nodes.iter().zip(&drawing.nodes).map(shape)}
            </svg>
        </div>
    }
}
