//! Rewrites a sheet's formulas, thresholds and `Locate-with` cells in the language of the kernel's.

use std::cell::Cell;

use super::events::Events;
use super::tokens::tokens;
use super::{Row, Sheet, SheetCpu, is_not_available};
use crate::metric::MAX_LENGTH;

/// The most text that one CPU's formulas, thresholds, groups and `Locate-with` cells may come to,
/// in bytes. A token such as `##Name` or `P` stands for far more text than it takes, so the file's
/// size does not bound this.
pub const MAX_EXPANSION: usize = 1 << 20;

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

/// What a name that the sheet leaves to the tool is here.
pub fn outside(name: &str) -> Option<&'static str> {
    OUTSIDE
        .iter()
        .find(|(own, _)| own.eq_ignore_ascii_case(name))
        .map(|(_, formula)| *formula)
}

/// Translates the cells of one CPU.
pub struct Translator<'a> {
    sheet: &'a Sheet,
    pub cpu: &'a SheetCpu,
    pub events: Events<'a>,
    /// Each row's formula for the CPU, and the column that it stands in.
    pub formulas: Vec<Option<(&'a str, usize)>>,
    /// The bytes that count against [`MAX_EXPANSION`] so far.
    spent: Cell<usize>,
}

impl<'a> Translator<'a> {
    pub fn new(sheet: &'a Sheet, cpu: &'a SheetCpu, events: Events<'a>) -> Self {
        let formulas = sheet.rows.iter().map(|row| sheet.formula(row, cpu));
        Translator {
            sheet,
            cpu,
            events,
            formulas: formulas.collect(),
            spent: Cell::new(0),
        }
    }

    /// Whether the row with this index has a formula for the CPU.
    pub fn has(&self, row: usize) -> bool {
        self.formulas[row].is_some()
    }

    /// Whether [`MAX_EXPANSION`] has been passed, after which nothing more is translated.
    pub fn is_exhausted(&self) -> bool {
        self.spent.get() > MAX_EXPANSION
    }

    /// Counts `bytes` against [`MAX_EXPANSION`].
    pub fn spend(&self, bytes: usize) -> Result<(), String> {
        self.spent.set(self.spent.get().saturating_add(bytes));
        if self.is_exhausted() {
            return Err(format!(
                "the sheet expands past the limit of {} MiB for one CPU, so this metric and those \
                 below it are unknown",
                MAX_EXPANSION >> 20
            ));
        }
        Ok(())
    }

    /// Adds `piece` to a formula or a threshold, which `what` names.
    fn append(&self, out: &mut String, piece: &str, what: &str) -> Result<(), String> {
        self.spend(piece.len())?;
        out.push_str(piece);
        if out.len() > MAX_LENGTH {
            return Err(format!(
                "the {what} is longer than the limit of {MAX_LENGTH} bytes"
            ));
        }
        Ok(())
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

        let mut out = String::new();
        let mut last_event: Option<&str> = None;
        for token in tokens(cell).map(|token| token.trim_matches('"')) {
            let is_name = token.starts_with(|c: char| c.is_ascii_alphabetic() || "#$".contains(c))
                || token.contains('_');
            let piece = if let Some(event) = last_event.filter(|_| token == "$PEBS") {
                // The event is read again, and may be longer than its translation.
                self.spend(event.len())?;
                self.event(&format!("{event}:R"))?
            } else if is_name {
                last_event = token
                    .split(':')
                    .next()
                    .filter(|name| Events::looks_like_one(name))
                    .or(last_event);
                self.name(token)?
            } else {
                token.into()
            };
            self.append(&mut out, &piece, "formula")?;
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
        let at = self.sheet.find(token);
        match (outside(token), at.map(|at| &self.sheet.rows[at])) {
            (Some(formula), _) => Ok(formula.into()),
            _ if ["if", "else", "min", "max"].contains(&token.to_ascii_lowercase().as_str()) => {
                Ok(token.to_ascii_lowercase())
            }
            (_, Some(row)) if at.is_some_and(|at| self.has(at)) => Ok(row.name.clone()),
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
        let at = self
            .sheet
            .find(parent)
            .ok_or_else(|| format!("`{parent}` is not defined"))?;
        let children = &self.sheet.rows[at].children;
        // A child that the CPU lacks adds no text, but it takes time to pass over.
        self.spend(children.len())?;

        let names: Vec<&str> = children
            .iter()
            .filter(|&&child| self.has(child))
            .map(|&child| self.sheet.rows[child].name.as_str())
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
            .unwrap_or_default();
        // A cell is read again for each threshold that names its row.
        self.spend(cell.len())?;
        let cell = cell.replace(',', ".");

        let or_true = |threshold: &str| {
            if threshold.is_empty() {
                "1".into()
            } else {
                format!("({threshold})")
            }
        };
        let mut out = String::new();
        let mut starts_term = true;
        for token in tokens(cell.trim()) {
            let rows = &self.sheet.rows;
            let node = self
                .sheet
                .find(token)
                .filter(|&at| rows[at].level.is_some());
            let piece = match node {
                _ if starts_term && ["<", ">"].contains(&token) => format!("{} {token}", row.name),
                _ if token.eq_ignore_ascii_case("P") => or_true(parent),
                Some(other) if may_name_others && self.has(other) => {
                    or_true(&self.threshold(&rows[other], "", false)?)
                }
                Some(_) => "0".into(),
                None if token.trim().is_empty() => token.into(),
                None => self.formula(token)?,
            };
            self.append(&mut out, &piece, "threshold")?;
            starts_term =
                ["(", "|", "&"].contains(&token) || (starts_term && token.trim().is_empty());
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
