//! Assigns each node to a layer, and orders the layers to reduce crossings.

use super::{Edge, Size, walk};

/// Ordering and placement each stop after about this many visits to vertices.
const MAX_VISITS: usize = 1_000_000;
const MIN_SWEEPS: usize = 3;
const MAX_ORDERING_SWEEPS: usize = 9;

/// Indexes into [`Vertex::neighbours`].
const ABOVE: usize = 0;
const BELOW: usize = 1;

/// A node, or a dummy vertex where an edge's lane passes through a layer.
#[derive(Default)]
pub(super) struct Vertex {
    pub size: Size,
    pub layer: usize,
    /// The neighbours in the layer above and in the layer below, each with how strongly it pulls.
    pub neighbours: [Vec<(usize, f64)>; 2],
    /// At either end of an upward edge's lane, the node in the same layer that the edge turns to.
    pub beside: Option<usize>,
    /// During ordering, the vertex's index in its layer. After placement, the x of its middle.
    pub x: f64,
}

pub(super) struct LayerGrid {
    /// The nodes, followed by the dummy vertices.
    pub vertices: Vec<Vertex>,
    /// The vertices of each layer, from left to right.
    pub layers: Vec<Vec<usize>>,
    /// The dummy vertices of each edge, from top to bottom.
    pub lanes: Vec<std::ops::Range<usize>>,
}

impl LayerGrid {
    pub fn new(nodes: &[Size], edges: &[Edge]) -> Self {
        let vertices = nodes
            .iter()
            .zip(assign_layers(nodes.len(), edges))
            .map(|(&size, layer)| Vertex {
                size,
                layer,
                ..Vertex::default()
            });
        let mut grid = LayerGrid {
            vertices: vertices.collect(),
            layers: Vec::new(),
            lanes: Vec::new(),
        };
        for edge in edges {
            grid.add_lane(edge);
        }

        for (index, vertex) in grid.vertices.iter_mut().enumerate() {
            if grid.layers.len() <= vertex.layer {
                grid.layers.resize(vertex.layer + 1, Vec::new());
            }
            vertex.x = grid.layers[vertex.layer].len() as f64;
            grid.layers[vertex.layer].push(index);
        }
        grid
    }

    /// Adds a dummy vertex in each layer that an edge passes through. An upward edge leaves its
    /// source downward and enters its target from above, so its lane also passes beside both.
    fn add_lane(&mut self, &Edge { from, to, weight }: &Edge) {
        let source_layer = self.vertices[from].layer;
        let target_layer = self.vertices[to].layer;
        let is_downward = source_layer < target_layer;
        let layers = if is_downward {
            source_layer + 1..target_layer
        } else {
            target_layer..source_layer + 1
        };

        let first = self.vertices.len();
        self.vertices.extend(layers.map(|layer| Vertex {
            layer,
            ..Vertex::default()
        }));
        let lane = first..self.vertices.len();

        let mut chain: Vec<usize> = lane.clone().collect();
        if is_downward {
            chain.insert(0, from);
            chain.push(to);
        } else {
            self.vertices[first].beside = Some(to);
            self.vertices[lane.end - 1].beside = Some(from);
        }

        for pair in chain.windows(2) {
            let upper = pair[0];
            let lower = pair[1];
            // Dummy vertices pull harder on each other, which keeps long edges straight.
            let within_lane = lane.contains(&upper) && lane.contains(&lower);
            let stiffness = if within_lane { 4.0 } else { 1.0 };
            let pull = (0.3 + weight) * stiffness;
            self.vertices[lower].neighbours[ABOVE].push((upper, pull));
            self.vertices[upper].neighbours[BELOW].push((lower, pull));
        }
        self.lanes.push(lane);
    }

