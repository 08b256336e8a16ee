//! Gives each vertex its x coordinate.

use super::layers::{LayerGrid, weighted_mean};

const NODE_GAP: f64 = 26.0;
const LANE_GAP: f64 = 13.0;
const MAX_PLACEMENT_SWEEPS: usize = 41;
/// How strongly a node pulls the end of an upward lane that turns to it.
const TURN_PULL: f64 = 0.2;
/// A vertex without neighbours holds its place this weakly, so that others can push it aside.
const ISOLATED_PULL: f64 = 0.01;

/// Adjacent vertices that are packed tightly and move as one.
struct VertexPool {
    x: f64,
    weight: f64,
    vertices: usize,
}

impl VertexPool {
    fn merge(self, right: VertexPool) -> VertexPool {
        let weight = self.weight + right.weight;
        VertexPool {
            x: (self.x * self.weight + right.x * right.weight) / weight,
            weight,
            vertices: self.vertices + right.vertices,
        }
    }
}

impl LayerGrid {
    /// Repeatedly moves the vertices of each layer as near their neighbours as their order allows.
    pub fn place(&mut self) {
        // Every layer starts out packed around x = 0.
        for layer in 0..self.layers.len() {
            self.settle(layer, |_, _| (0.0, 1.0));
        }

        for (layer, _) in self.sweeps(MAX_PLACEMENT_SWEEPS) {
            self.settle(layer, LayerGrid::preferred_x);
        }
    }

    /// The x to which a vertex's neighbours pull it, and how strongly.
    fn preferred_x(&self, index: usize) -> (f64, f64) {
        let vertex = &self.vertices[index];
        let neighbours = vertex.neighbours.iter().flatten().copied();
        let turn = vertex.beside.map(|node| (node, TURN_PULL));
        let pulls = neighbours
            .chain(turn)
            .map(|(other, pull)| (self.vertices[other].x, pull));
        weighted_mean(pulls).unwrap_or((vertex.x, ISOLATED_PULL))
    }

    /// Places a layer's vertices at the least weighted squared distance from their `preferred` x.
    ///
    /// Subtracting each vertex's offset in a tightly packed layer makes this an isotonic
    /// regression, which is solved by pooling adjacent violators.
    fn settle(&mut self, layer: usize, preferred: impl Fn(&LayerGrid, usize) -> (f64, f64)) {
        let offsets = self.packed_offsets(layer);

        let mut pools: Vec<VertexPool> = Vec::new();
        for (&index, offset) in self.layers[layer].iter().zip(&offsets) {
            let (x, weight) = preferred(self, index);
            let mut pool = VertexPool {
                x: x - offset,
                weight,
                vertices: 1,
            };
            while let Some(left) = pools.pop_if(|left| left.x > pool.x) {
                pool = left.merge(pool);
            }
            pools.push(pool);
        }

        let shifts = pools
            .into_iter()
            .flat_map(|pool| std::iter::repeat_n(pool.x, pool.vertices));
        for ((&index, offset), shift) in self.layers[layer].iter().zip(offsets).zip(shifts) {
            self.vertices[index].x = shift + offset;
        }
    }

    /// The x of each vertex's middle if the layer were packed as tightly as the gaps allow.
    fn packed_offsets(&self, layer: usize) -> Vec<f64> {
        let mut offsets = Vec::new();
        let mut offset = 0.0;
        let mut previous_width = 0.0;
        for &index in &self.layers[layer] {
            // Dummy vertices have no width.
            let width = self.vertices[index].size.width;
            let between_nodes = previous_width > 0.0 && width > 0.0;
            let gap = if between_nodes { NODE_GAP } else { LANE_GAP };

            offset += (previous_width + width) / 2.0 + gap;
            offsets.push(offset);
            previous_width = width;
        }
        offsets
    }
}
