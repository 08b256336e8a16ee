//! `pmuscope branches`.

use std::collections::BTreeMap;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use pmuscope_shared::branch;
use pmuscope_shared::export::{ExportFormat, recipe};
use pmuscope_shared::report::{Graph, Scope, Table, View, branch_notes};

use super::open::{Opened, ProfileArgs};
use super::print;
use crate::terminal;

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
    /// Recordings to sum, or - for standard input [default: standard input unless it is a terminal,
    /// else perf.data]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The tables to show [default: an overview; in JSON, the whole profile]
    #[arg(long, value_name = "TABLES", value_delimiter = ',', value_parser = view_parser())]
    show: Vec<View>,
    #[command(flatten)]
    profile: ProfileArgs,
}

fn view_parser() -> impl TypedValueParser<Value = View> {
    let values = View::ALL
        .iter()
        .map(|view| PossibleValue::new(view.name()).help(view.about()));
    PossibleValuesParser::new(values).try_map(|name| view_named(&name).ok_or("no such table"))
}

pub fn view_named(name: &str) -> Option<View> {
    View::ALL.iter().copied().find(|view| view.name() == name)
}

/// The tables that `--baseline` gives by default.
pub const CHANGES: [View; 2] = [View::FunctionChanges, View::EdgeChanges];

/// Refuses the flags that would go unused. `views` are the tables of branches among those of
/// `--show`.
pub fn check_flags(
    args: &ProfileArgs,
    is_tabular: bool,
    shows_tables: bool,
    views: &[View],
) -> Result<()> {
    ensure!(
        !args.baseline.is_empty() || !views.iter().any(|view| CHANGES.contains(view)),
        "a table of changes needs a recording to compare with: give --baseline"
    );
    ensure!(
        is_tabular || !shows_tables,
        "--show gives tables, so it goes with --format table or json"
    );
    ensure!(
        args.baseline.is_empty() || (is_tabular && args.function.is_none()),
        "--baseline gives tables of changes, so it goes with --format table or json, and not with \
         --function"
    );
    Ok(())
}

/// Prints a module's profile for a compiler.
pub fn export(opened: &Opened, format: ExportFormat) -> Result<()> {
    let export = opened.explorer.export(format, opened.module)?;
    terminal::note(&export.basis);
    if let Some(module) = opened.module.or(opened.explorer.main_module()) {
        let recipe = recipe(opened.explorer.symbolized(), format, module, "FILE");
        let advice = recipe.needs.iter().chain(&recipe.versions);
        for note in advice {
            terminal::note(note);
        }
        let commands = recipe.commands.join(" && ");
        // A terminal can't show such a name in a form that could be run.
        if commands.contains(char::is_control) {
            terminal::note(
                "The commands that use this are left out, since the program's name has a control \
                 character.",
            );
        } else {
            terminal::note(format!("With this saved as FILE, run: {commands}"));
        }
    }
    Ok(print::text(&export.text)?)
}

