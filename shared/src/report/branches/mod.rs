//! The tables of `pmuscope branches`, which come of edges, ranges and sampled addresses.

pub(super) mod arcs;
pub(super) mod functions;
pub(super) mod hot_code;
pub(super) mod outcomes;
pub(super) mod raw;
