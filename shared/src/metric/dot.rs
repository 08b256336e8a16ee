//! A tree of metrics for Graphviz.

use std::collections::BTreeSet;

use super::SheetMetrics;
use crate::text::dot_escaped;

/// The top-down trees of a sheet's CPUs, one cluster each. A dashed edge leads to a node that a
/// formula refers to.
pub fn dot(cpus: &[SheetMetrics]) -> String {
    let mut out = String::from(SheetMetrics::DOT_START);
    for (number, cpu) in cpus.iter().enumerate() {
        out += &cpu.dot_cluster(number);
    }
    out + SheetMetrics::DOT_END
}

impl SheetMetrics {
    /// What [`dot`] writes before the clusters.
    pub const DOT_START: &str = "digraph tma {\n  rankdir=LR;\n  node [shape=box, style=rounded, \
                                 fontname=\"sans-serif\"];\n";
    /// What [`dot`] writes after the clusters.
    pub const DOT_END: &str = "}\n";

    /// This CPU's part of [`dot`], for a caller that holds one CPU in memory at a time. Each
    /// cluster needs a `number` of its own.
    pub fn dot_cluster(&self, number: usize) -> String {
        cluster(number, self)
    }
}

fn cluster(number: usize, cpu: &SheetMetrics) -> String {
    let quoted = |text: &str| format!("\"{}\"", dot_escaped(text));
    let id = |name: &str| quoted(&format!("{} {name}", cpu.cpu));
    let nodes = || cpu.metrics.iter().filter(|metric| metric.level.is_some());
    let shown: BTreeSet<&String> = nodes().map(|metric| &metric.name).collect();

    let mut out = format!(
        "  subgraph cluster_{number} {{\n    label={};\n",
        quoted(&cpu.cpu)
    );
    for metric in nodes() {
        let node = id(&metric.name);
        out += &format!(
            "    {node} [label={}, tooltip={}];\n",
            quoted(&metric.name),
            quoted(&metric.formula)
        );
        for parent in metric.parent.iter().filter(|parent| shown.contains(parent)) {
            out += &format!("    {} -> {node};\n", id(parent));
        }
        for other in metric
            .refers_to
            .iter()
            .filter(|other| shown.contains(other))
        {
            out += &format!(
                "    {node} -> {} [style=dashed, color=gray60, constraint=false];\n",
                id(other)
            );
        }
    }
    out + "  }\n"
}
