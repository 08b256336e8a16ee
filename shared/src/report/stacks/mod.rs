//! What can be asked of call stacks: self and total weight, callers and callees, and call trees.

mod calls;
mod completeness;
mod forest;
mod functions;
mod json;
mod lines;
mod named;
mod states;
mod tables;
#[cfg(test)]
pub(crate) mod tests;
mod threads;
mod tree;
mod view;

pub(crate) use calls::calls_at;
pub use calls::{Calls, calls, find_function};
pub(crate) use completeness::explain;
pub(crate) use forest::Forest;
pub(crate) use functions::FunctionId;
pub use functions::{CodeKind, FunctionKey, StackFunction};
pub use json::{StackJson, stack_json};
pub(crate) use lines::totals_by_frame;
pub(crate) use named::{NamedStacks, NodeId};
pub(crate) use tables::incomplete_sums;
pub use threads::{ThreadTimeline, Timeline, timeline};
pub use tree::{CallTree, TreeOptions, TreeRow, call_tree};
pub use view::{StackScope, StackView, table};
