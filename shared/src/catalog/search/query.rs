//! Takes apart what people type: words, perf's event syntax, and raw codes.

use crate::catalog::{Event, is_core_pmu, number, terms};

/// Terms that are written without a value, and so are no event's name.
const FLAGS: [&str; 5] = ["edge", "inv", "any", "pc", "percore"];
/// Terms that say how to count an event, and not which event it is.
const SETTINGS: [&str; 5] = ["name", "period", "freq", "metric-id", "percore"];

/// A query in lower case, without modifiers.
#[derive(Debug, Default, PartialEq)]
pub struct Query<'a> {
    /// The PMU that it names, or the empty string.
    pub pmu: &'a str,
    /// A name, words, or a raw code.
    pub text: &'a str,
    /// A term list, if it has that in place of `text`.
    pub terms: &'a str,
}

impl<'a> Query<'a> {
    pub fn parse(typed: &'a str) -> Self {
        let mut query = Query::default();
        let mut body = typed;
        // Words may have a slash too, as in `load/store`.
        if let Some((head, rest)) = typed.split_once('/')
            && !head.contains(' ')
            && (rest.contains(['/', '=']) || is_core_pmu(head))
        {
            let inside = rest.split('/').next().unwrap_or_default();
            // A PMU's name has no dot or dash, so these are the terms of an event: `A.B/cmask=1/`.
            if head.contains(['.', '-']) {
                body = head;
            } else {
                query.pmu = head;
                body = inside;
            }
        } else if let Some((head, rest)) = typed.split_once(':')
            && (is_core_pmu(head) || head.starts_with("uncore_"))
        {
            query.pmu = head;
            body = rest;
        }

        let body = without_modifiers(body);
        let mut parts = body.split(',').map(str::trim);
        if !body.contains('=') && query.pmu.is_empty() {
            query.text = body;
        } else if let Some(name) = parts.find(|it| !it.contains('=') && !FLAGS.contains(it)) {
            query.text = name;
        }
        if query.text.is_empty() {
            query.terms = body;
        }
        query
    }

    /// The raw code in `r20c4`, `0x20c4` or `config=0x20c4`.
    pub fn code(&self) -> Option<u64> {
        if let Some((_, code)) = terms(self.terms).find(|(name, _)| *name == "config") {
            return code;
        }
        let digits = self
            .text
            .strip_prefix("0x")
            .or(self.text.strip_prefix('r'))?;
        u64::from_str_radix(digits.trim_start_matches("0x"), 16).ok()
    }

    /// Whether the PMU that the query names is `pmu`, as the catalog calls it.
    pub fn is_on(&self, pmu: &str) -> bool {
        let named = self.pmu.trim_start_matches("uncore_");
        let own = pmu.trim_start_matches("uncore_");
        let instance = named
            .strip_prefix(own)
            .and_then(|rest| rest.strip_prefix('_'));
        match named {
            "" => true,
            "cpu" => is_core_pmu(pmu),
            _ if named.starts_with("armv") => pmu == "cpu",
            // A hybrid CPU's spelling finds the event on a CPU with one type of core too.
            _ if pmu == "cpu" => is_core_pmu(named),
            _ => named == own || instance.is_some_and(|number| number.parse::<u32>().is_ok()),
        }
    }

    /// `None` unless `event` has each of the query's terms, and then whether it has no others. A
    /// term that is left out is 0.
    pub fn match_terms(&self, event: &Event) -> Option<bool> {
        let has_all = |list: &str, other: &str| {
            terms(list).all(|(name, value)| {
                let found = terms(other).find(|(own, _)| *own == name);
                SETTINGS.contains(&name) || value == found.map_or(Some(0), |(_, value)| value)
            })
        };
        has_all(self.terms, event.encoding()).then(|| has_all(event.encoding(), self.terms))
    }
}

/// `event` without perf's modifiers, such as `:ppu`, or a TMA sheet's, such as `:c1:SUP`. Any other
/// colon separates words, as in libpfm's `L2_RQSTS:MISS`.
fn without_modifiers(mut event: &str) -> &str {
    while let Some((head, suffix)) = event.rsplit_once(':') {
        let has_value = suffix.contains('=') || suffix.get(1..).and_then(number).is_some();
        let is_modifier = suffix.bytes().all(|byte| b"ukhigpsdwebrx".contains(&byte));
        if !has_value && !is_modifier {
            break;
        }
        event = head;
    }
    event
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn perfs_spellings_come_apart() {
        for (typed, pmu, text, terms) in [
            ("l2 misses", "", "l2 misses", ""),
            ("load/store", "", "load/store", ""),
            ("cycles:ppu", "", "cycles", ""),
            ("a.b:c1:sup", "", "a.b", ""),
            ("l2_rqsts:miss", "", "l2_rqsts:miss", ""),
            ("a.b/cmask=1/u", "", "a.b", ""),
            ("cpu_core/a.b,inv,cmask=1/k", "cpu_core", "a.b", ""),
            ("cpu_atom/cycles:u/", "cpu_atom", "cycles", ""),
            ("cpu_atom:ipc", "cpu_atom", "ipc", ""),
            ("cpu/event=0xc4,edge/pp", "cpu", "", "event=0xc4,edge"),
            ("event=0xc4, umask=1", "", "", "event=0xc4, umask=1"),
        ] {
            assert_eq!(Query::parse(typed), Query { pmu, text, terms }, "{typed}");
        }
    }

    #[test]
    fn a_pmu_is_named_with_or_without_its_prefix_and_instance() {
        for typed in ["imc/x/", "uncore_imc/x/", "uncore_imc_3/x/"] {
            let query = Query::parse(typed);
            assert!(query.is_on("uncore_imc") && !query.is_on("cpu"), "{typed}");
        }
        assert!(!Query::parse("cpu_core/x/").is_on("cpu_atom"));
        assert!(!Query::parse("uncore_imc_free_running/x/").is_on("uncore_imc"));
    }
}
