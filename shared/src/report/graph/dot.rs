//! A graph for Graphviz.

use super::{Graph, Way, colours};
use crate::text::dot_escaped;

impl Graph {
    /// The graph in the DOT language.
    pub fn to_dot(&self) -> String {
        let mut out = format!("digraph \"{}\" {{\n", dot_escaped(&self.title));
        out += "  node [shape=box, style=filled, fontname=monospace, fontsize=10];\n  edge [fontname=monospace, fontsize=9];\n";
        for (index, node) in self.nodes.iter().enumerate() {
            let label: String = node
                .lines
                .iter()
                .map(|line| dot_escaped(line) + "\\l")
                .collect();
            let look = node.heat.map_or("style=dashed".into(), |heat| {
                format!(
                    "fillcolor=\"{}{:02x}\"",
                    colours::HEAT,
                    (heat * 150.0) as u8
                )
            });
            out += &format!("  n{index} [label=\"{label}\", {look}];\n");
        }
        for arrow in &self.arrows {
            let (link, odds) = (
                arrow.link,
                dot_escaped(arrow.odds.as_deref().unwrap_or_default()),
            );
            let style = if link.way == Way::AfterCall {
                ", style=dashed"
            } else {
                ""
            };
            out += &format!(
                "  n{} -> n{} [label=\"{odds}\", tooltip=\"{}\", color=\"{}\", penwidth={:.1}{style}];\n",
                link.from,
                link.to,
                arrow.description(),
                arrow.colour(),
                arrow.width()
            );
        }
        out + "}\n"
    }
}
