//! Draws a graph as SVG. The page shows this same picture, and finds its parts by their classes.

use super::{Arrow, Graph, GraphNode, Way, colours};
use crate::profile::mispredict_step;
use crate::render::layout::{self, Drawing, Point, Size};
use crate::text::xml_escaped;

const FONT_SIZE: f64 = 11.0;
/// The advance of a monospace font at [`FONT_SIZE`].
const CHARACTER_WIDTH: f64 = 6.65;
/// The advance of the smaller font in an arrow's label.
const ODDS_CHARACTER_WIDTH: f64 = 6.1;
const LINE_HEIGHT: f64 = 14.0;
const PADDING: f64 = 6.0;

impl Graph {
    /// The graph as an SVG element that stands alone.
    pub fn to_svg(&self) -> String {
        let drawing = self.lay_out();
        let Size { width, height } = drawing.size;
        let mut out = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" \
             height=\"{height:.0}\" viewBox=\"0 0 {width:.0} {height:.0}\" role=\"img\" \
             aria-label=\"Control flow of {}\" font-size=\"{FONT_SIZE}\" \
             font-family=\"ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n<rect \
             class=\"paper\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
            xml_escaped(&self.title)
        );

        // Later elements are painted on top, so the heaviest arrows go last, and labels after all.
        let arrows = || self.arrows.iter().zip(&drawing.edges).rev();
        for (arrow, curves) in arrows() {
            out += &arrow.svg(curves);
        }
        for (node, &corner) in self.nodes.iter().zip(&drawing.nodes) {
            out += &node.svg(corner);
        }
        for (arrow, curves) in arrows() {
            if let Some(odds) = &arrow.odds {
                out += &odds_label(odds, curves[0][0]);
            }
        }
        out + "</svg>\n"
    }

    fn lay_out(&self) -> Drawing {
        let edge = |arrow: &Arrow| layout::Edge {
            from: arrow.link.from,
            to: arrow.link.to,
            weight: arrow.weight,
        };
        let sizes: Vec<Size> = self.nodes.iter().map(GraphNode::size).collect();
        let edges: Vec<_> = self.arrows.iter().map(edge).collect();
        layout::layered(&sizes, &edges)
    }
}

impl GraphNode {
    fn size(&self) -> Size {
        let line_lengths = self.lines.iter().map(|line| line.chars().count());
        let columns = line_lengths.max().unwrap_or(0);
        Size {
            width: columns as f64 * CHARACTER_WIDTH + 2.0 * PADDING,
            height: self.lines.len() as f64 * LINE_HEIGHT + 2.0 * PADDING,
        }
    }

    fn svg(&self, Point { x, y }: Point) -> String {
        let Size { width, height } = self.size();
        let (class, dashes) = match self.heat {
            Some(_) => ("block", ""),
            None => ("block cold", " stroke-dasharray=\"4 3\""),
        };

        let mut text = String::new();
        for (row, line) in self.lines.iter().enumerate() {
            let baseline = PADDING + FONT_SIZE + row as f64 * LINE_HEIGHT;
            let weight = if row == 0 { " font-weight=\"600\"" } else { "" };
            let line = xml_escaped(line);
            text += &format!("<text x=\"{PADDING}\" y=\"{baseline}\"{weight}>{line}</text>");
        }

        format!(
            "<g class=\"{class}\" data-offset=\"{}\" transform=\"translate({x:.1} {y:.1})\"><rect \
             width=\"{width:.1}\" height=\"{height}\" rx=\"4\" fill=\"{}\" fill-opacity=\"{:.2}\" \
             stroke=\"{}\"{dashes}/>{text}</g>\n",
            self.offset,
            colours::HEAT,
            0.55 * self.heat.unwrap_or(0.0),
            colours::PLAIN,
        )
    }
}

impl Arrow {
    fn svg(&self, curves: &[[Point; 4]]) -> String {
        let tip = curves[curves.len() - 1][3];
        let head_length = 5.0 + self.width();
        let shaft = shaft_path(curves, head_length);
        let head = head_path(tip, head_length);

        let (class, dashes) = match (self.link.way, self.link.mispredict_rate) {
            (Way::Taken, Some(rate)) => (format!("miss-{}", mispredict_step(rate)), ""),
            (Way::Taken, None) => ("miss-unknown".into(), ""),
            (Way::FallThrough, _) => ("plain".into(), ""),
            (Way::AfterCall, _) => ("plain".into(), " stroke-dasharray=\"5 4\""),
        };

        format!(
            "<g class=\"arrow {class}\" color=\"{}\"><title>{}</title><path d=\"{shaft}\" \
             fill=\"none\" stroke=\"currentColor\" stroke-width=\"{:.1}\"{dashes}/><path \
             d=\"{head}\" fill=\"currentColor\"/></g>\n",
            self.colour(),
            xml_escaped(&self.description()),
            self.width(),
        )
    }
}

/// The path data of an arrow's line.
fn shaft_path(curves: &[[Point; 4]], head_length: f64) -> String {
    let start = curves[0][0];
    let mut path = format!("M{:.1} {:.1}", start.x, start.y);
    for (index, &[from, a, mut b, mut end]) in curves.iter().enumerate() {
        // The line stops where the head begins, or its width would blunt the tip.
        if index == curves.len() - 1 {
            b.y -= head_length / 2.0;
            end.y = end.y - head_length + 1.0;
        }

        let is_vertical = from.x == end.x && from.y != end.y;
        if is_vertical {
            path += &format!("V{:.0}", end.y);
        } else {
            path += &format!(
                "C{:.1} {:.0} {:.1} {:.0} {:.1} {:.0}",
                a.x, a.y, b.x, b.y, end.x, end.y
            );
        }
    }
    path
}

/// The path data of a triangle that points down at `tip`.
fn head_path(tip: Point, length: f64) -> String {
    let half_width = length * 0.6;
    let width = length * 1.2;
    format!(
        "M{:.1} {:.0}l{half_width:.1} -{length:.1}h-{width:.1}z",
        tip.x, tip.y
    )
}

/// The label just below the start of an arrow.
fn odds_label(odds: &str, Point { x, y }: Point) -> String {
    let width = odds.len() as f64 * ODDS_CHARACTER_WIDTH + 4.0;
    format!(
        "<g class=\"odds\" transform=\"translate({x:.1} {y:.0})\"><rect x=\"-{:.1}\" y=\"3\" \
         width=\"{width:.1}\" height=\"12\" fill=\"#fff\"/><text y=\"13\" font-size=\"10\" \
         text-anchor=\"middle\">{}</text></g>\n",
        width / 2.0,
        xml_escaped(odds)
    )
}
