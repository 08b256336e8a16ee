//! From an event's text to the attributes that count it on a machine.

use std::collections::BTreeMap;

use regex_lite::Regex;

use super::error::closest;
use super::pmu::{Pmu, Sysfs, register};
use super::syntax::{self, Spec, number};
use super::{
    Attr, Class, Error, Event, EventTable, Listed, Modifiers, Rate, Vendor, assumed, cpu_list,
    generic,
};
use crate::catalog::{is_core_pmu, scale_and_unit};

/// Encodes events for one machine.
pub struct Encoder<'a> {
    sysfs: &'a dyn Sysfs,
    pub(super) table: &'a dyn EventTable,
    pmus: Vec<Pmu<'a>>,
    /// There is no machine: every PMU is taken to exist.
    assumed: bool,
}

/// What a name stands for on one PMU, before the user's terms are laid over it.
#[derive(Default)]
struct Base {
    terms: String,
    /// The type and config of a generic event.
    generic: Option<(u32, u64)>,
    event: Event,
}

static NO_FILES: BTreeMap<String, String> = BTreeMap::new();

impl<'a> Encoder<'a> {
    /// For the machine that `sysfs` describes, whose CPU has the events of `table`.
    pub fn new(sysfs: &'a dyn Sysfs, table: &'a dyn EventTable) -> Self {
        Encoder {
            sysfs,
            table,
            pmus: Pmu::all(sysfs),
            assumed: false,
        }
    }

