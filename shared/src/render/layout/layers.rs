//! Which layer each node is in, and in what order.

use super::{Edge, Size, walk};

/// About this many visits to vertices are spent on each of the two improvements.
const EFFORT: usize = 1_000_000;

/// A node, or an edge's lane through one layer.
#[derive(Default)]
pub(super) struct Vertex {
    pub size: Size,
    pub layer: usize,
    /// The neighbours in the layer above and in the layer below, each with how strongly it pulls.
    pub neighbours: [Vec<(usize, f64)>; 2],
    /// For the end of an upward edge's lane, the node that it turns round to.
    pub beside: Option<usize>,
    /// Its index in its layer, and later the x of its middle.
    pub x: f64,
}

pub(super) struct Grid {
    /// The nodes first.
    pub vertices: Vec<Vertex>,
    pub layers: Vec<Vec<usize>>,
    /// The lane of each edge, from the top.
    pub lanes: Vec<std::ops::Range<usize>>,
}

impl Grid {
    pub fn new(nodes: &[Size], edges: &[Edge]) -> Self {
        let walk = walk(nodes.len(), edges.iter().map(|edge| (edge.from, edge.to)));
        let mut below = vec![Vec::new(); nodes.len()];
        let downward = edges
            .iter()
            .zip(&walk.closes_cycle)
            .filter(|(_, closes)| !**closes);
        downward.for_each(|(edge, _)| below[edge.from].push(edge.to));
        let mut vertices: Vec<_> = nodes
            .iter()
            .map(|&size| Vertex {
                size,
                ..Vertex::default()
            })
            .collect();
        for &node in walk.order.iter().rev() {
            for &next in &below[node] {
                vertices[next].layer = vertices[next].layer.max(vertices[node].layer + 1);
            }
        }
        // A node that nothing leads to sinks down to what it leads to.
        for (node, below) in below.iter().enumerate() {
            if vertices[node].layer == 0 {
                vertices[node].layer = below
                    .iter()
                    .map(|&next| vertices[next].layer - 1)
                    .min()
                    .unwrap_or(0);
            }
        }
        let mut grid = Grid {
            vertices,
            layers: Vec::new(),
            lanes: Vec::new(),
        };
        edges.iter().for_each(|edge| grid.add_lane(edge));
        for (index, vertex) in grid.vertices.iter_mut().enumerate() {
            grid.layers
                .resize(grid.layers.len().max(vertex.layer + 1), Vec::new());
            vertex.x = grid.layers[vertex.layer].len() as f64;
            grid.layers[vertex.layer].push(index);
        }
        grid
    }

    /// An upward edge leaves its source downward and enters its target from above, so its lane passes beside both.
    fn add_lane(&mut self, &Edge { from, to, weight }: &Edge) {
        let (source, target) = (self.vertices[from].layer, self.vertices[to].layer);
        let first = self.vertices.len();
        let layers = if source < target {
            source + 1..target
        } else {
            target..source + 1
        };
        self.vertices.extend(layers.map(|layer| Vertex {
            layer,
            ..Vertex::default()
        }));
        let lane = first..self.vertices.len();
        let mut chain: Vec<usize> = lane.clone().collect();
        if source < target {
            chain = [&[from], &chain[..], &[to]].concat();
        } else {
            (
                self.vertices[first].beside,
                self.vertices[lane.end - 1].beside,
            ) = (Some(to), Some(from));
        }
        for pair in chain.windows(2) {
            let is_lane = pair.iter().all(|vertex| lane.contains(vertex));
            let pull = (0.3 + weight) * if is_lane { 4.0 } else { 1.0 };
            self.vertices[pair[1]].neighbours[0].push((pair[0], pull));
            self.vertices[pair[0]].neighbours[1].push((pair[1], pull));
        }
        self.lanes.push(lane);
    }

    /// The layers to visit, down and up by turns, each with the side that was just visited.
    pub fn sweeps(&self, most: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let (count, layers) = (
            (EFFORT / self.vertices.len().max(1)).clamp(3, most) | 1,
            self.layers.len(),
        );
        (0..count).flat_map(move |sweep| {
            (0..layers)
                .map(move |at| (if sweep % 2 == 0 { at } else { layers - 1 - at }, sweep % 2))
        })
    }

    /// Sorts each layer by where its vertices' neighbours are.
    pub fn reduce_crossings(&mut self) {
        for (layer, side) in self.sweeps(9) {
            let vertices = &self.vertices;
            let wish = |vertex: &Vertex| {
                let place = |&(other, pull): &(usize, f64)| (self.share(other), pull);
                mean(vertex.neighbours[side].iter().map(place)).map(|(share, _)| share)
            };
            let key = |&index: &usize| {
                let vertex = &vertices[index];
                let turning = vertex.beside.map(|node| {
                    let towards = if vertex.x < vertices[node].x {
                        -1e-9
                    } else {
                        1e-9
                    };
                    wish(&vertices[node]).unwrap_or(self.share(node)) + towards
                });
                (wish(vertex).or(turning).unwrap_or(self.share(index)), index)
            };
            let mut keys: Vec<_> = self.layers[layer].iter().map(key).collect();
            keys.sort_by(|a, b| a.0.total_cmp(&b.0));
            for (at, (_, index)) in keys.into_iter().enumerate() {
                (self.layers[layer][at], self.vertices[index].x) = (index, at as f64);
            }
        }
    }

    /// How far along its layer a vertex is, from 0 to 1.
    fn share(&self, index: usize) -> f64 {
        let vertex = &self.vertices[index];
        (vertex.x + 0.5) / self.layers[vertex.layer].len() as f64
    }
}

/// The weighted mean of some values, and the sum of their weights.
pub(super) fn mean(values: impl Iterator<Item = (f64, f64)>) -> Option<(f64, f64)> {
    let (sum, total) = values.fold((0.0, 0.0), |(sum, total), (value, weight)| {
        (sum + value * weight, total + weight)
    });
    (total > 0.0).then(|| (sum / total, total))
}
