//! What the fields of one JSON object mean.

use std::fmt::Write;

use super::json::Object;
use crate::catalog::{EventDetails, ImportError, MetricDetails};

/// One model's event or metric.
#[derive(PartialEq)]
pub struct Definition<D> {
    pub name: String,
    /// The encoding or the formula.
    pub code: String,
    pub summary: String,
    pub description: String,
    pub details: D,
}

/// The fields that select an event, and their terms. The first that is present counts.
const SELECTORS: [(&str, &str); 5] = [
    ("ConfigCode", "config"),
    ("EventidCode", "eventid"),
    ("LegacyConfigCode", "legacy-hardware-config"),
    ("LegacyCacheCode", "legacy-cache-config"),
    ("EventCode", "event"),
];

/// The fields that qualify an event, and their terms.
const QUALIFIERS: [(&str, &str); 13] = [
    ("UMask", "umask"),
    ("CounterMask", "cmask"),
    ("Invert", "inv"),
    ("EdgeDetect", "edge"),
    ("AnyThread", "any"),
    ("PortMask", "ch_mask"),
    ("FCMask", "fc_mask"),
    ("NodeType", "type"),
    ("RdWrMask", "rdwrmask"),
    ("EnAllCores", "enallcores"),
    ("EnAllSlices", "enallslices"),
    ("SliceId", "sliceid"),
    ("ThreadMask", "threadmask"),
];

impl<D> Definition<D> {
    fn new(object: &Object, name: &str, code: String, details: D) -> Self {
        let [mut summary, mut description] =
            ["BriefDescription", "PublicDescription"].map(|field| object.text(field));
        if summary.is_empty() || summary.trim_end_matches('.') == description.trim_end_matches('.')
        {
            summary = std::mem::take(&mut description);
        }
        Definition {
            name: name.into(),
            code,
            summary,
            description,
            details,
        }
    }
}

impl Definition<EventDetails> {
    pub fn event(object: &Object, topic: &str) -> Result<Option<Self>, ImportError> {
        let Some(name) = object.get("EventName") else {
            return Ok(None);
        };
        let details = EventDetails {
            pmu: pmu_name(object),
            topic: topic.into(),
            counters: object.text("Counter"),
            period: object.number("SampleAfterValue")?,
            pebs: object.number("PEBS")?.filter(|&level| level != 0),
            data_address: object.flag("Data_LA")?,
            errata: object
                .get("Errata")
                .filter(|errata| !["null", "0"].contains(errata))
                .unwrap_or_default()
                .into(),
            deprecated: object.flag("Deprecated")?,
            experimental: object.flag("Experimental")?,
            per_package: object.flag("PerPkg")?,
            scale_unit: object.text("ScaleUnit"),
            compat: object.text("Compat"),
            latency_min: object.fraction("RetirementLatencyMin")?,
            latency_mean: object.fraction("RetirementLatencyMean")?,
            latency_max: object.fraction("RetirementLatencyMax")?,
        };
        let code = fixed_counter_encoding(name)
            .map_or_else(|| encoding(object), |code| Ok(code.into()))?;
        Ok(Some(Definition::new(object, name, code, details)))
    }
}

impl Definition<MetricDetails> {
    pub fn metric(object: &Object) -> Result<Option<Self>, ImportError> {
        let Some(name) = object.get("MetricName") else {
            return Ok(None);
        };
        let formula = object
            .get("MetricExpr")
            .ok_or_else(|| object.error(format!("metric {name} has no MetricExpr")))?;
        let details = MetricDetails {
            pmu: pmu_name(object),
            groups: object.text("MetricGroup"),
            threshold: object.text("MetricThreshold"),
            scale_unit: object.text("ScaleUnit"),
            constraint: object.text("MetricConstraint"),
            compat: object.text("Compat"),
        };
        Ok(Some(Definition::new(object, name, formula.into(), details)))
    }
}

/// The kernel's name for the PMU in an object's `Unit`.
pub fn pmu_name(object: &Object) -> String {
    let unit = object.text("Unit").to_ascii_lowercase();
    let known = match unit.as_str() {
        "" | "core" => "cpu",
        "cbo" => "uncore_cbox",
        "sbo" => "uncore_sbox",
        "qpi ll" => "uncore_qpi",
        "upi ll" => "uncore_upi",
        "imph-u" => "uncore_arb",
        "l3pmc" => "amd_l3",
        "dfpmc" => "amd_df",
        "umcpmc" => "amd_umc",
        "cpu-m-cf" => "cpum_cf",
        "cpu-m-sf" => "cpum_sf",
        "pai-crypto" => "pai_crypto",
        "pai-ext" => "pai_ext",
        "software" | "tool" => &unit,
        _ if ["cpu_", "hisi_", "imx", "ali_", "arm_"]
            .iter()
            .any(|start| unit.starts_with(start)) =>
        {
            &unit
        }
        _ => return format!("uncore_{unit}"),
    };
    known.into()
}

/// Intel's data gives its fixed counters' events made-up codes. The kernel knows them by the
/// architectural ones.
fn fixed_counter_encoding(name: &str) -> Option<&'static str> {
    match name.to_ascii_uppercase().as_str() {
        "INST_RETIRED.ANY" | "INST_RETIRED.ANY_P" => Some("event=0xc0"),
        "CPU_CLK_UNHALTED.THREAD" | "CPU_CLK_UNHALTED.CORE" => Some("event=0x3c"),
        "CPU_CLK_UNHALTED.THREAD_ANY" => Some("event=0x3c,any=0x1"),
        "CPU_CLK_UNHALTED.REF" => Some("event=0x0,umask=0x3"),
        _ => None,
    }
}

fn encoding(object: &Object) -> Result<String, ImportError> {
    let (field, term) = SELECTORS
        .into_iter()
        .find(|(field, _)| object.get(field).is_some())
        .unwrap_or(SELECTORS[4]);
    let selector = object.number(field)?.unwrap_or(0) | object.number("ExtSel")?.unwrap_or(0) << 8;
    let mut code = format!("{term}={selector:#x}");
    let register = match object.number("MSRIndex")? {
        None | Some(0) => None,
        Some(0x3f6) => Some("ldlat"),
        Some(0x3f7) => Some("frontend"),
        Some(0x1a6 | 0x1a7 | 0x3e0..=0x3e3) => Some("offcore_rsp"),
        Some(other) => {
            return Err(object.error(format!(
                "MSRIndex {other:#x} is a register that pmuscope does not know"
            )));
        }
    };
    for (field, term) in QUALIFIERS
        .into_iter()
        .chain(register.map(|term| ("MSRValue", term)))
    {
        if let Some(value) = object.number(field)?.filter(|&value| value != 0) {
            write!(code, ",{term}={value:#x}").expect("writing to memory cannot fail");
        }
    }
    if let Some(filter) = object.get("Filter") {
        code.extend([",", filter]);
    }
    Ok(code)
}
