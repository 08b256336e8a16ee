//! Classifies branches: by decoding them, by the kind that was recorded, or by pairing calls with
//! their returns.

use std::cell::LazyCell;

use foldhash::HashMap;

use super::Flow;
use crate::address::{FileOffset, ModuleId};
use crate::perfdata::BranchKind;
use crate::profile::{Edge, Profile};
use crate::report::Symbolized;

/// The sizes of x86's calls, the direct one first.
const X86_CALL_SIZES: [u64; 5] = [5, 2, 3, 6, 7];
/// Each return is checked against only this many targets of an indirect call, so that the work
/// stays linear.
const MAX_CALL_TARGETS: usize = 64;

/// The kind of each branch of a module for which one can be found, sorted by offset.
pub(crate) fn kinds(
    symbolized: &Symbolized,
    module: ModuleId,
    flow: &Flow,
) -> Vec<(u64, BranchKind)> {
    // Pairing visits every edge, and is not needed if each branch can be decoded.
    let pairs = LazyCell::new(|| calls_and_returns(symbolized, module, flow));
    let kind = |edges: &[Edge]| {
        let from = edges[0].from;
        if let Some(instruction) = symbolized.image(module).instruction_at(from.0) {
            // Only an interrupt or a fault transfers control from an instruction that is no branch.
            return Some(instruction.kind.unwrap_or(BranchKind::System));
        }

        let hottest = edges.iter().max_by_key(|edge| edge.weight.count);
        if let Some(recorded) = hottest.and_then(|edge| edge.kind) {
            return Some(recorded);
        }
        if falls_through(flow, from) {
            return Some(BranchKind::Conditional);
        }

        let has_several_targets = edges.len() > 1;
        match pairs.get(&from) {
            Some(BranchKind::Call) if has_several_targets => Some(BranchKind::IndirectCall),
            None if has_several_targets => Some(BranchKind::IndirectJump),
            paired => paired.copied(),
        }
    };

    let edges = symbolized.profile().edges_from(module);
    edges
        .chunk_by(|a, b| a.from == b.from)
        .filter_map(|edges| Some((edges[0].from.0, kind(edges)?)))
        .collect()
}

fn falls_through(flow: &Flow, branch: FileOffset) -> bool {
    flow.block_of_branch(branch.0)
        .is_some_and(|block| block.taken < block.count)
}

/// The branches of a module that pair up as a call and its return. A branch that could be either
/// counts as a call.
fn calls_and_returns(
    symbolized: &Symbolized,
    module: ModuleId,
    flow: &Flow,
) -> HashMap<FileOffset, BranchKind> {
    let profile = symbolized.profile();
    let leaving = profile
        .edges_from(module)
        .iter()
        .filter(|edge| !falls_through(flow, edge.from));
    let arriving = symbolized
        .edges_into(module, 0, u64::MAX)
        .filter(|edge| edge.from_module != module);

    // Execution never falls through into a function's entry.
    let enters_function = |call: &&Edge| call.to_module != module || !flow.is_run_into(call.to.0);

    let mut kinds = HashMap::default();
    for back in leaving.chain(arriving) {
        let Some(call) = call_before(profile, back, flow.step).filter(enters_function) else {
            continue;
        };
        if call.from_module == module {
            kinds.insert(call.from, BranchKind::Call);
        }
        if back.from_module == module {
            kinds.entry(back.from).or_insert(BranchKind::Return);
        }
    }
    kinds
}

/// The call that `back` returns from, if it looks like a return. The call must sit just before the
/// return's target, and lead to a function that could contain the return.
fn call_before<'a>(profile: &'a Profile, back: &Edge, step: u64) -> Option<&'a Edge> {
    let sizes = if step == 1 {
        &X86_CALL_SIZES[..]
    } else {
        &[step]
    };
    let is_call = |call: &&Edge| {
        // Offsets can be compared only within one module.
        if back.from_module != back.to_module || call.to_module != back.from_module {
            return true;
        }
        let callee_contains_call = (call.to..=back.from).contains(&call.from);
        call.to <= back.from && !callee_contains_call
    };

    let call_sites = sizes.iter().filter_map(|&size| back.to.0.checked_sub(size));
    call_sites
        .flat_map(|from| {
            let edges = profile.edges_within(back.to_module, from, from + 1);
            edges.iter().take(MAX_CALL_TARGETS)
        })
        .find(is_call)
}
