//! What `record --step` costs a program, and how its odds agree with callgrind's exact counts. The program is gzip.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use pmuscope_tests::{best_of, binary, have, json, median, pmuscope, succeeds};

/// A branch must have been seen this often for its odds to be compared.
const LEAST_SEEN: u64 = 200;
const PAIRS: usize = 21;

fn main() {
    if !cfg!(target_arch = "x86_64") || !have("gzip") {
        return;
    }
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let [input, recording, exact] =
        ["input", "perf.data", "callgrind.out"].map(|name| folder.path().join(name));
    std::fs::write(
        &input,
        &std::fs::read(binary()).expect("the binary can be read")[..4 << 20],
    )
    .expect("the disk has room");
    let gzip = |copies: usize| {
        ["gzip".as_ref(), "-9c".as_ref()]
            .into_iter()
            .chain(vec![input.as_path(); copies])
            .collect::<Vec<&Path>>()
    };

    // The two take turns, and each pair meets the same noise.
    let pair = |_| {
        let alone = best_of(1, Command::new("env").args(gzip(4))).seconds;
        [
            alone,
            best_of(
                1,
                pmuscope()
                    .args(["record", "--step", "-o"])
                    .arg(&recording)
                    .args(gzip(4)),
            )
            .seconds,
        ]
    };
    let pairs: Vec<[f64; 2]> = (0..PAIRS).map(pair).collect();
    let samples = json(
        pmuscope()
            .arg("branches")
            .arg(&recording)
            .args(["--format", "json"]),
    )["samples"]
        .as_f64();
    println!(
        "record --step, gzip -9: {:.1}% slower in the median of {PAIRS} pairs, at {:.0} stacks a second",
        median(
            pairs
                .iter()
                .map(|[alone, stepped]| (stepped / alone - 1.0) * 100.0)
        ),
        samples.expect("a count") / pairs[PAIRS - 1][1]
    );

    if have("valgrind") {
        succeeds(
            pmuscope()
                .args(["record", "--step", "-F", "500", "-o"])
                .arg(&recording)
                .args(gzip(4)),
        );
        let flags = [
            "--tool=callgrind",
            "--collect-jumps=yes",
            "--dump-instr=yes",
            "--compress-pos=no",
            "--compress-strings=no",
        ];
        succeeds(
            Command::new("valgrind")
                .args(flags)
                .arg(format!("--callgrind-out-file={}", exact.display()))
                .args(gzip(1)),
        );
        compare(
            &recording,
            &conditional_jumps(&std::fs::read_to_string(exact).expect("callgrind wrote it")),
        );
    }
}

/// How often each conditional jump of gzip was taken and ran, by address. A `jcnd=TAKEN/RAN TARGET` line is followed
/// by one that starts with the jump's own address.
fn conditional_jumps(callgrind: &str) -> BTreeMap<String, (f64, f64)> {
    let (mut jumps, mut in_gzip) = (BTreeMap::<String, (f64, f64)>::new(), false);
    for (line, next) in callgrind.lines().zip(callgrind.lines().skip(1)) {
        in_gzip = line
            .strip_prefix("ob=")
            .map_or(in_gzip, |object| object.ends_with("/gzip"));
        if let Some(counts) = line.strip_prefix("jcnd=").filter(|_| in_gzip) {
            let counts: Vec<f64> = counts
                .split(['/', ' '])
                .take(2)
                .map(|count| count.parse().expect("a count"))
                .collect();
            let sums = jumps
                .entry(next.split(' ').next().unwrap_or_default().into())
                .or_default();
            *sums = (sums.0 + counts[0], sums.1 + counts[1]);
        }
    }
    jumps
}

fn compare(recording: &Path, exact: &BTreeMap<String, (f64, f64)>) {
    let tables = json(pmuscope().arg("branches").arg(recording).args([
        "--module",
        "gzip",
        "--format",
        "json",
        "--show",
        "odds,symbols",
    ]));
    let rows = |table: &str| tables[table].as_array().into_iter().flatten();
    let addresses: BTreeMap<_, _> = rows("symbols")
        .map(|row| (row["offset"].as_str(), row["address"].as_str()))
        .collect();
    // For each branch: its runs here, its runs in all, and the error of its odds in points.
    let pairs: Vec<(f64, f64, f64)> = (rows("odds"))
        .filter_map(|row| {
            let (taken, ran) = exact.get((*addresses.get(&row["branch"].as_str())?)?)?;
            Some((
                row["count"].as_f64()?,
                *ran,
                (row["taken"].as_f64()? - taken / ran).abs() * 100.0,
            ))
        })
        .collect();
    let mut errors: Vec<f64> = pairs
        .iter()
        .filter(|pair| pair.0 >= LEAST_SEEN as f64)
        .map(|pair| pair.2)
        .collect();
    errors.sort_by(f64::total_cmp);
    assert!(
        !errors.is_empty(),
        "no branch of the recording is in callgrind's output"
    );
    let (seen, ran): (f64, f64) = (
        pairs.iter().map(|pair| pair.0).sum(),
        exact.values().map(|(_, ran)| ran).sum(),
    );
    println!(
        "record --step beside callgrind: the odds of the {} branches seen {LEAST_SEEN} times or more are off by {:.1} points \
         in the median and {:.1} at most; the shares of the branches overlap by {:.0}%",
        errors.len(),
        errors[errors.len() / 2],
        errors[errors.len() - 1],
        pairs
            .iter()
            .map(|pair| (pair.0 / seen).min(pair.1 / ran))
            .sum::<f64>()
            * 100.0
    );
}
