//! Telling calls and returns from other branches: by decoding, by the recording, or by how the edges pair up.

use std::cell::LazyCell;

use foldhash::HashMap;

use super::Flow;
use crate::address::FileOffset;
use crate::perfdata::BranchKind;
use crate::profile::{Edge, Profile};
use crate::report::Symbolized;

/// The sizes of x86's calls, the direct one first.
const X86_CALL_SIZES: [u64; 5] = [5, 2, 3, 6, 7];
/// Of an indirect call, only this many targets are held against each return, so that the work stays linear.
const MOST_TARGETS: usize = 64;

/// The kind of each branch of a module for which one can be found, in order of offset.
pub(crate) fn kinds(symbolized: &Symbolized, module: u32, flow: &Flow) -> Vec<(u64, BranchKind)> {
    let pairs = LazyCell::new(|| calls_and_returns(symbolized, module, flow));
    let kind = |edges: &[Edge]| {
        let from = edges[0].from;
        if let Some(instruction) = symbolized.image(module).instruction_at(from.0) {
            // What is not a branch was left by an interrupt or a fault.
            return Some(instruction.kind.unwrap_or(BranchKind::System));
        }
        let recorded = edges
            .iter()
            .max_by_key(|edge| edge.weight.count)
            .and_then(|edge| edge.kind);
        let guess = || match (pairs.get(&from), edges.len()) {
            (Some(BranchKind::Call), 2..) => Some(BranchKind::IndirectCall),
            (None, 2..) => Some(BranchKind::IndirectJump),
            (paired, _) => paired.copied(),
        };
        recorded
            .or_else(|| falls_through(flow, from).then_some(BranchKind::Conditional))
            .or_else(guess)
    };
    let by_source = symbolized
        .profile()
        .edges_from(module)
        .chunk_by(|a, b| a.from == b.from);
    by_source
        .filter_map(|edges| Some((edges[0].from.0, kind(edges)?)))
        .collect()
}

fn falls_through(flow: &Flow, branch: FileOffset) -> bool {
    flow.block_of_branch(branch.0)
        .is_some_and(|block| block.taken < block.count)
}

/// The branches of a module that pair up as a call and its return. One that could be either is a call.
fn calls_and_returns(
    symbolized: &Symbolized,
    module: u32,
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
    let enters = |call: &&Edge| call.to_module != module || !flow.is_run_into(call.to.0);
    let mut kinds = HashMap::default();
    for back in leaving.chain(arriving) {
        let Some(call) = call_before(profile, back, flow.step).filter(enters) else {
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

/// If `back` looks like a return, its call: a branch just before its target, to code that could end at its source.
fn call_before<'a>(profile: &'a Profile, back: &Edge, step: u64) -> Option<&'a Edge> {
    let sizes = if step == 1 {
        &X86_CALL_SIZES[..]
    } else {
        &[step]
    };
    let is_call = |call: &&Edge| {
        let encloses_itself = (call.to..=back.from).contains(&call.from);
        back.from_module != back.to_module
            || call.to_module != back.from_module
            || call.to <= back.from && !encloses_itself
    };
    let sources = sizes.iter().filter_map(|&size| back.to.0.checked_sub(size));
    sources
        .flat_map(|from| {
            profile
                .edges_within(back.to_module, from, from + 1)
                .iter()
                .take(MOST_TARGETS)
        })
        .find(is_call)
}
