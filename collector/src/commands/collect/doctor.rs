//! `doctor`.

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use super::flags::optional_catalog;
use crate::commands::{CatalogArgs, Format};
use crate::doctor::{self, Check, Outcome, Runner, Status, ThisCpu, Verification};
use crate::machine::Machine;
use crate::terminal::{self, Table};

#[derive(clap::Args)]
pub struct Args {
    /// Also count and record loops whose behaviour is known, and exit with 1 if a result is wrong
    #[arg(long)]
    verify: bool,
    #[command(flatten)]
    catalog: CatalogArgs,
    /// How to print the report
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let machine = Machine::this();
        let catalog = optional_catalog(&self.catalog)?;
        let cpu = ThisCpu::new();
        let runner = cpu.as_ref().map(|cpu| cpu as &dyn Runner);

        let checks = doctor::examine(&machine, catalog.as_ref(), runner)?;
        let verifications = if self.verify {
            doctor::verify(&machine, catalog.as_ref(), runner)?
        } else {
            Vec::new()
        };

        if self.format == Format::Json {
            let mut report = json!({"host": machine.host(catalog.as_ref()), "checks": checks});
            if self.verify {
                report["verifications"] = json!(verifications);
            }
            terminal::print_json(&report)?;
        } else {
            let mut out = terminal::stdout();
            write_checks(&mut out, &checks)?;
            if self.verify {
                write_verifications(&mut out, &verifications)?;
            }
            out.flush()?;
        }

        let has_failed = |it: &Verification| matches!(it.outcome, Outcome::Failed { .. });
        Ok(ExitCode::from(u8::from(
            verifications.iter().any(has_failed),
        )))
    }
}

fn write_checks(out: &mut impl Write, checks: &[Check]) -> io::Result<()> {
    let mut table = Table::new(&["", "", ""]);
    for check in checks {
        let status = match check.status {
            Status::Ok => "ok",
            Status::Limited => "limited",
            Status::Missing => "MISSING",
        };
        table.row([status, check.name, &check.found]);
    }
    table.write(out)?;

    let mut told = Vec::new();
    for check in checks {
        if let Some(cure) = check.cure.as_ref().filter(|cure| !told.contains(cure)) {
            let advice = format!("{}: {cure}.", check.name);
            writeln!(out, "\n{}", textwrap::fill(&advice, 100))?;
            told.push(cure);
        }
    }
    Ok(())
}

/// Writes whole lines, which are never cut to the terminal's width, so that they can be pasted.
fn write_verifications(out: &mut impl Write, verifications: &[Verification]) -> io::Result<()> {
    let mut passed = 0;
    let mut failed = 0;
    let mut skipped = 0;
    for of_pmu in verifications.chunk_by(|a, b| a.pmu == b.pmu) {
        let version = env!("CARGO_PKG_VERSION");
        writeln!(
            out,
            "\nKnown loops on {}, with pmuscope {version}:",
            of_pmu[0].pmu
        )?;
        for Verification { name, outcome, .. } in of_pmu {
            match outcome {
                Outcome::Passed { expected, measured } => {
                    passed += 1;
                    writeln!(out, "ok       {name}: {measured}; expected {expected}")?;
                }
                Outcome::Failed { expected, measured } => {
                    failed += 1;
                    writeln!(out, "FAILED   {name}: {measured}; expected {expected}")?;
                }
                Outcome::Skipped { reason } => {
                    skipped += 1;
                    writeln!(out, "not run  {name}: {reason}")?;
                }
            }
        }
    }

    if passed + failed == 0 {
        return writeln!(out, "\nNothing could be verified on this machine.");
    }
    writeln!(
        out,
        "\n{passed} passed, {failed} failed and {skipped} could not run."
    )?;
    if failed > 0 {
        writeln!(
            out,
            "Run it again on an idle machine. If a check still fails, please put all of this in a \
             bug report."
        )?;
    }
    Ok(())
}
