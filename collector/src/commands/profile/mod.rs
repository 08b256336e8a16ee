//! Commands that analyse recordings.

mod branches;
mod browse;
mod input;
mod open;
mod pack;
mod print;
mod report;
mod symbols;

use std::process::ExitCode;

pub use browse::{browse, browse_then};
pub use input::read as read_recordings;
pub use open::{CpuList, cpu_list, percentage};
pub use pack::pack;
pub use symbols::SymbolArgs;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show the hot functions, call stacks and lines of perf.data files, or export a flame graph
    Report(Box<report::Args>),
    /// Show the branch edges, hot code and mispredicts of perf.data files, or export them for a
    /// compiler
    Branches(Box<branches::Args>),
    /// Put the programs and source files that a recording needs inside it, so that it opens
    /// anywhere with symbols
    Pack(Box<pack::Args>),
}

impl Command {
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Report(args) => args.run(),
            Command::Branches(args) => args.run(),
            Command::Pack(args) => args.run(),
        }
    }
}