    /// For a CPU that is not at hand. Its events can be planned, but not opened.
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
            sysfs: &NO_FILES,
            table,
            pmus,
            assumed: true,
        }
    }

    pub fn pmus(&self) -> &[Pmu<'a>] {
        &self.pmus
    }

    pub fn core_pmus(&self) -> impl Iterator<Item = &Pmu<'a>> {
        self.pmus.iter().filter(|pmu| pmu.class == Class::Core)
    }

    /// The events that `spec` stands for: one for each kind of PMU that has it.
    pub fn encode(&self, spec: &Spec) -> Result<Vec<Event>, Error> {
        let mut terms: Vec<_> = syntax::terms(spec.terms.as_deref().unwrap_or_default()).collect();
        let chosen = if spec.terms.is_some() {
            self.named(&spec.head)
        } else {
            Vec::new()
        };
        let bases = if chosen.is_empty() {
            self.find(spec)?
        } else {
            self.find_on(chosen, &mut terms)?
        };
        let modifiers = Modifiers::parse(&spec.modifiers)?;
        let mut events: Vec<Event> = Vec::new();
        for (pmu, base) in bases {
            let event = Event {
                name: spec.name(),
                modifiers,
                ..base.event.clone()
            };
            let event = self.build(&pmu, &base, &terms, event)?;
            match events.iter_mut().find(|known| known.pmu == event.pmu) {
                Some(known) => known.attrs.extend(event.attrs),
                None => events.push(event),
            }
        }
        let hybrid = self.core_pmus().count() > 1;
        let several = events.len() > 1;
        for event in &mut events {
            if let Some(&(_, Some(name))) = terms.iter().find(|(term, _)| *term == "name") {
                event.name = name.into();
            } else if (several || (hybrid && event.class == Class::Core)) && spec.head != event.pmu
            {
                let head = Some(spec.head.as_str())
                    .filter(|head| spec.terms.is_none() || self.named(head).is_empty());
                let inside: Vec<_> = head.into_iter().chain(spec.terms.as_deref()).collect();
                event.name = format!("{}/{}/{}", event.pmu, inside.join(","), spec.modifiers);
            }
        }
        Ok(events)
    }

    /// The PMUs that `pattern` means.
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

    fn assume(&self, name: &str) -> Pmu<'a> {
        let class = if ["software", "msr"].contains(&name) {
            Class::Software
        } else {
            Class::Uncore
        };
        let unit = format!("uncore_{name}");
        Pmu::assumed(
            self.sysfs,
            if self.table.counters(&unit).is_some() {
                &unit
            } else {
                name
            },
            class,
        )
    }

    /// Whether the catalog's event is one of `pmu`. Where core types differ, the table is that of
    /// the first CPU.
    fn lists(&self, listed: &Listed, pmu: &Pmu) -> bool {
        let first_core =
            pmu.class == Class::Core && pmu.cpus.as_ref().is_none_or(|cpus| cpus.contains(&0));
        let identified = |id: String| {
            Regex::new(&format!("^({})$", listed.compat)).is_ok_and(|compat| compat.is_match(&id))
        };
        match listed.pmu.as_str() {
            "cpu" => first_core,
            name => {
                pmu.is_named(name)
                    && (listed.compat.is_empty() || pmu.read("identifier").is_some_and(identified))
            }
        }
    }

    /// Looks an event's name up on every PMU.
    fn find(&self, spec: &Spec) -> Result<Vec<(Pmu<'a>, Base)>, Error> {
        let name = spec.head.as_str();
        let own = |pmu, class, generic, unit: &str, scale| {
            let event = Event {
                unit: unit.into(),
                scale,
                ..Event::default()
            };
            Ok(vec![(
                Pmu::assumed(self.sysfs, pmu, class),
                Base {
                    generic: Some(generic),
                    event,
                    ..Base::default()
                },
            )])
        };
        if let Some(tool) = generic::tool(name) {
            return own("tool", Class::Tool(tool), (u32::MAX, 0), "ns", None);
        }
        if let Some(config) = generic::software(name) {
            let (unit, scale) = if name.to_lowercase().ends_with("-clock") {
                ("msec", Some(1e-6))
            } else {
                ("", None)
            };
            return own(
                "software",
                Class::Software,
                (generic::TYPE_SOFTWARE, config),
                unit,
                scale,
            );
        }
        if name.contains(':') {
            let id = self.sysfs.read(&format!(
                "kernel/tracing/events/{}/id",
                name.replace(':', "/")
            ));
            let id = id
                .as_deref()
                .and_then(number)
                .ok_or_else(|| Error::Tracepoint(name.into()))?;
            return own(
                "tracepoint",
                Class::Software,
                (generic::TYPE_TRACEPOINT, id),
                "",
                None,
            );
        }
        let is_generic = generic::hardware(name).is_some() || raw_code(name).is_some();
        let listed = if is_generic {
            Vec::new()
        } else {
            self.table.find(name)
        };
        let mut pmus = self.pmus.clone();
        if is_generic {
            pmus.retain(|pmu| pmu.class == Class::Core);
            if pmus.is_empty() {
                // The kernel has the last word, and its refusal is explained.
                pmus.push(Pmu::assumed(self.sysfs, "cpu", Class::Core));
            }
        } else if !listed.is_empty() {
            let uncore = listed
                .iter()
                .filter(|event| self.assumed && !is_core_pmu(&event.pmu));
            pmus.extend(uncore.map(|event| self.assume(&event.pmu)));
            pmus.retain(|pmu| listed.iter().any(|event| self.lists(event, pmu)));
        }
        let base = |pmu: Pmu<'a>| Some((pmu.clone(), self.base(&pmu, name, &listed)?));
        let found: Vec<_> = pmus.into_iter().filter_map(base).collect();
        match listed.first() {
            _ if !found.is_empty() => Ok(found),
            Some(event) => Err(Error::MissingPmu(event.pmu.clone())),
            None if is_core_pmu(name) && self.core_pmus().count() == 0 => {
                Err(Error::MissingPmu("cpu".into()))
            }
            None if spec.terms.is_some() => {
                let families = self.pmus.iter().map(|pmu| pmu.family().to_string());
                Err(Error::UnknownPmu {
                    name: name.into(),
                    close: closest(name, families),
                })
            }
            None => Err(self.unknown(name, &self.pmus)),
        }
    }

    /// Takes the event's name out of `terms`, if they have one, and looks it up on the PMUs that
    /// the user chose.
    fn find_on(
        &self,
        pmus: Vec<Pmu<'a>>,
        terms: &mut Vec<(&str, Option<&str>)>,
    ) -> Result<Vec<(Pmu<'a>, Base)>, Error> {
        let is_flag = |term: &str| {
            ["inv", "edge", "any", "percore"].contains(&term)
                || pmus[0].read(&format!("format/{term}")).is_some()
        };
        let named = terms
            .iter()
            .enumerate()
            .find_map(|(at, &(term, value))| match value {
                None if !is_flag(term) => Some((at, term)),
                Some(name) if term == "event" && name.starts_with(char::is_alphabetic) => {
                    Some((at, name))
                }
                _ => None,
            });
        let Some((at, name)) = named else {
            return Ok(pmus.into_iter().map(|pmu| (pmu, Base::default())).collect());
        };
        terms.remove(at);
        let listed = self.table.find(name);
        let opaque = |pmu: &Pmu| self.assumed && pmu.class != Class::Core;
        let base = |pmu| {
            self.base(pmu, name, &listed)
                .or(opaque(pmu).then(|| Base::with_terms(name)))
        };
        let found: Vec<_> = pmus
            .iter()
            .filter_map(|pmu| Some((pmu.clone(), base(pmu)?)))
            .collect();
        if found.is_empty() {
            Err(self.unknown(name, &pmus))
        } else {
            Ok(found)
        }
    }

    fn base(&self, pmu: &Pmu, name: &str, listed: &[Listed]) -> Option<Base> {
        if let Some(listed) = listed.iter().find(|event| self.lists(event, pmu)) {
            let (scale, unit) = scale_and_unit(&listed.scale_unit);
            let (scale, unit) = (Some(scale).filter(|&scale| scale != 1.0), unit.into());
            let event = Event {
                counter: listed.counter.clone(),
                scale,
                unit,
                ..Event::default()
            };
            return Some(Base {
                event,
                ..Base::with_terms(&listed.encoding)
            });
        }
        if let Some((kind, config)) = generic::hardware(name).filter(|_| pmu.class == Class::Core) {
            // With several core types, the upper half of the config says which is meant.
            let chosen = if self.core_pmus().count() > 1 {
                u64::from(pmu.kind) << 32
            } else {
                0
            };
            return Some(Base {
                generic: Some((kind, config | chosen)),
                ..Base::default()
            });
        }
        if let Some(config) = generic::software(name).filter(|_| pmu.name == "software") {
            return Some(Base {
                generic: Some((generic::TYPE_SOFTWARE, config)),
                ..Base::default()
            });
        }
        if let Some(alias) = pmu.alias(name) {
            let event = Event {
                unit: alias.unit,
                scale: alias.scale,
                snapshot: alias.snapshot,
                ..Event::default()
            };
            return Some(Base {
                event,
                ..Base::with_terms(&alias.terms)
            });
        }
        let assumed = || assumed::alias(self.table, &pmu.name, name).filter(|_| self.assumed);
        raw_code(name)
            .map(|code| format!("config={code}"))
            .or_else(assumed)
            .map(|terms| Base::with_terms(&terms))
    }

    /// Lays the user's terms over the base's, and packs them for `pmu`.
    fn build(
        &self,
        pmu: &Pmu,
        base: &Base,
        own: &[(&str, Option<&str>)],
        mut event: Event,
    ) -> Result<Event, Error> {
        let (kind, config) = base.generic.unwrap_or((pmu.kind, 0));
        let mut attr = Attr {
            pmu: pmu.name.clone(),
            kind,
            config: [config, 0, 0, 0, 0],
            cpus: pmu.cpus.clone(),
            unpacked: false,
        };
        // The catalog's period is advice for sampling, not the user's choice.
        let inherited = syntax::terms(&base.terms).filter(|(term, _)| *term != "period");
        let terms: BTreeMap<_, _> = inherited.chain(own.iter().copied()).collect();
        for (term, text) in terms {
            let text = text.unwrap_or("1");
            let value = || {
                number(text).ok_or_else(|| Error::NotANumber {
                    term: term.into(),
                    value: text.into(),
                })
            };
            match term {
                "name" | "metric-id" | "percore" => {}
                "period" => event.rate = Some(Rate::Period(value()?)),
                "freq" => event.rate = Some(Rate::Frequency(value()?)),
                "cpu" => attr.cpus = self.cpus_named(text)?,
                _ if value()? == 0 && !own.iter().any(|(typed, _)| *typed == term) => {}
                _ => {
                    match register(term) {
                        Some(register) => attr.config[register] |= value()?,
                        None if !self.assumed => {
                            pmu.pack(term, pmu.format(term)?, value()?, &mut attr.config)?
                        }
                        None => match assumed::format(self.table.vendor(), term)
                            .filter(|_| pmu.class == Class::Core)
                        {
                            Some(format) => {
                                pmu.pack(term, format.into(), value()?, &mut attr.config)?
                            }
                            None => attr.unpacked = true,
                        },
                    }
                    event.fields.insert(term.into(), value()?);
                }
            }
        }
        attr.unpacked |= attr.config[0] >> 32 == u64::from(u32::MAX);
        event.fields.retain(|_, value| *value != 0);
        Ok(Event {
            pmu: pmu.family().into(),
            class: pmu.class,
            attrs: vec![attr],
            ..event
        })
    }

    /// The value of a `cpu=` term: numbers, or the PMU of a core type.
    fn cpus_named(&self, text: &str) -> Result<Option<Vec<u32>>, Error> {
        self.pmus
            .iter()
            .find(|pmu| pmu.name == text)
            .map_or_else(|| cpu_list(text).map(Some), |pmu| Ok(pmu.cpus.clone()))
    }

    fn unknown(&self, name: &str, pmus: &[Pmu]) -> Error {
        let known = pmus
            .iter()
            .flat_map(Pmu::alias_names)
            .chain(generic::names())
            .chain(self.table.names());
        Error::UnknownEvent {
            name: name.into(),
            close: closest(name, known.filter(|known| known != name)),
        }
    }
}

impl Base {
    fn with_terms(terms: &str) -> Self {
        Base {
            terms: terms.into(),
            ..Base::default()
        }
    }
}

/// The config of `r1a8` or `r0x1a8`.
fn raw_code(name: &str) -> Option<u64> {
    let digits = name.strip_prefix('r')?;
    u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16).ok()
}
