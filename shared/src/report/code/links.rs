//! How control passes between the blocks of one function.

use super::{Function, blocks_of};
use crate::perfdata::BranchKind;
use crate::profile::Edge;
use crate::report::Symbolized;

/// How a link is followed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Way {
    Taken,
    FallThrough,
    /// From a call to where it returns.
    AfterCall,
}

/// From one block to another, by their indexes in their function.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub way: Way,
    /// How many of the runs of `from` went this way. Unlike an edge's count, it leaves out the oldest entry of each
    /// stack, whose block is unknown, and so compares with the counts of blocks.
    pub runs: f64,
    pub mispredict_rate: Option<f64>,
}

/// Ordered by the block that they leave.
pub(crate) fn links_of(symbolized: &Symbolized, function: &Function) -> Vec<Link> {
    let (flow, blocks) = (
        symbolized.flow(function.module),
        blocks_of(symbolized, function),
    );
    let mut links = Vec::new();
    for (from, block) in blocks.iter().enumerate() {
        let kind = block.branch.and_then(|branch| flow.kind_at(branch));
        let is_call = matches!(
            kind,
            Some(BranchKind::Call | BranchKind::IndirectCall | BranchKind::System)
        );
        let (way, runs) = if is_call {
            (Way::AfterCall, block.count)
        } else {
            (Way::FallThrough, block.count - block.taken)
        };
        if runs > 0
            && blocks
                .get(from + 1)
                .is_some_and(|next| next.begin == block.end)
        {
            links.push(Link {
                from,
                to: from + 1,
                way,
                runs: runs as f64,
                mispredict_rate: None,
            });
        }
        let edges = edges_of_branch(symbolized, function.module, block.branch);
        let total: u64 = edges.iter().map(|edge| edge.weight.count).sum();
        for edge in edges.iter().filter(|edge| {
            !is_call && kind != Some(BranchKind::Return) && function.holds(edge.target())
        }) {
            let Ok(to) = blocks.binary_search_by_key(&edge.to.0, |block| block.begin) else {
                continue;
            };
            let runs = block.taken as f64 * edge.weight.count as f64 / total as f64;
            links.push(Link {
                from,
                to,
                way: Way::Taken,
                runs,
                mispredict_rate: edge.weight.mispredict_rate(),
            });
        }
    }
    links
}

pub(crate) fn edges_of_branch(
    symbolized: &Symbolized,
    module: u32,
    branch: Option<u64>,
) -> &[Edge] {
    branch.map_or(&[], |branch| {
        symbolized
            .profile()
            .edges_within(module, branch, branch.saturating_add(1))
    })
}
