//! Whether `pmuscope compare` can be trusted on this machine, and what it costs beside hyperfine.
//!
//! The program is SQLite's shell. `COMPARISONS` sets how often it is compared with itself.

use std::path::Path;
use std::process::Command;

use pmuscope_tests::{have, json, median, pmuscope, seconds, succeeds};
use serde_json::Value;

const ROWS: u32 = 20_000;
const EMPTY_RUNS: u32 = 1000;

/// Fills a table with so many rows, indexes it and groups it.
fn job(rows: u32) -> String {
    format!(
        "sqlite3 :memory: 'create table t as with recursive n(i) as (select 1 union all select i + 1 from n where i < {rows}) \
         select i, hex(i * 7919 % 10007) h from n; create index x on t(h); select h, count(*), sum(i) from t group by h'"
    )
}

fn race(before: &str, after: &str) -> Command {
    let mut command = pmuscope();
    command.args(["compare", "--format", "json", "-c", before, "-c", after]);
    command
}

fn has_flagged_function(result: &Value) -> bool {
    let functions = result["profile"]["functions"]
        .as_array()
        .expect("there is a profile");
    functions.iter().any(|function| function["flagged"] == true)
}

fn main() {
    let comparisons =
        std::env::var("COMPARISONS").map_or(100, |count| count.parse().expect("a number"));
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    if have("hyperfine") {
        overhead(folder.path());
    }
    if have("sqlite3") {
        counts(comparisons);
        profiles(comparisons, folder.path());
    }
}

/// The time of a command that does nothing is all overhead.
fn overhead(folder: &Path) {
    let export = folder.join("hyperfine.json");
    let runs = EMPTY_RUNS.to_string();
    let trial = |_| {
        let mut ours = Value::Null;
        let our_whole = seconds(|| ours = json(race("true", "true").args(["-r", &runs])));

        let mut hyperfine = Command::new("hyperfine");
        hyperfine.args([
            "-N",
            "--style",
            "none",
            "-r",
            &runs,
            "true",
            "true",
            "--export-json",
        ]);
        let their_whole = seconds(|| drop(succeeds(hyperfine.arg(&export))));
        let theirs: Value =
            serde_json::from_slice(&std::fs::read(&export).expect("it was written"))
                .expect("it is JSON");

        let each = 1e6 / f64::from(2 * EMPTY_RUNS);
        [
            ours["changes"][0]["before"].as_f64().expect("a time") / 1e3,
            theirs["results"][0]["mean"].as_f64().expect("a time") * 1e6,
            our_whole * each,
            their_whole * each,
        ]
    };
    let trials = Vec::from_iter((0..9).map(trial));
    let middle = |at: usize| median(trials.iter().map(|trial| trial[at]));
    let ratio = |at: usize| median(trials.iter().map(|trial| trial[at] / trial[at + 1]));
    for (at, what) in [(0, "is reported as"), (2, "takes, with all around it,")] {
        println!(
            "a run of `true` {what} {:.0} µs, and by hyperfine -N {:.0} µs: {:.2} times",
            middle(at),
            middle(at + 1),
            ratio(at)
        );
    }
}

fn counts(comparisons: usize) {
    let same = job(ROWS);
    let is_changed = |_: &usize| {
        json(race(&same, &same).args(["-r", "10"]))["changes"][0]["verdict"] != "unclear"
    };
    let changed = (0..comparisons).filter(is_changed).count();
    println!(
        "SQLite against itself, in ten rounds: the time is called changed in {changed} of {comparisons}"
    );

    let larger = job(ROWS * 6 / 5);
    let fails = |_: &usize| {
        let output = race(&same, &larger)
            .args(["-r", "10", "--fail-if", "task-clock>5%"])
            .output();
        output.expect("it starts").status.code() == Some(3)
    };
    let failed = (0..comparisons).filter(fails).count();
    println!("20% more rows, in ten rounds: 'task-clock>5%' fails in {failed} of {comparisons}");
}

fn profiles(comparisons: usize, folder: &Path) {
    let same = job(ROWS * 4);
    let mut flagged = [0; 2];
    for trial in 0..comparisons {
        let saved = folder.join(trial.to_string());
        let several = json(
            race(&same, &same)
                .args(["-r", "5", "--profile", "--save"])
                .arg(&saved),
        );
        let firsts = ["before", "after"].map(|side| saved.join(side).join("01.data"));
        let single = json(
            pmuscope()
                .args(["compare", "--format", "json"])
                .args(firsts),
        );
        flagged[0] += usize::from(has_flagged_function(&several));
        flagged[1] += usize::from(has_flagged_function(&single));
        std::fs::remove_dir_all(saved).expect("it was saved");
    }
    for (count, sides) in flagged
        .into_iter()
        .zip(["five recordings", "one recording"])
    {
        println!(
            "its profile against itself, with {sides} a side: a function is flagged in {count} of {comparisons}"
        );
    }
}
