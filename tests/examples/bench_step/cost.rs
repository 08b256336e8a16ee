//! The branches that the default rate yields, and what it costs.

use std::path::Path;

use pmuscope_tests::{best_of, have, seconds};
use serde_json::Value;

use crate::side_by_side::side_by_side;
use crate::{command, quantile, record, step, workloads};

const PAIRS: usize = 7;

/// The program's CPU seconds in user mode, by the timer's count.
fn sampled_seconds(paths: &Value) -> f64 {
    let ends = paths["ends"]
        .as_array()
        .expect("a list")
        .iter()
        .map(|end| &end["count"]);
    let missed = paths["missed"].as_object().expect("a map").values();
    let samples: f64 = ends.chain(missed).filter_map(Value::as_f64).sum();
    samples * paths["period"].as_f64().expect("nanoseconds") / 1e9
}

/// The percentage of paths that end at something that the interpreter does not know.
fn percent_unknown(paths: &Value) -> f64 {
    let ends = paths["ends"].as_array().expect("a list");
    let count = |end: &Value| end["count"].as_f64().expect("a count");
    let is_unknown = |reason: &str| reason.starts_with("unknown") || reason == "unsupported";
    let unknown = ends
        .iter()
        .filter(|end| end["reason"].as_str().is_some_and(is_unknown));
    100.0 * unknown.map(count).fold(0.0, |sum, count| sum + count)
        / ends.iter().map(count).sum::<f64>()
}

pub fn run(folder: &Path) {
    if !have("taskset") {
        return;
    }
    let recording = folder.join("perf.data");
    for workload in workloads::all(folder) {
        let mut alone = command(&workload.words);
        let stepped = step(&recording, &[], &workload.words);
        let mut more_cpu = Vec::new();
        let mut slower = Vec::new();
        let mut rates = Vec::new();
        let mut unknown = Vec::new();

        for _ in 0..PAIRS {
            let [cpu_alone, cpu_stepped] = side_by_side([&alone, &stepped]);
            more_cpu.push((cpu_stepped / cpu_alone - 1.0) * 100.0);

            let elapsed_alone = best_of(1, &mut alone).seconds;
            let mut paths = Value::Null;
            let elapsed = seconds(|| paths = record(&recording, &[], &workload.words));
            slower.push((elapsed / elapsed_alone - 1.0) * 100.0);
            rates.push(paths["branches"].as_f64().expect("a count") / sampled_seconds(&paths));
            unknown.push(percent_unknown(&paths));
        }

        let spread = |values: &[f64], digits: usize| {
            let [min, median, max] = [0.0, 0.5, 1.0].map(|share| quantile(values, share));
            format!("{median:.digits$} ({min:.digits$} to {max:.digits$})")
        };
        println!(
            "{}, in {PAIRS} pairs: {} branches a CPU second; {}% more CPU time side by side; {}% slower in turns; \
             {}% of the paths end at an unknown",
            workload.name,
            spread(&rates, 0),
            spread(&more_cpu, 1),
            spread(&slower, 0),
            spread(&unknown, 0),
        );
    }
}
