//! `pmuscope why`.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use pmuscope_shared::Explorer;
use pmuscope_shared::profile::{PassOptions, WALL_TIME};
use pmuscope_shared::run::api;
use pmuscope_shared::text::{self, printable};
use pmuscope_shared::why::{COUNTS_FILE, Diagnosis, FINDINGS_FILE, Facts, diagnose};

use super::flags::{TargetArgs, exit_code, optional_catalog, seconds};
use super::upload::{SendArgs, deliver};
use crate::binaries::bundle::append_texts;
use crate::commands::profile::{SymbolArgs, browse_then, pack, read_recordings};
use crate::commands::{CatalogArgs, Format};
use crate::machine::{Machine, Topology};
use crate::why::Inquiry;
use crate::{store, terminal};

/// How long a process that already runs is watched.
const DEFAULT_DURATION: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub struct Args {
    /// A process that already runs, with all its threads
    #[arg(
        short,
        long,
        conflicts_with = "command",
        required_unless_present = "command"
    )]
    pid: Option<i32>,
    /// Stop after this many seconds [default: with -p, 10]
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    duration: Option<Duration>,
    /// How often the command may run. With 2, the first run only counts, one level deeper, and the
    /// second samples the very event of the bottleneck. Without hardware counters it runs once
    #[arg(long, value_name = "N", default_value_t = 1, conflicts_with = "pid", value_parser = clap::value_parser!(u8).range(1..))]
    runs: u8,
    /// How to print the findings. With json, the command's own output goes to standard error
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Keep the result: a perf.data that also holds the counts and the findings
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Put the programs that ran, and their source files, inside the result
    #[arg(long)]
    pack: bool,
    /// Then open the result in the browser
    #[arg(long, conflicts_with = "format")]
    open: bool,
    /// Send the result to the server with this URL
    #[arg(long, value_name = "URL")]
    upload: Option<String>,
    #[command(flatten)]
    send: SendArgs,
    #[command(flatten)]
    catalog: CatalogArgs,
    /// The command to explain
    #[arg(trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let destination = self
            .upload
            .as_ref()
            .map(|url| self.send.destination(url))
            .transpose()?;
        let mut description = self.send.description()?;
        ensure!(
            destination.is_some() || (description.name.is_none() && description.labels.is_empty()),
            "--name and --label go with --upload"
        );
        ensure!(
            !self.pack || self.output.is_some() || destination.is_some(),
            "--pack goes with -o or --upload"
        );

        let duration = self.duration.or(self.pid.map(|_| DEFAULT_DURATION));
        let target_args = TargetArgs::of(self.pid, self.command.clone(), duration);
        target_args.check_command()?;
        let machine = Machine::this();
        let topology = Topology::read(&machine.sys)?;
        let target = target_args.target(&machine, &topology)?;
        let subject = target_args
            .command_line()
            .unwrap_or_else(|| target.describe(&machine, &topology));
        if let Some(duration) = duration.filter(|_| self.pid.is_some()) {
            terminal::note(format_args!(
                "watching {subject} for {} s, or until Ctrl-C",
                text::number(duration.as_secs_f64())
            ));
        }

        let scratch = tempfile::Builder::new()
            .prefix("why-")
            .suffix(".data")
            .tempfile_in(self.scratch_folder()?)?
            .into_temp_path();
        let path = self.output.clone().unwrap_or(scratch.to_path_buf());
        let catalog = optional_catalog(&self.catalog)?;
        let inquiry = Inquiry {
            machine: &machine,
            target: &target,
            catalog: catalog.as_ref(),
            command: vec!["pmuscope".into(), "why".into(), subject.clone()],
            may_run_twice: self.runs > 1,
        };
        let mut measured =
            inquiry.measure(&mut target_args.watch(self.format == Format::Json)?, &path)?;
        measured.facts.subject.clone_from(&subject);

        let mut diagnosis = explain(&path, &measured.facts)?;
        diagnosis.notes.extend(measured.notes);
        if let Some(status @ 1..) = measured.exit_status {
            diagnosis
                .notes
                .insert(0, format!("The command failed, with status {status}."));
        }
        let printed = match self.format {
            Format::Json => terminal::print_json(&diagnosis),
            Format::Table => print(&diagnosis),
        };

        append_texts(
            &path,
            &[
                (FINDINGS_FILE, &serde_json::to_vec(&diagnosis)?),
                (COUNTS_FILE, &measured.run),
            ],
        )?;
        if self.pack {
            pack(&path, &SymbolArgs::default(), None, true)?;
        }
        if let Some(destination) = destination {
            description
                .name
                .get_or_insert(api::shortened(&format!("why {subject}")));
            if let Err(error) = deliver(&destination, &path, &description) {
                // The error names the file, for sending it again.
                if self.output.is_none() {
                    scratch.keep()?;
                }
                return Err(error);
            }
        }
        if self.open {
            return browse_then(&[path], &SymbolArgs::default(), || drop(scratch));
        }
        exit_code(measured.exit_status, printed)
    }

    /// Where a result lies that is not to be kept. One that is to be sent must outlast a failure of
    /// that.
    fn scratch_folder(&self) -> Result<PathBuf> {
        let Some(folder) = store::user_file("unsent").filter(|_| self.upload.is_some()) else {
            return Ok(std::env::temp_dir());
        };
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("can't make {}", folder.display()))?;
        Ok(folder)
    }
}

fn explain(path: &Path, facts: &Facts) -> Result<Diagnosis> {
    let paths = [path.to_owned()];
    let symbols = SymbolArgs::of_files(&[], &None);
    let profile = read_recordings(&paths, &PassOptions::new(Default::default()), &symbols)?;
    let mut explorer = Explorer::showing(profile, Some(WALL_TIME));
    symbols.attach(&mut explorer, &paths, None)?;
    diagnose(explorer.symbolized(), facts).context(
        "the recording does not tell when the program ran: it may have ended at once, or may not \
         be read by this user",
    )
}

fn print(diagnosis: &Diagnosis) -> io::Result<()> {
    let mut out = terminal::stdout();
    writeln!(out, "\n{}", printable(&diagnosis.subject))?;
    terminal::paragraph(&mut out, "", &diagnosis.summary())?;
    if let Some(flatness) = diagnosis.flatness() {
        terminal::paragraph(&mut out, "\n", flatness)?;
    }

    let mut advised = Vec::new();
    for (number, finding) in (1..).zip(&diagnosis.findings) {
        let function = finding
            .function
            .as_ref()
            .map(|name| format!(", in {name}"))
            .unwrap_or_default();
        let place = finding
            .short_place()
            .map(|place| format!(" ({place})"))
            .unwrap_or_default();
        let title = format!(
            "{number}. {} {}{function}{place}",
            finding.share_text(),
            finding.kind.title()
        );
        writeln!(out, "\n{}", printable(&title))?;
        terminal::paragraph(&mut out, "   ", &finding.evidence)?;
        if !advised.contains(&finding.kind) {
            advised.push(finding.kind);
            terminal::paragraph(&mut out, "   ", &finding.advice)?;
        }
    }

    for (at, note) in diagnosis.notes.iter().enumerate() {
        terminal::paragraph(&mut out, if at == 0 { "\n" } else { "" }, note)?;
    }
    out.flush()
}
