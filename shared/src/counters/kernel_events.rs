//! Event names that come from the kernel or from perf, not from a CPU's tables.

use super::generic;

/// The canonical spelling of a lower-case name.
pub fn canonical(name: &str) -> &str {
    if name == "slots" {
        "topdown.slots"
    } else {
        generic::first_name(name).unwrap_or(name)
    }
}

/// Whether perf makes this event up from its own clock. These are counted in nanoseconds and used
/// in seconds.
pub fn is_time(name: &str) -> bool {
    generic::tool(name).is_some()
}

/// Whether this event counts time, be it elapsed or on a CPU.
pub fn is_clock(name: &str) -> bool {
    is_time(name) || ["task-clock", "cpu-clock"].contains(&name)
}

/// Whether a machine may have an event of this name that the catalog lacks. Vendors' names have no
/// `-`, and nearly all of the kernel's do.
pub fn may_come_from_kernel(name: &str) -> bool {
    let in_sysfs = ["slots", "tsc", "loads", "stores"]
        .iter()
        .any(|known| known.eq_ignore_ascii_case(name));
    name.contains('-') || in_sysfs || is_time(name) || generic::first_name(name).is_some()
}
