//! The command line. Each command has a file with its flags and its output; the work is done
//! elsewhere.

mod catalog_args;
mod collect;
mod compare;
mod events;
mod examples;
mod metric_report;
mod metric_source;
mod profile;
mod repeats;
mod runs;
mod stored;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

pub use catalog_args::{CatalogArgs, CpuArgs};
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};
pub use metric_report::MetricReport;
pub use metric_source::SheetArgs;

/// Browse, collect and analyse Linux CPU performance counters.
#[derive(Parser)]
#[command(name = "pmuscope", version, max_term_width = 120)]
#[command(mut_subcommands = examples::add)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Events(events::Command),
    #[command(flatten)]
    Collect(collect::Command),
    #[command(flatten)]
    Profile(profile::Command),
    /// Tell whether two commands, runs or recordings differ, how sure that is, and where
    Compare(Box<compare::Args>),
    /// List, download, delete and pin the runs that a server has stored
    #[command(subcommand)]
    Runs(runs::Command),
    /// Print the completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the manual pages into a folder
    #[command(hide = true)]
    Manual { folder: PathBuf },
}

impl Cli {
    /// Runs the command, and gives the status to exit with.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Events(command) => command.run(),
            Command::Collect(command) => command.run(),
            Command::Profile(command) => command.run(),
            Command::Compare(args) => args.run(),
            Command::Runs(command) => command.run(),
            Command::Completions { shell } => {
                // Into memory, since this panics if a write fails.
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "pmuscope", &mut script);
                Ok(std::io::stdout()
                    .write_all(&script)
                    .map(|()| ExitCode::SUCCESS)?)
            }
            Command::Manual { folder } => {
                Ok(clap_mangen::generate_to(Cli::command(), folder).map(|()| ExitCode::SUCCESS)?)
            }
        }
    }
}

/// The `--format` of a command that prints a table.
#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub enum Format {
    /// For people
    #[default]
    Table,
    /// For programs
    Json,
}
