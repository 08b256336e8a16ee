//! `pmuscope eval`

mod compare;
mod explain;
mod rows;
mod runs;

use std::path::PathBuf;

use anyhow::{Result, bail};
use pmuscope_shared::text;
use runs::Evaluator;
pub use runs::tell_remarks;

use crate::commands::{CatalogArgs, Format, SheetArgs};

#[derive(clap::Args)]
pub struct Args {
    /// The output of `perf stat` (text, -x or -j), or a run that `pmuscope stat` saved; - for
    /// standard input
    file: PathBuf,
    /// The CPU that the counts are from: a model or a CPU id [default: that of the run, else the
    /// one that fits the events]
    #[arg(long)]
    cpu: Option<String>,
    /// Metrics or groups, separated by commas, as in tma_retiring or cpu_core:TopdownL2 [default:
    /// all that the counts allow]
    #[arg(short = 'M', long, value_name = "NAMES")]
    metrics: Vec<String>,
    /// Give a formula's constant, as in smt_on=1 or source_count=4
    #[arg(long, value_name = "NAME=VALUE", value_parser = setting)]
    set: Vec<(String, f64)>,
    /// One row for the whole time and all scopes
    #[arg(long)]
    total: bool,
    /// Show how a metric's value comes from the counts
    #[arg(long, value_name = "NAME", conflicts_with_all = ["metrics", "against"])]
    explain: Option<String>,
    /// Put the totals beside those of these earlier counts, with the differences. `compare` tells
    /// them from noise
    #[arg(long, value_name = "FILE")]
    against: Option<PathBuf>,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    sheet: SheetArgs,
}

pub fn setting(text: &str) -> Result<(String, f64), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected NAME=VALUE")?;
    let value = text::typed_number(value)
        .ok_or("the value is not a plain number such as 1, 0.5 or 2.1e9")?;
    Ok((
        name.trim().trim_start_matches('#').to_ascii_lowercase(),
        value,
    ))
}

pub fn run(args: Args) -> Result<()> {
    let catalog = args.catalog.open()?;
    let mut evaluator = Evaluator::new(&args, &catalog);
    let runs = evaluator.read(&args.file)?;
    if let Some(earlier) = &args.against {
        let (Ok([before]), Ok([after])) = (
            <[_; 1]>::try_from(evaluator.read(earlier)?),
            <[_; 1]>::try_from(runs),
        ) else {
            bail!("to be compared, each file must hold one run")
        };
        return compare::print(
            &evaluator.evaluate(before),
            &evaluator.evaluate(after),
            args.format,
        );
    }
    // One at a time, since a run's analysis is far larger than its counts.
    let runs = runs.into_iter().map(|run| evaluator.evaluate(run));
    if args.explain.is_some() {
        explain::print(runs, args.format)
    } else {
        rows::print(runs, args.format)
    }
}
