//! Commands that analyse recordings.

mod branches;
mod input;
mod print;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the branch edges, hot code and mispredicts of perf.data files
    Branches(Box<branches::Args>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Branches(args) => args.run(),
        }
    }
}
