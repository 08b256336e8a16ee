//! What is known of an event or a metric besides its name, its code and its descriptions.

use serde::{Deserialize, Serialize};

use super::store::JsonRecord;

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What is known of an event besides its name, encoding and descriptions. Text that the data lacks
/// is empty.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct EventDetails {
    /// The kernel's name for the PMU, without an instance number; `cpu` for the only core PMU.
    pub pmu: String,
    /// From the name of its JSON file: `cache`, `floating point`.
    pub topic: String,
    /// The counters that can count it: `0,1,2,3`, `Fixed counter 1` or `FIXED`.
    #[serde(skip_serializing_if = "is_default")]
    pub counters: String,
    /// A sampling period that suits it.
    #[serde(skip_serializing_if = "is_default")]
    pub period: Option<u64>,
    /// 1 if it can be sampled precisely, 2 if it must be. Newer data leaves this out.
    #[serde(skip_serializing_if = "is_default")]
    pub pebs: Option<u64>,
    /// Precise samples carry the data address.
    #[serde(skip_serializing_if = "is_default")]
    pub data_address: bool,
    /// The vendor's ids of errata that affect it.
    #[serde(skip_serializing_if = "is_default")]
    pub errata: String,
    /// The vendor advises against it.
    #[serde(skip_serializing_if = "is_default")]
    pub deprecated: bool,
    /// The vendor has not validated it.
    #[serde(skip_serializing_if = "is_default")]
    pub experimental: bool,
    /// It counts for a whole package.
    #[serde(skip_serializing_if = "is_default")]
    pub per_package: bool,
    /// A factor and a unit for its counts, as in `64Bytes`: see
    /// [`scale_and_unit`](super::scale_and_unit).
    #[serde(skip_serializing_if = "is_default")]
    pub scale_unit: String,
    /// For a system PMU, a pattern for its `identifier` in sysfs.
    #[serde(skip_serializing_if = "is_default")]
    pub compat: String,
    /// The least retire latency that the vendor saw, in cycles.
    #[serde(skip_serializing_if = "is_default")]
    pub latency_min: Option<f64>,
    /// The mean of the same. It stands in for an `EVENT:R` that was not measured.
    #[serde(skip_serializing_if = "is_default")]
    pub latency_mean: Option<f64>,
    /// The greatest of the same.
    #[serde(skip_serializing_if = "is_default")]
    pub latency_max: Option<f64>,
}

/// What is known of a metric besides its name, formula and descriptions. Text that the data lacks
/// is empty.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
#[serde(default)]
pub struct MetricDetails {
    /// As [`EventDetails::pmu`].
    pub pmu: String,
    /// Its groups, separated by `;`.
    pub groups: String,
    /// A formula that is true when the value deserves attention.
    #[serde(skip_serializing_if = "is_default")]
    pub threshold: String,
    /// A factor and a unit for its value, as in `100%`.
    #[serde(skip_serializing_if = "is_default")]
    pub scale_unit: String,
    /// When its events may not share a group, as in `NO_GROUP_EVENTS_SMT`.
    #[serde(skip_serializing_if = "is_default")]
    pub constraint: String,
    /// As [`EventDetails::compat`].
    #[serde(skip_serializing_if = "is_default")]
    pub compat: String,
}

impl EventDetails {
    /// Its flags, each as a sentence.
    pub fn notes(&self) -> Vec<String> {
        let flags = [
            (self.deprecated, "Deprecated by the vendor."),
            (
                self.experimental,
                "Experimental: the vendor has not validated it.",
            ),
            (self.pebs == Some(1), "Can be sampled precisely (PEBS)."),
            (self.pebs == Some(2), "Must be sampled precisely (PEBS)."),
            (self.data_address, "Precise samples carry the data address."),
            (self.per_package, "Counts for a whole package."),
        ];
        let latency = self
            .latency_mean
            .map(|mean| format!("Its mean retire latency is {mean} cycles in the vendor's tests."));
        flags
            .into_iter()
            .filter(|(set, _)| *set)
            .map(|(_, note)| note.into())
            .chain(latency)
            .collect()
    }
}

impl MetricDetails {
    /// Its groups, one by one.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.groups
            .split(';')
            .map(str::trim)
            .filter(|group| !group.is_empty())
    }
}

impl JsonRecord for EventDetails {}
impl JsonRecord for MetricDetails {}