/// The control-flow graph of `--function`, or of the hottest function.
pub fn graph(opened: &Opened, args: &ProfileArgs) -> Result<Graph> {
    let spot = opened
        .explorer
        .find_function(args.function.as_deref(), opened.module)?;
    let Some(graph) = opened.explorer.graph(spot, args.fold / 100.0) else {
        bail!("the function has no ranges to draw: a graph needs stacks of every branch");
    };
    for omission in graph.omissions().iter() {
        terminal::note(omission);
    }
    Ok(graph)
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        let is_tabular = matches!(self.format, Format::Table | Format::Json);
        check_flags(&self.profile, is_tabular, !self.show.is_empty(), &self.show)?;

        let mut inputs = self.profile.inputs(&self.files, false)?;
        if inputs.is_empty() {
            let is_piped = !std::io::stdin().is_terminal();
            inputs
                .paths
                .push(if is_piped { "-" } else { "perf.data" }.into());
        }
        let opened = self.profile.open(inputs, &self.profile.options())?;
        let symbolized = opened.explorer.symbolized();
        for note in branch_notes(symbolized) {
            terminal::note(note);
        }
        if symbolized
            .profile()
            .events
            .iter()
            .any(|event| event.has_call_stacks && !event.has_branch_stacks)
        {
            terminal::note("The recording has call stacks, which `pmuscope report` shows.");
        }

        let status = opened.status();
        match self.format {
            Format::Autofdo => export(&opened, ExportFormat::Autofdo)?,
            Format::Llvm => export(&opened, ExportFormat::Llvm)?,
            Format::Bolt => export(&opened, ExportFormat::Bolt)?,
            Format::Order => export(&opened, ExportFormat::Order)?,
            Format::Dot => print::text(&graph(&opened, &self.profile)?.to_dot())?,
            Format::Svg => print::text(&graph(&opened, &self.profile)?.to_svg())?,
            _ if self.profile.function.is_some() => self.print_function(&opened)?,
            Format::Json if self.views().is_empty() => {
                return self.print_profile(opened).map(|()| status);
            }
            Format::Json => terminal::print_json(&self.json_tables(&opened, &self.views()))?,
            Format::Table => self.print_tables(&opened)?,
        }
        if is_tabular {
            opened.note_missing_names();
        }
        Ok(status)
    }

    /// The tables that were asked for.
    fn views(&self) -> Vec<View> {
        if self.show.is_empty() && !self.profile.baseline.is_empty() {
            CHANGES.into()
        } else {
            self.show.clone()
        }
    }

    fn table(&self, opened: &Opened, view: View) -> Table {
        let limit = self.profile.row_limit(self.format == Format::Json);
        opened.explorer.table(
            view,
            Scope {
                module: opened.module,
                limit,
            },
        )
    }

    fn json_tables(&self, opened: &Opened, views: &[View]) -> impl serde::Serialize + use<> {
        let tables = views.iter().map(|&view| {
            (
                print::json_key(view.name()),
                self.table(opened, view).to_json(),
            )
        });
        BTreeMap::from_iter(tables)
    }

    fn print_profile(&self, opened: Opened) -> Result<()> {
        #[derive(serde::Serialize)]
        struct Output<T> {
            #[serde(flatten)]
            profile: branch::Profile,
            #[serde(flatten)]
            tables: T,
        }

        if self.profile.limit.is_some() {
            terminal::note(
                "the whole profile is never cut: -n is for the tables of --show and of --binary",
            );
        }
        let events = opened.explorer.symbolized().profile().events.iter();
        if events
            .filter(|event| event.is_admitted && event.has_records)
            .count()
            > 1
        {
            terminal::note(
                "`addresses` counts the records of all events together. `pmuscope report` keeps \
                 them apart",
            );
        }

        let views: &[View] = if self.profile.symbols.are_given() {
            &[View::Functions, View::Symbols]
        } else {
            &[]
        };
        let tables = self.json_tables(&opened, views);
        let mut profile = opened.explorer.into_profile();
        if let Some(module) = opened.module {
            profile.restrict(module);
        }
        Ok(terminal::print_json(&Output { profile, tables })?)
    }

    fn print_tables(&self, opened: &Opened) -> Result<()> {
        let mut out = terminal::stdout();
        let profile = opened.explorer.symbolized().profile();
        print::facts(&mut out, &profile.summary.facts())?;

        let views = self.views();
        for &view in &views {
            let table = self.table(opened, view);
            if table.total == 0 {
                terminal::note(format_args!("{}: {}", view.title(), view.why_empty()));
            }
            print::table(&mut out, view.title(), table)?;
        }

        if views.is_empty() {
            let mut overview = vec![View::Dropped, View::Modules];
            if opened.explorer.has_binaries() {
                overview.push(View::Functions);
            }
            overview.push(if profile.edges.is_empty() {
                View::Addresses
            } else {
                View::Edges
            });
            for view in overview {
                let table = self.table(opened, view);
                if table.total > 0 {
                    print::table(&mut out, view.title(), table)?;
                }
            }
        }
        Ok(out.flush()?)
    }

    fn print_function(&self, opened: &Opened) -> Result<()> {
        let explorer = &opened.explorer;
        let spot = explorer.find_function(self.profile.function.as_deref(), opened.module)?;
        let detail = explorer.detail(spot).context("no function ran there")?;
        if detail.is_cut {
            terminal::warn("the function is too long to be listed whole");
        }

        if self.format == Format::Table {
            return Ok(print::function(detail)?);
        }
        Ok(terminal::print_json(&serde_json::json!({
            "function": detail.name,
            "module": detail.module,
            "share": detail.share,
            "estimate": detail.is_estimate,
            "callers": detail.callers.as_ref().map(Table::to_json),
            "callees": detail.callees.as_ref().map(Table::to_json),
            "instructions": detail.listing,
        }))?)
    }
}
