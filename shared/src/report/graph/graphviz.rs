//! Writes a graph in Graphviz's DOT language.

use super::{Arrow, Graph, GraphNode, Way, colours};
use crate::text::dot_escaped;

/// The alpha, out of 255, of the hottest block's fill. A darker fill would hide the text.
const MAX_FILL_ALPHA: f64 = 150.0;

impl Graph {
    /// The graph in the DOT language.
    pub fn to_dot(&self) -> String {
        let mut out = format!("digraph \"{}\" {{\n", dot_escaped(&self.title));
        out += "  node [shape=box, style=filled, fontname=monospace, fontsize=10];\n";
        out += "  edge [fontname=monospace, fontsize=9];\n";

        for (index, node) in self.nodes.iter().enumerate() {
            out += &node.dot(index);
        }
        for arrow in &self.arrows {
            out += &arrow.dot();
        }
        out + "}\n"
    }
}

impl GraphNode {
    fn dot(&self, index: usize) -> String {
        // `\l` ends a left-aligned line.
        let label: String = self
            .lines
            .iter()
            .map(|line| dot_escaped(line) + "\\l")
            .collect();
        let look = match self.heat {
            Some(heat) => {
                let alpha = (heat * MAX_FILL_ALPHA) as u8;
                format!("fillcolor=\"{}{alpha:02x}\"", colours::HEAT)
            }
            None => "style=dashed".into(),
        };

        format!("  n{index} [label=\"{label}\", {look}];\n")
    }
}

impl Arrow {
    fn dot(&self) -> String {
        let odds = dot_escaped(self.odds.as_deref().unwrap_or_default());
        let style = match self.link.way {
            Way::AfterCall => ", style=dashed",
            Way::Taken | Way::FallThrough => "",
        };

        format!(
            "  n{} -> n{} [label=\"{odds}\", tooltip=\"{}\", color=\"{}\", \
             penwidth={:.1}{style}];\n",
            self.link.from,
            self.link.to,
            self.description(),
            self.colour(),
            self.width()
        )
    }
}
