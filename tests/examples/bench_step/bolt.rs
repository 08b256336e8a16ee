//! What BOLT gains from one stepped run, beside what it gains from its own instrumentation.
//!
//! The program is SQLite, linked from the system's static library.

use std::fs;
use std::path::Path;
use std::process::Command;

use pmuscope_tests::{have, pmuscope, skipped, succeeds};

use crate::side_by_side::side_by_side;
use crate::workloads::{fixture, text};
use crate::{command, quantile, record};

const BOLT: &str = "/usr/lib/llvm-19/bin/llvm-bolt";
const OPTIMIZE: &str =
    "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold";
const ROUNDS: usize = 15;

pub fn run(folder: &Path) {
    if !have("cc") || !have("taskset") || !have(BOLT) {
        return;
    }
    let path = |name: &str| text(&folder.join(name));
    let words = |program: &str| [path(program), fixture("work.sql"), "40".into()];
    let mut link = Command::new("cc");
    link.args(["-O2", &fixture("sql.c"), "-o", &path("plain")]);
    link.args(["-Wl,--emit-relocs", "-l:libsqlite3.a", "-lm"]);
    if !link.status().expect("cc starts").success() {
        return skipped("libsqlite3-dev is not installed");
    }
    let bolt = |output: &str, flags: &[&str]| {
        succeeds(
            Command::new(BOLT)
                .args([&path("plain"), "-o", &path(output)])
                .args(flags),
        )
    };
    let optimize = |output: &str, profile: &[&str]| {
        bolt(
            output,
            &[profile, &Vec::from_iter(OPTIMIZE.split(' '))].concat(),
        );
    };

    let recording = folder.join("perf.data");
    record(&recording, &[], &words("plain"));
    let profile = succeeds(
        pmuscope()
            .arg("branches")
            .arg(recording)
            .args(["--format", "bolt"]),
    );
    fs::write(path("profile"), profile).expect("the disk has room");
    optimize("stepped", &["--pa", "-p", &path("profile")]);

    let counts = path("counts");
    bolt(
        "counting",
        &["-instrument", "-instrumentation-file", &counts],
    );
    succeeds(&mut command(&words("counting")));
    optimize("instrumented", &["-data", &counts]);
    bolt("unprofiled", &[]);

    let programs = ["plain", "unprofiled", "stepped", "instrumented"];
    let commands = programs.map(|program| command(&words(program)));
    let rounds: Vec<[f64; 4]> = (0..ROUNDS)
        .map(|_| side_by_side(commands.each_ref()))
        .collect();
    for (at, program) in programs.iter().enumerate().skip(1) {
        let ratios: Vec<f64> = rounds.iter().map(|round| round[at] / round[0]).collect();
        println!(
            "SQLite after BOLT, {program}: {:.3} of the CPU time before (quartiles {:.3} and {:.3}) in the median of {ROUNDS} rounds",
            quantile(&ratios, 0.5),
            quantile(&ratios, 0.25),
            quantile(&ratios, 0.75)
        );
    }
}
