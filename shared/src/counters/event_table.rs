//! What the encoder and the planner need to know of a CPU model.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::constraint::listed_counters;
use crate::catalog::{Catalog, Event, Model, is_core_pmu};

/// Whose rules a core PMU follows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Vendor {
    Intel,
    Amd,
    Arm,
    Other,
}

/// An event of the catalog. Text that the catalog lacks is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listed {
    /// `cpu`, or the kernel's name for a kind of PMU.
    pub pmu: String,
    /// The event's encoding, as a list of terms.
    pub encoding: String,
    /// The counters that it can use: `0,1,2,3` or `Fixed counter 1`.
    pub counter: String,
    pub scale_unit: String,
    /// A pattern for the PMU's `identifier`.
    pub compat: String,
}

/// The events of one CPU model.
pub trait EventTable {
    /// The event of this name, in any case, on each PMU that has it.
    fn find(&self, name: &str) -> Vec<Listed>;
    /// The name of every event.
    fn names(&self) -> Vec<String>;
    /// The PMU of each core type.
    fn core_pmus(&self) -> Vec<String>;
    /// How many general counters a PMU has.
    fn counters(&self, pmu: &str) -> Option<u32>;
    fn vendor(&self) -> Vendor;
}

/// The events of one model of a catalog. Without a catalog or a model, a machine still has its
/// generic events and those in sysfs.
#[derive(Default)]
pub struct CatalogTable<'a> {
    pub catalog: Option<&'a Catalog>,
    pub model: Option<&'a Model>,
    /// The vendor that the CPU's id names. It is needed for a CPU that is newer than the catalog.
    maker: Option<Vendor>,
    /// For each PMU, every counter that one of its events lists. This takes a pass over all events.
    listed: OnceCell<BTreeMap<String, u64>>,
}

impl<'a> CatalogTable<'a> {
    pub fn new(catalog: Option<&'a Catalog>, model: Option<&'a Model>) -> Self {
        CatalogTable {
            catalog,
            model,
            maker: None,
            listed: OnceCell::new(),
        }
    }

    /// The table for the CPU with this id.
    pub fn for_id(catalog: Option<&'a Catalog>, cpu_id: &str) -> Self {
        let makers = [
            ("GenuineIntel", Vendor::Intel),
            ("AuthenticAMD", Vendor::Amd),
        ];
        let maker = makers
            .into_iter()
            .find(|(name, _)| cpu_id.starts_with(name))
            .map(|(_, vendor)| vendor);
        CatalogTable {
            maker,
            ..CatalogTable::new(
                catalog,
                catalog.and_then(|catalog| catalog.model_for_id(cpu_id).ok()),
            )
        }
    }

    /// All of the model's events. Errors are ignored because the catalog's checksum was verified
    /// when it was opened.
    fn events(&self) -> Vec<Event<'a>> {
        self.catalog
            .zip(self.model)
            .and_then(|(catalog, model)| catalog.events(Some(model)).ok())
            .unwrap_or_default()
    }

    fn listed(&self) -> &BTreeMap<String, u64> {
        self.listed.get_or_init(|| {
            let mut listed = BTreeMap::new();
            for event in self.events() {
                *listed.entry(event.pmu.clone()).or_default() |= listed_counters(&event.counters);
            }
            listed
        })
    }
}

impl EventTable for CatalogTable<'_> {
    fn find(&self, name: &str) -> Vec<Listed> {
        let named = self
            .catalog
            .and_then(|catalog| catalog.find_events(None, name).ok())
            .unwrap_or_default();
        let is_ours = |model: &Model| self.model.is_some_and(|ours| ours.index == model.index);
        let listed = |event: &Event| Listed {
            pmu: event.pmu.clone(),
            encoding: event.encoding().into(),
            counter: event.counters.clone(),
            scale_unit: event.scale_unit.clone(),
            compat: event.compat.clone(),
        };
        named
            .iter()
            .filter(|event| event.is_system() || event.models().any(is_ours))
            .map(listed)
            .collect()
    }

    fn names(&self) -> Vec<String> {
        self.events()
            .iter()
            .map(|event| event.name.into())
            .collect()
    }

    fn core_pmus(&self) -> Vec<String> {
        let cores: Vec<_> = self
            .listed()
            .keys()
            .filter(|pmu| is_core_pmu(pmu))
            .cloned()
            .collect();
        if cores.is_empty() {
            vec!["cpu".into()]
        } else {
            cores
        }
    }

    fn counters(&self, pmu: &str) -> Option<u32> {
        let stated = self
            .model?
            .counters
            .iter()
            .find(|counters| counters.pmu == pmu)
            .map(|counters| counters.generic);
        // Only Intel's events list their counters.
        let highest = || {
            self.listed()
                .get(pmu)?
                .checked_ilog2()
                .map(|highest| highest + 1)
        };
        stated
            .filter(|&stated| stated > 0)
            .or_else(|| (self.vendor() == Vendor::Intel).then(highest).flatten())
    }

    fn vendor(&self) -> Vendor {
        match self
            .model
            .map(|model| (model.architecture(), model.vendor()))
        {
            Some(("arm64", _)) => Vendor::Arm,
            Some((_, vendor)) if vendor == "Intel" => Vendor::Intel,
            Some((_, vendor)) if vendor == "AMD" => Vendor::Amd,
            _ => self.maker.unwrap_or(Vendor::Other),
        }
    }
}
