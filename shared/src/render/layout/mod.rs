//! Layered drawing of directed graphs, cycles included, after Sugiyama.
//!
//! Nodes are put in layers so that most edges point down. An edge that spans layers gets a lane of
//! dummy vertices through them, so that it crosses no node. Nothing is recursive, and the work is
//! bounded for any graph.

mod layers;
mod place;
mod route;

/// The room between two layers.
const LAYER_GAP: f64 = 50.0;
const MARGIN: f64 = 32.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Point {
    pub x: f64,
    pub y: f64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Size {
    pub width: f64,
    pub height: f64,
}

/// An edge between two nodes, by their indexes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Edge {
    pub from: usize,
    pub to: usize,
    /// From 0 to 1. Heavy edges are kept short and straight.
    pub weight: f64,
}

/// Where everything goes.
#[derive(Debug, Default)]
pub struct Drawing {
    pub size: Size,
    /// The top left corner of each node.
    pub nodes: Vec<Point>,
    /// Each edge as cubic Bézier curves, from the bottom of its source to the top of its target.
    pub edges: Vec<Vec<[Point; 4]>>,
}

/// Lays out nodes of these sizes. Where there are cycles, earlier nodes go above later ones.
pub fn layered(nodes: &[Size], edges: &[Edge]) -> Drawing {
    let mut grid = layers::LayerGrid::new(nodes, edges);
    grid.reduce_crossings();
    grid.place();
    grid.route(nodes.len(), edges)
}

/// Walks a graph depth first, starting from each node in turn that it has not yet reached.
pub fn walk(nodes: usize, edges: impl Iterator<Item = (usize, usize)>) -> Walk {
    let mut outgoing = vec![Vec::new(); nodes];
    let mut closes_cycle = Vec::new();
    for (edge, (from, to)) in edges.enumerate() {
        outgoing[from].push((edge, to));
        closes_cycle.push(false);
    }

    // `entered` and `left` hold the length of `order` at those two moments, so together they span
    // the node's subtree in `order`.
    let mut entered = vec![None; nodes];
    let mut left = vec![None; nodes];
    let mut order = Vec::new();
    for root in 0..nodes {
        if entered[root].is_some() {
            continue;
        }

        // Each item is a node and the index of its next outgoing edge.
        let mut stack = vec![(root, 0)];
        while let Some((node, next)) = stack.pop() {
            entered[node].get_or_insert(order.len());
            let Some(&(edge, to)) = outgoing[node].get(next) else {
                left[node] = Some(order.len());
                order.push(node);
                continue;
            };

            stack.push((node, next + 1));
            if entered[to].is_none() {
                stack.push((to, 0));
            } else if left[to].is_none() {
                closes_cycle[edge] = true;
            }
        }
    }

    let subtrees = entered
        .into_iter()
        .zip(left)
        .map(|(first, last)| first.unwrap_or(0)..=last.unwrap_or(0))
        .collect();
    Walk {
        closes_cycle,
        order,
        subtrees,
    }
}

/// What a depth-first walk finds.
pub struct Walk {
    /// For each edge, whether it is a back edge.
    pub closes_cycle: Vec<bool>,
    /// The nodes in postorder. Every edge but a back edge points to an earlier node.
    pub order: Vec<usize>,
    /// The positions in `order` of each node's subtree. The node itself is the last.
    subtrees: Vec<std::ops::RangeInclusive<usize>>,
}

impl Walk {
    /// Whether the walk came to `node` by way of `ancestor`.
    pub fn descends(&self, node: usize, ancestor: usize) -> bool {
        self.subtrees[ancestor].contains(self.subtrees[node].end())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn draw(count: usize, edges: &[(usize, usize)]) -> (Vec<Size>, Drawing) {
        let sizes: Vec<_> = (0..count)
            .map(|n| Size {
                width: 60.0 + (n % 3) as f64 * 40.0,
                height: 20.0 + (n % 2) as f64 * 20.0,
            })
            .collect();
        let edges: Vec<_> = edges
            .iter()
            .map(|&(from, to)| Edge {
                from,
                to,
                weight: 1.0,
            })
            .collect();
        let drawing = layered(&sizes, &edges);
        (sizes, drawing)
    }

    #[test]
    fn a_loop_around_a_diamond_reads_downward() {
        let (_, Drawing { nodes, .. }) = draw(4, &[(0, 1), (0, 2), (1, 3), (2, 3), (3, 0)]);
        assert!(
            nodes[0].y < nodes[1].y && nodes[1].y == nodes[2].y && nodes[2].y < nodes[3].y,
            "{nodes:?}"
        );
    }

    #[test]
    fn crossings_that_can_be_undone_are() {
        let (_, Drawing { nodes, .. }) = draw(4, &[(0, 3), (1, 2)]);
        assert_eq!(nodes[0].x < nodes[1].x, nodes[3].x < nodes[2].x);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            cases: 64,
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn nodes_never_overlap_and_edges_join_their_ends(
            edges in prop::collection::vec((0..12usize, 0..12usize), 0..30)
        ) {
            let (sizes, drawing) = draw(12, &edges);
            let left = |node: usize| drawing.nodes[node].x;
            let right = |node: usize| left(node) + sizes[node].width;
            let top = |node: usize| drawing.nodes[node].y;
            let bottom = |node: usize| top(node) + sizes[node].height;

            for a in 0..sizes.len() {
                prop_assert!(left(a) >= 0.0 && right(a) <= drawing.size.width);
                prop_assert!(bottom(a) <= drawing.size.height);
                for b in 0..a {
                    let side_by_side = right(a) <= left(b) || right(b) <= left(a);
                    let stacked = bottom(a) <= top(b) || bottom(b) <= top(a);
                    prop_assert!(side_by_side || stacked);
                }
            }

            for (curves, &(from, to)) in drawing.edges.iter().zip(&edges) {
                let start = curves[0][0];
                let end = curves[curves.len() - 1][3];
                prop_assert!((left(from)..right(from)).contains(&start.x));
                prop_assert_eq!(start.y, bottom(from));
                prop_assert!((left(to)..right(to)).contains(&end.x));
                prop_assert_eq!(end.y, top(to));
                prop_assert!(curves.windows(2).all(|pair| pair[0][3] == pair[1][0]));
            }
        }
    }
}
