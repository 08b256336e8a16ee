//! The events that the kernel names the same on every CPU. The numbers are those of
//! `linux/perf_event.h`.

use super::{Tool, Vendor};

pub(super) const TYPE_HARDWARE: u32 = 0;
pub(super) const TYPE_SOFTWARE: u32 = 1;
pub(super) const TYPE_TRACEPOINT: u32 = 2;
const TYPE_CACHE: u32 = 3;
pub(super) const TYPE_RAW: u32 = 4;

pub(super) const CYCLES: u64 = 0;
pub(super) const INSTRUCTIONS: u64 = 1;
pub(super) const REF_CYCLES: u64 = 9;
/// The configs of context-switches, cpu-migrations and cgroup-switches.
pub(super) const SCHEDULER_EVENTS: [u64; 3] = [3, 4, 11];

/// The generic hardware events. An event's number is its index, and spaces separate its synonyms.
const HARDWARE: [&str; 10] = [
    "cycles cpu-cycles",
    "instructions",
    "cache-references",
    "cache-misses",
    "branches branch-instructions",
    "branch-misses",
    "bus-cycles",
    "stalled-cycles-frontend idle-cycles-frontend",
    "stalled-cycles-backend idle-cycles-backend",
    "ref-cycles",
];
const SOFTWARE: [&str; 12] = [
    "cpu-clock",
    "task-clock",
    "page-faults faults",
    "context-switches cs",
    "cpu-migrations migrations",
    "minor-faults",
    "major-faults",
    "alignment-faults",
    "emulation-faults",
    "dummy",
    "bpf-output",
    "cgroup-switches",
];
const TOOLS: [(&str, Tool); 3] = [
    ("duration_time", Tool::Duration),
    ("user_time", Tool::User),
    ("system_time", Tool::System),
];
const CACHES: [&str; 7] = [
    "L1-dcache",
    "L1-icache",
    "LLC",
    "dTLB",
    "iTLB",
    "branch",
    "node",
];
/// Accesses and misses, for each operation.
const CACHE_RESULTS: [[&str; 2]; 3] = [
    ["loads", "load-misses"],
    ["stores", "store-misses"],
    ["prefetches", "prefetch-misses"],
];

/// The events of Arm's architecture that its driver counts for a generic event, by their names in
/// sysfs.
const ARM_EVENTS: [(&str, &str); 21] = [
    ("cycles", "cpu_cycles"),
    ("instructions", "inst_retired"),
    ("cache-references", "l1d_cache"),
    ("cache-misses", "l1d_cache_refill"),
    ("branches", "br_retired"),
    ("branch-misses", "br_mis_pred"),
    ("bus-cycles", "bus_cycles"),
    ("stalled-cycles-frontend", "stall_frontend"),
    ("stalled-cycles-backend", "stall_backend"),
    ("L1-dcache-loads", "l1d_cache"),
    ("L1-dcache-load-misses", "l1d_cache_refill"),
    ("L1-icache-loads", "l1i_cache"),
    ("L1-icache-load-misses", "l1i_cache_refill"),
    ("dTLB-loads", "l1d_tlb"),
    ("dTLB-load-misses", "l1d_tlb_refill"),
    ("iTLB-loads", "l1i_tlb"),
    ("iTLB-load-misses", "l1i_tlb_refill"),
    ("LLC-loads", "ll_cache_rd"),
    ("LLC-load-misses", "ll_cache_miss_rd"),
    ("branch-loads", "br_pred"),
    ("branch-load-misses", "br_mis_pred"),
];

fn place(list: &[&str], name: &str) -> Option<u64> {
    (0..)
        .zip(list)
        .find(|(_, names)| {
            names
                .split(' ')
                .any(|known| known.eq_ignore_ascii_case(name))
        })
        .map(|(at, _)| at)
}

