//! The catalog's tables for a machine's PMUs, and the encoder that uses them.

use perf_event_open_sys::bindings::PERF_TYPE_HARDWARE;
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{Attr, CatalogTable, Class, Encoder, Modifiers, Pmu, Sysfs};

use super::Machine;
use crate::kernel::{Place, attribute};

/// The events of a machine.
pub struct Tables<'a> {
    /// The table of the first CPU's model.
    pub main: CatalogTable<'a>,
    /// The table of each core PMU whose cores are of another model, with the PMU's name.
    others: Vec<(String, CatalogTable<'a>)>,
}

impl<'a> Tables<'a> {
    /// Adds to `main` the tables of the other core types that `sys` describes.
    pub fn new(sys: &dyn Sysfs, main: CatalogTable<'a>) -> Self {
        // Only Arm has a file for a CPU's id. On x86, one model holds the events of all core types.
        let id_of = |cpu: &u32| {
            sys.read(&format!(
                "devices/system/cpu/cpu{cpu}/regs/identification/midr_el1"
            ))
        };

        let other_model = |pmu: Pmu| {
            let cpus = pmu.cpus.filter(|cpus| !cpus.contains(&0))?;
            let id = cpus.iter().find_map(id_of)?;
            Some((pmu.name, CatalogTable::for_id(main.catalog, &id)))
        };

        let others = if id_of(&0).is_some() {
            let cores = Pmu::all(sys)
                .into_iter()
                .filter(|pmu| pmu.class == Class::Core);
            cores.filter_map(other_model).collect()
        } else {
            Vec::new()
        };
        Tables { main, others }
    }

    /// An encoder for the PMUs that `sys` describes.
    pub fn encoder<'b>(&'b self, sys: &'b dyn Sysfs) -> Encoder<'b> {
        let mut encoder = Encoder::new(sys, &self.main);
        for (pmu, table) in &self.others {
            encoder.use_model(pmu, table);
        }
        encoder
    }
}

impl Machine {
    pub fn tables<'a>(&self, catalog: Option<&'a Catalog>) -> Tables<'a> {
        let main = CatalogTable::for_id(catalog, &self.host(None).cpu_id);
        Tables::new(&self.sys, main)
    }

    /// An encoder whose attributes this machine's kernel understands.
    pub fn encoder<'a>(&'a self, tables: &'a Tables) -> Encoder<'a> {
        let mut encoder = tables.encoder(&self.sys);
        if encoder.is_hybrid()
            && encoder
                .core_pmus()
                .any(|pmu| self.refuses_extended_type(pmu))
        {
            encoder.avoid_extended_types();
        }
        encoder
    }

    /// Whether the kernel refuses `cycles` with the PMU's type in the upper half of the config.
    fn refuses_extended_type(&self, pmu: &Pmu) -> bool {
        let cycles = Attr {
            kind: PERF_TYPE_HARDWARE,
            config: [u64::from(pmu.kind) << 32, 0, 0, 0, 0],
            ..Attr::default()
        };
        let modifiers = Modifiers {
            user: true,
            host: true,
            ..Modifiers::default()
        };
        let mut attr = attribute(&cycles, modifiers);
        attr.set_disabled(1);
        let opened = self.kernel.open(&attr, Place::OWN_THREAD, None);
        opened.is_err_and(|error| !crate::kernel::is_denied(&error))
    }
}
