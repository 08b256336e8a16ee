//! `pmuscope compare`.

mod commands;
mod files;
mod formulas;
mod print;
mod race;
mod recordings;
mod stored;

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use pmuscope_shared::compare::{Basis, Comparison, Limit};
use pmuscope_shared::text;

use self::files::FileArgs;
use self::formulas::FormulaArgs;
use self::print::Format;
use self::race::RaceArgs;
use self::recordings::RecordingArgs;
use super::collect::SelectionArgs;
use crate::terminal;

/// The status when a limit of `--fail-if` is broken.
const LIMIT_BROKEN: u8 = 3;
/// As a shell gives it after Ctrl-C.
const INTERRUPTED: u8 = 130;

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is 3 if a limit of --fail-if is broken, and 1 if a limit can't \
                  be judged."
)]
pub struct Args {
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with 3 if the whole interval of a change is past this limit: 'task-clock>5%' for a
    /// rise, 'insn_per_cycle<5%' for a fall; may be repeated
    #[arg(long, value_name = "LIMIT")]
    fail_if: Vec<Limit>,
    /// Judge --fail-if even if a command failed
    #[arg(short, long)]
    ignore_failure: bool,
    /// Compare times, counts and weights for each second of the run
    #[arg(long)]
    per_second: bool,
    /// Compare them for each unit of work, such as a request: give how many one run did before, and
    /// after
    #[arg(long, value_name = "BEFORE,AFTER", value_parser = work, conflicts_with = "per_second")]
    work: Option<[f64; 2]>,
    /// The most rows of a table of functions or branches; 0 for all [default: 12; in JSON, all]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    #[command(flatten)]
    files: FileArgs,
    #[command(flatten)]
    race: RaceArgs,
    #[command(flatten, next_help_heading = "What --command counts")]
    selection: SelectionArgs,
    #[command(flatten)]
    formulas: FormulaArgs,
    #[command(flatten)]
    recordings: RecordingArgs,
}

fn work(typed: &str) -> Result<[f64; 2], &'static str> {
    let units = |text: &str| {
        text.trim()
            .parse()
            .ok()
            .filter(|units: &f64| units.is_normal() && *units > 0.0)
    };
    let both = typed
        .split_once(',')
        .and_then(|(before, after)| Some([units(before)?, units(after)?]));
    both.ok_or(
        "give two numbers above 0 with a comma between them and none within, as in 12000,15500",
    )
}

/// A comparison, and what else decides the exit status.
struct Outcome {
    comparison: Comparison,
    has_failed_command: bool,
    was_stopped: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        self.files.check()?;
        let outcome = if self.race.commands.is_empty() {
            files::compare(&self)?
        } else {
            ensure!(
                self.format != Format::Svg || self.race.profile,
                "a flame graph needs recordings: add --profile"
            );
            race::compare(&self)?
        };

        let comparison = &outcome.comparison;
        let printed = print::print(comparison, self.format, self.limit);
        // A reader that leaves early, as `head` does, must not open the gate.
        if let Err(error) = printed
            && !terminal::is_closed_pipe(&error)
        {
            return Err(error);
        }
        if comparison.changes.is_empty() && comparison.profile.is_none() {
            bail!("the two sides have no event in common");
        }
        if outcome.was_stopped {
            return Ok(INTERRUPTED.into());
        }
        self.judge(&outcome)
    }

    fn basis(&self) -> Basis {
        match self.work {
            Some(units) => Basis::PerUnit(units),
            None if self.per_second => Basis::PerSecond,
            None => Basis::Total,
        }
    }

    /// A broken limit outweighs one that can't be judged.
    fn judge(&self, outcome: &Outcome) -> Result<ExitCode> {
        ensure!(
            self.fail_if.is_empty() || !outcome.has_failed_command || self.ignore_failure,
            "a command failed, so --fail-if can't be judged. --ignore-failure judges it anyway"
        );

        let mut broken = 0;
        let mut unjudged = 0;
        for limit in &self.fail_if {
            match limit.breach(&outcome.comparison) {
                Ok(None) => {}
                Ok(Some(breach)) => {
                    terminal::tell("failed", breach);
                    broken += 1;
                }
                Err(error) => {
                    terminal::tell("error", format_args!("can't judge {limit}: {error}"));
                    unjudged += 1;
                }
            }
        }

        if broken > 0 {
            return Ok(LIMIT_BROKEN.into());
        }
        if unjudged > 0 {
            return Ok(ExitCode::FAILURE);
        }
        if !self.fail_if.is_empty() {
            let limits = text::counted(self.fail_if.len(), "limit");
            terminal::tell(
                "passed",
                format_args!("no change is clearly past its limit ({limits})"),
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}
