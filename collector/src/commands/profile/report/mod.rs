//! `pmuscope report`.

mod function;
mod metrics;
mod tables;

use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use pmuscope_shared::export::{ExportFormat, StackExport, StackFormat, write_stacks};
use pmuscope_shared::report::stacks::{self, stack_json};
use pmuscope_shared::report::{AnyView, branch_notes, stack_notes};
use pmuscope_shared::text::thousands;

use self::tables::view_parser;
use super::open::{Opened, ProfileArgs, percentage};
use super::{branches, browse_then, print};
use crate::commands::CatalogArgs;
use crate::terminal;

const DEFAULT_FILE: &str = "perf.data";

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Table,
    /// For programs
    Json,
    /// A line for each stack, for flamegraph.pl, inferno and speedscope
    Folded,
    /// A flame graph
    Svg,
    /// For go tool pprof
    Pprof,
    /// For the Firefox Profiler
    Firefox,
    /// A function's control-flow graph, for Graphviz
    Dot,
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
    /// Recordings to sum, or - for standard input [default: perf.data]
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// The tables to show [default: an overview; in JSON, every stack]
    #[arg(long, value_name = "TABLES", value_delimiter = ',', value_parser = view_parser())]
    show: Vec<AnyView>,
    /// Give each function's metrics, from the weights of several events: all that they allow, or
    /// with -M=NAMES these
    #[arg(short = 'M', long, value_name = "NAMES", num_args = 0..=1, require_equals = true, default_missing_value = "", conflicts_with_all = ["open", "baseline"])]
    metrics: Option<String>,
    #[command(flatten)]
    catalog: CatalogArgs,
    /// Rank functions, lines and modules by their total weight, and not by their self weight
    #[arg(long)]
    children: bool,
    /// In a tree, leave out what has less than this percentage of the weight [default: 1; in JSON,
    /// 0]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    percent_limit: Option<f64>,
    /// In folded stacks and flame graphs, go from the sampled functions to their callers
    #[arg(long)]
    inverted: bool,
    /// Count inlined code for the function that it is in, and not as frames of its own
    #[arg(long)]
    no_inline: bool,
    /// Open the recording in the browser, with this machine's binaries and sources
    #[arg(long, conflicts_with_all = [
        "format", "show", "children", "percent_limit", "inverted", "no_inline", "module", "function", "baseline",
        "limit", "no_ip", "FilterArgs",
    ])]
    open: bool,
    #[command(flatten)]
    profile: ProfileArgs,
}

impl Args {
    pub fn run(mut self) -> Result<ExitCode> {
        self.check_flags()?;
        let needs_samples = self.open || self.format == Format::Firefox;
        let mut inputs = self.profile.inputs(&self.files, needs_samples)?;
        if inputs.is_empty() {
            inputs.paths.push(default_path());
        }

        if self.open {
            let paths = inputs.paths.clone();
            return browse_then(&paths, &self.profile.symbols, || drop(inputs));
        }

        let mut options = self.profile.options();
        options.stacks = self.is_of_stacks();
        options.log = self.format == Format::Firefox;
        // The JSON of all stacks has the recording's own events, unless a filter names one of
        // waits.
        options.waits = options.stacks && !(self.format == Format::Json && self.views().is_empty());
        let mut opened = self.profile.open(inputs, &options)?;
        opened.explorer.show_inlined(!self.no_inline);

        if let Some(names) = &self.metrics {
            self.print_metrics(&opened, names)?;
            opened.note_missing_names();
            return Ok(opened.status());
        }

        let symbolized = opened.explorer.symbolized();
        let notes = if options.stacks {
            stack_notes(symbolized)
        } else {
            branch_notes(symbolized)
        };
        for note in &notes {
            terminal::note(note);
        }

        match self.format {
            Format::Folded => self.export(&opened, StackFormat::Folded)?,
            Format::Svg => self.export(&opened, StackFormat::Svg)?,
            Format::Pprof => self.export(&opened, StackFormat::Pprof)?,
            Format::Firefox => self.export(&opened, StackFormat::Firefox)?,
            Format::Autofdo => branches::export(&opened, ExportFormat::Autofdo)?,
            Format::Llvm => branches::export(&opened, ExportFormat::Llvm)?,
            Format::Bolt => branches::export(&opened, ExportFormat::Bolt)?,
            Format::Order => branches::export(&opened, ExportFormat::Order)?,
            Format::Dot => print::text(&branches::graph(&opened, &self.profile)?.to_dot())?,
            _ if self.profile.function.is_some() => self.print_function(&opened)?,
            Format::Json if self.views().is_empty() => self.print_stacks(&opened)?,
            Format::Json => self.print_json_tables(&opened)?,
            Format::Table => self.print_tables(&opened)?,
        }
        if options.stacks || matches!(self.format, Format::Table | Format::Json) {
            opened.note_missing_names();
        }
        Ok(opened.status())
    }

