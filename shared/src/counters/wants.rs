//! Gathers the events that a plan must hold from what the user asks for.

use std::collections::BTreeMap;

use super::syntax::{self, Spec};
use super::{Capacity, Class, Encoder, Error, Event, Plan, Tie, Want};

/// The events to count, gathered from lists of events and from metrics.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Wants {
    pub wants: Vec<Want>,
    /// Events that exist, but not on this machine, each with the reason. The rest are counted
    /// without them.
    pub missing: Vec<(String, String)>,
    pub capacities: BTreeMap<String, Capacity>,
    /// Whether the NMI watchdog holds a counter.
    pub watchdog: bool,
    /// How many events the lists have named.
    pub(crate) named: usize,
    /// The indexes of the wants that gather the top-down events which were typed without braces.
    pub(crate) gathered: Vec<usize>,
}

impl Wants {
    /// Adds a list of events, as `-e` takes it.
    pub fn add_list(&mut self, encoder: &Encoder, list: &str) -> Result<(), Error> {
        let items = syntax::parse(list)?;
        self.named += items.iter().map(|item| item.events.len()).sum::<usize>();
        if self.named > syntax::MAX_EVENTS {
            return Err(Error::TooMany);
        }

        for item in items {
            let mut events = Vec::new();
            for spec in &item.events {
                match encoder.encode(spec) {
                    Err(error @ Error::MissingPmu(_)) => self.miss(spec.name(), &error),
                    encoded => events.extend(encoded?),
                }
            }
            if !item.braced {
                events = self.gather_topdown(encoder, events);
            }

            let names = item
                .events
                .iter()
                .map(Spec::name)
                .collect::<Vec<_>>()
                .join(",");
            let name = if item.braced {
                format!("{{{names}}}")
            } else {
                names
            };
            self.add(
                encoder,
                Want {
                    name,
                    events,
                    tie: Tie::Typed,
                },
            );
        }
        Ok(())
    }

    /// Adds the events of a metric of `pmu`, as its formula names them.
    pub fn add_metric<'a>(
        &mut self,
        encoder: &Encoder,
        (pmu, name): (&str, &str),
        names: impl IntoIterator<Item = &'a str>,
        tie: Tie,
    ) {
        let mut events = Vec::new();
        for name in names {
            match encoder.encode_for_metric(pmu, name) {
                Ok(encoded) => events.extend(encoded),
                Err(error) => self.miss(name.into(), &error),
            }
        }
        self.add(
            encoder,
            Want {
                name: name.into(),
                events,
                tie,
            },
        );
    }

    /// Packs the events into groups.
    pub fn plan(&self) -> Plan {
        Plan::new(&self.wants, &self.capacities)
    }

    fn miss(&mut self, name: String, error: &Error) {
        if !self.missing.iter().any(|(known, _)| *known == name) {
            self.missing.push((name, error.to_string()));
        }
    }

    fn capacity(&mut self, encoder: &Encoder, event: &Event) -> Capacity {
        let capacity = || Capacity::of(event, encoder.table_of(&event.pmu), self.watchdog);
        *self
            .capacities
            .entry(event.pmu.clone())
            .or_insert_with(capacity)
    }

    /// Puts `slots` and Intel's `topdown-*` events into one group, and gives the other events. Each
    /// of their groups needs the one `slots` counter, so several would be multiplexed.
    fn gather_topdown(&mut self, encoder: &Encoder, events: Vec<Event>) -> Vec<Event> {
        let mut others = Vec::new();
        for event in events {
            let capacity = self.capacity(encoder, &event);
            if !capacity.is_slots(&event) && !capacity.needs_slots(&event) {
                others.push(event);
                continue;
            }

            let can_join = |&at: &usize| {
                let first = self.wants.get(at).and_then(|want| want.events.first());
                first.is_some_and(|it| it.pmu == event.pmu && it.modifiers == event.modifiers)
            };
            if let Some(at) = self.gathered.iter().copied().find(can_join) {
                let want = &mut self.wants[at];
                want.name = format!("{},{}", want.name, event.name);
                if !want.events.contains(&event) {
                    want.events.push(event);
                }
            } else {
                self.gathered.push(self.wants.len());
                let want = Want {
                    name: event.name.clone(),
                    events: vec![event],
                    tie: Tie::Typed,
                };
                self.add(encoder, want);
            }
        }
        others
    }

    fn add(&mut self, encoder: &Encoder, mut want: Want) {
        for event in want.events.clone() {
            let capacity = self.capacity(encoder, &event);
            let leads = |other: &Event| other.pmu == event.pmu && capacity.is_slots(other);
            if capacity.needs_slots(&event) && !want.events.iter().any(leads) {
                let slots = encoder
                    .encode_for_metric(&event.pmu, "slots")
                    .into_iter()
                    .flatten();
                want.events.extend(slots.map(|slots| Event {
                    modifiers: event.modifiers,
                    ..slots
                }));
            }
        }
        self.wants.push(want);
    }
}

impl Encoder<'_> {
    /// The events behind a name in a formula of `pmu`. On a hybrid CPU, a bare name means that core
    /// type's event.
    pub fn encode_for_metric(&self, pmu: &str, name: &str) -> Result<Vec<Event>, Error> {
        let mut events = Vec::new();
        // `:R` is a retire latency, which only sampling gives. The catalog's mean stands in for it.
        for spec in syntax::parse(name)?
            .iter()
            .flat_map(|item| &item.events)
            .filter(|spec| !spec.modifiers.contains('R'))
        {
            let mut encoded = self.encode(spec)?;
            if encoded.iter().any(|event| event.pmu == pmu) {
                encoded.retain(|event| event.pmu == pmu || event.class != Class::Core);
            }
            if encoded.iter().any(|event| event.class == Class::Core) {
                self.check_core_type(pmu)?;
            }
            // The formulas of the first CPU's model don't hold for cores of another model.
            let is_listed = || !self.table_of(pmu).find(&spec.head).is_empty();
            let is_foreign = |event: &Event| self.is_of_another_model(&event.pmu);
            if pmu == "cpu" && encoded.iter().any(is_foreign) && is_listed() {
                encoded.retain(|event| !is_foreign(event));
            }
            // The formula finds its count by this spelling, whatever a `name=` term says.
            if let [event] = &mut encoded[..]
                && spec.terms.is_some()
            {
                event.name = name.into();
            }

            events.extend(encoded);
        }
        Ok(events)
    }

    /// Refuses the metrics of a core type that has no CPU online. Another type's event of the same
    /// name must not stand in.
    fn check_core_type(&self, pmu: &str) -> Result<(), Error> {
        let is_online = self.core_pmus().any(|core| core.name == pmu);
        if pmu.starts_with("cpu_") && self.is_hybrid() && !is_online {
            return Err(Error::MissingPmu(pmu.into()));
        }
        Ok(())
    }
}
