//! What an event's name stands for on each PMU: an event of the catalog, a generic event, a sysfs
//! alias or a raw code.

use regex_lite::Regex;

use super::{Base, Encoder, Term};
use crate::catalog::{architectural_encoding, is_core_pmu, number, scale_and_unit};
use crate::counters::error::closest;
use crate::counters::syntax::Spec;
use crate::counters::{Class, Error, Event, Listed, Pmu, Vendor, assumed, generic};

/// The terms that say how an event is named or sampled. All others are fields of its config.
const SETTINGS: [&str; 6] = ["name", "metric-id", "percore", "period", "freq", "cpu"];

type Found<'a> = Vec<(Pmu<'a>, Base)>;

impl<'a> Encoder<'a> {
    /// The PMUs that have the event of `spec`. If one of `terms` is the event's name, it is taken
    /// out.
    pub(super) fn look_up(&self, spec: &Spec, terms: &mut Vec<Term>) -> Result<Found<'a>, Error> {
        let chosen = match spec.terms {
            Some(_) => self.named(&spec.head),
            None => Vec::new(),
        };
        let (name, mut found) = if chosen.is_empty() {
            (spec.head.as_str(), self.find(spec)?)
        } else if let Some(name) = take_event_name(&chosen[0], terms) {
            (name, self.find_on(&chosen, name)?)
        } else {
            return Ok(chosen
                .into_iter()
                .map(|pmu| (pmu, Base::default()))
                .collect());
        };

