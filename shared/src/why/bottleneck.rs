//! The main bottleneck of the top-down tree, and the events that locate it in the code.

use super::Kind;
use crate::counters::Row;
use crate::metric::{Analysis, Graph, MetricId};

/// A node with less of the pipeline's slots is no bottleneck.
const MIN_SHARE: f64 = 0.15;

/// For each kind, words that mark its nodes' names, and the events that locate it: Intel's, AMD's,
/// Arm's, and last the kernel's generic one.
const LOCATORS: [(Kind, &[&str], &[&str]); 3] = [
    (
        Kind::Mispredicts,
        &["mispredict", "miss_pred", "bad_spec"],
        &[
            "BR_MISP_RETIRED.ALL_BRANCHES",
            "ex_ret_brn_misp",
            "br_mis_pred_retired",
            "branch-misses",
        ],
    ),
    (
        Kind::CacheMisses,
        &["memory", "_mem_", "dram"],
        &[
            "MEM_LOAD_RETIRED.L3_MISS",
            "MEM_LOAD_UOPS_RETIRED.L3_MISS",
            "ls_dmnd_fills_from_sys.dram_io_near",
            "ls_dmnd_fills_from_sys.mem_io_local",
            "ll_cache_miss_rd",
            "l2d_cache_refill",
            "cache-misses",
        ],
    ),
    (
        Kind::FrontEnd,
        &["frontend", "fetch"],
        &[
            "FRONTEND_RETIRED.LATENCY_GE_16",
            "ic_tag_hit_miss.instruction_cache_miss",
            "l1i_cache_refill",
            "L1-icache-load-misses",
        ],
    ),
];

/// Where the pipeline loses most.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Bottleneck {
    /// `Computing` if no event locates it better than time does.
    pub kind: Kind,
    /// The node's name, as `-M` takes it.
    pub metric: String,
    /// The node's share of the pipeline's slots.
    pub share: f64,
    /// The events that could locate it, the best first.
    pub events: Vec<String>,
}

fn kind_of(graph: &Graph, id: MetricId) -> Option<Kind> {
    let name = graph[id].name.to_ascii_lowercase();
    let is_it =
        |(_, words, _): &&(Kind, &[&str], &[&str])| words.iter().any(|word| name.contains(word));
    LOCATORS.iter().find(is_it).map(|(kind, ..)| *kind)
}

fn usual_events(kind: Kind) -> impl Iterator<Item = String> {
    let own = LOCATORS.iter().filter(move |locator| locator.0 == kind);
    own.flat_map(|locator| locator.2)
        .map(|event| event.to_string())
}

/// For each kind of bottleneck, the events that could locate it, the best first. They are for a run
/// that has to sample before it knows which it needs.
pub fn locating_events() -> Vec<(Kind, Vec<String>)> {
    LOCATORS
        .iter()
        .map(|&(kind, ..)| (kind, usual_events(kind).collect()))
        .collect()
}

impl Bottleneck {
    /// That of the first tree that has one in `row`.
    pub fn find(analysis: &Analysis, row: &Row) -> Option<Self> {
        let graph = analysis.graph();
        let values = analysis.evaluate(row);
        graph.trees().iter().find_map(|tree| {
            let verdict = analysis.verdict(tree, &values);

            // Below the second level, nodes overlap and are no parts of the slots.
            let mut share = 1.0;
            for &at in verdict.path.iter().take(2) {
                let own = verdict.shares[at]?;
                share = if tree.nodes[at].of_parent {
                    share * own
                } else {
                    own
                };
            }
            let path = Vec::from_iter(verdict.path.iter().map(|&at| tree.nodes[at].metric));
            let node = *path
                .get(1)
                .or(path.first())
                .filter(|_| share >= MIN_SHARE)?;

            // A back end that the tree does not divide further is mostly memory.
            let is_undivided =
                path.len() == 1 && graph[node].name.to_ascii_lowercase().contains("backend");
            let by_name = kind_of(graph, path[0]).or(kind_of(graph, node));
            let kind = by_name.or(is_undivided.then_some(Kind::CacheMisses));
            let named = path
                .iter()
                .rev()
                .flat_map(|&id| graph[id].sample_with.iter().cloned());
            Some(Bottleneck {
                kind: kind.unwrap_or(Kind::Computing),
                metric: graph[node].qualified_name(),
                share: share.min(1.0),
                events: kind.map_or(Vec::new(), |kind| named.chain(usual_events(kind)).collect()),
            })
        })
    }
}
