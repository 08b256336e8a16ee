//! The top-down tree of each kind of core, from the metrics' groups.

use std::collections::BTreeMap;

use super::{Definition, GENERIC_GROUP, Graph, MetricId};
use crate::catalog::is_core_pmu;
use crate::counters::is_arm_core;

/// The top-down breakdown of the pipeline slots of one kind of core.
#[derive(Clone, Debug, PartialEq)]
pub struct Tree {
    pub pmu: String,
    /// Each node is followed by its descendants.
    pub nodes: Vec<TreeNode>,
    /// If the CPU has no top-down metrics, this explains why other metrics stand in. The nodes are
    /// then all roots, and do not add up to a whole.
    pub stand_in: Option<&'static str>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TreeNode {
    pub metric: MetricId,
    /// The depth in the tree, which is 1 for the roots.
    pub level: u8,
    /// The parent's index in [`Tree::nodes`].
    pub parent: Option<usize>,
    /// Whether the value is a share of the parent's, as it is below the first level on Neoverse N3
    /// and V3.
    pub of_parent: bool,
}

/// The groups that stand in on CPUs without a top-down tree, each with its explanation for the
/// user.
const STAND_INS: [(&[&str], &str); 4] = [
    (
        &["Cycle_Accounting"],
        "This CPU counts stalled cycles but not pipeline slots, so it has no top-down tree. These \
         are the shares of cycles in which each end of the pipeline stalled.",
    ),
    (
        &["branch_prediction", "l2_cache", "tlb", "decoder"],
        "AMD's cores count dispatch slots only from Zen 4 on, so this CPU has no top-down tree. \
         These metrics cover the usual causes of stalls.",
    ),
    (
        &["CPI", "cpi_breakdown"],
        "POWER breaks down the cycles of an instruction, not pipeline slots. These are its parts.",
    ),
    (
        &[GENERIC_GROUP],
        "The catalog has no top-down metrics for this CPU, though a later kernel's may (`pmuscope \
         catalog update`). These generic ones come nearest.",
    ),
];

/// Words in the names of the first level, in the pipeline's order, and words that put a
/// second-level node below each.
const ROOTS: [(&str, &[&str]); 4] = [
    ("frontend", &["frontend", "fetch"]),
    ("spec", &["mispredict", "miss_pred", "clears"]),
    ("backend", &["backend", "core_bound", "memory_bound"]),
    ("retir", &[]),
];

impl Tree {
    /// The indexes of the nodes just below `parent`, or of the roots.
    pub fn children(&self, parent: Option<usize>) -> impl Iterator<Item = usize> {
        // A node's descendants follow it, and none of them has a parent that comes before it.
        (parent.map_or(0, |at| at + 1)..self.nodes.len())
            .take_while(move |&at| self.nodes[at].parent >= parent)
            .filter(move |&at| self.nodes[at].parent == parent)
    }

    /// The human-readable name of the kind of core. It is empty unless the CPU is hybrid.
    pub fn core(&self) -> &str {
        match self.pmu.as_str() {
            "cpu" => "",
            "cpu_core" => "P-cores",
            "cpu_atom" => "E-cores",
            "cpu_lowpower" => "Low-power E-cores",
            other => other,
        }
    }
}

pub(super) fn trees(graph: &Graph) -> Vec<Tree> {
    let mut by_pmu = BTreeMap::<_, Vec<MetricId>>::new();
    let is_of_core = |&id: &MetricId| is_core_pmu(&graph[id].pmu) || is_arm_core(&graph[id].pmu);
    for id in graph.metrics().filter(is_of_core) {
        by_pmu
            .entry((graph[id].pmu != "cpu_core", graph[id].pmu.as_str()))
            .or_default()
            .push(id);
    }

    let trees: Vec<Tree> = by_pmu
        .iter()
        .map(|((_, pmu), metrics)| tree(graph, pmu, metrics))
        .collect();
    if trees.iter().any(|tree| !tree.nodes.is_empty()) {
        return trees
            .into_iter()
            .filter(|tree| !tree.nodes.is_empty())
            .collect();
    }
    by_pmu
        .iter()
        .filter_map(|((_, pmu), metrics)| stand_in(graph, pmu, metrics))
        .collect()
}

