//! Which hardware event a driver of Linux 6.12 programs for each of the kernel's names.

use self::Source::{Code, Offcore, Unknown, Unsupported};
use crate::catalog::Model;

/// What stands behind one of the kernel's names on some core.
#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    /// The hardware event with this raw code.
    Code(u64),
    /// Intel's offcore response event, with a filter that differs from model to model.
    Offcore,
    /// The driver refuses the name.
    Unsupported,
    Unknown,
}

type Table = &'static [(&'static str, Source)];

/// The architectural events, which every Intel core has.
const INTEL: Table = &[
    ("cycles", Code(0x3c)),
    ("instructions", Code(0xc0)),
    ("branches", Code(0xc4)),
    ("branch-misses", Code(0xc5)),
    ("cache-references", Code(0x4f2e)),
    ("cache-misses", Code(0x412e)),
    ("ref-cycles", Code(0x300)),
    ("bus-cycles", Code(0x13c)),
];

/// What Intel's cores have had in common since Haswell and Goldmont Plus.
const INTEL_CACHES: Table = &[
    ("L1-dcache-loads", Code(0x81d0)),
    ("L1-dcache-stores", Code(0x82d0)),
    ("LLC-loads", Offcore),
    ("LLC-load-misses", Offcore),
    ("LLC-stores", Offcore),
    ("LLC-store-misses", Offcore),
    ("dTLB-loads", Code(0x81d0)),
    ("dTLB-load-misses", Code(0xe08)),
    ("dTLB-stores", Code(0x82d0)),
    ("dTLB-store-misses", Code(0xe49)),
    ("branch-loads", Code(0xc4)),
    ("branch-load-misses", Code(0xc5)),
];

const HASWELL: Table = &[
    ("L1-icache-load-misses", Code(0x280)),
    ("dTLB-load-misses", Code(0x108)),
    ("dTLB-store-misses", Code(0x149)),
    ("iTLB-loads", Code(0x6085)),
    ("iTLB-load-misses", Code(0x185)),
];

const SKYLAKE: Table = &[
    ("iTLB-loads", Code(0x2085)),
    ("topdown-total-slots", Code(0x3c)),
    ("topdown-slots-issued", Code(0x10e)),
    ("topdown-slots-retired", Code(0x2c2)),
    ("topdown-fetch-bubbles", Code(0x19c)),
    // The event depends on whether SMT is on.
    ("topdown-recovery-bubbles", Unknown),
];

const ICE_LAKE: Table = &[
    ("L1-dcache-load-misses", Code(0x151)),
    ("L1-icache-load-misses", Code(0x283)),
    ("iTLB-load-misses", Code(0xe85)),
    ("node-loads", Offcore),
    ("node-load-misses", Offcore),
];

const GOLDEN_COVE: Table = &[
    ("L1-dcache-load-misses", Code(0xe124)),
    ("L1-icache-load-misses", Code(0xe424)),
    ("dTLB-load-misses", Code(0xe12)),
    ("dTLB-store-misses", Code(0xe13)),
    ("iTLB-load-misses", Code(0xe11)),
    ("branch-loads", Code(0x4c4)),
    ("branch-load-misses", Code(0x4c5)),
    ("node-loads", Offcore),
    ("node-load-misses", Offcore),
];

/// The fixed counter of slots, and the first level in the PERF_METRICS register.
const LEVEL_1: Table = &[
    ("slots", Code(0x400)),
    ("topdown-retiring", Code(0x8000)),
    ("topdown-bad-spec", Code(0x8100)),
    ("topdown-fe-bound", Code(0x8200)),
    ("topdown-be-bound", Code(0x8300)),
];

const LEVEL_2: Table = &[
    ("topdown-heavy-ops", Code(0x8400)),
    ("topdown-br-mispredict", Code(0x8500)),
    ("topdown-fetch-lat", Code(0x8600)),
    ("topdown-mem-bound", Code(0x8700)),
];

/// The E-cores from Tremont on. The codes of their top-down events change with each generation.
const TREMONT: Table = &[
    ("L1-icache-loads", Code(0x380)),
    ("L1-icache-load-misses", Code(0x280)),
    ("iTLB-load-misses", Code(0x481)),
    ("topdown-retiring", Unknown),
    ("topdown-bad-spec", Unknown),
    ("topdown-fe-bound", Unknown),
    ("topdown-be-bound", Unknown),
];

const ZEN: Table = &[
    ("cycles", Code(0x76)),
    ("instructions", Code(0xc0)),
    ("branches", Code(0xc2)),
    ("branch-misses", Code(0xc3)),
    ("cache-references", Code(0xff60)),
    ("cache-misses", Code(0x964)),
    ("stalled-cycles-frontend", Code(0xa9)),
    ("L1-dcache-loads", Code(0x40)),
    ("L1-dcache-load-misses", Code(0xc860)),
    ("L1-dcache-prefetches", Code(0xff5a)),
    ("L1-icache-loads", Code(0x80)),
    ("L1-icache-load-misses", Code(0x81)),
    ("dTLB-loads", Code(0xff45)),
    ("dTLB-load-misses", Code(0xf045)),
    ("iTLB-loads", Code(0x84)),
    ("iTLB-load-misses", Code(0xff85)),
    ("branch-loads", Code(0xc2)),
    ("branch-load-misses", Code(0xc3)),
];

