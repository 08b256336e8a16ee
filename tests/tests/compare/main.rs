//! `stat -r`, `compare` and the Compare view. Verdicts are asked of page faults, which do not vary
//! with the machine's load, or of differences of several times.

mod commands;
mod files;
mod page;
#[path = "../programs/mod.rs"]
mod programs;
mod repeats;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pmuscope_tests::{pmuscope, root, succeeds};
use serde_json::Value;
use tempfile::TempDir;

/// A folder with `phases` in it, in which commands run.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = TempDir::new().unwrap();
        programs::build(folder.path(), "phases", &["-fno-omit-frame-pointer"]);
        Folder(folder)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// pmuscope with these words, which have no spaces in them.
    fn run(&self, words: &str) -> Command {
        let mut command = pmuscope();
        command.args(words.split(' ')).current_dir(self.0.path());
        command.env("PERF_BUILDID_DIR", self.path("cache"));
        command
    }

    /// `compare` of two runs of `phases` with these arguments.
    fn race(&self, before: &str, after: &str, flags: &str) -> Command {
        let mut command = self.run(&format!("compare {flags}"));
        for arguments in [before, after] {
            command.args(["--command", &format!("./phases {arguments}")]);
        }
        command
    }

    /// Builds `app` from `app.c`, whose `parse` takes `factor` times the steps, and records it.
    /// Then it moves all three into the folder `side`, so the next build has the same paths.
    fn record_build(&self, side: &str, factor: u32) -> [PathBuf; 3] {
        let source = fs::read_to_string(root().join("tests/tests/programs/phases.c")).unwrap();
        fs::write(
            self.path("app.c"),
            source.replace("the old parser", &format!("the {side} parser")),
        )
        .unwrap();
        let mut cc = Command::new("cc");
        cc.args([
            "-O1",
            "-g",
            "-fno-omit-frame-pointer",
            "-Wl,--build-id",
            "app.c",
            "-o",
            "app",
        ]);
        succeeds(
            cc.arg(format!("-DFACTOR={factor}"))
                .current_dir(self.0.path()),
        );
        succeeds(&mut self.run("record -g -e cpu-clock -o perf.data ./app 30 30 0"));

        fs::create_dir(self.path(side)).unwrap();
        ["perf.data", "app", "app.c"].map(|name| {
            let moved = self.path(side).join(name);
            fs::rename(self.path(name), &moved).unwrap();
            moved
        })
    }

    fn write(&self, name: &str, text: &str) -> PathBuf {
        fs::write(self.path(name), text).unwrap();
        self.path(name)
    }

    fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }
}

/// The entry of a list whose `key` is `name`. Without privileges an event's name ends in `:u`.
#[track_caller]
fn entry<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    let is_it = |entry: &&Value| entry[key].as_str().unwrap().trim_end_matches(":u") == name;
    let found = list.as_array().unwrap().iter().find(is_it);
    found.unwrap_or_else(|| panic!("no {name} in {list}"))
}

#[track_caller]
fn number(value: &Value) -> f64 {
    value
        .as_f64()
        .unwrap_or_else(|| panic!("{value} is no number"))
}

/// A command's exit status, and what it printed to standard output and to standard error.
fn outcome(command: &mut Command) -> (Option<i32>, String, String) {
    let output = command.output().unwrap();
    let [out, error] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    (output.status.code(), out, error)
}

/// What `perf stat -r 10` prints of a program that takes so many `seconds`.
fn paste(seconds: u32) -> String {
    format!(
        " Performance counter stats for './app' (10 runs):

          {seconds},000.00 msec task-clock     ( +-  1.00% )
     {seconds},000,000,000      cycles         ( +-  1.00% )
     {seconds},000,000,000      instructions   ( +-  0.10% )

            {seconds}.0000 +- 0.0100 seconds time elapsed  ( +-  1.00% )
"
    )
}
