//! The events that the kernel names itself, such as `cache-misses` and `slots`. The event data
//! lacks them, so they are made here, for each CPU when it is first asked for.

mod drivers;
mod names;

use self::drivers::{Driver, Source};
use self::names::Named;
use super::{Catalog, CatalogError, Event, EventDetails, Model, ModelKind, raw_code};

/// One of the kernel's own events on one PMU.
#[derive(Debug)]
#[non_exhaustive]
pub struct KernelEvent {
    /// Its name and then its aliases, separated by spaces.
    names: &'static str,
    /// The name of the catalog's event that the kernel programs for it.
    pub counts_as: Option<String>,
    /// Whether the kernel can count it on this CPU. `None` if that is not known.
    pub supported: Option<bool>,
    pub(super) summary: String,
    /// Empty if it is not known, or if no hardware event stands behind the name.
    pub(super) encoding: String,
    pub(super) details: EventDetails,
}

impl KernelEvent {
    /// The name that perf prints, and then the others that it takes.
    pub fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split(' ')
    }

    pub(super) fn name(&self) -> &'static str {
        self.names().next().unwrap_or_default()
    }

    fn new(&(names, summary): &Named, pmu: &str, supported: Option<bool>) -> Self {
        KernelEvent {
            names,
            counts_as: None,
            supported,
            summary: summary.into(),
            encoding: String::new(),
            details: EventDetails {
                pmu: pmu.into(),
                topic: "kernel".into(),
                ..EventDetails::default()
            },
        }
    }

    /// Says what the event is on a core of `model`, whose events are `listed` with their raw codes.
    fn explain(&mut self, source: Source, model: &Model, listed: &[(u64, Event)]) {
        let code = match source {
            Source::Code(code) => code,
            Source::Offcore => {
                return self.note(Some(true), "On this CPU it is an offcore response event.");
            }
            Source::Unsupported => {
                return self.note(Some(false), "Linux does not support it on this CPU.");
            }
            Source::Unknown => {
                return self.note(self.supported, "Its code on this CPU is not known.");
            }
        };

        // Where several names share a code, the shortest is the one that people know.
        let plainest = listed
            .iter()
            .filter(|(own, _)| *own == code)
            .min_by_key(|(_, event)| (event.deprecated, event.name.len()));
        if let Some((_, event)) = plainest {
            self.counts_as = Some(event.name.into());
            self.encoding = event.encoding().into();
            self.note(Some(true), &format!("On this CPU it is {}.", event.name));
        } else if model.architecture() == "x86" {
            let select = code & 0xff | code >> 32 << 8;
            self.encoding = format!("event={select:#x},umask={:#x}", code >> 8 & 0xff);
            self.note(Some(true), &format!("On this CPU it is r{code:x}."));
        } else {
            self.note(
                None,
                &format!("It is r{code:x}, if the core implements that."),
            );
        }
    }

    fn note(&mut self, supported: Option<bool>, sentence: &str) {
        self.supported = supported;
        self.summary.push(' ');
        self.summary.push_str(sentence);
    }
}

/// The kernel's events on `model`. Without one, they are all listed, with their general meaning.
pub(super) fn events(
    catalog: &Catalog,
    model: Option<&Model>,
) -> Result<Vec<KernelEvent>, CatalogError> {
    let mut events = Vec::new();
    match model {
        Some(model) if model.kind() != ModelKind::Cpu => return Ok(events),
        Some(model) => add_hardware(&mut events, model, &catalog.events(Some(model))?),
        None => {
            for named in names::HARDWARE.iter().chain(names::TOP_DOWN) {
                events.push(KernelEvent::new(named, "cpu", None));
            }
        }
    }

    for (list, pmu) in [(names::SOFTWARE, "software"), (names::TOOL, "tool")] {
        for named in list {
            events.push(KernelEvent::new(named, pmu, Some(true)));
        }
    }
    Ok(events)
}

/// Adds the hardware events of each type of core that `model` has.
fn add_hardware(events: &mut Vec<KernelEvent>, model: &Model, listed: &[Event]) {
    let mut cores = Vec::new();
    for pmu in ["cpu_core", "cpu_atom", "cpu_lowpower", "cpu"] {
        let mut coded = Vec::new();
        let mut has_slots = false;
        for event in listed.iter().filter(|event| event.pmu == pmu) {
            has_slots |= event.name == "TOPDOWN.SLOTS";
            if let Some((code, true)) = raw_code(event, model) {
                coded.push((code, *event));
            }
        }
        // A CPU has a core PMU even if the catalog has no events for it.
        if !coded.is_empty() || (pmu == "cpu" && cores.is_empty()) {
            cores.push((pmu, Driver::of(model, pmu, has_slots), coded));
        }
    }

    for (list, is_generic) in [(names::HARDWARE, true), (names::TOP_DOWN, false)] {
        for named in list {
            for (pmu, driver, coded) in &cores {
                let mut event = KernelEvent::new(named, pmu, (!is_generic).then_some(true));
                let fallback = is_generic.then_some(driver.otherwise);
                if let Some(source) = driver.source(event.name()).or(fallback) {
                    event.explain(source, model, coded);
                    events.push(event);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::tests::catalog;
    use crate::counters::generic;

    #[test]
    fn every_generic_name_and_alias_is_one_that_the_encoder_takes() {
        for (names, _) in [names::HARDWARE, names::SOFTWARE, names::TOOL].concat() {
            for name in names.split(' ') {
                assert!(generic::is_named(name), "{name}");
            }
        }
    }

    #[test]
    fn a_name_gets_the_event_of_its_code_and_nothing_is_guessed() {
        let catalog = catalog();
        let events = events(&catalog, catalog.model("newlake").ok()).unwrap();
        let find = |name| events.iter().find(|event| event.name() == name);

        let instructions = find("instructions").unwrap();
        assert_eq!(instructions.counts_as.as_deref(), Some("INST_RETIRED.ANY"));
        assert_eq!(
            find("cache-misses").unwrap().encoding,
            "event=0x2e,umask=0x41"
        );
        assert_eq!(find("LLC-loads").unwrap().supported, None);
        assert!(find("slots").is_none());
    }
}
