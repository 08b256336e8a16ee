//! Commands on the catalog and its metrics.

mod catalog;
mod check;
mod eval;
mod list;
mod sheet;

use std::process::ExitCode;

pub use eval::{setting, tell_remarks};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List or search the events and metrics of a CPU
    List(list::Args),
    /// Compute metrics and the top-down tree from `perf stat` output or a saved run
    Eval(eval::Args),
    /// Read one of Intel's TMA_Metrics sheets
    Sheet(sheet::Args),
    /// Build, update or inspect the catalog of events and metrics
    #[command(subcommand)]
    Catalog(catalog::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::List(args) => list::run(args)?,
            Command::Eval(args) => eval::run(args)?,
            Command::Sheet(args) => sheet::run(args)?,
            Command::Catalog(command) => command.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
