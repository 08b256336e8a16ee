//! The CPUs of a sheet, and their models in the catalog.

use super::layout::{Grid, Layout, is_server_mark};
use super::{MAX_NAME, Sheet, SheetError, at_most, cell};
use crate::catalog::{Catalog, Model};

/// Intel's abbreviations, and the x86 model and PMU that has their events. Where one stands twice,
/// the first is the default.
const MODELS: [(&[&str], &str, &str); 36] = [
    (&["SNB"], "sandybridge", "cpu"),
    (&["JKT", "SNB-EP"], "jaketown", "cpu"),
    (&["IVB"], "ivybridge", "cpu"),
    (&["IVT"], "ivytown", "cpu"),
    (&["HSW"], "haswell", "cpu"),
    (&["HSX"], "haswellx", "cpu"),
    (&["BDW"], "broadwell", "cpu"),
    (&["BDW-DE"], "broadwellde", "cpu"),
    (&["BDX"], "broadwellx", "cpu"),
    (&["SKL", "KBL", "KBLR", "CFL", "CML"], "skylake", "cpu"),
    (&["SKX"], "skylakex", "cpu"),
    (&["CLX", "CPX"], "cascadelakex", "cpu"),
    (&["ICL"], "icelake", "cpu"),
    (&["ICX"], "icelakex", "cpu"),
    (&["RKL"], "rocketlake", "cpu"),
    (&["TGL"], "tigerlake", "cpu"),
    (&["ADL", "RPL"], "alderlake", "cpu_core"),
    (&["SPR", "SPR-HBM"], "sapphirerapids", "cpu"),
    (&["EMR"], "emeraldrapids", "cpu"),
    (&["MTL"], "meteorlake", "cpu_core"),
    (&["GNR"], "graniterapids", "cpu"),
    (&["LNL"], "lunarlake", "cpu_core"),
    (&["ARL"], "arrowlake", "cpu_core"),
    (&["PTL"], "pantherlake", "cpu_core"),
    (&["NVL"], "novalake", "cpu_core"),
    (&["GLM"], "goldmont", "cpu"),
    (&["GLP"], "goldmontplus", "cpu"),
    (&["TNT"], "snowridgex", "cpu"),
    (&["TNT"], "elkhartlake", "cpu"),
    (&["GRT"], "alderlake", "cpu_atom"),
    (&["GRT"], "alderlaken", "cpu"),
    (&["CMT"], "meteorlake", "cpu_atom"),
    (&["CMT"], "sierraforest", "cpu"),
    (&["CMT"], "grandridge", "cpu"),
    (&["LNL-SKT"], "lunarlake", "cpu_atom"),
    (&["ARL-SKT"], "arrowlake", "cpu_atom"),
];

/// One CPU of a sheet. A column headed `ADL/RPL` gives two.
#[derive(Clone, Debug, PartialEq)]
pub struct SheetCpu {
    pub name: String,
    /// The other names of its column.
    pub aliases: Vec<String>,
    pub server: bool,
    /// Counted from 0.
    pub column: usize,
}

pub fn read(grid: &Grid, layout: &Layout) -> Result<Vec<SheetCpu>, SheetError> {
    let row = |wanted| {
        grid.iter()
            .find(|(number, _)| Some(*number) == wanted)
            .map_or(&[][..], |(_, cells)| cells)
    };
    let header = row(Some(layout.header_row));
    let marks = row(layout.server_row);
    let mut cpus = Vec::new();
    for (column, heading) in header
        .iter()
        .enumerate()
        .filter(|(column, _)| layout.cpu_columns.contains(column))
    {
        let mut names = Vec::new();
        let parts = heading.split('/').map(str::trim);
        for name in parts.filter(|name| !name.is_empty()).take(16) {
            at_most(name.len(), MAX_NAME, "bytes in a name")?;
            names.push(name.to_ascii_uppercase());
        }

        for name in &names {
            let mut aliases = names.clone();
            aliases.retain(|other| other != name);
            cpus.push(SheetCpu {
                name: name.clone(),
                aliases,
                server: is_server_mark(cell(marks, column)),
                column,
            });
        }
    }
    Ok(cpus)
}

/// The models and PMUs that an abbreviation stands for, the default first.
fn known(name: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    MODELS
        .iter()
        .filter(move |(names, ..)| names.contains(&name))
        .map(|(_, model, pmu)| (*model, *pmu))
}

impl SheetCpu {
    /// The catalog's models for it and then for its aliases.
    pub fn models<'a>(&self, catalog: &'a Catalog) -> Vec<&'a Model> {
        let names = std::iter::once(&self.name).chain(&self.aliases);
        let found = names.filter_map(|name| {
            known(name).find_map(|(id, _)| catalog.models().iter().find(|it| it.short_id() == id))
        });
        found.collect()
    }

    /// Which core of a hybrid `model` its formulas are for.
    pub(super) fn hybrid_pmu(&self) -> &'static str {
        let is_small = known(&self.name).any(|(model, pmu)| {
            pmu == "cpu_atom" || model.starts_with("goldmont") || model == "snowridgex"
        });
        if is_small { "cpu_atom" } else { "cpu_core" }
    }
}

impl Sheet {
    /// The CPU of that name, or of that whole heading, ignoring case.
    pub fn cpu(&self, name: &str) -> Result<&SheetCpu, SheetError> {
        let first = name.split('/').next().unwrap_or(name).trim();
        self.cpus
            .iter()
            .find(|cpu| cpu.name.eq_ignore_ascii_case(first))
            .ok_or_else(|| self.lacks(name))
    }

    /// The CPU whose formulas are for `model`. Of several, that is the oldest, which is the one
    /// that the model is named for.
    pub fn cpu_for(&self, model: &Model) -> Result<&SheetCpu, SheetError> {
        let names = MODELS
            .iter()
            .filter(|(_, id, _)| *id == model.short_id())
            .flat_map(|(names, ..)| names.iter());
        names
            .into_iter()
            .find_map(|name| self.cpu(name).ok())
            .ok_or_else(|| self.lacks(&model.id))
    }

    fn lacks(&self, name: &str) -> SheetError {
        SheetError::NoSuchCpu {
            name: name.into(),
            known: self.cpus.iter().map(|cpu| cpu.name.clone()).collect(),
        }
    }
}
