//! Which spellings of events count the same thing.

use crate::counters::kernel_events::{canonical, is_clock};
use crate::counters::{EventName, is_arm_core};

/// Generic events, each with the vendors' names of the event that the kernel counts for it.
const ALIASES: [(&str, &[&str]); 5] = [
    (
        "cycles",
        &[
            "cpu_clk_unhalted.thread",
            "cpu_clk_unhalted.thread_p",
            "cpu_clk_unhalted.core",
            "cpu_clk_unhalted.core_p",
            "ls_not_halted_cyc",
            "cpu_cycles",
        ],
    ),
    (
        "instructions",
        &[
            "inst_retired.any",
            "inst_retired.any_p",
            "ex_ret_instr",
            "inst_retired",
        ],
    ),
    (
        "branches",
        &["br_inst_retired.all_branches", "ex_ret_brn", "br_retired"],
    ),
    (
        "branch-misses",
        &[
            "br_misp_retired.all_branches",
            "ex_ret_brn_misp",
            "br_mis_pred",
        ],
    ),
    ("ref-cycles", &["cpu_clk_unhalted.ref_tsc"]),
];

/// What a spelling has in common with all others of the same event. `has_core_types` tells that the
/// counts name more than one type of Arm core, whose PMUs must then stay apart.
pub(super) fn identity(spelling: &str, has_core_types: bool) -> EventName {
    let mut event = EventName::new(spelling);
    if let Some((generic, _)) = ALIASES
        .iter()
        .find(|(_, names)| names.contains(&event.name.as_str()))
    {
        event.name = canonical(generic).into();
    }

    let is_only_core = is_arm_core(&event.pmu) && !has_core_types;
    if is_only_core || ["cpu", "software", "tool"].contains(&event.pmu.as_str()) {
        event.pmu.clear();
    }

    // Outside a hypervisor's own work, `H` and `h` change nothing. A clock runs in every mode.
    event.modifiers.retain(|modifier| !"Hh".contains(modifier));
    if event.modifiers == "uk" || is_clock(&event.name) {
        event.modifiers.clear();
    }
    event
}

/// Whether two spellings count the same thing.
pub fn same_event(a: &str, b: &str) -> bool {
    identity(a, false) == identity(b, false)
}
