//! The C programs that tests build and record.

#![allow(dead_code, reason = "each test program uses a part")]

pub mod split;

use std::path::{Path, PathBuf};
use std::process::Command;

use pmuscope_tests::{json, pmuscope, root, succeeds};
use serde_json::Value;

/// Compiles `NAME.c` of this folder into `folder`.
pub fn build(folder: &Path, name: &str, flags: &[&str]) -> PathBuf {
    let source = root().join(format!("tests/tests/programs/{name}.c"));
    let program = folder.join(name);
    succeeds(
        Command::new("cc")
            .args(["-O2", "-g", "-Wall", "-Wextra", "-Werror"])
            .arg(source)
            .arg("-o")
            .arg(&program)
            .args(flags),
    );
    program
}

/// `record --step`, many times a second, into `recording`.
pub fn step(recording: &Path) -> Command {
    let mut command = pmuscope();
    command
        .args(["record", "--step", "-F", "500", "-o"])
        .arg(recording);
    command
}

/// Records a fixed amount of the work of `odds`, and gives the recording's path.
pub fn record(odds: &Path) -> PathBuf {
    let recording = odds.with_extension("data");
    succeeds(step(&recording).arg(odds).arg("40000"));
    recording
}

/// `branches`, with no build-id cache of the user's.
pub fn branches(recording: &Path) -> Command {
    reading("branches", recording)
}

/// `report`, likewise.
pub fn report(recording: &Path) -> Command {
    reading("report", recording)
}

fn reading(name: &str, recording: &Path) -> Command {
    let mut command = pmuscope();
    command
        .arg(name)
        .arg(recording)
        .env("PERF_BUILDID_DIR", recording.with_extension("cache"));
    command
}

/// The rows of one table.
pub fn table(command: &mut Command, name: &str) -> Vec<Value> {
    json(command.args(["--format", "json", "--show", name]))[name]
        .as_array()
        .expect("it is an array")
        .clone()
}