fn cache_events() -> impl Iterator<Item = (String, u64)> {
    (0u64..).zip(CACHES).flat_map(|(cache, prefix)| {
        (0u64..)
            .zip(CACHE_RESULTS)
            .flat_map(move |(operation, results)| {
                let event = move |(result, suffix)| {
                    (
                        format!("{prefix}-{suffix}"),
                        cache | operation << 8 | result << 16,
                    )
                };
                (0u64..).zip(results).map(event)
            })
    })
}

/// The type and config of a generic event of the core PMU.
pub(super) fn hardware(name: &str) -> Option<(u32, u64)> {
    let cache = || cache_events().find(|(known, _)| known.eq_ignore_ascii_case(name));
    place(&HARDWARE, name)
        .map(|config| (TYPE_HARDWARE, config))
        .or_else(|| Some((TYPE_CACHE, cache()?.1)))
}

/// The names under which a PMU's sysfs aliases may describe this generic hardware event.
pub(super) fn sysfs_names(name: &str) -> impl Iterator<Item = &'static str> {
    let synonyms = place(&HARDWARE, name).map(|at| HARDWARE[at as usize].split(' '));
    let first = first_name(name).unwrap_or(name);
    let on_arm = ARM_EVENTS
        .iter()
        .find(|(generic, _)| generic.eq_ignore_ascii_case(first))
        .map(|&(_, alias)| alias);
    synonyms.into_iter().flatten().chain(on_arm)
}

/// The terms of a generic event that has one code on all of a vendor's CPUs, by its name in sysfs.
pub(super) fn usual_terms(vendor: Vendor, alias: &str) -> Option<&'static str> {
    Some(match (vendor, alias) {
        (Vendor::Intel, "cpu-cycles") => "event=0x3c",
        (Vendor::Amd, "cpu-cycles") => "event=0x76",
        (Vendor::Arm, "cpu_cycles") => "event=0x11",
        (Vendor::Intel | Vendor::Amd, "instructions") => "event=0xc0",
        (Vendor::Arm, "inst_retired") => "event=0x08",
        (Vendor::Intel, "branch-instructions") => "event=0xc4",
        (Vendor::Amd, "branch-instructions") => "event=0xc2",
        (Vendor::Intel, "branch-misses") => "event=0xc5",
        (Vendor::Amd, "branch-misses") => "event=0xc3",
        _ => return None,
    })
}

/// The config of a software event.
pub(super) fn software(name: &str) -> Option<u64> {
    place(&SOFTWARE, name)
}

/// Whether `name` is that of a software event.
pub fn is_software(name: &str) -> bool {
    software(name).is_some()
}

/// Whether `name` is that of a generic event of the core PMU.
pub fn is_hardware(name: &str) -> bool {
    let is_cache_event = name.match_indices('-').take(2).any(|(at, _)| {
        let result = &name[at + 1..];
        place(&CACHES, &name[..at]).is_some()
            && place(CACHE_RESULTS.as_flattened(), result).is_some()
    });
    is_cache_event || place(&HARDWARE, name).is_some()
}

/// Whether `name` is one of [`names`], in any case.
pub fn is_named(name: &str) -> bool {
    is_hardware(name) || is_software(name) || tool(name).is_some()
}

/// The first of the names that a generic event has, if `name` is one of them.
pub fn first_name(name: &str) -> Option<&'static str> {
    [&HARDWARE[..], &SOFTWARE]
        .into_iter()
        .find_map(|list| list[place(list, name)? as usize].split(' ').next())
}

/// The clock that `name` stands for, if perf makes this event up.
pub fn tool(name: &str) -> Option<Tool> {
    TOOLS
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(name))
        .map(|&(_, tool)| tool)
}

/// Every name of a generic event.
pub fn names() -> impl Iterator<Item = String> {
    let plain = HARDWARE
        .iter()
        .chain(&SOFTWARE)
        .flat_map(|names| names.split(' '));
    plain
        .chain(TOOLS.map(|(name, _)| name))
        .map(String::from)
        .chain(cache_events().map(|(name, _)| name))
}
