//! A graph as an SVG picture. The page shows this same picture, and finds its way in it by the classes.

use super::{Arrow, Graph, Node, Way, colours};
use crate::profile::mispredict_step;
use crate::render::layout::{self, Point, Size};

/// Of an 11-pixel fixed-width face.
const CHARACTER_WIDTH: f64 = 6.65;
const LINE_HEIGHT: f64 = 14.0;
const PADDING: f64 = 6.0;

impl Graph {
    /// The graph as an SVG element that stands alone.
    pub fn to_svg(&self) -> String {
        let sizes: Vec<Size> = self.nodes.iter().map(Node::size).collect();
        let edge = |arrow: &Arrow| layout::Edge {
            from: arrow.link.from,
            to: arrow.link.to,
            weight: arrow.weight,
        };
        let drawing = layout::layered(&sizes, &self.arrows.iter().map(edge).collect::<Vec<_>>());
        let Size { width, height } = drawing.size;
        let mut out = format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{width:.0}\" height=\"{height:.0}\" \
             viewBox=\"0 0 {width:.0} {height:.0}\" role=\"img\" aria-label=\"Control flow of {}\" font-size=\"11\" \
             font-family=\"ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace\">\n\
             <rect class=\"paper\" width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n",
            escaped(&self.title)
        );
        let arrows = || self.arrows.iter().zip(&drawing.edges).rev();
        out.extend(arrows().map(|(arrow, curves)| arrow.svg(curves)));
        out.extend(
            self.nodes
                .iter()
                .zip(&drawing.nodes)
                .map(|(node, &corner)| node.svg(corner)),
        );
        out.extend(arrows().filter_map(|(arrow, curves)| {
            let (Point { x, y }, odds) = (curves[0][0], arrow.odds.as_ref()?);
            let width = odds.len() as f64 * 6.1 + 4.0;
            Some(format!(
                "<g class=\"odds\" transform=\"translate({x:.1} {y:.0})\"><rect x=\"-{:.1}\" y=\"3\" width=\"{width:.1}\" \
                 height=\"12\" fill=\"#fff\"/><text y=\"13\" font-size=\"10\" text-anchor=\"middle\">{}</text></g>\n",
                width / 2.0,
                escaped(odds)
            ))
        }));
        out + "</svg>\n"
    }
}

impl Node {
    fn size(&self) -> Size {
        let longest = self
            .lines
            .iter()
            .map(|line| line.chars().count())
            .max()
            .unwrap_or(0);
        let (width, height) = (
            longest as f64 * CHARACTER_WIDTH,
            self.lines.len() as f64 * LINE_HEIGHT,
        );
        Size {
            width: width + 2.0 * PADDING,
            height: height + 2.0 * PADDING,
        }
    }

    fn svg(&self, Point { x, y }: Point) -> String {
        let Size { width, height } = self.size();
        let (class, dashes) = if self.heat.is_some() {
            ("block", "")
        } else {
            ("block cold", " stroke-dasharray=\"4 3\"")
        };
        let line = |(at, line): (usize, &String)| {
            let (y, weight) = (
                PADDING + 11.0 + at as f64 * LINE_HEIGHT,
                if at == 0 { " font-weight=\"600\"" } else { "" },
            );
            format!(
                "<text x=\"{PADDING}\" y=\"{y}\"{weight}>{}</text>",
                escaped(line)
            )
        };
        format!(
            "<g class=\"{class}\" data-offset=\"{}\" transform=\"translate({x:.1} {y:.1})\"><rect width=\"{width:.1}\" \
             height=\"{height}\" rx=\"4\" fill=\"{}\" fill-opacity=\"{:.2}\" stroke=\"{}\"{dashes}/>{}</g>\n",
            self.offset,
            colours::HEAT,
            0.55 * self.heat.unwrap_or(0.0),
            colours::PLAIN,
            self.lines.iter().enumerate().map(line).collect::<String>()
        )
    }
}

impl Arrow {
    fn svg(&self, curves: &[[Point; 4]]) -> String {
        let (start, tip, head) = (
            curves[0][0],
            curves[curves.len() - 1][3],
            5.0 + self.width(),
        );
        let mut path = format!("M{:.1} {:.1}", start.x, start.y);
        for (at, &[from, a, mut b, mut end]) in curves.iter().enumerate() {
            // The line stops where the head begins.
            if at == curves.len() - 1 {
                (b.y, end.y) = (b.y - head / 2.0, end.y - head + 1.0);
            }
            path += &match from.x == end.x && from.y != end.y {
                true => format!("V{:.0}", end.y),
                false => format!(
                    "C{:.1} {:.0} {:.1} {:.0} {:.1} {:.0}",
                    a.x, a.y, b.x, b.y, end.x, end.y
                ),
            };
        }
        let (class, dashes) = match (self.link.way, self.link.mispredict_rate) {
            (Way::Taken, Some(rate)) => (format!("miss-{}", mispredict_step(rate)), ""),
            (Way::Taken, None) => ("miss-unknown".into(), ""),
            (Way::FallThrough, _) => ("plain".into(), ""),
            (Way::AfterCall, _) => ("plain".into(), " stroke-dasharray=\"5 4\""),
        };
        format!(
            "<g class=\"arrow {class}\" color=\"{}\"><title>{}</title><path d=\"{path}\" fill=\"none\" \
             stroke=\"currentColor\" stroke-width=\"{:.1}\"{dashes}/><path d=\"M{:.1} {:.0}l{:.1} -{head:.1}h-{:.1}z\" \
             fill=\"currentColor\"/></g>\n",
            self.colour(),
            escaped(&self.description()),
            self.width(),
            tip.x,
            tip.y,
            head * 0.6,
            head * 1.2,
        )
    }
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
}
