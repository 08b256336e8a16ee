//! Turns all models' definitions into tables in which nothing stands twice.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

use super::definition::Definition;
use crate::catalog::item::SUMMARY_MARK;
use crate::catalog::model::Header;
use crate::catalog::store::{Entry, JsonRecord, Variant, Writer};
use crate::catalog::{EventDetails, MetricDetails};

/// By lower-case name, model and PMU.
#[derive(Default)]
pub struct Definitions<D>(BTreeMap<(String, u16, String), Definition<D>>);

impl<D> Definitions<D> {
    /// A name that one model defines twice for a PMU keeps its first definition.
    pub fn add(&mut self, model: u16, pmu: String, definition: Definition<D>) {
        self.0
            .entry((definition.name.to_ascii_lowercase(), model, pmu))
            .or_insert(definition);
    }

    /// Calls `visit` with the model of each definition.
    pub fn each_model(&self, mut visit: impl FnMut(usize)) {
        for model in self.0.keys().map(|(_, model, _)| usize::from(*model)) {
            visit(model);
        }
    }
}

pub fn write(
    header: Header,
    groups: BTreeMap<String, String>,
    events: Definitions<EventDetails>,
    metrics: Definitions<MetricDetails>,
) -> Writer {
    let mut shared = Shared::default();
    let events = ItemTables::new(events, &mut shared);
    let metrics = ItemTables::new(metrics, &mut shared);
    let mut writer = Writer::default();
    writer.table(&[header]);
    writer.table(&[groups]);
    writer.table(&shared.model_sets.records);
    writer.table(&shared.texts.records);
    events.write(&mut writer);
    metrics.write(&mut writer);
    writer
}

/// Numbers distinct records in order of first use. As entries are sorted by name, that puts like
/// beside like.
#[derive(Default)]
struct Pool<K, T = K> {
    numbers: HashMap<K, u32>,
    records: Vec<T>,
}

impl<K: Eq + Hash, T> Pool<K, T> {
    fn number_by(&mut self, key: K, record: impl FnOnce(&K) -> T) -> u32 {
        *self.numbers.entry(key).or_insert_with_key(|key| {
            self.records.push(record(key));
            self.records.len() as u32 - 1
        })
    }
}

impl<T: Clone + Eq + Hash> Pool<T> {
    fn number(&mut self, record: T) -> u32 {
        self.number_by(record, T::clone)
    }
}

#[derive(Default)]
struct Shared {
    model_sets: Pool<Vec<u16>>,
    texts: Pool<Box<str>>,
}

#[derive(Default)]
struct ItemTables<D> {
    entries: Vec<Entry>,
    details: Pool<String, D>,
    codes: Pool<Box<str>>,
}

impl<D: Default + JsonRecord + PartialEq> ItemTables<D> {
    fn new(definitions: Definitions<D>, shared: &mut Shared) -> Self {
        let mut by_name = BTreeMap::<_, Vec<(Definition<D>, Vec<u16>)>>::new();
        for ((lower, model, _), definition) in definitions.0 {
            let variants = by_name.entry((lower, definition.name.clone())).or_default();
            match variants.iter_mut().find(|(known, _)| *known == definition) {
                Some((_, models)) => models.push(model),
                None => variants.push((definition, vec![model])),
            }
        }
        let mut tables = Self::default();
        for ((_, name), mut variants) in by_name {
            variants.sort_by(|(a, _), (b, _)| {
                (&a.summary, &a.description).cmp(&(&b.summary, &b.description))
            });
            let variants = variants
                .into_iter()
                .map(|(it, models)| tables.variant(it, models, shared))
                .collect();
            tables.entries.push(Entry {
                name: name.into(),
                variants,
            });
        }
        tables
    }

    fn variant(
        &mut self,
        definition: Definition<D>,
        models: Vec<u16>,
        shared: &mut Shared,
    ) -> Variant {
        let Definition {
            code,
            summary,
            mut description,
            details,
            ..
        } = definition;
        if let Some(rest) = description
            .strip_prefix(&summary)
            .filter(|_| !summary.is_empty())
        {
            description = format!("{SUMMARY_MARK}{rest}");
        }
        let [summary, description] = [summary, description]
            .map(|it| (!it.is_empty()).then(|| shared.texts.number(it.into())));
        let key = serde_json::to_string(&details).expect("details have only strings for keys");
        let details = self.details.number_by(key, |_| details);
        Variant {
            models: shared.model_sets.number(models),
            details,
            code: self.codes.number(code.into()),
            summary,
            description,
        }
    }

    fn write(&self, writer: &mut Writer) {
        writer.table(&self.entries);
        writer.table(&self.details.records);
        writer.table(&self.codes.records);
    }
}
