//! Rewrites a sheet's formulas, thresholds and `Locate-with` cells in the language of the kernel's.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::events::Events;
use super::{Row, Sheet, SheetCpu, is_not_available};
use crate::metric::MAX_LENGTH as MOST_LENGTH;

/// Names that a sheet leaves to the tool, and what they are here.
const OUTSIDE: [(&str, &str); 14] = [
    ("#SMT_on", "#SMT_on"),
    ("#EBS_Mode", "(#core_wide < 1)"),
    ("#Memory", "#has_pmem"),
    ("Memory", "#has_pmem"),
    ("#DurationTimeInSeconds", "duration_time"),
    ("DurationTimeInMilliSeconds", "(duration_time * 1000)"),
    ("TSC", "(#system_tsc_freq * duration_time)"),
    ("Base_Frequency", "(#system_tsc_freq / 1e6)"),
    ("Num_CPUs", "#num_cpus_online"),
    ("NUM_SOCKETS", "#num_packages"),
    ("NUM_CORES", "(#num_cores / #num_packages)"),
    // The kernel gives energy in 2^-32 J. The sheets take a package's in the CPU's own unit, and
    // DRAM's in 15.6 µJ.
    (
        "UNC_PKG_ENERGY_STATUS",
        r"(power@energy\-pkg@ * 1e6 / 4294967296 / #Energy_Unit)",
    ),
    (
        "FREERUN_PKG_ENERGY_STATUS",
        r"(power@energy\-pkg@ * 1e6 / 4294967296 / #Energy_Unit)",
    ),
    (
        "FREERUN_DRAM_ENERGY_STATUS",
        r"(power@energy\-ram@ * 1e6 / 4294967296 / 15.6)",
    ),
];

/// A test of the CPU's name, a quoted event, a number, a name, or any other character.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let name = r"(?:##\??|[#$]|%_)?[A-Za-z_][\w.]*(?::[\w=]+)*";
    Regex::new(&format!(
        r#"#Model\s+in\s*\[[^\]]*\]|"[^"]*"|\d[\w.]*|{name}|(?s:.)"#
    ))
    .expect("the pattern is sound")
});

/// What a name that the sheet leaves to the tool is here.
pub fn outside(name: &str) -> Option<&'static str> {
    OUTSIDE
        .iter()
        .find(|(own, _)| own.eq_ignore_ascii_case(name))
        .map(|(_, formula)| *formula)
}

pub struct Translator<'a> {
    pub sheet: &'a Sheet,
    pub cpu: &'a SheetCpu,
    pub events: Events<'a>,
}

