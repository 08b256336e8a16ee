//! Packs an event's terms into the config registers of its PMU.

use std::collections::BTreeMap;

use super::{Base, Encoder, Term};
use crate::catalog::number;
use crate::counters::pmu::register;
use crate::counters::{Attr, Class, Error, Event, Pmu, Rate, assumed, cpu_list, syntax};

impl Encoder<'_> {
    /// Lays the user's terms over the base's, and packs them for `pmu`.
    pub(super) fn pack(
        &self,
        pmu: &Pmu,
        base: &Base,
        typed: &[Term],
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
        let terms: BTreeMap<_, _> = inherited.chain(typed.iter().copied()).collect();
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
                // The catalog sets to 0 some fields that a PMU does not have.
                _ if value()? == 0 && !typed.iter().any(|(name, _)| *name == term) => {}
                _ => {
                    self.pack_field(pmu, term, value()?, &mut attr)?;
                    event.fields.insert(term.into(), value()?);
                }
            }
        }

        attr.unpacked |= attr.config[0] >> 32 == u64::from(u32::MAX);
        event.fields.retain(|_, value| *value != 0);
        Ok(Event {
            pmu: pmu.unit(),
            class: pmu.class,
            attrs: vec![attr],
            ..event
        })
    }

    fn pack_field(&self, pmu: &Pmu, term: &str, value: u64, attr: &mut Attr) -> Result<(), Error> {
        if let Some(register) = register(term) {
            attr.config[register] |= value;
            return Ok(());
        }
        if !self.assumed {
            return pmu.pack(term, pmu.format(term)?, value, &mut attr.config);
        }
        match assumed::format(self.table.vendor(), term) {
            Some(format) if pmu.class == Class::Core => {
                pmu.pack(term, format.into(), value, &mut attr.config)
            }
            _ => {
                attr.unpacked = true;
                Ok(())
            }
        }
    }

    /// The value of a `cpu=` term: numbers, or the PMU of a core type.
    fn cpus_named(&self, text: &str) -> Result<Option<Vec<u32>>, Error> {
        match self.pmus.iter().find(|pmu| pmu.name == text) {
            Some(pmu) => Ok(pmu.cpus.clone()),
            None => cpu_list(text).map(Some),
        }
    }
}
