//! Commands that measure this machine, and that serve or send the results.

mod agent;
mod counts;
mod doctor;
mod encode;
mod flags;
mod perf_formats;
mod plan;
mod record;
mod repeated;
mod report;
mod run_file;
mod serve;
mod stat;
mod stat_output;
mod upload;
mod why;

use std::process::ExitCode;

pub use flags::{SelectionArgs, optional_catalog, seconds};
pub use upload::TokenArgs;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Tell where a slow program's time goes, down to the source line
    Why(Box<why::Args>),
    /// Count events and metrics for a command, a process or the machine
    Stat(Box<stat::Args>),
    /// Sample a command, a process or the machine into a perf.data
    Record(Box<record::Args>),
    /// Show the attributes that the kernel is given for events
    Encode(encode::Args),
    /// Report what this machine can measure, and what would unlock the rest
    Doctor(doctor::Args),
    /// Serve the web app, the stored runs and this machine's live counters
    Serve(Box<serve::Args>),
    /// Send a run or a perf.data to a server
    Upload(upload::Args),
    /// Count this host all the time, record it now and then, and send both to a server
    Agent(Box<agent::Args>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Why(args) => args.run(),
            Command::Stat(args) => args.run(),
            Command::Record(args) => args.run(),
            Command::Encode(args) => args.run(),
            Command::Doctor(args) => args.run(),
            Command::Serve(args) => args.run(),
            Command::Upload(args) => args.run(),
            Command::Agent(args) => args.run(),
        }
    }
}
