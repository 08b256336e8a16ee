//! The curves of the edges.

use super::layers::Grid;
use super::{Drawing, Edge, LAYER_GAP, MARGIN, Point, Size};

/// How far an upward edge's turn bulges.
const TURN: f64 = 32.0;
/// The most room between two edges where they meet a node.
const PORT_GAP: f64 = 40.0;

impl Grid {
    pub fn route(mut self, nodes: usize, edges: &[Edge]) -> Drawing {
        let left = self
            .vertices
            .iter()
            .map(|vertex| vertex.x - vertex.size.width / 2.0)
            .fold(f64::MAX, f64::min);
        self.vertices
            .iter_mut()
            .for_each(|vertex| vertex.x += MARGIN - left);
        let right = self
            .vertices
            .iter()
            .map(|vertex| vertex.x + vertex.size.width / 2.0)
            .fold(0.0, f64::max);
        // The top and the bottom of each layer.
        let mut bands: Vec<(f64, f64)> = Vec::new();
        for layer in &self.layers {
            let top = bands
                .last()
                .map_or(MARGIN, |(_, bottom)| bottom + LAYER_GAP);
            bands.push((
                top,
                top + layer
                    .iter()
                    .map(|&index| self.vertices[index].size.height)
                    .fold(0.0, f64::max),
            ));
        }
        let (starts, ends) = (
            self.ports(nodes, edges, true),
            self.ports(nodes, edges, false),
        );
        let curves = edges.iter().enumerate().map(|(index, edge)| {
            let (source, target) = (&self.vertices[edge.from], &self.vertices[edge.to]);
            let is_upward = target.layer <= source.layer;
            let (top, bottom) = bands[source.layer];
            let mut pen = Pen {
                at: Point {
                    x: starts[index],
                    y: top + source.size.height,
                },
                curves: Vec::new(),
            };
            pen.line_to(bottom);
            for (step, lane) in self.travelled(index, edge).enumerate() {
                let (x, (top, bottom)) = (self.vertices[lane].x, bands[self.vertices[lane].layer]);
                match (is_upward, step) {
                    (false, _) => pen.bend_to(x, top),
                    (true, 0) => pen.turn_to(x, TURN),
                    (true, _) => pen.bend_to(x, bottom),
                }
                pen.line_to(if is_upward { top } else { bottom });
            }
            if is_upward {
                pen.turn_to(ends[index], -TURN)
            } else {
                pen.bend_to(ends[index], bands[target.layer].0)
            }
            pen.curves
        });
        let corner = |index: usize| {
            let vertex = &self.vertices[index];
            Point {
                x: vertex.x - vertex.size.width / 2.0,
                y: bands[vertex.layer].0,
            }
        };
        let size = Size {
            width: right + MARGIN,
            height: bands.last().map_or(0.0, |band| band.1) + MARGIN,
        };
        Drawing {
            size,
            nodes: (0..nodes).map(corner).collect(),
            edges: curves.collect(),
        }
    }

    /// The vertices of an edge's lane, from its source on.
    fn travelled(&self, index: usize, edge: &Edge) -> impl DoubleEndedIterator<Item = usize> {
        let lane = self.lanes[index].clone();
        let is_upward = self.vertices[edge.to].layer <= self.vertices[edge.from].layer;
        lane.clone().map(move |vertex| {
            if is_upward {
                lane.start + lane.end - 1 - vertex
            } else {
                vertex
            }
        })
    }

    /// The x at which each edge leaves its source, or enters its target: side by side, in the order of where they go.
    fn ports(&self, nodes: usize, edges: &[Edge], at_source: bool) -> Vec<f64> {
        let (mut meeting, mut ports) = (vec![Vec::new(); nodes], vec![0.0; edges.len()]);
        for (index, edge) in edges.iter().enumerate() {
            let mut lane = self.travelled(index, edge);
            let (node, next) = match at_source {
                true => (edge.from, lane.next().unwrap_or(edge.to)),
                false => (edge.to, lane.next_back().unwrap_or(edge.from)),
            };
            meeting[node].push((self.vertices[next].x, index));
        }
        for (vertex, mut meeting) in self.vertices.iter().zip(meeting) {
            meeting.sort_by(|a, b| a.0.total_cmp(&b.0));
            let count = meeting.len() as f64;
            for (at, (_, index)) in meeting.into_iter().enumerate() {
                ports[index] = vertex.x
                    + (at as f64 - (count - 1.0) / 2.0) * PORT_GAP.min(vertex.size.width / count);
            }
        }
        ports
    }
}

struct Pen {
    at: Point,
    curves: Vec<[Point; 4]>,
}

impl Pen {
    fn line_to(&mut self, y: f64) {
        if y != self.at.y {
            self.bend_to(self.at.x, y);
        }
    }

    fn bend_to(&mut self, x: f64, y: f64) {
        let middle = (self.at.y + y) / 2.0;
        self.curve_to(middle, Point { x, y });
    }

    fn turn_to(&mut self, x: f64, bulge: f64) {
        self.curve_to(self.at.y + bulge, Point { x, y: self.at.y });
    }

    /// Leaves and arrives vertically, with both control points at `y`.
    fn curve_to(&mut self, y: f64, end: Point) {
        self.curves
            .push([self.at, Point { y, ..self.at }, Point { y, ..end }, end]);
        self.at = end;
    }
}
