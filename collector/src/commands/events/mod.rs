//! Commands on the catalog and its metrics.

mod catalog;
mod list;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List or search the events and metrics of a CPU
    List(list::Args),
    /// Build, update or inspect the catalog of events and metrics
    #[command(subcommand)]
    Catalog(catalog::Command),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::List(args) => list::run(args)?,
            Command::Catalog(command) => command.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
