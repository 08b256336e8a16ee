//! Decides whether two spellings mean the same event.

use super::kernel_events;
use crate::catalog;

/// An event's spelling in a normal form. It drops what makes no difference to the count: case, the
/// order and base of terms, and precise levels.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct EventName {
    /// The PMU, which is empty if the spelling names none.
    pub pmu: String,
    /// The event or alias. Empty if there are only terms.
    pub name: String,
    terms: Vec<String>,
    pub modifiers: String,
}

/// Terms that are written without a value, and are no event's name.
const FLAGS: [&str; 5] = ["edge", "inv", "any", "pc", "percore"];

impl EventName {
    /// Reads `NAME`, `NAME:u`, `pmu/NAME,terms/u`, `NAME/terms/` and perf's `NAME [pmu]`.
    pub fn new(spelling: &str) -> Self {
        let (spelling, pmu) = spelling
            .strip_suffix(']')
            .and_then(|it| it.split_once(" ["))
            .unwrap_or((spelling, ""));

        let (head, inside, modifiers) = match spelling
            .split_once('/')
            .and_then(|(a, rest)| Some((a, rest.rsplit_once('/')?)))
        {
            Some((head, (inside, modifiers))) => (head, inside, modifiers),
            None => {
                let is_modifier =
                    |(_, tail): &(&str, &str)| tail.chars().all(|c| "ukhIGHpPSDWebRX".contains(c));
                let (head, modifiers) = spelling
                    .rsplit_once(':')
                    .filter(is_modifier)
                    .unwrap_or((spelling, ""));
                (head, "", modifiers)
            }
        };
        // Older perfs print a hybrid event's modifier inside the slashes.
        let (inside, inner_modifiers) = inside.split_once(':').unwrap_or((inside, ""));
        let modifiers = "ukhIGR"
            .chars()
            .filter(|&c| modifiers.contains(c) || inner_modifiers.contains(c))
            .collect();

        let mut this = EventName {
            pmu: pmu
                .to_ascii_lowercase()
                .trim_start_matches("uncore_")
                .into(),
            modifiers,
            ..EventName::default()
        };

        for term in inside.to_ascii_lowercase().split(',').map(str::trim) {
            match catalog::terms(term).next() {
                None | Some(("name" | "period" | "metric-id", _)) => {}
                Some((name, _)) if !term.contains('=') && !FLAGS.contains(&name) => {
                    this.name = name.into()
                }
                Some((name, Some(value))) => this.terms.push(format!("{name}={value}")),
                Some(_) => this.terms.push(term.into()),
            }
        }
        this.terms.sort();
        // perf prints raw terms under the name that they are given.
        if let Some(label) = inside
            .split(',')
            .find_map(|term| term.strip_prefix("name="))
            .filter(|_| this.name.is_empty())
        {
            this.name = label.to_ascii_lowercase();
            this.terms = Vec::new();
        }

        let head = head.to_ascii_lowercase();
        // A PMU's name has no dot, and raw terms need a PMU.
        let selects = this
            .terms
            .iter()
            .any(|term| term.starts_with("event=") || term.starts_with("config="));
        if this.name.is_empty() && (head.contains('.') || !selects) {
            this.name = head;
        } else {
            this.pmu = head.trim_start_matches("uncore_").into();
        }

        this.name = kernel_events::canonical(&this.name).into();
        this
    }

    /// Whether it names one kind of core of a hybrid CPU.
    pub fn is_hybrid(&self) -> bool {
        self.pmu.starts_with("cpu_")
    }

    /// The same event on the PMU `pmu`, which may be empty.
    pub fn on(&self, pmu: &str) -> Self {
        EventName {
            pmu: pmu.into(),
            ..self.clone()
        }
    }

    /// The same event with other modifiers.
    pub fn with_modifiers(&self, modifiers: String) -> Self {
        EventName {
            modifiers,
            ..self.clone()
        }
    }

    /// Whether it asks for a retire latency, not a count.
    pub fn is_latency(&self) -> bool {
        self.modifiers.contains('R')
    }
}

/// Whether a PMU is that of one type of Arm core, such as `armv8_cortex_a55` or `armv8_pmuv3_1`.
pub fn is_arm_core(pmu: &str) -> bool {
    pmu.starts_with("armv") || (pmu.starts_with("apple_") && pmu.ends_with("_pmu"))
}

/// The hybrid PMU, if one is named, and the lower-case event that a spelling is built on. `None`
/// for raw terms.
pub fn event_base_name(spelling: &str) -> Option<(String, String)> {
    let event = EventName::new(spelling);
    let pmu = if event.is_hybrid() {
        event.pmu
    } else {
        String::new()
    };
    (!event.name.is_empty()).then_some((pmu, event.name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_event_are_equal() {
        for (a, b) in [
            (
                "cpu/UOPS.ANY,cmask=0x10,edge/",
                "cpu/uops.any,edge=1,cmask=16/",
            ),
            ("cpu-cycles:ppu", "cycles:u"),
            ("cpu_core/cycles:u/", "cpu_core/cpu-cycles/u"),
            ("UNC_A.B [uncore_cha]", "cha/UNC_A.B/"),
            (
                "software/task-clock,name=task-clock/",
                "software/task-clock/",
            ),
        ] {
            assert_eq!(EventName::new(a), EventName::new(b));
        }
    }

    #[test]
    fn different_events_are_not() {
        for (a, b) in [
            ("A.B:u", "A.B"),
            ("A.B:R", "A.B"),
            ("cpu/A.B,cmask=1/", "cpu/A.B/"),
            ("A.B/cmask=1/", "A.C/cmask=1/"),
        ] {
            assert_ne!(EventName::new(a), EventName::new(b));
        }
        assert_eq!(
            EventName::new("sched:sched_switch").name,
            "sched:sched_switch"
        );
    }
}
