//! Where along its layer each vertex is.

use super::layers::{Grid, mean};

const NODE_GAP: f64 = 26.0;
const LANE_GAP: f64 = 13.0;

impl Grid {
    /// Moves each layer as near to its neighbours as its order allows, over and over.
    pub fn place(&mut self) {
        for layer in 0..self.layers.len() {
            self.settle(layer, |_, _| (0.0, 1.0));
        }
        for (layer, _) in self.sweeps(41) {
            self.settle(layer, |grid, index| {
                let vertex = &grid.vertices[index];
                let pulls = vertex
                    .neighbours
                    .iter()
                    .flatten()
                    .copied()
                    .chain(vertex.beside.map(|node| (node, 0.2)));
                mean(pulls.map(|(other, pull)| (grid.vertices[other].x, pull)))
                    .unwrap_or((vertex.x, 0.01))
            });
        }
    }

    /// Finds the places with the least weighted squared distance from the `wish` of each vertex. Taking the room that
    /// its left neighbours need off each wish makes that an isotonic regression, solved by pooling adjacent violators.
    fn settle(&mut self, layer: usize, wish: impl Fn(&Grid, usize) -> (f64, f64)) {
        let (mut room, mut rooms, mut last_width) = (0.0, Vec::new(), 0.0);
        // A place, its weight, and how many vertices share it.
        let mut pools: Vec<(f64, f64, usize)> = Vec::new();
        for &index in &self.layers[layer] {
            let width = self.vertices[index].size.width;
            room += (last_width + width) / 2.0
                + if last_width > 0.0 && width > 0.0 {
                    NODE_GAP
                } else {
                    LANE_GAP
                };
            last_width = width;
            rooms.push(room);
            let (x, weight) = wish(self, index);
            let mut pool = (x - room, weight, 1);
            while let Some((x, weight, count)) = pools.pop_if(|last| last.0 > pool.0) {
                pool = (
                    (x * weight + pool.0 * pool.1) / (weight + pool.1),
                    weight + pool.1,
                    count + pool.2,
                );
            }
            pools.push(pool);
        }
        let places = pools
            .into_iter()
            .flat_map(|(x, _, count)| std::iter::repeat_n(x, count));
        for ((&index, room), x) in self.layers[layer].iter().zip(rooms).zip(places) {
            self.vertices[index].x = x + room;
        }
    }
}
