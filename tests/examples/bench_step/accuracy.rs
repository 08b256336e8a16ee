//! The odds and the shares of conditional branches, against callgrind's exact counts.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::Command;

use pmuscope_tests::{have, pmuscope, succeeds};

use crate::workloads::{self, Workload};
use crate::{quantile, record};

/// A branch is hot if it has this share of all runs of its module's conditional branches.
const HOT: f64 = 0.002;
/// How many runs are summed for the second figure, which has less chance in it.
const RUNS: usize = 20;

#[derive(Clone, Copy, Default)]
struct Counts {
    ran: f64,
    taken: f64,
}

/// By the branch's virtual address.
type Branches = BTreeMap<u64, Counts>;

pub fn run(folder: &Path) {
    if !have("valgrind") {
        return;
    }
    // callgrind can't name the addresses of node's compiled code, and takes minutes for g++.
    for workload in workloads::all(folder)
        .iter()
        .filter(|it| !["node", "g++"].contains(&it.name))
    {
        let exact = callgrind(folder, workload);
        let mut sum = exact
            .keys()
            .map(|&address| (address, Counts::default()))
            .collect();
        for run in 1..=RUNS {
            add_recording(folder, workload, &mut sum);
            if run == 1 || run == RUNS {
                println!(
                    "{}, {run} of {RUNS} runs: {}",
                    workload.name,
                    compare(&sum, &exact)
                );
            }
        }
    }
}

/// The conditional branches that are taken at least once.
fn callgrind(folder: &Path, workload: &Workload) -> Branches {
    let output = folder.join("callgrind.out");
    let flags = "--tool=callgrind --collect-jumps=yes --dump-instr=yes --compress-pos=no --compress-strings=no";
    let mut valgrind = Command::new("valgrind");
    valgrind
        .args(flags.split(' '))
        .arg(format!("--callgrind-out-file={}", output.display()));
    succeeds(valgrind.args(&workload.words));

    let text = std::fs::read_to_string(output).expect("callgrind wrote it");
    let mut counts = Branches::new();
    let mut is_in_module = false;
    for (before, line) in text.lines().zip(text.lines().skip(1)) {
        if let Some(object) = line.strip_prefix("ob=") {
            is_in_module = object
                .rsplit('/')
                .next()
                .is_some_and(|it| it.contains(workload.module));
        }
        // After `calls=` comes the cost of the callee, and after `jcnd=TAKEN/RAN` the jump's
        // address.
        if !is_in_module || !line.starts_with("0x") || before.starts_with("calls=") {
            continue;
        }
        let fields: Vec<&str> = line.split(' ').collect();
        let number = |text: Option<&str>| text.and_then(|it| it.parse().ok()).unwrap_or(0.0);
        let counts = counts.entry(hexadecimal(&fields[0][2..])).or_default();
        counts.ran += number(fields.get(2).copied());
        counts.taken += number(
            before
                .strip_prefix("jcnd=")
                .and_then(|it| it.split('/').next()),
        );
    }
    counts.retain(|_, counts| counts.taken > 0.0);
    counts
}

fn hexadecimal(text: &str) -> u64 {
    u64::from_str_radix(text, 16).expect("an address")
}

/// Records a run. In BOLT's format, `F FIRST LAST COUNT` is code that ran straight through and
/// ended with a taken branch.
fn add_recording(folder: &Path, workload: &Workload, sum: &mut Branches) {
    let recording = folder.join("perf.data");
    record(&recording, &[], &workload.words);
    let flags = ["--module", workload.module, "--format", "bolt"];
    let profile = succeeds(pmuscope().arg("branches").arg(recording).args(flags));

    for line in profile.lines() {
        let ["F", first, last, count] = line.split(' ').collect::<Vec<_>>()[..] else {
            continue;
        };
        let last = hexadecimal(last);
        let count: f64 = count.parse().expect("a count");
        for (&address, counts) in sum.range_mut(hexadecimal(first)..=last) {
            counts.ran += count;
            counts.taken += if address == last { count } else { 0.0 };
        }
    }
}

fn compare(seen: &Branches, exact: &Branches) -> String {
    let exact_total: f64 = exact.values().map(|counts| counts.ran).sum();
    let seen_total: f64 = seen.values().map(|counts| counts.ran).sum();

    let mut errors = Vec::new();
    let mut unseen = 0;
    let mut overlap = 0.0;
    for (address, exact) in exact {
        let is_hot = exact.ran >= HOT * exact_total;
        let Some(seen) = seen.get(address).filter(|seen| seen.ran > 0.0) else {
            unseen += usize::from(is_hot);
            continue;
        };
        overlap += (seen.ran / seen_total).min(exact.ran / exact_total);
        if is_hot {
            errors.push((seen.taken / seen.ran - exact.taken / exact.ran).abs() * 100.0);
        }
    }
    assert!(
        !errors.is_empty(),
        "no branch of the recording is in callgrind's output"
    );

    format!(
        "the odds of {} of {} hot branches are within 3 points; they are off by {:.1} in the median and {:.1} at most; \
         the shares overlap by {:.0}%",
        errors.iter().filter(|&&error| error <= 3.0).count(),
        errors.len() + unseen,
        quantile(&errors, 0.5),
        quantile(&errors, 1.0),
        overlap * 100.0
    )
}