    /// The layers to visit, sweeping down and up by turns. Each comes with the side, [`ABOVE`] or
    /// [`BELOW`], that was visited just before it.
    pub fn sweeps(&self, max_sweeps: usize) -> impl Iterator<Item = (usize, usize)> + use<> {
        let affordable = MAX_VISITS / self.vertices.len().max(1);
        // The number is odd, so that the last sweep goes down.
        let sweep_count = affordable.clamp(MIN_SWEEPS, max_sweeps) | 1;
        let layer_count = self.layers.len();

        (0..sweep_count).flat_map(move |sweep| {
            (0..layer_count).map(move |step| {
                if sweep % 2 == 0 {
                    (step, ABOVE)
                } else {
                    (layer_count - 1 - step, BELOW)
                }
            })
        })
    }

    /// Sorts each layer by the barycentres of its vertices' neighbours.
    pub fn reduce_crossings(&mut self) {
        for (layer, side) in self.sweeps(MAX_ORDERING_SWEEPS) {
            let mut keyed: Vec<_> = self.layers[layer]
                .iter()
                .map(|&index| (self.sort_key(index, side), index))
                .collect();
            keyed.sort_by(|a, b| a.0.total_cmp(&b.0));

            for (position, (_, index)) in keyed.into_iter().enumerate() {
                self.layers[layer][position] = index;
                self.vertices[index].x = position as f64;
            }
        }
    }

    /// Where in its layer a vertex belongs, from 0 to 1, judging by its neighbours on `side`.
    fn sort_key(&self, index: usize, side: usize) -> f64 {
        if let Some(barycentre) = self.barycentre(index, side) {
            return barycentre;
        }
        let vertex = &self.vertices[index];
        let Some(node) = vertex.beside else {
            return self.relative_position(index);
        };

        // The end of an upward lane follows its node, and stays on the same side of it.
        let node_key = self
            .barycentre(node, side)
            .unwrap_or(self.relative_position(node));
        let is_left = vertex.x < self.vertices[node].x;
        let nudge = if is_left { -1e-9 } else { 1e-9 };
        node_key + nudge
    }

    /// The weighted mean position of a vertex's neighbours on `side`, if it has any.
    fn barycentre(&self, index: usize, side: usize) -> Option<f64> {
        let positions = self.vertices[index].neighbours[side]
            .iter()
            .map(|&(other, pull)| (self.relative_position(other), pull));
        let (mean, _) = weighted_mean(positions)?;
        Some(mean)
    }

    /// How far along its layer a vertex is, from 0 to 1.
    fn relative_position(&self, index: usize) -> f64 {
        let vertex = &self.vertices[index];
        (vertex.x + 0.5) / self.layers[vertex.layer].len() as f64
    }
}

/// The layer of each node, by the longest path to it that uses no back edge.
fn assign_layers(node_count: usize, edges: &[Edge]) -> Vec<usize> {
    let walk = walk(node_count, edges.iter().map(|edge| (edge.from, edge.to)));
    let mut successors = vec![Vec::new(); node_count];
    for (edge, &is_back_edge) in edges.iter().zip(&walk.closes_cycle) {
        if !is_back_edge {
            successors[edge.from].push(edge.to);
        }
    }

    let mut layers = vec![0; node_count];
    for &node in walk.order.iter().rev() {
        for &next in &successors[node] {
            layers[next] = layers[next].max(layers[node] + 1);
        }
    }

    // A node without predecessors sinks to just above its successors, to keep its edges short.
    for (node, successors) in successors.iter().enumerate() {
        if layers[node] == 0
            && let Some(nearest) = successors.iter().map(|&next| layers[next]).min()
        {
            layers[node] = nearest - 1;
        }
    }
    layers
}

/// The weighted mean of `(value, weight)` pairs, and the sum of their weights.
pub(super) fn weighted_mean(values: impl Iterator<Item = (f64, f64)>) -> Option<(f64, f64)> {
    let mut sum = 0.0;
    let mut total_weight = 0.0;
    for (value, weight) in values {
        sum += value * weight;
        total_weight += weight;
    }
    (total_weight > 0.0).then(|| (sum / total_weight, total_weight))
}
