//! What a user asks to have sampled.

use pmuscope_shared::counters::Rate;
use pmuscope_shared::perfdata::layout::branch;

use super::CallGraph;

/// perf's names for the bits of `branch_sample_type`, in their order.
const BRANCH_FILTERS: [&str; 20] = [
    "u",
    "k",
    "hv",
    "any",
    "any_call",
    "any_ret",
    "ind_call",
    "abort_tx",
    "in_tx",
    "no_tx",
    "cond",
    "stack",
    "ind_jmp",
    "call",
    "no_flags",
    "no_cycles",
    "save_type",
    "hw_index",
    "priv",
    "counter",
];

/// Parses `any_call,u` into a `branch_sample_type`.
pub fn branch_filter(text: &str) -> Result<u64, String> {
    let bit = |name: &str| {
        BRANCH_FILTERS
            .iter()
            .position(|known| known.eq_ignore_ascii_case(name.trim()))
    };
    let bits: Option<Vec<_>> = text.split(',').map(bit).collect();
    let filter = bits
        .ok_or_else(|| format!("the filters are {}", BRANCH_FILTERS.join(", ")))?
        .iter()
        .fold(0, |all, bit| all | 1 << bit);
    let kinds = (branch::CALL << 1) - branch::ANY;
    Ok(if filter & kinds == 0 {
        filter | branch::ANY
    } else {
        filter
    })
}

/// What to record.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Lists of events, as `-e` takes them. With none, a default that suits the machine.
    pub events: Vec<String>,
    pub rate: Option<Rate>,
    /// A `branch_sample_type`.
    pub branches: Option<u64>,
    pub call_graph: Option<CallGraph>,
    /// Data addresses, and the mappings that they fall in.
    pub data: bool,
    /// Of each ring buffer.
    pub pages: Option<usize>,
}

impl Options {
    /// Whether the mappings that are not executable are recorded too. perf finds a library's unwind
    /// information through them.
    pub fn maps_data(&self) -> bool {
        self.data || matches!(self.call_graph, Some(CallGraph::Dwarf { .. }))
    }

    /// The `branch_sample_type` to ask for, be it for the branches or for call stacks.
    pub fn branch_sample_type(&self) -> Option<u64> {
        self.branches
            .or(self.call_graph.and_then(CallGraph::branches))
    }
}