const ZEN_1: Table = &[
    ("stalled-cycles-frontend", Code(0x287)),
    ("stalled-cycles-backend", Code(0x187)),
];

const ZEN_4: Table = &[("ref-cycles", Code(0x1_0000_0120))];

/// The common events of Arm's PMUv3. A core need not implement them all.
const ARM: Table = &[
    ("cycles", Code(0x11)),
    ("instructions", Code(0x08)),
    ("branches", Code(0x21)),
    ("branch-misses", Code(0x10)),
    ("cache-references", Code(0x04)),
    ("cache-misses", Code(0x03)),
    ("bus-cycles", Code(0x1d)),
    ("stalled-cycles-frontend", Code(0x23)),
    ("stalled-cycles-backend", Code(0x24)),
    ("L1-dcache-loads", Code(0x04)),
    ("L1-dcache-load-misses", Code(0x03)),
    ("L1-icache-loads", Code(0x14)),
    ("L1-icache-load-misses", Code(0x01)),
    ("LLC-loads", Code(0x36)),
    ("LLC-load-misses", Code(0x37)),
    ("dTLB-loads", Code(0x25)),
    ("dTLB-load-misses", Code(0x05)),
    ("iTLB-loads", Code(0x26)),
    ("iTLB-load-misses", Code(0x02)),
    ("branch-loads", Code(0x12)),
    ("branch-load-misses", Code(0x10)),
];

/// For a few early Arm cores, the driver puts events of their own in place of these common ones.
const EARLY_ARM: Table = &[
    ("L1-dcache-loads", Unknown),
    ("L1-dcache-load-misses", Unknown),
    ("dTLB-loads", Unknown),
    ("dTLB-load-misses", Unknown),
];

/// The kernel's names on one type of core.
pub struct Driver {
    /// The first table that has a name decides.
    tables: &'static [Table],
    /// What holds for a name that no table has.
    pub otherwise: Source,
}

impl Driver {
    /// The driver of the core PMU `pmu` of `model`. `has_slots` tells whether the catalog lists
    /// `TOPDOWN.SLOTS` for it, which is all that is known of a core newer than these tables.
    pub fn of(model: &Model, pmu: &str, has_slots: bool) -> Self {
        let is = |families: &[&str]| families.iter().any(|it| model.short_id().starts_with(it));
        let complete = |tables| Driver {
            tables,
            otherwise: Unsupported,
        };
        let partial = |tables| Driver {
            tables,
            otherwise: Unknown,
        };

        if model.architecture() == "arm64" {
            let early = [
                "cortex-a35",
                "cortex-a53",
                "cortex-a57",
                "cortex-a73",
                "thunderx2",
            ];
            return if is(&early) {
                partial(&[EARLY_ARM, ARM])
            } else {
                complete(&[ARM])
            };
        }
        if model.architecture() != "x86" {
            return partial(&[]);
        }

        let is_hybrid = pmu != "cpu" && is(&["alderlake", "meteorlake", "lunarlake", "arrowlake"]);
        let e_cores = [
            "elkhartlake",
            "snowridge",
            "alderlaken",
            "sierraforest",
            "grandridge",
        ];
        if is(&["amdzen1"]) {
            complete(&[ZEN_1, ZEN])
        } else if is(&["amdzen2", "amdzen3"]) {
            complete(&[ZEN])
        } else if is(&["amd"]) {
            complete(&[ZEN_4, ZEN])
        } else if is(&["haswell", "broadwell"]) {
            complete(&[HASWELL, SKYLAKE, ICE_LAKE, INTEL_CACHES, INTEL])
        } else if is(&["skylake", "cascadelake"]) {
            complete(&[SKYLAKE, ICE_LAKE, INTEL_CACHES, INTEL])
        } else if is(&["icelake", "tigerlake", "rocketlake"]) {
            complete(&[LEVEL_1, ICE_LAKE, INTEL_CACHES, INTEL])
        } else if is(&["sapphire", "emerald", "granite"]) || (is_hybrid && pmu == "cpu_core") {
            complete(&[LEVEL_1, LEVEL_2, GOLDEN_COVE, INTEL_CACHES, INTEL])
        } else if is(&e_cores) || is_hybrid {
            complete(&[TREMONT, INTEL_CACHES, INTEL])
        } else if has_slots {
            partial(&[LEVEL_1, LEVEL_2, INTEL])
        } else {
            partial(&[INTEL])
        }
    }

    /// What stands behind `name`, if a table has it.
    pub fn source(&self, name: &str) -> Option<Source> {
        let mut entries = self.tables.iter().copied().flatten();
        entries
            .find(|(own, _)| *own == name)
            .map(|(_, source)| *source)
    }
}
