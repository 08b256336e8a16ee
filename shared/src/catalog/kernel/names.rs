//! The events that Linux and perf name themselves, and what each is meant to count.

/// An event's name and its aliases, separated by spaces, and its description.
pub type Named = (&'static str, &'static str);

/// The generic hardware and cache events. Of the cache events, those that few drivers support are
/// left out.
pub const HARDWARE: &[Named] = &[
    ("cycles cpu-cycles", "Core clock cycles while not halted."),
    ("instructions", "Retired instructions."),
    ("branches branch-instructions", "Retired branches."),
    ("branch-misses", "Mispredicted branches."),
    (
        "cache-references",
        "Cache accesses, at a level that depends on the CPU.",
    ),
    (
        "cache-misses",
        "Cache misses, at a level that depends on the CPU.",
    ),
    (
        "ref-cycles",
        "Cycles of a constant-rate clock while not halted.",
    ),
    ("bus-cycles", "Cycles of the bus clock."),
    (
        "stalled-cycles-frontend idle-cycles-frontend",
        "Cycles in which the front end stalled.",
    ),
    (
        "stalled-cycles-backend idle-cycles-backend",
        "Cycles in which the back end stalled.",
    ),
    ("L1-dcache-loads", "Loads from the L1 data cache."),
    (
        "L1-dcache-load-misses",
        "Loads that missed the L1 data cache.",
    ),
    ("L1-dcache-stores", "Stores to the L1 data cache."),
    (
        "L1-dcache-store-misses",
        "Stores that missed the L1 data cache.",
    ),
    ("L1-dcache-prefetches", "Prefetches into the L1 data cache."),
    ("L1-icache-loads", "Fetches from the L1 instruction cache."),
    (
        "L1-icache-load-misses",
        "Fetches that missed the L1 instruction cache.",
    ),
    ("LLC-loads", "Loads from the last-level cache."),
    ("LLC-load-misses", "Loads that missed the last-level cache."),
    ("LLC-stores", "Stores to the last-level cache."),
    (
        "LLC-store-misses",
        "Stores that missed the last-level cache.",
    ),
    ("dTLB-loads", "Loads that looked up the data TLB."),
    ("dTLB-load-misses", "Loads that missed the data TLB."),
    ("dTLB-stores", "Stores that looked up the data TLB."),
    ("dTLB-store-misses", "Stores that missed the data TLB."),
    ("iTLB-loads", "Fetches that looked up the instruction TLB."),
    (
        "iTLB-load-misses",
        "Fetches that missed the instruction TLB.",
    ),
    ("branch-loads", "Branches that the predictor saw."),
    (
        "branch-load-misses",
        "Branches that the predictor got wrong.",
    ),
    ("node-loads", "Loads from the memory of a NUMA node."),
    (
        "node-load-misses",
        "Loads from the memory of another NUMA node.",
    ),
];

/// Intel's top-down events. They are listed only for the CPUs that have them.
pub const TOP_DOWN: &[Named] = &[
    (
        "slots",
        "Pipeline slots. It leads a group of topdown events.",
    ),
    ("topdown-retiring", "Slots whose operations retired."),
    ("topdown-bad-spec", "Slots lost to bad speculation."),
    ("topdown-fe-bound", "Slots that the front end left empty."),
    (
        "topdown-be-bound",
        "Slots that the back end could not take.",
    ),
    (
        "topdown-heavy-ops",
        "Slots that retired instructions of several operations.",
    ),
    (
        "topdown-br-mispredict",
        "Slots lost to mispredicted branches.",
    ),
    ("topdown-fetch-lat", "Slots lost to fetch latency."),
    ("topdown-mem-bound", "Slots lost to waiting for memory."),
    (
        "topdown-total-slots",
        "Pipeline slots, as cycles that perf scales by the width.",
    ),
    (
        "topdown-slots-issued",
        "Slots in which an operation was issued.",
    ),
    (
        "topdown-slots-retired",
        "Slots in which an operation retired.",
    ),
    (
        "topdown-fetch-bubbles",
        "Slots that the front end left empty.",
    ),
    (
        "topdown-recovery-bubbles",
        "Slots lost while recovering from bad speculation.",
    ),
];

/// The events that the kernel counts without a PMU.
pub const SOFTWARE: &[Named] = &[
    (
        "task-clock",
        "The time that tasks ran on a CPU, in nanoseconds.",
    ),
    ("cpu-clock", "Time by each CPU's timer, in nanoseconds."),
    ("page-faults faults", "Page faults, minor and major."),
    ("minor-faults", "Page faults that needed no I/O."),
    ("major-faults", "Page faults that waited for I/O."),
    ("context-switches cs", "Context switches."),
    (
        "cpu-migrations migrations",
        "Moves of a task to another CPU.",
    ),
    (
        "cgroup-switches",
        "Context switches to a task of another cgroup.",
    ),
    (
        "alignment-faults",
        "Unaligned accesses that the kernel fixed up.",
    ),
    ("emulation-faults", "Instructions that the kernel emulated."),
    (
        "dummy",
        "Counts nothing. It carries records such as those of mappings.",
    ),
    (
        "bpf-output",
        "Counts nothing. It carries the output of BPF programs.",
    ),
];

/// The times that the counting tool measures itself.
pub const TOOL: &[Named] = &[
    ("duration_time", "Elapsed time, in nanoseconds."),
    ("user_time", "CPU time in user mode, in nanoseconds."),
    ("system_time", "CPU time in the kernel, in nanoseconds."),
];
