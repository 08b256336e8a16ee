//! Routes each edge along its lane, as Bézier curves.

use super::layers::LayerGrid;
use super::{Drawing, Edge, LAYER_GAP, MARGIN, Point, Size};

/// How far an upward edge bulges where it turns round.
const TURN_BULGE: f64 = 32.0;
/// The widest gap between two edges where they meet a node.
const MAX_PORT_GAP: f64 = 40.0;

/// The vertical extent of a layer.
#[derive(Clone, Copy)]
struct Band {
    top: f64,
    bottom: f64,
}

#[derive(Clone, Copy)]
enum EdgeEnd {
    Source,
    Target,
}

impl LayerGrid {
    /// Finishes the drawing. The first `nodes` vertices are the graph's nodes.
    pub fn route(mut self, nodes: usize, edges: &[Edge]) -> Drawing {
        self.align_to_margin();
        let bands = self.bands();
        let starts = self.ports(nodes, edges, EdgeEnd::Source);
        let ends = self.ports(nodes, edges, EdgeEnd::Target);

        let corners = self.vertices[..nodes].iter().map(|vertex| Point {
            x: vertex.x - vertex.size.width / 2.0,
            y: bands[vertex.layer].top,
        });
        let curves = edges
            .iter()
            .enumerate()
            .map(|(index, edge)| self.trace(index, edge, &bands, starts[index], ends[index]));

        let right = self
            .vertices
            .iter()
            .map(|vertex| vertex.x + vertex.size.width / 2.0)
            .fold(0.0, f64::max);
        let bottom = bands.last().map_or(0.0, |band| band.bottom);
        Drawing {
            size: Size {
                width: right + MARGIN,
                height: bottom + MARGIN,
            },
            nodes: corners.collect(),
            edges: curves.collect(),
        }
    }

    /// Shifts all vertices so that the leftmost touches the margin.
    fn align_to_margin(&mut self) {
        let left = self
            .vertices
            .iter()
            .map(|vertex| vertex.x - vertex.size.width / 2.0)
            .fold(f64::MAX, f64::min);
        for vertex in &mut self.vertices {
            vertex.x += MARGIN - left;
        }
    }

    /// Stacks the layers, each as high as its tallest node.
    fn bands(&self) -> Vec<Band> {
        let mut bands = Vec::new();
        let mut top = MARGIN;
        for layer in &self.layers {
            let heights = layer.iter().map(|&index| self.vertices[index].size.height);
            let bottom = top + heights.fold(0.0, f64::max);
            bands.push(Band { top, bottom });
            top = bottom + LAYER_GAP;
        }
        bands
    }

    /// The curves of one edge, from `start_x` below its source to `end_x` above its target.
    fn trace(
        &self,
        index: usize,
        edge: &Edge,
        bands: &[Band],
        start_x: f64,
        end_x: f64,
    ) -> Vec<[Point; 4]> {
        let source = &self.vertices[edge.from];
        let source_band = bands[source.layer];
        let mut pen = Pen {
            at: Point {
                x: start_x,
                y: source_band.top + source.size.height,
            },
            curves: Vec::new(),
        };
        pen.line_to(source_band.bottom);

        let lane = self
            .lane_from_source(index, edge)
            .map(|vertex| &self.vertices[vertex]);
        if self.is_upward(edge) {
            for (step, vertex) in lane.enumerate() {
                let band = bands[vertex.layer];
                if step == 0 {
                    pen.turn_to(vertex.x, TURN_BULGE);
                } else {
                    pen.bend_to(vertex.x, band.bottom);
                }
                pen.line_to(band.top);
            }
            pen.turn_to(end_x, -TURN_BULGE);
        } else {
            for vertex in lane {
                let band = bands[vertex.layer];
                pen.bend_to(vertex.x, band.top);
                pen.line_to(band.bottom);
            }
            let target = &self.vertices[edge.to];
            pen.bend_to(end_x, bands[target.layer].top);
        }
        pen.curves
    }

    fn is_upward(&self, edge: &Edge) -> bool {
        self.vertices[edge.to].layer <= self.vertices[edge.from].layer
    }

    /// The vertices of an edge's lane, in the order in which the edge passes them.
    fn lane_from_source(
        &self,
        index: usize,
        edge: &Edge,
    ) -> impl DoubleEndedIterator<Item = usize> {
        let lane = self.lanes[index].clone();
        let is_upward = self.is_upward(edge);
        lane.clone().map(move |vertex| {
            if is_upward {
                lane.start + lane.end - 1 - vertex
            } else {
                vertex
            }
        })
    }

    /// The x at which each edge meets the node at its `end`. A node's ports are ordered by where
    /// their edges lead, so that the edges do not cross there.
    fn ports(&self, nodes: usize, edges: &[Edge], end: EdgeEnd) -> Vec<f64> {
        let mut edges_at = vec![Vec::new(); nodes];
        for (index, edge) in edges.iter().enumerate() {
            let mut lane = self.lane_from_source(index, edge);
            let (node, next) = match end {
                EdgeEnd::Source => (edge.from, lane.next().unwrap_or(edge.to)),
                EdgeEnd::Target => (edge.to, lane.next_back().unwrap_or(edge.from)),
            };
            edges_at[node].push((self.vertices[next].x, index));
        }

        let mut ports = vec![0.0; edges.len()];
        for (vertex, mut meeting) in self.vertices.iter().zip(edges_at) {
            meeting.sort_by(|a, b| a.0.total_cmp(&b.0));
            let count = meeting.len() as f64;
            let gap = MAX_PORT_GAP.min(vertex.size.width / count);
            let middle = (count - 1.0) / 2.0;
            for (position, (_, index)) in meeting.into_iter().enumerate() {
                ports[index] = vertex.x + (position as f64 - middle) * gap;
            }
        }
        ports
    }
}

/// Draws a chain of curves, each starting where the last ended.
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
        let first_control = Point { y, ..self.at };
        let second_control = Point { y, ..end };
        self.curves
            .push([self.at, first_control, second_control, end]);
        self.at = end;
    }
}
