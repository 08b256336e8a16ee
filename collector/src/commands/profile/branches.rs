//! `pmuscope branches`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pmuscope_shared::branch::report::{Scope, View};
use pmuscope_shared::branch::{Explorer, Filter, TimeRange};

use super::{input, print};
use crate::commands::Format;
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Recordings to sum, or - for standard input [default: standard input unless it is a terminal, else perf.data]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A recording, as perf takes it
    #[arg(short, long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// Only this module: its path, file name or build id, or a part of its path
    #[arg(long, visible_alias = "dso", value_name = "M")]
    module: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The tables to show [default: an overview; in JSON, the whole profile]
    #[arg(long, value_name = "TABLES", value_delimiter = ',', value_parser = view_parser())]
    show: Vec<View>,
    /// The most rows of each table; 0 for all [default: 20; in JSON, all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Don't count the addresses at which samples were taken
    #[arg(long)]
    no_ip: bool,
    #[command(flatten, next_help_heading = "Filters")]
    filter: FilterArgs,
}

#[derive(clap::Args)]
struct FilterArgs {
    /// Only these processes
    #[arg(long, value_delimiter = ',')]
    pid: Vec<u32>,
    /// Only processes with these names
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    comms: Vec<String>,
    /// Only the samples of this event; may be repeated
    #[arg(short, long)]
    event: Vec<String>,
    /// Only this time, in seconds from each recording's first sample
    #[arg(long, value_name = "START,END")]
    time: Option<TimeRange>,
}

fn view_parser() -> impl TypedValueParser<Value = View> {
    PossibleValuesParser::new(View::ALL.iter().map(|view| PossibleValue::new(view.name()).help(view.about())))
        .try_map(|name| View::ALL.iter().copied().find(|view| view.name() == name).ok_or("no such table"))
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let FilterArgs { pid, comms, event, time } = &self.filter;
        let filter = Filter { pids: pid.clone(), commands: comms.clone(), events: event.clone(), time: *time };
        let mut profile = input::read(&self.paths(), &filter, !self.no_ip)?;
        profile.summary.warnings.iter().for_each(terminal::warn);
        profile.summary.notes().iter().for_each(terminal::note);
        let module = self.module.as_deref().map(|name| profile.find_module(name)).transpose()?;
        let status = if profile.summary.samples_used() == 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        if self.format == Format::Json && self.show.is_empty() {
            module.inspect(|&module| profile.restrict(module));
            terminal::print_json(&profile)?;
        } else {
            self.show_tables(&Explorer::new(profile), module)?;
        }
        Ok(status)
    }

    fn paths(&self) -> Vec<PathBuf> {
        match [&self.files[..], &self.input].concat() {
            paths if !paths.is_empty() => paths,
            _ if std::io::stdin().is_terminal() => vec!["perf.data".into()],
            _ => vec!["-".into()],
        }
    }

    fn show_tables(&self, explorer: &Explorer, module: Option<u32>) -> Result<()> {
        let default_limit = if self.format == Format::Json { 0 } else { 20 };
        let limit = Some(self.limit.unwrap_or(default_limit)).filter(|&limit| limit > 0).unwrap_or(usize::MAX);
        let table = |view| explorer.table(view, Scope { module, limit });
        if self.format == Format::Json {
            let tables = self.show.iter().map(|&view| (view.name(), table(view).to_json()));
            return Ok(terminal::print_json(&tables.collect::<std::collections::BTreeMap<_, _>>())?);
        }
        let mut out = terminal::stdout();
        print::summary(&mut out, &explorer.profile().summary)?;
        for &view in &self.show {
            print::table(&mut out, view.title(), table(view))?;
        }
        if self.show.is_empty() {
            let hottest = if explorer.profile().edges.is_empty() { View::Addresses } else { View::Edges };
            let overview = [View::Dropped, View::Modules, hottest].map(|view| (view, table(view)));
            for (view, table) in overview.into_iter().filter(|(_, table)| table.total > 0) {
                print::table(&mut out, view.title(), table)?;
            }
        }
        Ok(out.flush()?)
    }
}
