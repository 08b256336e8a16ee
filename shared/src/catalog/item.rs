//! Events and metrics as the tables give them.

use std::borrow::Cow;

use super::store::{Entry, JsonRecord, Table, Tables, Variant};
use super::{Catalog, CatalogError, EventDetails, KernelEvent, MetricDetails, Model, ModelKind};

/// In a long description, stands for the summary that it starts with.
pub(super) const SUMMARY_MARK: char = '\u{1}';

/// An event or a metric, exactly as one or more models define it. It dereferences to its details.
pub struct Item<'a, D> {
    /// In the vendor's letter case.
    pub name: &'a str,
    pub(super) code: &'a str,
    pub(super) variant: &'a Variant,
    details: &'a D,
    models: &'a [u16],
    catalog: &'a Catalog,
    /// Set if it is one of the kernel's own events, and so not in the tables.
    pub(super) kernel: Option<&'a KernelEvent>,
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
        self.models
            .iter()
            .filter_map(|&index| all.get(usize::from(index)))
    }

    /// Whether it belongs to the PMU of a system on a chip.
    pub fn is_system(&self) -> bool {
        self.models().any(|model| model.kind() == ModelKind::System)
    }

    /// The short description, or the long one if there is no other.
    pub fn summary(&self) -> Result<&'a str, CatalogError> {
        match self.kernel {
            Some(event) => Ok(&event.summary),
            None => self.catalog.text(self.variant.summary),
        }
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
    /// One of the kernel's own events, on the models with these indexes.
    pub(super) fn of_kernel(
        catalog: &'a Catalog,
        event: &'a KernelEvent,
        models: &'a [u16],
    ) -> Self {
        Item {
            name: event.name(),
            code: &event.encoding,
            variant: &Variant {
                models: 0,
                details: 0,
                code: 0,
                summary: None,
                description: None,
            },
            details: &event.details,
            models,
            catalog,
            kernel: Some(event),
        }
    }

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

impl<D: JsonRecord> Items<D> {
    pub fn open(tables: &mut Tables) -> Result<Self, CatalogError> {
        Ok(Items {
            entries: tables.next()?,
            details: tables.next()?,
            codes: tables.next()?,
        })
    }

    pub fn all<'a>(
        &'a self,
        catalog: &'a Catalog,
        model: Option<&Model>,
    ) -> Result<Vec<Item<'a, D>>, CatalogError> {
        let mut found = Vec::new();
        for block in self.entries.blocks(&catalog.store) {
            block?
                .iter()
                .try_for_each(|entry| self.add(catalog, entry, model, &mut found))?;
        }
        Ok(found)
    }

    pub fn find<'a>(
        &'a self,
        catalog: &'a Catalog,
        model: Option<&Model>,
        name: &str,
    ) -> Result<Vec<Item<'a, D>>, CatalogError> {
        let first = self.entries.partition_point(&catalog.store, |entry| {
            crate::text::order(&entry.name, name).is_lt()
        })?;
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
                found.push(Item {
                    name: &entry.name,
                    code,
                    variant,
                    details,
                    models,
                    catalog,
                    kernel: None,
                });
            }
        }
        Ok(())
    }
}
