//! The flags that take the formulas from one of Intel's TMA sheets, not from the catalog.

use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use pmuscope_shared::catalog::{Catalog, Model};
use pmuscope_shared::metric::{Graph, Overrides, Sheet, column_range};
use pmuscope_shared::text;

use crate::{input, terminal};

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "TMA sheet")]
pub struct SheetArgs {
    /// Take the formulas from this TMA_Metrics CSV file
    #[arg(long, value_name = "FILE")]
    pub sheet: Option<PathBuf>,
    /// The sheet's CPU to take them for, such as SPR [default: the one for the catalog's model]
    #[arg(long, value_name = "NAME", requires = "sheet")]
    pub sheet_cpu: Option<String>,
    #[command(flatten)]
    layout: LayoutArgs,
}

#[derive(clap::Args, Clone, Default)]
pub struct LayoutArgs {
    /// The row of the sheet's header, counted from 1 [default: the first with a Level1 cell]
    #[arg(long, value_name = "N")]
    header_row: Option<usize>,
    /// The row that marks the servers [default: the first with a Server cell]
    #[arg(long, value_name = "N")]
    server_row: Option<usize>,
    /// The columns of the CPUs, such as H-AF [default: those between the levels and Locate-with]
    #[arg(long, value_name = "FIRST-LAST", value_parser = column_range)]
    cpu_columns: Option<RangeInclusive<usize>>,
}

impl LayoutArgs {
    pub fn read(&self, path: &Path) -> Result<Sheet> {
        let overrides = Overrides {
            header_row: self.header_row,
            server_row: self.server_row,
            cpu_columns: self.cpu_columns.clone(),
        };
        Sheet::parse(
            &text::decode(&input::read(path, Sheet::MAX_BYTES)?),
            &overrides,
        )
        .with_context(|| path.display().to_string())
    }
}

impl SheetArgs {
    /// The metrics for `model`: the sheet's if there is one, else the catalog's.
    pub fn graph(&self, catalog: &Catalog, model: Option<&Model>) -> Result<Arc<Graph>> {
        let Some(path) = &self.sheet else {
            return Ok(Arc::new(Graph::of_model(catalog, model)?));
        };
        let sheet = self.layout.read(path)?;
        let hint = "name one of the sheet's CPUs with --sheet-cpu";
        let cpu = match &self.sheet_cpu {
            Some(name) => sheet.cpu(name)?,
            None => sheet
                .cpu_for(model.with_context(|| format!("the CPU is not known; {hint}"))?)
                .context(hint)?,
        };
        let metrics = sheet.metrics(cpu, catalog, model)?;
        if !metrics.problems.is_empty() {
            let count = text::counted(metrics.problems.len(), "problem");
            let file = path.to_string_lossy();
            terminal::warn(format_args!(
                "the sheet has {count}; `pmuscope sheet {} --cpu {}` lists them",
                text::shell_word(&file),
                cpu.name
            ));
        }
        Ok(metrics.graph)
    }
}
