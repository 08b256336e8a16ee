//! How control passes between the blocks of one function.

use super::{Block, Function, blocks_of};
use crate::address::ModuleId;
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

/// An edge of the control-flow graph. `from` and `to` index the function's blocks.
#[derive(Clone, Copy, Debug)]
pub struct Link {
    pub from: usize,
    pub to: usize,
    pub way: Way,
    /// How many executions of `from` went this way. Unlike an edge's count, this leaves out the
    /// oldest entry of each stack, whose block is unknown, so it is comparable with block counts.
    pub runs: f64,
    pub mispredict_rate: Option<f64>,
}

/// The links within `function`, ordered by the block that they leave.
pub(crate) fn links_of(symbolized: &Symbolized, function: &Function) -> Vec<Link> {
    let flow = symbolized.flow(function.module);
    let blocks = blocks_of(symbolized, function);

    let mut links = Vec::new();
    for (from, block) in blocks.iter().enumerate() {
        let kind = block.branch.and_then(|branch| flow.kind_at(branch));
        let is_call = matches!(
            kind,
            Some(BranchKind::Call | BranchKind::IndirectCall | BranchKind::System)
        );
        if let Some(link) = link_to_next(blocks, from, is_call) {
            links.push(link);
        }

        // Calls and returns leave this activation of the function, even when it is recursive.
        if is_call || kind == Some(BranchKind::Return) {
            continue;
        }

        let edges = edges_of_branch(symbolized, function.module, block.branch);
        let total: u64 = edges.iter().map(|edge| edge.weight.count).sum();
        for edge in edges.iter().filter(|edge| function.holds(edge.target())) {
            let Ok(to) = blocks.binary_search_by_key(&edge.to.0, |block| block.begin) else {
                continue;
            };
            links.push(Link {
                from,
                to,
                way: Way::Taken,
                runs: block.taken as f64 * edge.weight.count as f64 / total as f64,
                mispredict_rate: edge.weight.mispredict_rate(),
            });
        }
    }
    links
}

/// The link from block `from` to the one directly after it, if execution ever continued there.
fn link_to_next(blocks: &[Block], from: usize, ends_in_call: bool) -> Option<Link> {
    let block = &blocks[from];
    let next = blocks.get(from + 1)?;
    let (way, runs) = if ends_in_call {
        (Way::AfterCall, block.count)
    } else {
        (Way::FallThrough, block.count - block.taken)
    };
    if runs == 0 || next.begin != block.end {
        return None;
    }

    Some(Link {
        from,
        to: from + 1,
        way,
        runs: runs as f64,
        mispredict_rate: None,
    })
}

/// The edges that start at the offset `branch`, one for each target.
pub(crate) fn edges_of_branch(
    symbolized: &Symbolized,
    module: ModuleId,
    branch: Option<u64>,
) -> &[Edge] {
    let Some(branch) = branch else {
        return &[];
    };
    symbolized
        .profile()
        .edges_within(module, branch, branch.saturating_add(1))
}
