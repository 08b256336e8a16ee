//! Event names that come from the kernel or from perf, not from a CPU's tables.

/// Spellings of one event.
const ALIASES: [(&str, &str); 7] = [
    ("cpu-cycles", "cycles"),
    ("branch-instructions", "branches"),
    ("faults", "page-faults"),
    ("cs", "context-switches"),
    ("migrations", "cpu-migrations"),
    ("slots", "topdown.slots"),
    ("idle-cycles-frontend", "stalled-cycles-frontend"),
];

/// The one spelling of a lower-case name.
pub fn canonical(name: &str) -> &str {
    ALIASES.iter().find(|(alias, _)| *alias == name).map_or(name, |(_, canonical)| canonical)
}

/// Whether perf makes this event up from its own clock. These are counted in nanoseconds and used in seconds.
pub fn is_time(name: &str) -> bool {
    ["duration_time", "user_time", "system_time"].iter().any(|time| time.eq_ignore_ascii_case(name))
}

/// Whether a machine may have an event of this name that the catalog lacks. Vendors' names have no `-`, and nearly all
/// of the kernel's do.
pub fn may_come_from_kernel(name: &str) -> bool {
    let plain = ["cycles", "instructions", "branches", "faults", "cs", "migrations", "slots", "tsc", "loads", "stores"];
    name.contains('-') || is_time(name) || plain.iter().any(|known| known.eq_ignore_ascii_case(name))
}