        // A generic event's config is an index into a table of the kernel, and has no fields.
        let field = terms.iter().find(|(term, _)| !SETTINGS.contains(term));
        if let Some((field, _)) = field {
            for (pmu, base) in &mut found {
                if pmu.class == Class::Core && base.generic.is_some() {
                    let alias = self.alias_of_generic(pmu, name);
                    *base = alias.ok_or_else(|| takes_no_fields(spec, field))?;
                }
            }
        }
        Ok(found)
    }

    /// Looks an event's name up on every PMU.
    fn find(&self, spec: &Spec) -> Result<Found<'a>, Error> {
        let name = spec.head.as_str();
        if let Some(found) = self.find_without_counter(name)? {
            return Ok(vec![found]);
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
                // No core PMU is listed. Try the event anyway, so that the kernel's refusal can be
                // explained to the user.
                pmus.push(Pmu::assumed(self.sysfs, "cpu", Class::Core));
            }
        } else if !listed.is_empty() {
            let uncore = listed
                .iter()
                .filter(|event| self.assumed && !is_core_pmu(&event.pmu));
            pmus.extend(uncore.map(|event| self.assume(&event.pmu)));
            // Every core type may have a core event, in its own model's table or in sysfs.
            let may_have = |pmu: &Pmu, event: &Listed| {
                lists(event, pmu) || (event.pmu == "cpu" && pmu.class == Class::Core)
            };
            pmus.retain(|pmu| listed.iter().any(|event| may_have(pmu, event)));
        }

        let base = |pmu: Pmu<'a>| Some((pmu.clone(), self.base(&pmu, name, &listed)?));
        let found: Vec<_> = pmus.into_iter().filter_map(base).collect();
        match listed.first() {
            _ if !found.is_empty() => Ok(found),
            Some(event) => Err(Error::MissingPmu(event.pmu.clone())),
            None if is_core_pmu(name) && self.core_pmus().count() == 0 => {
                Err(Error::MissingPmu("cpu".into()))
            }
            None if Pmu::is_offline_core_type(self.sysfs, name) => {
                Err(Error::MissingPmu(name.into()))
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

    /// The time, software event or tracepoint of this name, if it is one.
    fn find_without_counter(&self, name: &str) -> Result<Option<(Pmu<'a>, Base)>, Error> {
        let pmu = |name, class| Pmu::assumed(self.sysfs, name, class);
        if let Some(tool) = generic::tool(name) {
            let mut base = Base::generic(u32::MAX, 0);
            base.event.unit = "ns".into();
            return Ok(Some((pmu("tool", Class::Tool(tool)), base)));
        }

        if let Some(config) = generic::software(name) {
            let mut base = Base::generic(generic::TYPE_SOFTWARE, config);
            if name.to_lowercase().ends_with("-clock") {
                base.event.unit = "msec".into();
                base.event.scale = Some(1e-6);
            }
            return Ok(Some((pmu("software", Class::Software), base)));
        }

        if name.contains(':') {
            let file = format!("kernel/tracing/events/{}/id", name.replace(':', "/"));
            let id = self.sysfs.read(&file).as_deref().and_then(number);
            let id = id.ok_or_else(|| Error::Tracepoint(name.into()))?;
            let base = Base::generic(generic::TYPE_TRACEPOINT, id);
            return Ok(Some((pmu("tracepoint", Class::Software), base)));
        }

        Ok(None)
    }

    /// Looks an event's name up on the PMUs that the user chose.
    fn find_on(&self, pmus: &[Pmu<'a>], name: &str) -> Result<Found<'a>, Error> {
        let listed = self.table.find(name);
        let is_opaque = |pmu: &Pmu| self.assumed && pmu.class != Class::Core;
        let base = |pmu| {
            self.base(pmu, name, &listed)
                .or(is_opaque(pmu).then(|| Base::with_terms(name)))
        };
        let found: Vec<_> = pmus
            .iter()
            .filter_map(|pmu| Some((pmu.clone(), base(pmu)?)))
            .collect();
        if found.is_empty() {
            Err(self.unknown(name, pmus))
        } else {
            Ok(found)
        }
    }

    /// What `name` stands for on `pmu`. `listed` holds the events of that name in the main table.
    fn base(&self, pmu: &Pmu, name: &str, listed: &[Listed]) -> Option<Base> {
        let entry = match self.other_models.get(&pmu.name) {
            Some(table) => table.find(name).into_iter().find(|it| it.pmu == "cpu"),
            None => listed.iter().find(|event| lists(event, pmu)).cloned(),
        };

        if let Some(entry) = entry {
            return Some(self.base_of_entry(pmu, entry));
        }
        if let Some((kind, config)) = generic::hardware(name).filter(|_| pmu.class == Class::Core) {
            return Some(self.base_of_generic(pmu, name, kind, config));
        }
        if let Some(config) = generic::software(name).filter(|_| pmu.name == "software") {
            return Some(Base::generic(generic::TYPE_SOFTWARE, config));
        }
        if let Some(base) = base_of_alias(pmu, name) {
            return Some(base);
        }

        let assumed = || assumed::alias(self.table, &pmu.name, name).filter(|_| self.assumed);
        raw_code(name)
            .map(|code| format!("config={code}"))
            .or_else(assumed)
            .map(|terms| Base::with_terms(&terms))
    }

    fn base_of_entry(&self, pmu: &Pmu, entry: Listed) -> Base {
        let is_intel_core = pmu.class == Class::Core && self.table.vendor() == Vendor::Intel;
        let architectural = architectural_encoding(&entry.encoding).filter(|_| is_intel_core);
        let (scale, unit) = scale_and_unit(&entry.scale_unit);
        Base {
            event: Event {
                counter: entry.counter.clone(),
                scale: Some(scale).filter(|&scale| scale != 1.0),
                unit: unit.into(),
                ..Event::default()
            },
            ..Base::with_terms(architectural.unwrap_or(&entry.encoding))
        }
    }

    fn base_of_generic(&self, pmu: &Pmu, name: &str, kind: u32, config: u64) -> Base {
        if !self.is_hybrid() {
            return Base::generic(kind, config);
        }
        if !self.has_extended_types
            && let Some(alias) = self.alias_of_generic(pmu, name)
        {
            return alias;
        }
        // The upper half of the config says which core type is meant.
        Base::generic(kind, config | u64::from(pmu.kind) << 32)
    }

    /// The PMU's own event behind a generic name.
    fn alias_of_generic(&self, pmu: &Pmu, name: &str) -> Option<Base> {
        let vendor = self.table.vendor();
        generic::sysfs_names(name).find_map(|alias| {
            if !self.assumed {
                return base_of_alias(pmu, alias);
            }
            let terms = generic::usual_terms(vendor, alias)?;
            Some(Base::with_terms(terms))
        })
    }

    fn unknown(&self, name: &str, pmus: &[Pmu]) -> Error {
        let tables = self.other_models.values().chain([&self.table]);
        let known = pmus
            .iter()
            .flat_map(Pmu::alias_names)
            .chain(generic::names())
            .chain(tables.flat_map(|table| table.names()));
        Error::UnknownEvent {
            name: name.into(),
            close: closest(name, known.filter(|known| known != name)),
        }
    }
}

/// Whether `listed`, an event of the first CPU's table, belongs to `pmu`.
fn lists(listed: &Listed, pmu: &Pmu) -> bool {
    if listed.pmu == "cpu" {
        return pmu.class == Class::Core && pmu.cpus.as_ref().is_none_or(|cpus| cpus.contains(&0));
    }
    let is_compatible = |id: String| {
        Regex::new(&format!("^({})$", listed.compat)).is_ok_and(|compat| compat.is_match(&id))
    };
    pmu.is_named(&listed.pmu)
        && (listed.compat.is_empty() || pmu.read("identifier").is_some_and(is_compatible))
}

fn base_of_alias(pmu: &Pmu, name: &str) -> Option<Base> {
    let alias = pmu.alias(name)?;
    Some(Base {
        event: Event {
            unit: alias.unit,
            scale: alias.scale,
            snapshot: alias.snapshot,
            ..Event::default()
        },
        ..Base::with_terms(&alias.terms)
    })
}

/// Removes the term that names an event, as in `cpu/NAME,inv/` or `cpu/event=NAME/`.
fn take_event_name<'t>(pmu: &Pmu, terms: &mut Vec<Term<'t>>) -> Option<&'t str> {
    let is_flag = |term: &str| {
        ["inv", "edge", "any", "percore"].contains(&term)
            || pmu.read(&format!("format/{term}")).is_some()
    };
    let name_in = |(at, &(term, value)): (usize, &Term<'t>)| match value {
        None if !is_flag(term) => Some((at, term)),
        Some(name) if term == "event" && name.starts_with(char::is_alphabetic) => Some((at, name)),
        _ => None,
    };
    let (at, name) = terms.iter().enumerate().find_map(name_in)?;
    terms.remove(at);
    Some(name)
}

fn takes_no_fields(spec: &Spec, field: &str) -> Error {
    let text = spec.name();
    let before = text.rfind(field).map_or("", |at| &text[..at]);
    Error::Syntax {
        at: before.chars().count() + 1,
        expected: "no such term, since sysfs does not tell this generic event's code. Use the \
                   CPU's own event, which `pmuscope list` shows",
        text,
    }
}

/// The config of `r1a8` or `r0x1a8`.
fn raw_code(name: &str) -> Option<u64> {
    let digits = name.strip_prefix('r')?;
    u64::from_str_radix(digits.strip_prefix("0x").unwrap_or(digits), 16).ok()
}
