//! Telling calls and returns from other branches: by decoding, by the recording, or by how the edges pair up.

use super::Flow;
use crate::branch::{Edge, Image, Profile};
use crate::perfdata::BranchKind;

/// The sizes of x86's calls, the direct one first.
const X86_CALL_SIZES: [u64; 5] = [5, 2, 3, 6, 7];

/// The kind of each branch of a module for which one can be found, in order of offset.
pub(super) fn kinds(profile: &Profile, module: u32, image: &Image, flow: &Flow) -> Vec<(u64, BranchKind)> {
    let falls_through = |offset: u64| flow.block_of_branch(offset).is_some_and(|block| block.taken < block.count);
    let pairs = std::cell::LazyCell::new(|| {
        let enters = |call: &&Edge| call.to_module != module || !flow.is_run_into(call.to.0);
        let near = profile.edges.iter().filter(|edge| edge.from_module == module || edge.to_module == module);
        let possible = near.filter(|edge| edge.from_module != module || !falls_through(edge.from.0));
        let ends = possible
            .filter_map(|back| Some([(call_before(profile, back, flow.step).filter(enters)?, true), (back, false)]));
        let mut ours: Vec<_> = ends.flatten().filter(|(edge, _)| edge.from_module == module).collect();
        ours.sort_by_key(|(edge, is_call)| (edge.from, !is_call));
        ours
    });
    let kind = |edges: &[Edge]| {
        let from = edges[0].from;
        if let Some((_, instruction)) = image.decode(from.0).and_then(|mut code| code.next()) {
            // What is not a branch was left by an interrupt or a fault.
            return Some(instruction.kind.unwrap_or(BranchKind::System));
        }
        let recorded = edges.iter().max_by_key(|edge| edge.weight.count).and_then(|edge| edge.kind);
        recorded.or_else(|| falls_through(from.0).then_some(BranchKind::Conditional)).or_else(|| {
            let paired =
                pairs.get(pairs.partition_point(|(edge, _)| edge.from < from)).filter(|(edge, _)| edge.from == from);
            match (paired.map(|&(_, is_call)| is_call), edges.len()) {
                (Some(true), 1) => Some(BranchKind::Call),
                (Some(true), _) => Some(BranchKind::IndirectCall),
                (Some(false), _) => Some(BranchKind::Return),
                (None, 1) => None,
                (None, _) => Some(BranchKind::IndirectJump),
            }
        })
    };
    let by_source = profile.edges_from(module).chunk_by(|a, b| a.from == b.from);
    by_source.filter_map(|edges| Some((edges[0].from.0, kind(edges)?))).collect()
}

/// If `back` looks like a return, its call: a branch just before its target, to code that could end at its source.
fn call_before<'a>(profile: &'a Profile, back: &Edge, step: u64) -> Option<&'a Edge> {
    let sizes = if step == 1 { &X86_CALL_SIZES[..] } else { &[step] };
    let is_call = |call: &&Edge| {
        let encloses_itself = (call.to..=back.from).contains(&call.from);
        back.from_module != back.to_module
            || call.to_module != back.from_module
            || call.to <= back.from && !encloses_itself
    };
    let at = |size: &u64| back.to.0.checked_sub(*size).map(|from| profile.edges_within(back.to_module, from, from + 1));
    sizes.iter().filter_map(at).flatten().find(is_call)
}
