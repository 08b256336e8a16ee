//! `doctor`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;

use super::flags::optional_catalog;
use crate::commands::{CatalogArgs, Format};
use crate::doctor::{self, Status};
use crate::machine::Machine;
use crate::terminal::{self, Table};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    catalog: CatalogArgs,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let (machine, catalog) = (Machine::this(), optional_catalog(&self.catalog)?);
        let checks = doctor::examine(&machine, catalog.as_ref())?;
        if self.format == Format::Json {
            terminal::print_json(
                &serde_json::json!({"host": machine.host(catalog.as_ref()), "checks": checks}),
            )?;
            return Ok(ExitCode::SUCCESS);
        }
        let mut table = Table::new(&["", "", ""]);
        for check in &checks {
            let status = match check.status {
                Status::Ok => "ok",
                Status::Limited => "limited",
                Status::Missing => "MISSING",
            };
            table.row([status, check.name, &check.found]);
        }
        let mut out = terminal::stdout();
        table.write(&mut out)?;
        let mut told = Vec::new();
        for (name, cure) in checks
            .iter()
            .filter_map(|check| Some((check.name, check.cure.as_ref()?)))
        {
            if !told.contains(&cure) {
                writeln!(
                    out,
                    "\n{}",
                    textwrap::fill(&format!("{name}: {cure}."), 100)
                )?;
                told.push(cure);
            }
        }
        out.flush()?;
        Ok(ExitCode::SUCCESS)
    }
}
