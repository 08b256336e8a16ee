//! A sheet's events in the spelling of the kernel's formulas.

use crate::catalog::{Catalog, Event, Model};

/// The fields of Intel's PERF_METRICS register, and the kernel's names for them.
const PERF_METRICS: [(&str, &str); 8] = [
    ("FRONTEND_BOUND", "fe-bound"),
    ("BAD_SPECULATION", "bad-spec"),
    ("BACKEND_BOUND", "be-bound"),
    ("RETIRING", "retiring"),
    ("FETCH_LATENCY", "fetch-lat"),
    ("BRANCH_MISPREDICTS", "br-mispredict"),
    ("MEMORY_BOUND", "mem-bound"),
    ("HEAVY_OPERATIONS", "heavy-ops"),
];

/// Where one CPU of a sheet gets its events from.
pub struct Events<'a> {
    pub catalog: &'a Catalog,
    /// Its own model, and then those of its aliases.
    pub models: &'a [&'a Model],
    /// The core PMU.
    pub pmu: &'a str,
}

impl Events<'_> {
    /// Whether a word is an event's name by its looks: they have a dot, or belong to the uncore.
    pub fn looks_like_one(word: &str) -> bool {
        word.contains('.') || word.starts_with("UNC_")
    }

    /// `NAME:c1:e1:SUP` as a formula. The error is a suffix that has no meaning.
    pub fn formula(&self, written: &str) -> Result<String, String> {
        let mut parts = written.split([':', '/']);
        let name = parts.next().unwrap_or_default();
        let is_uncore = name.starts_with("UNC_");

        let mut terms = Vec::new();
        let mut modifiers = String::new();
        let mut one_unit = false;
        for suffix in parts {
            let lower = suffix.to_ascii_lowercase();
            // A suffix is "key=value", or a key with its number right after it, as in "c1".
            let first_digit = lower.find(|c: char| c.is_ascii_digit());
            let (key, value) = lower
                .split_once('=')
                .unwrap_or(lower.split_at(first_digit.unwrap_or(lower.len())));
            match (key, value) {
                ("sup", "") => modifiers.push('k'),
                ("user", "") => modifiers.push('u'),
                ("r", "") => modifiers.push('R'),
                ("one_unit", "") => one_unit = true,
                ("perf_metrics", "") => {}
                ("percore", "") => terms.push("percore=1".into()),
                _ => terms.push(format!(
                    "{}={value}",
                    term(key, is_uncore)
                        .filter(|_| !value.is_empty())
                        .ok_or(suffix)?
                )),
            }
        }

        let event = self.spelling(&self.name(name), is_uncore, terms, &modifiers);
        Ok(if one_unit {
            format!("({event} / source_count({event}))")
        } else {
            event
        })
    }

    /// An event's name in the catalog or in sysfs.
    pub fn name(&self, written: &str) -> String {
        let field = written
            .strip_prefix("PERF_METRICS.")
            .and_then(|field| PERF_METRICS.iter().find(|(own, _)| *own == field));
        // `_PS` marks the precise form of an event, which few models list apart.
        let plain = written
            .strip_suffix("_PS")
            .filter(|_| self.find(written).is_none())
            .unwrap_or(written);
        field.map_or(plain.into(), |(_, alias)| format!("topdown-{alias}"))
    }

    /// The event, and whether it comes from an alias's model.
    fn find(&self, name: &str) -> Option<(Event<'_>, bool)> {
        self.models.iter().enumerate().find_map(|(at, model)| {
            let events = self.catalog.find_events(Some(model), name).ok()?;
            let own = events.into_iter().find(|it| {
                !it.pmu.starts_with("cpu_")
                    || it.pmu == self.pmu
                    || self.pmu == "cpu" && it.pmu == "cpu_core"
            });
            Some((own?, at > 0))
        })
    }

    fn spelling(
        &self,
        name: &str,
        is_uncore: bool,
        mut terms: Vec<String>,
        modifiers: &str,
    ) -> String {
        let escaped = |text: &str| {
            text.replace('-', r"\-")
                .replace(',', r"\,")
                .replace('=', r"\=")
        };

        let head = match self.find(name) {
            Some((borrowed, true)) => {
                if terms.is_empty() {
                    terms.push(format!("name={name}"));
                }
                terms.insert(0, borrowed.encoding().into());
                if is_uncore {
                    borrowed.details().pmu.as_str()
                } else {
                    self.pmu
                }
            }
            _ if terms.is_empty() && (is_uncore || self.pmu == "cpu") => {
                return escaped(name) + if modifiers.is_empty() { "" } else { ":" } + modifiers;
            }
            _ if is_uncore => name,
            _ => {
                terms.insert(0, name.into());
                self.pmu
            }
        };

        format!("{head}@{}@{modifiers}", escaped(&terms.join(",")))
    }
}

/// The term that a suffix sets.
fn term(suffix: &str, is_uncore: bool) -> Option<&'static str> {
    Some(match suffix {
        "c" if is_uncore => "thresh",
        "c" => "cmask",
        "e" => "edge",
        "i" => "inv",
        "u" => "umask",
        "eq" => "eq",
        "opc" | "match" => "filter_opc",
        "ocr_msr_val" => "offcore_rsp",
        _ => return None,
    })
}
