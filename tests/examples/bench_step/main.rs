//! `record --step` on real programs: its rate and cost, its accuracy, and what BOLT gains from it.
//!
//! Arguments choose among the parts `cost`, `accuracy`, `threads` and `bolt`.

mod accuracy;
mod bolt;
mod cost;
mod side_by_side;
mod threads;
mod workloads;

use std::path::Path;
use std::process::{Command, Stdio};

use pmuscope_tests::{json, pmuscope};
use serde_json::Value;

type Part = fn(&Path);

fn main() {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let parts: [(&str, Part); 4] = [
        ("cost", cost::run),
        ("accuracy", accuracy::run),
        ("threads", threads::run),
        ("bolt", bolt::run),
    ];

    for (name, run) in parts {
        if chosen.is_empty() || chosen.iter().any(|it| it == name) {
            run(folder.path());
        }
    }
}

/// `record --step` with `flags`, on `program`.
fn step(recording: &Path, flags: &[&str], program: &[String]) -> Command {
    let mut command = pmuscope();
    command
        .args(["record", "--step", "--format", "json"])
        .args(flags);
    command.arg("-o").arg(recording).arg("--").args(program);
    command
}

/// Records `program`, and gives the tally of its paths.
fn record(recording: &Path, flags: &[&str], program: &[String]) -> Value {
    json(step(recording, flags, program).stderr(Stdio::null()))["paths"].clone()
}

fn command(words: &[String]) -> Command {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]);
    command
}

/// The value that `share` of the `values` are at or below.
fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * share).round() as usize]
}
