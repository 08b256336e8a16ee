//! Counting and recording the server's own machine.

use pmuscope_shared::run::{Run, View};
use pmuscope_tests::Browser;
use serde_json::{Value, json};

use crate::support::{Bench, Server, can, eventually};

#[tokio::test]
async fn the_page_starts_stops_and_keeps_a_collection() {
    let Some(browser) = Browser::start().await.filter(|_| can("Whole machine")) else {
        return;
    };
    let bench = Bench::new();
    let server = Server::start(&bench.path("data"), &[]);
    browser.open(&format!("{}#/live", server.url)).await;
    browser.paste("input[name=events]", "cpu-clok").await;
    browser.click("button", "Start").await;
    browser.find_text(".error", "did you mean cpu-clock?").await;

    browser.paste("input[name=events]", "cpu-clock").await;
    browser.paste("input[name=metrics]", "cpus_util").await;
    browser
        .find("#metric-names option[value=CPUs_utilized]")
        .await;
    browser.paste("input[name=metrics]", "CPUs_utilized").await;
    browser.choose("select[name=Every]", "100").await;
    browser.click("button", "Start").await;
    let line = async || {
        browser
            .find(".chart[data-name=CPUs_utilized] [stroke='#020202']")
            .await
            .attr("points")
            .await
            .ok()
            .flatten()
    };
    let first = browser.until("a chart", line).await;
    browser
        .until("the chart to move", async || {
            line().await.filter(|now| *now != first)
        })
        .await;
    browser.click("button", "Stop").await;
    browser.paste("input[name=name]", "watched").await;
    browser.click("button", "Keep this run").await;
    browser.find_text("h1", "watched").await;
    browser.click(".tabs a", "Counters").await;
    browser.find_text("[data-name=totals]", "cpu-clock").await;

    browser.click("nav a", "Live").await;
    browser.choose("select[name='Or record']", "true").await;
    if cfg!(target_arch = "x86_64") {
        browser
            .find_text(".command", "pmuscope record --step --duration 5 --upload")
            .await;
    }
    browser.choose("select[name='Or record']", "false").await;
    browser.choose("select[name=for]", "1").await;
    browser.click("button", "Record").await;
    browser.find_text("h1", "all CPUs for 1 s").await;
    browser.click(".recording .tabs a", "Overview").await;
    browser.find_text(".facts", "Samples").await;
}

#[test]
fn a_collection_of_a_process_ends_with_it() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let (server, mut work) = (
        Server::start(&bench.path("data"), &[]),
        bench.start(["threads", "1000"]),
    );
    assert!(
        server.call("GET api/processes", Value::Null).1["processes"]
            .as_array()
            .unwrap()
            .contains(&json!({"pid": work.id(), "name": "work"}))
    );
    let request = json!({"events": ["page-faults"], "pid": work.id(), "interval_ms": 50});
    assert_eq!(
        server.call("POST api/live", json!({"interval_ms": 0})).0,
        400
    );
    assert_eq!(
        [(); 2].map(|()| server.call("POST api/live", request.clone()).0),
        [200, 409]
    );
    assert_eq!(
        server.call("POST api/live/keep", json!({"name": ""})).0,
        409
    );
    drop(work.stdin.take());
    work.wait().unwrap();
    let ended = || {
        Some(server.call("GET api/live", Value::Null).1["collection"].clone())
            .filter(|it| it["running"] == false)
    };
    let run = Run::parse(server.download(&format!(
        "api/live/data?serial={}",
        eventually("the end", ended)["serial"]
    )))
    .unwrap();
    let faults = run.counts(View::TOTAL).unwrap().rows[0].counts[0]
        .value()
        .unwrap();
    assert!(
        run.ending.is_some() && (3000.0..3200.0).contains(&faults),
        "{faults}"
    );
}