impl Translator<'_> {
    pub fn has(&self, row: &Row) -> bool {
        self.sheet.formula(row, self.cpu).is_some()
    }

    /// A cell's formula. The error says what is wrong with it.
    pub fn formula(&self, cell: &str) -> Result<String, String> {
        // A cell that is only a number has a decimal comma if the spreadsheet was saved in such a
        // locale.
        if let Some(number) =
            Some(cell.replace(',', ".")).filter(|it| it.parse::<f64>().is_ok_and(f64::is_finite))
        {
            return Ok(number);
        }
        let (mut out, mut last_event) = (String::new(), None);
        for token in TOKEN
            .find_iter(cell)
            .map(|token| token.as_str().trim_matches('"'))
        {
            if let Some(event) = last_event.filter(|_| token == "$PEBS") {
                out += &self.event(&format!("{event}:R"))?;
            } else if token.starts_with(|c: char| c.is_ascii_alphabetic() || "#$".contains(c))
                || token.contains('_')
            {
                out += &self.name(token)?;
                last_event = token
                    .split(':')
                    .next()
                    .filter(|name| Events::looks_like_one(name))
                    .or(last_event);
            } else {
                out += token;
            }
            if out.len() > MOST_LENGTH {
                return Err(format!(
                    "the formula is longer than the limit of {MOST_LENGTH} bytes"
                ));
            }
        }
        Ok(out)
    }

    fn event(&self, written: &str) -> Result<String, String> {
        self.events
            .formula(written)
            .map_err(|suffix| format!("`{written}` has a suffix `{suffix}` of unknown meaning"))
    }

    fn name(&self, token: &str) -> Result<String, String> {
        if let Some(parent) = token.strip_prefix("##") {
            return self.children(parent.trim_start_matches('?'), parent.starts_with('?'));
        }
        if token.starts_with("#Model") && token.ends_with(']') {
            let listed = token
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '-')
                .any(|name| name.eq_ignore_ascii_case(&self.cpu.name));
            return Ok(u8::from(listed).to_string());
        }
        match (outside(token), self.sheet.row(token)) {
            (Some(formula), _) => Ok(formula.into()),
            _ if ["if", "else", "min", "max"].contains(&token.to_ascii_lowercase().as_str()) => {
                Ok(token.to_ascii_lowercase())
            }
            (_, Some(row)) if self.has(row) => Ok(row.name.clone()),
            (_, Some(row)) if row.field(self.sheet.layout.domain).ends_with("Parameter") => {
                Ok(format!("#{}", token.trim_start_matches('#')))
            }
            // A formula that several CPUs inherit may add or subtract a node that some of them
            // lack.
            (_, Some(row)) if row.level.is_some() => Ok("0".into()),
            (_, Some(row)) => Err(format!(
                "`{token}` (row {}) has no formula for {}",
                row.number, self.cpu.name
            )),
            _ if is_not_available(token) => Ok("(0 / 0)".into()),
            _ if token.starts_with('#') => Ok(token.into()),
            _ if Events::looks_like_one(token) => self.event(token),
            _ => Err(format!("`{token}` is not defined")),
        }
    }

    /// The sum of a node's children, or the larger of that and the node.
    fn children(&self, parent: &str, at_least_itself: bool) -> Result<String, String> {
        let row = self
            .sheet
            .row(parent)
            .ok_or_else(|| format!("`{parent}` is not defined"))?;
        let children = self.sheet.rows.iter().filter(|it| {
            it.parent
                .is_some_and(|at| self.sheet.rows[at].number == row.number)
        });
        let names: Vec<&str> = children
            .filter(|child| self.has(child))
            .map(|child| child.name.as_str())
            .collect();
        let sum = if names.is_empty() {
            "0".into()
        } else {
            names.join(" + ")
        };
        Ok(if at_least_itself {
            format!("max({}, {sum})", self.name(parent)?)
        } else {
            format!("({sum})")
        })
    }

    /// A row's threshold, or the empty string. In the cell, a comparison lacks its left side, which
    /// is the row itself; `P` is the threshold of its parent, given here; and another node's name
    /// is that node's own threshold.
    pub fn threshold(
        &self,
        row: &Row,
        parent: &str,
        may_name_others: bool,
    ) -> Result<String, String> {
        let cell = row
            .field(self.sheet.layout.threshold)
            .split(';')
            .next()
            .unwrap_or_default()
            .replace(',', ".");
        let or_true = |threshold: &str| {
            if threshold.is_empty() {
                "1".into()
            } else {
                format!("({threshold})")
            }
        };
        let (mut out, mut starts_term) = (String::new(), true);
        for token in TOKEN.find_iter(cell.trim()).map(|token| token.as_str()) {
            out += &match self.sheet.row(token).filter(|other| other.level.is_some()) {
                _ if starts_term && ["<", ">"].contains(&token) => format!("{} {token}", row.name),
                _ if token.eq_ignore_ascii_case("P") => or_true(parent),
                Some(other) if may_name_others && self.has(other) => {
                    or_true(&self.threshold(other, "", false)?)
                }
                Some(_) => "0".into(),
                None if token.trim().is_empty() => token.into(),
                None => self.formula(token)?,
            };
            starts_term =
                ["(", "|", "&"].contains(&token) || (starts_term && token.trim().is_empty());
            if out.len() > MOST_LENGTH {
                return Err(format!(
                    "the threshold is longer than the limit of {MOST_LENGTH} bytes"
                ));
            }
        }
        Ok(out)
    }

    /// The events in a cell such as `SNB/IVB ? #NA : SKL ? A;B : C`.
    pub fn sample_with(&self, row: &Row) -> Vec<String> {
        let is_ours = |name: &str| {
            std::iter::once(&self.cpu.name)
                .chain(&self.cpu.aliases)
                .any(|own| own.eq_ignore_ascii_case(name.trim()))
        };
        let chosen = row
            .field(self.sheet.layout.locate_with)
            .split(" :")
            .find_map(|choice| match choice.split_once('?') {
                Some((cpus, events)) => cpus.split('/').any(is_ours).then_some(events),
                None => Some(choice),
            });
        let events = chosen
            .unwrap_or_default()
            .split(';')
            .filter_map(|event| event.trim().split(':').next());
        events
            .filter(|event| Events::looks_like_one(event))
            .map(|event| self.events.name(event))
            .collect()
    }
}
