//! The first level of the top-down tree, on a loop for each of its nodes.

use std::time::Duration;

use pmuscope_shared::counters::{Row, Selection};
use pmuscope_shared::metric::{Analysis, MetricId};

use super::{Outcome, Outcomes};
use crate::doctor::loops::Loop;
use crate::doctor::rig::{Obstacle, Rig};

/// Long enough for events that are multiplexed.
const TIME: Duration = Duration::from_millis(300);
/// How many points the level's sum may be from 100%.
const SUM_TOLERANCE: f64 = 5.0;
/// The least share of bad speculation on a loop of mispredicts, in percent.
const LEAST_BAD_SPECULATION: f64 = 15.0;

/// Each loop, a word in the name of the node that it should blame, and that node for people.
const BLAMED: [(Loop, &str, &str); 4] = [
    (Loop::Arithmetic, "retir", "retiring"),
    (Loop::CoinToss, "spec", "bad speculation"),
    (Loop::PointerChase, "backend", "back-end bound"),
    (Loop::Jumps, "frontend", "front-end bound"),
];

/// The name and percentage of each node of the first level.
type Level = Vec<(String, f64)>;

pub fn check(rig: &Rig) -> Outcomes {
    check_each_loop(rig)
        .unwrap_or_else(|reason| vec![("top-down".into(), Outcome::skipped(reason))])
}

fn check_each_loop(rig: &Rig) -> Result<Outcomes, Obstacle> {
    let tables = rig.machine.tables(rig.catalog);
    if tables
        .encoder(&rig.machine.sys)
        .is_of_another_model(rig.pmu)
    {
        return Err("metrics are computed only for CPU 0's core type".into());
    }
    let mut counting = rig.select(&Selection {
        topdown: Some(1),
        no_thresholds: true,
        ..Selection::default()
    })?;
    let analysis = counting.formulas.analysis.clone();
    let roots = roots(&analysis, rig.pmu)?;

    let mut outcomes = Vec::new();
    for (known, word, node) in BLAMED {
        let row = rig.measure(&mut counting, known, TIME)?.row;
        let level = level(&analysis, &roots, &row).ok_or_else(|| {
            let notes = counting.header.notes.iter();
            let mut refusals = notes.filter(|note| note.starts_with("can't count"));
            let unknown = "the value of a node is unknown: `pmuscope stat --topdown` tells why";
            refusals.next().map_or(unknown, String::as_str).to_string()
        })?;
        let name = known.name();
        outcomes.push((format!("top-down's sum, on {name}"), judge_sum(&level)));
        outcomes.push((
            format!("top-down's blame, on {name}"),
            judge_blame(&level, word, node),
        ));
    }
    Ok(outcomes)
}

/// The metrics of the first level of this PMU's tree.
fn roots(analysis: &Analysis, pmu: &str) -> Result<Vec<MetricId>, Obstacle> {
    let mut trees = analysis.graph().trees().iter();
    let tree = trees.find(|tree| tree.pmu == pmu || tree.pmu == "cpu");
    match tree.filter(|tree| tree.stand_in.is_none()) {
        Some(tree) => Ok(tree
            .children(None)
            .map(|at| tree.nodes[at].metric)
            .collect()),
        None => Err("the catalog has no top-down tree for this core type".into()),
    }
}

fn level(analysis: &Analysis, roots: &[MetricId], row: &Row) -> Option<Level> {
    let values = analysis.evaluate(row);
    let node = |&id: &MetricId| {
        let report = analysis.report(id, row, &values);
        let is_percent = report.unit.contains('%') || report.unit.contains("percent");
        let percent = report.value? * if is_percent { 1.0 } else { 100.0 };
        Some((report.name.to_lowercase(), percent))
    };
    roots.iter().map(node).collect()
}

fn judge_sum(level: &Level) -> Outcome {
    let sum: f64 = level.iter().map(|(_, percent)| percent).sum();
    // Intel defines one node as what the others leave, so the sum alone proves little there.
    let all_are_shares = level.iter().all(|(_, percent)| *percent >= -SUM_TOLERANCE);
    Outcome::judged(
        (sum - 100.0).abs() <= SUM_TOLERANCE && all_are_shares,
        format!("100% (±{SUM_TOLERANCE}), with no node below 0"),
        format!("{sum:.1}%: {}", describe(level)),
    )
}

fn judge_blame(level: &Level, word: &str, node: &str) -> Outcome {
    let mut ranked = level.clone();
    ranked.sort_by(|(_, a), (_, b)| b.total_cmp(a));
    let is_at = |rank: usize, word: &str| ranked.get(rank).is_some_and(|(it, _)| it.contains(word));
    // AMD and Arm charge the refill after a mispredict to the front end.
    let follows_refill = word == "spec"
        && is_at(0, "frontend")
        && is_at(1, word)
        && ranked[1].1 >= LEAST_BAD_SPECULATION;
    let is_right = is_at(0, word) || follows_refill;
    ranked.truncate(2);
    Outcome::judged(is_right, format!("mostly {node}"), describe(&ranked))
}

fn describe(nodes: &[(String, f64)]) -> String {
    let node = |(name, percent): &(String, f64)| {
        format!("{} {percent:.1}%", name.trim_start_matches("tma_"))
    };
    nodes.iter().map(node).collect::<Vec<_>>().join(", ")
}
