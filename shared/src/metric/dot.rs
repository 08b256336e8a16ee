//! A tree of metrics for Graphviz.

use std::collections::BTreeSet;
use std::fmt::Write;

use super::SheetMetrics;

/// The top-down trees of a sheet's CPUs, one cluster each. A dashed edge leads to a node that a formula refers to.
pub fn dot(cpus: &[SheetMetrics]) -> String {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n"));
    let mut out =
        String::from("digraph tma {\n  rankdir=LR;\n  node [shape=box, style=rounded, fontname=\"sans-serif\"];\n");
    for (at, cpu) in cpus.iter().enumerate() {
        let nodes = || cpu.metrics.iter().filter(|metric| metric.level.is_some());
        let shown: BTreeSet<&str> = nodes().map(|metric| metric.name.as_str()).collect();
        let id = |name: &str| quoted(&format!("{} {name}", cpu.cpu));
        let mut line = |text: String| writeln!(out, "  {text}").expect("writing to memory cannot fail");
        line(format!("subgraph cluster_{at} {{"));
        line(format!("  label={};", quoted(&cpu.cpu)));
        for metric in nodes() {
            line(format!(
                "  {} [label={}, tooltip={}];",
                id(&metric.name),
                quoted(&metric.name),
                quoted(&metric.formula)
            ));
            for parent in metric.parent.iter().filter(|parent| shown.contains(parent.as_str())) {
                line(format!("  {} -> {};", id(parent), id(&metric.name)));
            }
            for other in metric.refers_to.iter().filter(|other| shown.contains(other.as_str())) {
                line(format!(
                    "  {} -> {} [style=dashed, color=gray60, constraint=false];",
                    id(&metric.name),
                    id(other)
                ));
            }
        }
        line("}".into());
    }
    out + "}\n"
}
