//! Layered drawing of directed graphs, cycles included, after Sugiyama.
//!
//! Nodes are put in layers so that most edges point down. An edge that spans layers gets a lane of its own through
//! each, so none crosses a node. Nothing is recursive, and the work is bounded for any graph.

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
    let mut grid = layers::Grid::new(nodes, edges);
    grid.reduce_crossings();
    grid.place();
    grid.route(nodes.len(), edges)
}

/// Walks a graph depth first, starting from each node in turn that it has not yet reached.
pub fn walk(nodes: usize, edges: impl Iterator<Item = (usize, usize)>) -> Walk {
    let (mut outgoing, mut closes_cycle) = (vec![Vec::new(); nodes], Vec::new());
    for (from, to) in edges {
        outgoing[from].push((closes_cycle.len(), to));
        closes_cycle.push(false);
    }
    let (mut entered, mut left, mut order) = (vec![None; nodes], vec![None; nodes], Vec::new());
    for root in 0..nodes {
        let mut path = if entered[root].is_none() {
            vec![(root, 0)]
        } else {
            Vec::new()
        };
        while let Some((node, next)) = path.pop() {
            entered[node].get_or_insert(order.len());
            let Some(&(edge, to)) = outgoing[node].get(next) else {
                left[node] = Some(order.len());
                order.push(node);
                continue;
            };
            path.push((node, next + 1));
            closes_cycle[edge] = entered[to].is_some() && left[to].is_none();
            path.extend(entered[to].is_none().then_some((to, 0)));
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
    /// For each edge.
    pub closes_cycle: Vec<bool>,
    /// The nodes in the order in which they are left, so that every other edge points to an earlier one.
    pub order: Vec<usize>,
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
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn nodes_never_overlap_and_edges_join_their_ends(edges in prop::collection::vec((0..12usize, 0..12usize), 0..30)) {
            let (sizes, drawing) = draw(12, &edges);
            let boxes: Vec<_> = drawing.nodes.iter().zip(&sizes).map(|(at, size)| (at.x, at.x + size.width, at.y, at.y + size.height)).collect();
            for (index, a) in boxes.iter().enumerate() {
                prop_assert!(a.0 >= 0.0 && a.1 <= drawing.size.width && a.3 <= drawing.size.height);
                prop_assert!(boxes[..index].iter().all(|b| a.1 <= b.0 || b.1 <= a.0 || a.3 <= b.2 || b.3 <= a.2));
            }
            for (curves, &(from, to)) in drawing.edges.iter().zip(&edges) {
                let (start, end) = (curves[0][0], curves[curves.len() - 1][3]);
                prop_assert!((boxes[from].0..boxes[from].1).contains(&start.x) && start.y == boxes[from].3);
                prop_assert!((boxes[to].0..boxes[to].1).contains(&end.x) && end.y == boxes[to].2);
                prop_assert!(curves.windows(2).all(|pair| pair[0][3] == pair[1][0]));
            }
        }
    }
}
