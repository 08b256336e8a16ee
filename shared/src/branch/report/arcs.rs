//! The edges to draw over a module's address axis.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::branch::{Explorer, Weight};
use crate::perfdata::FileOffset;

/// An edge with both ends in one module.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Arc {
    pub from: FileOffset,
    pub to: FileOffset,
    pub weight: Weight,
}

impl Explorer {
    /// The `limit` hottest edges within a module, the hottest first.
    pub fn arcs(&self, module: u32, limit: usize) -> Vec<Arc> {
        let mut edges: Vec<_> = self.profile().edges_inside(module).collect();
        edges.sort_by_key(|edge| Reverse(edge.weight.count));
        edges
            .iter()
            .take(limit)
            .map(|edge| Arc {
                from: edge.from,
                to: edge.to,
                weight: edge.weight,
            })
            .collect()
    }
}
