//! `pmuscope branches`.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pmuscope_shared::branch::report::{Scope, Table, View};
use pmuscope_shared::branch::{DEFAULT_COLD, Explorer, ExportFormat, Filter, Profile, TimeRange};
use pmuscope_shared::run::api;
use pmuscope_shared::text;

use super::symbols::SymbolArgs;
use super::{input, print};
use crate::{store, terminal};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Table,
    /// For programs
    Json,
    /// A function's control-flow graph, for Graphviz
    Dot,
    /// A function's control-flow graph, as a picture
    Svg,
    /// For create_gcov --profiler=text
    Autofdo,
    /// For llvm-profgen --unsymbolized-profile
    Llvm,
    /// For llvm-bolt --pa and perf2bolt --pa
    Bolt,
    /// Functions by first use, for a linker's --symbol-ordering-file
    Order,
}

#[derive(clap::Args)]
pub struct Args {
    /// Recordings to sum, or - for standard input [default: standard input unless it is a terminal, else perf.data]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A recording, as perf takes it
    #[arg(short, long, value_name = "FILE")]
    input: Vec<PathBuf>,
    /// Also the recordings that `serve` has stored with this label; several with commas between
    #[arg(long, value_name = "KEY=VALUE")]
    label: Option<String>,
    /// Where `serve` keeps them, if not in its default folder
    #[arg(long, value_name = "DIR", requires = "label")]
    data: Option<PathBuf>,
    /// Only this module: its path, file name or build id, or a part of its path
    #[arg(long, visible_alias = "dso", value_name = "M")]
    module: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The tables to show [default: an overview; in JSON, the whole profile]
    #[arg(long, value_name = "TABLES", value_delimiter = ',', value_parser = view_parser())]
    show: Vec<View>,
    /// Show this function's callers, callees and instructions, or its graph: a name, a part of one, or an offset
    #[arg(
        long,
        visible_alias = "symbol",
        value_name = "NAME",
        conflicts_with = "show"
    )]
    function: Option<String>,
    /// In a graph, fold the blocks that ran less than this percentage as often as the hottest
    #[arg(long, value_name = "PERCENT", default_value_t = DEFAULT_COLD * 100.0, value_parser = percentage)]
    fold: f64,
    /// A recording to compare with; may be repeated
    #[arg(long, value_name = "FILE")]
    baseline: Vec<PathBuf>,
    /// The most rows of each table; 0 for all [default: 20; in JSON, all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Don't count the addresses at which samples were taken
    #[arg(long)]
    no_ip: bool,
    #[command(flatten, next_help_heading = "Symbols")]
    symbols: SymbolArgs,
    #[command(flatten, next_help_heading = "Filters")]
    filter: FilterArgs,
}

#[derive(clap::Args)]
struct FilterArgs {
    /// Only these processes
    #[arg(long, value_delimiter = ',')]
    pid: Vec<u32>,
    /// Only processes with these names, with all their threads. Unlike perf, this does not match a thread's own name
    #[arg(short, long, value_name = "NAMES", value_delimiter = ',')]
    comms: Vec<String>,
    /// Only the samples of this event; may be repeated
    #[arg(short, long)]
    event: Vec<String>,
    /// Only this time, in seconds from each recording's first sample
    #[arg(long, value_name = "START,END")]
    time: Option<TimeRange>,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text::typed_number(text.trim_end_matches('%'));
    number
        .filter(|percent| (0.0..=100.0).contains(percent))
        .ok_or("give a number from 0 to 100")
}

