//! The flags that choose a catalog and a CPU in it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use pmuscope_shared::catalog::{Catalog, Model, cpu_ids};

use crate::event_data;

#[derive(clap::Args, Clone, Default)]
pub struct CatalogArgs {
    /// The catalog to use [default: that of the last `catalog update`, else the built-in one]
    #[arg(long, value_name = "FILE", env = "PMUSCOPE_CATALOG")]
    pub catalog: Option<PathBuf>,
}

impl CatalogArgs {
    /// The catalog in force.
    pub fn open(&self) -> Result<Catalog> {
        event_data::open_catalog(self.catalog.as_deref())
    }
}

#[derive(clap::Args, Clone, Default)]
pub struct CpuArgs {
    /// A model (x86/sapphirerapids), an unambiguous part of one, or a CPU id (GenuineIntel-6-55-7)
    /// [default: this machine's]
    #[arg(long)]
    pub cpu: Option<String>,
}

impl CpuArgs {
    /// The model that `--cpu` names, or this machine's.
    pub fn model<'a>(&self, catalog: &'a Catalog) -> Result<&'a Model> {
        if let Some(cpu) = &self.cpu {
            return Ok(catalog.model(cpu)?);
        }
        let hint = "name a CPU with --cpu; `pmuscope catalog info --cpus` lists them";
        let cpuinfo = std::fs::read_to_string("/proc/cpuinfo")
            .with_context(|| format!("cannot read /proc/cpuinfo; {hint}"))?;
        catalog.model_for_cpuinfo(&cpuinfo).with_context(|| {
            format!(
                "the catalog does not have this machine's CPU ({}); {hint}",
                cpu_ids(&cpuinfo).join(", ")
            )
        })
    }
}
