//! What a user asks to have sampled.

use pmuscope_shared::counters::Rate;
use pmuscope_shared::perfdata::layout::branch;
use pmuscope_shared::text::thousands;

use super::{CallGraph, OffCpu};
use crate::kernel::page_size;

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

/// The frequency that stands for the highest that the kernel allows.
pub const MAX_FREQUENCY: u64 = u64::MAX;
const MAX_RING_PAGES: u64 = 1 << 20;

/// Parses the value of `-F`.
pub fn frequency(text: &str) -> Result<u64, &'static str> {
    if text.eq_ignore_ascii_case("max") {
        return Ok(MAX_FREQUENCY);
    }
    let hertz = text.parse().ok().filter(|&hertz| hertz > 0);
    hertz.ok_or("give a number of samples a second above 0, or max")
}

/// Parses the value of `-m`: a number of pages, or a size such as `16M`.
pub fn ring_pages(text: &str) -> Result<usize, String> {
    let page = page_size() as u64;
    let digits = text.trim_end_matches(char::is_alphabetic);
    let unit = match text[digits.len()..].to_ascii_uppercase().as_str() {
        "" => Some(page),
        "B" => Some(1),
        "K" => Some(1 << 10),
        "M" => Some(1 << 20),
        "G" => Some(1 << 30),
        _ => None,
    };
    let bytes = unit.and_then(|unit| digits.parse::<u64>().ok()?.checked_mul(unit));
    match bytes.map(|bytes| bytes.div_ceil(page)) {
        Some(pages @ 1..=MAX_RING_PAGES) => Ok(pages as usize),
        _ => Err(format!(
            "give from 1 to {} pages, or a size in B, K, M or G, such as 16M",
            thousands(MAX_RING_PAGES)
        )),
    }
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
    /// Lists of metrics, whose events are sampled too, as one group.
    pub metrics: Vec<String>,
    pub off_cpu: Option<OffCpu>,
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