fn view_parser() -> impl TypedValueParser<Value = View> {
    PossibleValuesParser::new(
        View::ALL
            .iter()
            .map(|view| PossibleValue::new(view.name()).help(view.about())),
    )
    .try_map(|name| {
        View::ALL
            .iter()
            .copied()
            .find(|view| view.name() == name)
            .ok_or("no such table")
    })
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let compares = self
            .show
            .iter()
            .any(|view| matches!(view, View::FunctionChanges | View::EdgeChanges));
        ensure!(
            !compares || !self.baseline.is_empty(),
            "a table of changes needs a recording to compare with: give --baseline"
        );
        let is_tabular = matches!(self.format, Format::Table | Format::Json);
        ensure!(
            is_tabular || self.show.is_empty(),
            "--show gives tables, so it goes with --format table or json"
        );
        ensure!(
            self.baseline.is_empty() || (is_tabular && self.function.is_none()),
            "--baseline gives tables of changes, so it goes with --format table or json, and not with --function"
        );
        let paths = self.paths()?;
        let profile = self.read(&paths)?;
        profile.summary.notes().iter().for_each(terminal::note);
        let module = self
            .module
            .as_deref()
            .map(|name| profile.find_module(name))
            .transpose()?;
        let status = if profile.summary.samples_used() == 0 {
            ExitCode::FAILURE
        } else {
            ExitCode::SUCCESS
        };
        let mut explorer = Explorer::new(profile);
        if !self.baseline.is_empty() {
            let baseline = self.read(&self.baseline)?;
            let why = if baseline.summary.dropped.filtered_samples > 0 {
                ": the filters apply to it too"
            } else {
                ""
            };
            ensure!(
                baseline.summary.samples_used() > 0,
                "the baseline has no samples to compare with{why}"
            );
            explorer.baseline = Some(Box::new(Explorer::new(baseline)));
        }
        self.symbols.attach(
            &mut explorer,
            &[&paths[..], &self.baseline].concat(),
            module,
        )?;
        let export = |format| {
            let export = explorer.export(format, module)?;
            terminal::note(&export.basis);
            anyhow::Ok(print::text(&export.text)?)
        };
        match (self.format, &self.function) {
            (Format::Autofdo, _) => export(ExportFormat::Autofdo)?,
            (Format::Llvm, _) => export(ExportFormat::Llvm)?,
            (Format::Bolt, _) => export(ExportFormat::Bolt)?,
            (Format::Order, _) => export(ExportFormat::Order)?,
            (Format::Dot | Format::Svg, _) | (_, Some(_)) => {
                self.show_function(&explorer, module)?
            }
            (Format::Json, None) if self.views().is_empty() => {
                self.print_profile(explorer, module)?
            }
            (Format::Json, None) => {
                terminal::print_json(&self.json_tables(&explorer, module, &self.views()))?
            }
            (Format::Table, None) => self.print_tables(&explorer, module)?,
        }
        Ok(status)
    }

    fn paths(&self) -> Result<Vec<PathBuf>> {
        let mut paths = [&self.files[..], &self.input].concat();
        if let Some(label) = &self.label {
            let filter = api::Filter {
                label: label.clone(),
                kind: Some(api::Kind::Recording),
                ..Default::default()
            };
            let stored = store::find(self.data.as_deref(), &filter)?;
            ensure!(
                !stored.is_empty(),
                "no stored recording has the label {label}"
            );
            paths.extend(stored);
        }
        if paths.is_empty() {
            paths.push(
                if std::io::stdin().is_terminal() {
                    "perf.data"
                } else {
                    "-"
                }
                .into(),
            );
        }
        Ok(paths)
    }

    fn read(&self, paths: &[PathBuf]) -> Result<Profile> {
        let FilterArgs {
            pid,
            comms,
            event,
            time,
        } = &self.filter;
        let filter = Filter {
            pids: pid.clone(),
            commands: comms.clone(),
            events: event.clone(),
            time: *time,
        };
        let profile = input::read(paths, &filter, !self.no_ip)?;
        profile.summary.warnings.iter().for_each(terminal::warn);
        Ok(profile)
    }

    /// The tables that were asked for.
    fn views(&self) -> Vec<View> {
        match self.show.is_empty() && !self.baseline.is_empty() {
            true => vec![View::FunctionChanges, View::EdgeChanges],
            false => self.show.clone(),
        }
    }

    fn table(&self, explorer: &Explorer, module: Option<u32>, view: View) -> Table {
        let default_limit = if self.format == Format::Json { 0 } else { 20 };
        let limit = Some(self.limit.unwrap_or(default_limit))
            .filter(|&limit| limit > 0)
            .unwrap_or(usize::MAX);
        explorer.table(view, Scope { module, limit })
    }

    fn json_tables(
        &self,
        explorer: &Explorer,
        module: Option<u32>,
        views: &[View],
    ) -> impl serde::Serialize + use<> {
        views
            .iter()
            .map(|&view| {
                (
                    view.name().replace('-', "_"),
                    self.table(explorer, module, view).to_json(),
                )
            })
            .collect::<BTreeMap<_, _>>()
    }

    fn print_profile(&self, explorer: Explorer, module: Option<u32>) -> Result<()> {
        #[derive(serde::Serialize)]
        struct Output<T> {
            #[serde(flatten)]
            profile: Profile,
            #[serde(flatten)]
            tables: T,
        }
        if self.limit.is_some() {
            terminal::note("the whole profile is never cut: -n is for the tables of --show");
        }
        let views = if self.symbols.are_given() {
            &[View::Functions, View::Symbols][..]
        } else {
            &[]
        };
        let (tables, mut profile) = (
            self.json_tables(&explorer, module, views),
            explorer.into_profile(),
        );
        module.inspect(|&module| profile.restrict(module));
        Ok(terminal::print_json(&Output { profile, tables })?)
    }

    fn print_tables(&self, explorer: &Explorer, module: Option<u32>) -> Result<()> {
        let (mut out, profile, views) = (terminal::stdout(), explorer.profile(), self.views());
        print::summary(&mut out, &profile.summary)?;
        for &view in &views {
            let table = self.table(explorer, module, view);
            if table.total == 0 {
                terminal::note(format_args!("{}: {}", view.title(), view.why_empty()));
            }
            print::table(&mut out, view.title(), table)?;
        }
        if views.is_empty() {
            let hottest = if profile.edges.is_empty() {
                View::Addresses
            } else {
                View::Edges
            };
            let functions = explorer.has_binaries().then_some(View::Functions);
            for view in [View::Dropped, View::Modules]
                .into_iter()
                .chain(functions)
                .chain([hottest])
            {
                let table = self.table(explorer, module, view);
                if table.total > 0 {
                    print::table(&mut out, view.title(), table)?;
                }
            }
        }
        Ok(out.flush()?)
    }

    fn show_function(&self, explorer: &Explorer, module: Option<u32>) -> Result<()> {
        let spot = explorer.find_function(self.function.as_deref(), module)?;
        if let Format::Dot | Format::Svg = self.format {
            let Some(graph) = explorer.graph(spot, self.fold / 100.0) else {
                bail!("the function has no ranges to draw: a graph needs stacks of every branch");
            };
            graph.omissions().iter().for_each(terminal::note);
            return Ok(print::text(&if self.format == Format::Dot {
                graph.to_dot()
            } else {
                graph.to_svg()
            })?);
        }
        let detail = explorer.detail(spot).context("no function ran there")?;
        if detail.is_cut {
            terminal::warn("the function is too long to be listed whole");
        }
        if self.format == Format::Json {
            return Ok(terminal::print_json(&serde_json::json!({
                "function": detail.name,
                "module": detail.module,
                "share": detail.share,
                "estimate": detail.is_estimate,
                "callers": detail.callers.as_ref().map(Table::to_json),
                "callees": detail.callees.as_ref().map(Table::to_json),
                "instructions": detail.listing,
            }))?);
        }
        Ok(print::function(detail)?)
    }
}
