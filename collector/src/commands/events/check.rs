//! `pmuscope catalog check`

use std::io::Write;

use anyhow::{Result, ensure};
use pmuscope_shared::metric::{Graph, Problem, ProblemKind};
use pmuscope_shared::text::{self, counted};
use serde::Serialize;
use serde_json::json;

use crate::commands::{CatalogArgs, Format};
use crate::terminal;

#[derive(clap::Args)]
pub struct Args {
    /// Fail for an unknown name too, which might be an event that the kernel supplies
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    catalog: CatalogArgs,
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Found<'a> {
    cpu: &'a str,
    #[serde(flatten)]
    problem: Problem,
}

pub fn run(args: Args) -> Result<()> {
    let catalog = args.catalog.open()?;
    let mut found = Vec::new();
    let mut metrics = 0;
    let mut thresholds = 0;
    let mut cpus = 0;
    for model in catalog.models().iter().filter(|model| model.metrics > 0) {
        let graph = Graph::of_model(&catalog, Some(model))?;
        found.extend(graph.problems().iter().map(|problem| Found {
            cpu: &model.id,
            problem: problem.clone(),
        }));
        thresholds += graph
            .metrics()
            .filter(|&id| !graph[id].threshold.is_empty())
            .count();
        metrics += model.metrics;
        cpus += 1;
    }

    // An unknown name may be an event that only sysfs supplies, so it fails only with --strict.
    let broken = found
        .iter()
        .filter(|it| it.problem.kind != ProblemKind::UnknownName)
        .count();

    if args.format == Format::Json {
        terminal::print_json(
            &json!({"cpus": cpus, "metrics": metrics, "thresholds": thresholds, "problems": found}),
        )?;
    } else {
        let mut out = terminal::stdout();
        for Found { cpu, problem } in &found {
            writeln!(out, "{}", text::printable(&format!("{cpu}: {problem}")))?;
        }
        let checked = format!(
            "{} and {} of {}",
            counted(metrics, "metric"),
            counted(thresholds, "threshold"),
            counted(cpus, "model")
        );
        writeln!(
            out,
            "Checked {checked}: {}, {}.",
            counted(broken, "broken formula"),
            counted(found.len() - broken, "unknown name")
        )?;
        out.flush()?;
    }

    ensure!(
        broken == 0 && (found.is_empty() || !args.strict),
        "not every metric resolves"
    );
    Ok(())
}
