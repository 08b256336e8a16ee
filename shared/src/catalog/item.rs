//! Events and metrics as the tables give them.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::store::{Entry, JsonRecord, Table, Tables, Variant};
use super::{Catalog, CatalogError, Model, ModelKind};

/// In a long description, stands for the summary that it starts with.
pub(super) const SUMMARY_MARK: char = '\u{1}';

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// What is known of an event besides its name, encoding and descriptions. Text that the data lacks is empty.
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
    /// A factor and a unit for its counts, as in `64Bytes`: see [`scale_and_unit`](super::scale_and_unit).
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

/// What is known of a metric besides its name, formula and descriptions. Text that the data lacks is empty.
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
            (self.experimental, "Experimental: the vendor has not validated it."),
            (self.pebs == Some(1), "Can be sampled precisely (PEBS)."),
            (self.pebs == Some(2), "Must be sampled precisely (PEBS)."),
            (self.data_address, "Precise samples carry the data address."),
            (self.per_package, "Counts for a whole package."),
        ];
        let latency =
            self.latency_mean.map(|mean| format!("Its mean retire latency is {mean} cycles in the vendor's tests."));
        flags.into_iter().filter(|(set, _)| *set).map(|(_, note)| note.into()).chain(latency).collect()
    }
}

impl MetricDetails {
    /// Its groups, one by one.
    pub fn groups(&self) -> impl Iterator<Item = &str> {
        self.groups.split(';').map(str::trim).filter(|group| !group.is_empty())
    }
}

impl JsonRecord for EventDetails {}
impl JsonRecord for MetricDetails {}

/// An event or a metric, exactly as one or more models define it. It dereferences to its details.
pub struct Item<'a, D> {
    /// In the vendor's letter case.
    pub name: &'a str,
    pub(super) code: &'a str,
    pub(super) variant: &'a Variant,
    details: &'a D,
    models: &'a [u16],
    catalog: &'a Catalog,
}

/// An event of the catalog.
pub type Event<'a> = Item<'a, EventDetails>;
/// A metric of the catalog.
pub type Metric<'a> = Item<'a, MetricDetails>;

impl<D> Clone for Item<'_, D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D> Copy for Item<'_, D> {}

impl<D> std::ops::Deref for Item<'_, D> {
    type Target = D;

    fn deref(&self) -> &D {
        self.details
    }
}

impl<'a, D> Item<'a, D> {
    /// The details, for as long as the catalog lives.
    pub fn details(&self) -> &'a D {
        self.details
    }

    /// The models that define it this way.
    pub fn models(&self) -> impl Iterator<Item = &'a Model> + use<'a, D> {
        let all = self.catalog.models();
        self.models.iter().filter_map(|&index| all.get(usize::from(index)))
    }

    /// Whether it belongs to the PMU of a system on a chip.
    pub fn is_system(&self) -> bool {
        self.models().any(|model| model.kind() == ModelKind::System)
    }

    /// The short description, or the long one if there is no other.
    pub fn summary(&self) -> Result<&'a str, CatalogError> {
        self.catalog.text(self.variant.summary)
    }

    /// The long description. It is empty if it would only repeat the summary.
    pub fn description(&self) -> Result<Cow<'a, str>, CatalogError> {
        let stored = self.catalog.text(self.variant.description)?;
        Ok(match stored.strip_prefix(SUMMARY_MARK) {
            Some(rest) => [self.summary()?, rest].concat().into(),
            None => stored.into(),
        })
    }
}

impl<'a> Event<'a> {
    /// perf's term list: `event=0xc4,umask=0x20`.
    pub fn encoding(&self) -> &'a str {
        self.code
    }
}

impl<'a> Metric<'a> {
    /// The formula, as the kernel's data has it.
    pub fn formula(&self) -> &'a str {
        self.code
    }
}

/// The three tables that hold the events, or the metrics.
pub(super) struct Items<D> {
    entries: Table<Entry>,
    details: Table<D>,
    codes: Table<Box<str>>,
}

impl<D: JsonRecord + DeserializeOwned> Items<D> {
    pub fn open(tables: &mut Tables) -> Result<Self, CatalogError> {
        Ok(Items { entries: tables.next()?, details: tables.next()?, codes: tables.next()? })
    }

    pub fn all<'a>(&'a self, catalog: &'a Catalog, model: Option<&Model>) -> Result<Vec<Item<'a, D>>, CatalogError> {
        let mut found = Vec::new();
        for block in self.entries.blocks(&catalog.store) {
            block?.iter().try_for_each(|entry| self.add(catalog, entry, model, &mut found))?;
        }
        Ok(found)
    }

    pub fn find<'a>(
        &'a self,
        catalog: &'a Catalog,
        model: Option<&Model>,
        name: &str,
    ) -> Result<Vec<Item<'a, D>>, CatalogError> {
        let first =
            self.entries.partition_point(&catalog.store, |entry| crate::text::order(&entry.name, name).is_lt())?;
        let mut found = Vec::new();
        // Spellings that differ only in case are neighbours.
        for at in first..self.entries.len() {
            let entry = self.entries.get(&catalog.store, at)?;
            if !entry.name.eq_ignore_ascii_case(name) {
                break;
            }
            self.add(catalog, entry, model, &mut found)?;
        }
        Ok(found)
    }

    fn add<'a>(
        &'a self,
        catalog: &'a Catalog,
        entry: &'a Entry,
        model: Option<&Model>,
        found: &mut Vec<Item<'a, D>>,
    ) -> Result<(), CatalogError> {
        for variant in &entry.variants {
            let models = catalog.model_sets.get(&catalog.store, variant.models)?;
            if model.is_none_or(|model| models.contains(&model.index)) {
                let code = self.codes.get(&catalog.store, variant.code)?;
                let details = self.details.get(&catalog.store, variant.details)?;
                found.push(Item { name: &entry.name, code, variant, details, models, catalog });
            }
        }
        Ok(())
    }
}
