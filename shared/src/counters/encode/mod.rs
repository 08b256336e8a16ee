//! Turns an event's text into the attributes that count it on a machine.

mod lookup;
mod pack;

use std::collections::BTreeMap;

use super::pmu::{Pmu, Sysfs};
use super::syntax::{self, Spec};
use super::{Class, Error, Event, EventTable, Modifiers, Vendor, generic};

/// A term's name, and its value if it has one.
type Term<'a> = (&'a str, Option<&'a str>);

/// Encodes events for one machine.
pub struct Encoder<'a> {
    sysfs: &'a dyn Sysfs,
    /// The events of the first CPU's model, and of the machine's uncore units.
    table: &'a dyn EventTable,
    /// The events of each core type that is of another model, by the name of its PMU.
    other_models: BTreeMap<String, &'a dyn EventTable>,
    pmus: Vec<Pmu<'a>>,
    /// Whether the encoder has no machine to read, and so assumes that every PMU exists.
    assumed: bool,
    /// Whether the upper half of a generic event's config can choose a core type.
    has_extended_types: bool,
}

/// What a name stands for on one PMU, before the user's terms are laid over it.
#[derive(Default)]
struct Base {
    terms: String,
    /// The type and config of a generic event.
    generic: Option<(u32, u64)>,
    event: Event,
}

impl Base {
    fn with_terms(terms: &str) -> Self {
        Base {
            terms: terms.into(),
            ..Base::default()
        }
    }

    fn generic(kind: u32, config: u64) -> Self {
        Base {
            generic: Some((kind, config)),
            ..Base::default()
        }
    }
}

static NO_FILES: BTreeMap<String, String> = BTreeMap::new();

impl<'a> Encoder<'a> {
    /// An encoder for the machine that `sysfs` describes, whose CPU has the events of `table`.
    pub fn new(sysfs: &'a dyn Sysfs, table: &'a dyn EventTable) -> Self {
        Encoder {
            sysfs,
            table,
            other_models: BTreeMap::new(),
            pmus: Pmu::all(sysfs),
            assumed: false,
            has_extended_types: true,
        }
    }

    /// An encoder for a CPU other than this machine's. Its events can be planned, but not opened.
    pub fn assumed(table: &'a dyn EventTable) -> Self {
        let mut pmus: Vec<_> = table
            .core_pmus()
            .iter()
            .map(|name| Pmu::assumed(&NO_FILES, name, Class::Core))
            .collect();
        if matches!(table.vendor(), Vendor::Intel | Vendor::Amd) {
            pmus.push(Pmu::assumed(&NO_FILES, "msr", Class::Software));
        }
        Encoder {
            pmus,
            assumed: true,
            ..Encoder::new(&NO_FILES, table)
        }
    }

    /// Takes the events of the core PMU `pmu` from `table`. Each core type of a big.LITTLE machine
    /// is a model of its own, where one name can have another code.
    pub fn use_model(&mut self, pmu: &str, table: &'a dyn EventTable) {
        self.other_models.insert(pmu.into(), table);
    }

    /// Encodes generic events by each core type's sysfs aliases. Before Linux 6.6, Arm's driver
    /// refuses a generic event that names a core type.
    pub fn avoid_extended_types(&mut self) {
        self.has_extended_types = false;
    }

    pub fn pmus(&self) -> &[Pmu<'a>] {
        &self.pmus
    }

    pub fn core_pmus(&self) -> impl Iterator<Item = &Pmu<'a>> {
        self.pmus.iter().filter(|pmu| pmu.class == Class::Core)
    }

    /// Whether the CPU has cores of several types, even if only one type is online.
    pub fn is_hybrid(&self) -> bool {
        self.core_pmus().count() > 1 || self.core_pmus().any(|pmu| pmu.name.starts_with("cpu_"))
    }

    /// The table that describes the PMU of this name.
    pub fn table_of(&self, pmu: &str) -> &'a dyn EventTable {
        self.other_models.get(pmu).copied().unwrap_or(self.table)
    }

    /// Whether the core PMU of this name is of another model than the first CPU.
    pub fn is_of_another_model(&self, pmu: &str) -> bool {
        self.other_models.contains_key(pmu)
    }

    /// The events that `spec` stands for: one for each kind of PMU that has it.
    pub fn encode(&self, spec: &Spec) -> Result<Vec<Event>, Error> {
        let mut terms: Vec<_> = syntax::terms(spec.terms.as_deref().unwrap_or_default()).collect();
        let bases = self.look_up(spec, &mut terms)?;
        let modifiers = Modifiers::parse(&spec.modifiers)?;

        let mut events: Vec<Event> = Vec::new();
        for (pmu, base) in bases {
            let event = Event {
                name: spec.name(),
                modifiers,
                ..base.event.clone()
            };
            let event = self.pack(&pmu, &base, &terms, event)?;
            match events.iter_mut().find(|known| known.pmu == event.pmu) {
                Some(known) => known.attrs.extend(event.attrs),
                None => events.push(event),
            }
        }

        let several = events.len() > 1;
        for event in &mut events {
            let needs_pmu = several || (self.is_hybrid() && event.class == Class::Core);
            if let Some(&(_, Some(name))) = terms.iter().find(|(term, _)| *term == "name") {
                event.name = name.into();
            } else if needs_pmu && spec.head != event.pmu {
                event.name = self.name_on(&event.pmu, spec);
            }
        }
        Ok(events)
    }

    /// `spec` in the form `pmu/NAME,terms/modifiers`.
    fn name_on(&self, pmu: &str, spec: &Spec) -> String {
        let event = Some(spec.head.as_str())
            .filter(|head| spec.terms.is_none() || self.named(head).is_empty());
        let inside: Vec<_> = event.into_iter().chain(spec.terms.as_deref()).collect();
        format!("{pmu}/{}/{}", inside.join(","), spec.modifiers)
    }

    /// The PMUs whose names match `pattern`.
    fn named(&self, pattern: &str) -> Vec<Pmu<'a>> {
        let means =
            |pmu: &&Pmu| pmu.is_named(pattern) || (pattern == "cpu" && pmu.class == Class::Core);
        let found: Vec<_> = self.pmus.iter().filter(means).cloned().collect();
        let is_event =
            || generic::hardware(pattern).is_some() || !self.table.find(pattern).is_empty();
        if found.is_empty() && self.assumed && !is_event() {
            return vec![self.assume(pattern)];
        }
        found
    }

    /// Makes up a PMU of this name, for a machine whose sysfs can't be read.
    fn assume(&self, name: &str) -> Pmu<'a> {
        let class = if ["software", "msr"].contains(&name) {
            Class::Software
        } else {
            Class::Uncore
        };
        let unit = format!("uncore_{name}");
        let name = if self.table.counters(&unit).is_some() {
            &unit
        } else {
            name
        };
        Pmu::assumed(self.sysfs, name, class)
    }
}
