//! The catalog and the metric engine beside perf, and what the catalog's page costs.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::fs;
use std::process::Command;

use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::metric::{Facts, Graph};
use pmuscope_tests::{Background, Browser, Cost, best_of, have, median, pmuscope, root, seconds};

#[tokio::main(flavor = "current_thread")]
async fn main() {
    if have("perf") {
        let list = |command: &mut Command| best_of(15, command.arg("list"));
        beside(
            "list, this machine's CPU",
            list(&mut pmuscope()),
            "perf list",
            list(&mut Command::new("perf")),
        );
        let theirs = best_of(
            2,
            Command::new("perf").args(["test", "Parsing of PMU event table metrics"]),
        );
        beside(
            "catalog check",
            best_of(9, pmuscope().args(["catalog", "check"])),
            "perf's test of its tables",
            theirs,
        );
    }
    many_intervals();
    page().await;
}

fn beside(what: &str, ours: Cost, peer: &str, theirs: Cost) {
    let [own, other] = [ours, theirs].map(|it| format!("{:.1} ms", it.seconds * 1e3));
    println!(
        "{what}: {own}; {peer}: {other}; {:.1} times as fast",
        theirs.seconds / ours.seconds
    );
}

/// perf cannot evaluate saved counts, so the peer is a tool that only splits the same text into
/// fields.
fn many_intervals() {
    const INTERVALS: u64 = 10_000;
    let catalog =
        Catalog::open(fs::read(root().join("dist/pmuscope.catalog")).expect("it is built"))
            .expect("it is sound");
    let graph =
        Graph::of_model(&catalog, catalog.model("sapphirerapids").ok()).expect("it is sound");
    let metrics: Vec<_> = graph.metrics().collect();
    let events: BTreeSet<String> = graph
        .needs(&metrics, &Facts::NONE)
        .into_iter()
        .flat_map(|needs| needs.events)
        .collect();
    let mut text = String::new();
    for interval in 1..=INTERVALS {
        for (at, event) in (1..).zip(&events) {
            let count = 1_000_000 + (interval * 7919 + at * 104_729) * 2_654_435_761 % 900_000_000;
            writeln!(
                text,
                "{interval}.000000000,{count},,{event},1000000000,100.00,,"
            )
            .expect("it is in memory");
        }
    }
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    fs::write(&file, &text).expect("there is room");

    let mut counts = pmuscope_shared::perfstat::parse(&text)
        .expect("it is sound")
        .remove(0)
        .counts;
    let constants = [
        "smt_on",
        "core_wide",
        "has_pmem",
        "num_cores",
        "num_packages",
        "num_dies",
        "num_cpus_online",
        "source_count",
        "system_tsc_freq",
    ];
    counts
        .constants
        .extend(constants.map(|name| (name.into(), 1.0)));
    let analysis = pmuscope_shared::metric::Analysis::new(graph.into(), &counts);
    let known = |row| {
        let values = analysis.evaluate(row);
        metrics
            .iter()
            .filter(|&&id| analysis.value(id, &values).value.is_some())
            .count()
    };
    let mut values = 0;
    let took = seconds(|| values = counts.rows.iter().map(known).sum::<usize>());
    println!(
        "{} metrics over {INTERVALS} intervals, {values} known values: {took:.2} s in the engine",
        metrics.len()
    );

    let size = text.len() >> 20;
    let theirs = best_of(
        2,
        Command::new("awk")
            .args(["-F,", "{ sum[$4] += $2 }"])
            .arg(file.path()),
    );
    for (output, flag) in [
        ("its total", "--total"),
        ("JSON for each interval", "--format=json"),
    ] {
        let mut eval = pmuscope();
        eval.arg("eval")
            .arg(file.path())
            .args(["--cpu", "sapphirerapids", flag]);
        eval.args(
            constants
                .iter()
                .flat_map(|name| ["--set".into(), format!("{name}=1")]),
        );
        beside(
            &format!("eval of the same, from {size} MiB of text to {output}"),
            best_of(2, &mut eval),
            "awk summing it",
            theirs,
        );
    }
}

/// Types into the search of all CPUs, and gives the milliseconds of each answer, layout included.
const TYPE: &str = "return (async () => {
    const field = document.querySelector('[name=search]');
    const times = [];
    for (const text of ['e', 'es', 'l2 miss demand', 'r20c4', 'unc_cha_tor_inserts.ia'])
        for (let length = 0; length <= text.length; length++) {
            const start = performance.now();
            field.value = text.slice(0, length);
            field.dispatchEvent(new Event('input', {bubbles: true}));
            await new Promise(done => setTimeout(done));
            document.body.offsetHeight;
            times.push(performance.now() - start);
        }
    return times;
})()";

async fn page() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let data = tempfile::TempDir::new().expect("a temporary folder");
    let (_server, url) = Background::start(
        pmuscope()
            .args(["serve", "--listen", "0", "--data"])
            .arg(data.path()),
        |line| Some(line.to_owned()),
    );
    let mut visits: Vec<Vec<f64>> = Vec::new();
    for visit in 1..=5 {
        browser.open("about:blank").await;
        browser
            .open(&format!(
                "{}#/catalog",
                url.split('?').next().unwrap_or(&url)
            ))
            .await;
        browser.find("tbody a").await;
        if visit <= 2 {
            println!(
                "catalog page, visit {visit}: {} bytes transferred",
                browser.transferred().await
            );
        }
        visits.push(
            serde_json::from_value(browser.run(TYPE, vec![]).await).expect("they are numbers"),
        );
    }
    let medians = (0..visits[0].len()).map(|key| median(visits.iter().map(|times| times[key])));
    println!(
        "slowest keystroke in the search of all CPUs, by its median over the visits: {:.0} ms; slowest of all: {:.0} ms",
        medians.fold(0.0, f64::max),
        visits.concat().into_iter().fold(0.0, f64::max)
    );
}
