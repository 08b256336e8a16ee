//! The edges to draw over a module's address axis.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::address::{FileOffset, ModuleId};
use crate::profile::Weight;
use crate::report::Symbolized;

/// An edge with both ends in one module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BranchArc {
    pub from: FileOffset,
    pub to: FileOffset,
    pub weight: Weight,
}

/// The `limit` hottest edges within a module, the hottest first.
pub(crate) fn arcs(symbolized: &Symbolized, module: ModuleId, limit: usize) -> Vec<BranchArc> {
    let mut edges: Vec<_> = symbolized.profile().edges_inside(module).collect();
    edges.sort_by_key(|edge| Reverse(edge.weight.count));

    edges
        .iter()
        .take(limit)
        .map(|edge| BranchArc {
            from: edge.from,
            to: edge.to,
            weight: edge.weight,
        })
        .collect()
}
