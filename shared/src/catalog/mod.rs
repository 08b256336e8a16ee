//! The kernel's PMU events and metrics, in block-compressed tables. docs/catalog.md describes the
//! file.

mod compare;
mod cpu;
mod details;
mod encoding;
mod error;
mod import;
mod item;
mod kernel;
mod model;
mod search;
mod store;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::OnceLock;

pub use compare::{Change, Difference, compare};
pub use cpu::{
    IdentifiedCpu, ModelChoice, arm_id_at_least, cpu_id_matches, cpu_ids, map_file_id,
    perf_header_id,
};
pub use details::{EventDetails, MetricDetails};
pub(crate) use encoding::architectural_encoding;
pub use encoding::{is_core_pmu, number, perf_event, raw_code, scale_and_unit, terms};
pub use error::{CatalogError, CpuError, ImportError};
pub use import::{Import, import};
pub use item::{Event, Item, Metric};
pub use kernel::KernelEvent;
pub use model::{Counters, Model, ModelKind};
pub use search::{Filter, Found, Hit, Index, Kind};
pub use store::{Codec, FORMAT_VERSION, MAX_BYTES};

#[deprecated(note = "renamed to `MAX_BYTES`")]
pub const MOST_BYTES: usize = MAX_BYTES;

use item::Items;
use model::Header;
use store::{Store, Table};

/// The licence of the event data, to be shown wherever a catalog is.
pub const NOTICE: &str = "Events and metrics come from tools/perf/pmu-events of the Linux kernel, \
                          and are licensed under the GNU General Public License, version 2.";

/// An open catalog. Its blocks are inflated on first use, and it can be shared between threads.
pub struct Catalog {
    store: Store,
    header: Header,
    group_descriptions: Table<BTreeMap<String, String>>,
    model_sets: Table<Vec<u16>>,
    texts: Table<Box<str>>,
    events: Items<EventDetails>,
    metrics: Items<MetricDetails>,
    /// The kernel's own events: first for no model, and then for each.
    kernel_events: Vec<OnceLock<Vec<KernelEvent>>>,
}

impl Catalog {
    /// Checks the file and reads its list of models.
    pub fn open(bytes: impl Into<Cow<'static, [u8]>>) -> Result<Self, CatalogError> {
        let (store, mut tables) = Store::open(bytes.into())?;
        let header = tables.next::<Header>()?.get(&store, 0)?.clone();
        Ok(Catalog {
            kernel_events: (0..=header.models.len()).map(|_| OnceLock::new()).collect(),
            header,
            group_descriptions: tables.next()?,
            model_sets: tables.next()?,
            texts: tables.next()?,
            events: Items::open(&mut tables)?,
            metrics: Items::open(&mut tables)?,
            store,
        })
    }

    /// The file, as it was opened.
    pub fn bytes(&self) -> &[u8] {
        self.store.bytes()
    }

    /// How the blocks are stored.
    pub fn codec(&self) -> Codec {
        self.store.codec()
    }

    /// The same catalog, stored in another way.
    pub fn recoded(&self, codec: Codec) -> Result<Self, CatalogError> {
        Catalog::open(store::recode(self.bytes(), codec)?)
    }

    /// How many blocks have been inflated so far.
    pub fn blocks_read(&self) -> usize {
        self.store.blocks_read()
    }

    /// The version of Linux that the data came from, if that was known.
    pub fn kernel_version(&self) -> Option<&str> {
        self.header.kernel_version.as_deref()
    }

    /// All models, in order of their ids.
    pub fn models(&self) -> &[Model] {
        &self.header.models
    }

    /// The model that `cpu` names: its id (`x86/skylake`), an unambiguous part of that, its title,
    /// or a CPU id.
    pub fn model(&self, cpu: &str) -> Result<&Model, CpuError> {
        cpu::resolve(self.models(), cpu)
    }

    /// The model for a CPU id, such as `GenuineIntel-6-55-7` or `0x00000000414fd0c1`.
    pub fn model_for_id(&self, cpu_id: &str) -> Result<&Model, CpuError> {
        cpu::by_id(self.models(), cpu_id)
    }

    /// The events of `model`, or all that differ between models, in order of name.
    pub fn events(&self, model: Option<&Model>) -> Result<Vec<Event<'_>>, CatalogError> {
        self.events.all(self, model)
    }

    /// The events of that name, ignoring case: one for each PMU of `model` that has it, or all that
    /// differ between models.
    pub fn find_events(
        &self,
        model: Option<&Model>,
        name: &str,
    ) -> Result<Vec<Event<'_>>, CatalogError> {
        self.events.find(self, model, name)
    }

    /// The events that the kernel names itself, such as `cache-misses`, `slots` and `page-faults`,
    /// with what each is on `model`. They are in no table, so [`Catalog::events`] lacks them.
    pub fn kernel_events(&self, model: Option<&Model>) -> Result<Vec<Event<'_>>, CatalogError> {
        let own = model.and_then(|model| self.models().iter().position(|it| it.id == model.id));
        let model = own.map(|at| &self.models()[at]);
        let slot = &self.kernel_events[own.map_or(0, |at| at + 1)];
        let events = match slot.get() {
            Some(events) => events,
            None => {
                let made = kernel::events(self, model)?;
                slot.get_or_init(|| made)
            }
        };

        let models = model.map_or(&[][..], |model| std::slice::from_ref(&model.index));
        Ok(events
            .iter()
            .map(|event| Event::of_kernel(self, event, models))
            .collect())
    }

    /// As [`Catalog::events`], for metrics.
    pub fn metrics(&self, model: Option<&Model>) -> Result<Vec<Metric<'_>>, CatalogError> {
        self.metrics.all(self, model)
    }

    /// As [`Catalog::find_events`], for metrics.
    pub fn find_metrics(
        &self,
        model: Option<&Model>,
        name: &str,
    ) -> Result<Vec<Metric<'_>>, CatalogError> {
        self.metrics.find(self, model, name)
    }

    /// What a metric group is for, if any model says.
    pub fn group_description(&self, group: &str) -> Result<Option<&str>, CatalogError> {
        Ok(self
            .group_descriptions
            .get(&self.store, 0)?
            .get(group)
            .map(String::as_str))
    }

    fn text(&self, reference: Option<u32>) -> Result<&str, CatalogError> {
        reference.map_or(Ok(""), |at| Ok(self.texts.get(&self.store, at)?))
    }
}

#[cfg(test)]
pub(crate) mod tests;