    /// Whether the output comes of call stacks, and not only of what `branches` sums.
    fn is_of_stacks(&self) -> bool {
        match self.format {
            Format::Table | Format::Json => {
                let views = self.views();
                views.is_empty() || views.iter().any(|view| matches!(view, AnyView::Stacks(_)))
            }
            Format::Folded | Format::Svg | Format::Pprof | Format::Firefox => true,
            Format::Dot | Format::Autofdo | Format::Llvm | Format::Bolt | Format::Order => false,
        }
    }

    fn check_flags(&self) -> Result<()> {
        let is_tabular = matches!(self.format, Format::Table | Format::Json);
        let of_branches = self.show.iter().filter_map(|&view| match view {
            AnyView::Branches(view) => Some(view),
            AnyView::Stacks(_) => None,
        });
        let views: Vec<_> = of_branches.collect();
        branches::check_flags(&self.profile, is_tabular, !self.show.is_empty(), &views)?;

        ensure!(
            !self.inverted || matches!(self.format, Format::Folded | Format::Svg),
            "--inverted goes with --format folded or svg. For a table, give --show inverted"
        );
        ensure!(
            self.profile.function.is_none()
                || !matches!(self.format, Format::Pprof | Format::Firefox),
            "--function does not go with this format: its viewer can focus on a function"
        );
        ensure!(
            !(self.profile.no_ip && self.is_of_stacks()),
            "--no-ip leaves the samples out, so it goes only with the tables and formats of \
             branches"
        );
        ensure!(
            self.format != Format::Pprof || !io::stdout().is_terminal(),
            "pprof's format is not text: send it to a file, as in `> profile.pb.gz`"
        );
        Ok(())
    }

    fn export(&self, opened: &Opened, format: StackFormat) -> Result<()> {
        let symbolized = opened.explorer.symbolized();
        let mut export = StackExport::default();
        export.module = opened.module;
        export.inverted = self.inverted;
        if let Some(name) = &self.profile.function {
            // The module has then told which function is meant, and its callees may be anywhere.
            export.focus = Some(stacks::find_function(symbolized, name, export.module.take())?.key);
        }
        note_left_out(opened);

        let mut out = terminal::stdout();
        if let Some(note) = write_stacks(symbolized, format, export, &mut out)? {
            terminal::note(note);
        }
        Ok(out.flush()?)
    }

    fn print_stacks(&self, opened: &Opened) -> Result<()> {
        if self.profile.limit.is_some() {
            terminal::note("the stacks are never cut: -n is for the tables of --show");
        }
        Ok(terminal::print_json(&stack_json(
            opened.explorer.symbolized(),
            opened.module,
        ))?)
    }
}

/// perf.data, or standard input if that is a pipe and there is no such file.
fn default_path() -> PathBuf {
    let is_piped = Path::new("/dev/stdin")
        .metadata()
        .is_ok_and(|stdin| stdin.file_type().is_fifo());
    if is_piped && !Path::new(DEFAULT_FILE).exists() {
        return "-".into();
    }
    if is_piped {
        terminal::note(format_args!(
            "reading {DEFAULT_FILE}. For standard input, give -"
        ));
    }
    DEFAULT_FILE.into()
}

/// Tells of the samples that were lost or left out, where the output has no place for that.
fn note_left_out(opened: &Opened) {
    let summary = &opened.explorer.symbolized().profile().summary;
    for (count, what, why, _) in summary.dropped.of_samples().reasons() {
        terminal::note(format_args!("{} {what}: {why}", thousands(count)));
    }
}
