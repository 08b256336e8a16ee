//! Stands in for sysfs when events are planned for a CPU other than this machine's.

use super::constraint::SLOTS;
use super::{EventTable, Vendor};
use crate::catalog::is_core_pmu;

/// The kernel's names for the fields of Intel's PERF_METRICS register. A field's `umask` is 0x80
/// plus its index here.
const TOPDOWN_FIELDS: [&str; 8] = [
    "retiring",
    "bad-spec",
    "fe-bound",
    "be-bound",
    "heavy-ops",
    "br-mispredict",
    "fetch-lat",
    "mem-bound",
];

/// The architected events that metrics use without their CPU's table listing them, since the driver
/// names them.
const ARM_EVENTS: [(&str, u64); 4] = [
    ("inst_retired", 0x08),
    ("br_mis_pred", 0x10),
    ("cpu_cycles", 0x11),
    ("inst_spec", 0x1b),
];

/// The format of a term, as the vendor's event select register lays it out.
pub fn format(vendor: Vendor, term: &str) -> Option<&'static str> {
    Some(match (vendor, term) {
        (Vendor::Arm, "event") => "config:0-15",
        (Vendor::Arm | Vendor::Other, _) => return None,
        (Vendor::Amd, "event") => "config:0-7,32-35",
        (Vendor::Amd, "umask") => "config:8-15",
        (_, "event") => "config:0-7",
        (_, "umask") => "config:8-15,40-47",
        (_, "edge") => "config:18",
        (_, "any") => "config:21",
        (_, "inv") => "config:23",
        (_, "cmask") => "config:24-31",
        (Vendor::Intel, "offcore_rsp" | "ldlat" | "frontend") => "config1:0-63",
        _ => return None,
    })
}

/// The terms of an event that the PMU's driver would list in sysfs.
pub fn alias(table: &dyn EventTable, pmu: &str, name: &str) -> Option<String> {
    let has_slots = || {
        table
            .find("TOPDOWN.SLOTS")
            .iter()
            .any(|event| event.pmu == pmu)
    };
    let name = name.to_lowercase();
    if !is_core_pmu(pmu) {
        // Older metrics name the time-stamp counter without its PMU.
        return (pmu == "msr" && name == "tsc").then(|| "event=0".into());
    }
    if table.vendor() == Vendor::Arm {
        return ARM_EVENTS
            .iter()
            .find(|(known, _)| *known == name)
            .map(|(_, code)| format!("event={code}"));
    }
    if name == "slots" {
        return has_slots().then(|| format!("umask={SLOTS}"));
    }
    let place = TOPDOWN_FIELDS
        .iter()
        .position(|&known| name.strip_prefix("topdown-") == Some(known))?;
    // Without `slots` these are ordinary events, whose codes only the driver knows.
    Some(if has_slots() {
        format!("umask={}", 0x80 + place)
    } else {
        name
    })
}
