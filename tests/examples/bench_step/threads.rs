//! How often another thread's stores make a predicted path differ from the real one.

use std::path::Path;
use std::process::Command;

use pmuscope_tests::{have, succeeds};

use crate::step;
use crate::workloads::{fixture, text};

/// The bits of a round's number in `contended.c`.
const BITS: usize = 23;

pub fn run(folder: &Path) {
    if !have("cc") || !have("perf") {
        return;
    }
    let [program, log, recording] = ["contended", "log", "perf.data"].map(|name| folder.join(name));
    succeeds(
        Command::new("cc")
            .args(["-O2", "-pthread", &fixture("contended.c"), "-o"])
            .arg(&program),
    );

    for entries in [1 << 24, 1 << 16, 1 << 8] {
        let words = [text(&program), entries.to_string(), text(&log)];
        let output = step(&recording, &["-F", "500"], &words)
            .output()
            .expect("it starts");
        let printed = String::from_utf8_lossy(&output.stderr);
        let marks = printed
            .lines()
            .find(|line| line.starts_with("0x"))
            .expect("the program ran");
        let marks: Vec<&str> = marks.split(' ').collect();
        let real = std::fs::read(&log).expect("the program wrote it");

        let stacks = succeeds(
            Command::new("perf")
                .args(["script", "-F", "brstack", "-i"])
                .arg(&recording),
        );
        let paths: Vec<Vec<bool>> = stacks
            .lines()
            .map(|stack| verdicts(stack, &marks, &real))
            .filter(|path| !path.is_empty())
            .collect();
        let wrong_paths = paths.iter().filter(|path| path.contains(&false)).count();
        let rounds = paths.concat();
        println!(
            "two threads on a table of {entries} bytes: {wrong_paths} of {} paths differ from the real one, \
             in {} of the {} branches that depend on the table",
            paths.len(),
            rounds.iter().filter(|&&is_right| !is_right).count(),
            rounds.len()
        );
    }
}

/// For each whole round in a stack, whether its outcome is the real one.
fn verdicts(stack: &str, marks: &[&str], real: &[u8]) -> Vec<bool> {
    let targets = stack
        .split_whitespace()
        .rev()
        .filter_map(|entry| entry.split('/').nth(1));
    let calls: Vec<usize> = targets
        .filter_map(|target| marks.iter().position(|&mark| mark == target))
        .collect();

    let rounds = calls
        .split_inclusive(|&mark| mark >= 2)
        .filter(|round| round.len() == BITS + 1);
    let verdict = |round: &[usize]| {
        let number = round[..BITS]
            .iter()
            .fold(0, |number, bit| number << 1 | bit);
        usize::from(real[number]) == round[BITS] - 2
    };
    rounds.map(verdict).collect()
}