fn tree(graph: &Graph, pmu: &str, metrics: &[MetricId]) -> Tree {
    let mut roots: Vec<MetricId> = metrics
        .iter()
        .copied()
        .filter(|&id| level(&graph[id]) == Some(1))
        .collect();
    roots.sort_by_key(|&id| {
        ROOTS
            .iter()
            .position(|(word, _)| has_word(&graph[id], word))
            .unwrap_or(ROOTS.len())
    });

    let mut below = BTreeMap::<MetricId, Vec<(MetricId, bool)>>::new();
    let named_roots =
        ROOTS.map(|(word, _)| roots.iter().copied().find(|&id| has_word(&graph[id], word)));
    for &id in metrics.iter().filter(|&&id| level(&graph[id]) != Some(1)) {
        if let Some((parent, of_parent)) = parent(graph, id, &named_roots) {
            below.entry(parent).or_default().push((id, of_parent));
        }
    }

    let mut nodes = Vec::new();
    let mut stack: Vec<_> = roots
        .iter()
        .rev()
        .map(|&metric| TreeNode {
            metric,
            level: 1,
            parent: None,
            of_parent: false,
        })
        .collect();
    while let Some(node) = stack.pop() {
        let parent = Some(nodes.len());
        let level = node.level.saturating_add(1);
        let children = below.remove(&node.metric).unwrap_or_default();
        stack.extend(
            children
                .into_iter()
                .rev()
                .map(|(metric, of_parent)| TreeNode {
                    metric,
                    level,
                    parent,
                    of_parent,
                }),
        );
        nodes.push(node);
    }

    Tree {
        pmu: pmu.into(),
        nodes,
        stand_in: None,
    }
}

fn has_word(metric: &Definition, word: &str) -> bool {
    metric.name.to_ascii_lowercase().contains(word)
}

fn level(metric: &Definition) -> Option<u8> {
    let named = |group: &String| {
        group
            .strip_prefix("TopdownL")
            .or(group.strip_prefix("PipelineL"))?
            .parse()
            .ok()
    };
    let by_group = metric
        .groups
        .iter()
        .find_map(named)
        .filter(|_| !metric.name.starts_with("tma_info_"));
    metric.place.as_ref().map(|place| place.level).or(by_group)
}

/// A metric's parent, and whether its value is a share of the parent's. `roots` has the root for
/// each of [`ROOTS`].
fn parent(graph: &Graph, id: MetricId, roots: &[Option<MetricId>]) -> Option<(MetricId, bool)> {
    let metric = &graph[id];
    let find = |name: &str| graph.find(&metric.pmu, name);
    if let Some(place) = &metric.place {
        return Some((find(place.parent.as_ref()?)?, false));
    }
    if metric
        .groups
        .iter()
        .any(|group| group.starts_with("Topdown_"))
    {
        return Some((find(&arm_parent(&metric.name)?)?, true));
    }

    let level = level(metric)?;
    let by_group = metric
        .groups
        .iter()
        .find_map(|group| find(group.strip_suffix("_group")?));

    // Ampere and HiSilicon give levels but no parents. The parent can be inferred from the name
    // only on the second level.
    let by_name = || {
        let root = ROOTS
            .iter()
            .position(|(_, words)| level == 2 && words.iter().any(|word| has_word(metric, word)))?;
        roots[root]
    };
    Some((by_group.or_else(by_name)?, false))
}

/// Arm's names spell the path: `backend_mem_tlb_bound` is below `backend_mem_bound`.
fn arm_parent(name: &str) -> Option<String> {
    let parts: Vec<&str> = name.strip_suffix("_bound")?.split('_').collect();
    Some(match parts[..] {
        [end, "cache", _] => format!("{end}_mem_cache_bound"),
        _ => format!("{}_bound", parts[..parts.len() - 1].join("_")),
    })
}

fn stand_in(graph: &Graph, pmu: &str, metrics: &[MetricId]) -> Option<Tree> {
    STAND_INS.iter().find_map(|(groups, why)| {
        let in_group = |group: &&str| -> Vec<MetricId> {
            metrics
                .iter()
                .copied()
                .filter(|&id| graph[id].groups.iter().any(|own| own == group))
                .collect()
        };
        let root = |metric| TreeNode {
            metric,
            level: 1,
            parent: None,
            of_parent: false,
        };
        let members: Vec<Vec<MetricId>> = groups.iter().map(in_group).collect();
        // Other vendors have groups called `l2_cache` and `tlb` too.
        let fits = groups[0] != "branch_prediction" || !members[0].is_empty();
        let nodes: Vec<TreeNode> = members.into_iter().flatten().map(root).collect();
        (fits && !nodes.is_empty()).then(|| Tree {
            pmu: pmu.into(),
            nodes,
            stand_in: Some(why),
        })
    })
}
