//! The tables of `pmuscope branches`, which come of edges, ranges and sampled addresses.

pub(super) mod answers;
pub(super) mod arcs;
pub(super) mod functions;
pub(super) mod raw;
