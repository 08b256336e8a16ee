//! The run list and a run's page, in Chromium.

use std::fs;

use pmuscope_tests::{Browser, json, pmuscope, static_host, succeeds};
use tempfile::TempDir;

use crate::support::{Bench, Server, can, write_run};

#[tokio::test]
async fn a_run_that_stat_uploads_appears_and_is_drawn() {
    let Some(browser) = Browser::start().await.filter(|_| can("Your programs")) else {
        return;
    };
    let bench = Bench::new();
    let server = Server::start(&bench.path("data"), &[]);
    browser.open(&format!("{}#/runs", server.url)).await;
    browser.find_text(".notice", "No runs yet").await;
    assert!(
        !browser
            .client
            .current_url()
            .await
            .unwrap()
            .as_str()
            .contains(&server.token)
    );

    let name = "<img src=x> =faults";
    let mut stat = pmuscope();
    stat.args([
        "stat",
        "--format",
        "json",
        "-I",
        "5",
        "-e",
        "page-faults",
        "--name",
        name,
        "--upload",
        &server.url,
    ]);
    let result = json(stat.arg(&bench.work).args(["faults", "20000"]));
    let faults: f64 = result["rows"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["counts"][0]["value"].as_f64().unwrap())
        .sum();
    browser.click("[data-name=runs] a", name).await;
    browser
        .find(".chart[data-name^=page-faults] svg polyline[stroke='#020202']")
        .await;
    browser
        .find_text(
            "[data-name=totals] tr",
            &pmuscope_shared::text::number(faults),
        )
        .await;

    browser.click("button", "Rename").await;
    browser.paste("input[name=name]", "kept").await;
    browser.click("button", "Save").await;
    browser.find_text("h1", "kept").await;
    browser.click("a", "Download").await;
    let id = server.call("GET api/runs", serde_json::Value::Null).1["runs"][0]["id"]
        .as_str()
        .unwrap()
        .to_string();
    assert_eq!(
        browser
            .downloaded(&format!("kept-{}.pmurun", &id[..8]))
            .await,
        server.download(&format!("api/runs/{id}/data"))
    );
    browser.click("button", "Delete").await;
    browser.click("button", "Delete for good").await;
    browser.find_text(".notice", "No runs yet").await;
}

#[tokio::test]
async fn the_list_asks_for_the_token_filters_and_opens_a_recording() {
    let Some(browser) = Browser::start().await.filter(|_| can("Your programs")) else {
        return;
    };
    let bench = Bench::new();
    let server = Server::start(&bench.path("data"), &[]);
    write_run(&bench.path("x.pmurun"), "elsewhere", "db9", 3);
    succeeds(
        pmuscope()
            .arg("upload")
            .arg(bench.path("x.pmurun"))
            .arg(&server.url),
    );
    succeeds(
        pmuscope()
            .args([
                "record",
                "-e",
                "cpu-clock",
                "--upload",
                &server.url,
                "--",
                "./work",
                "spin",
                "100",
            ])
            .current_dir(&bench.folder),
    );

    browser.open(&format!("{}#/runs", server.base)).await;
    browser.paste("input[name=token]", &server.url).await;
    browser.click("button", "Connect").await;
    browser.find_text(".foot", "2 rows").await;
    browser.choose("select[name=Host]", "db9").await;
    browser.find_text(".foot", "1 row").await;
    browser.client.back().await.unwrap();
    browser.click("[data-name=runs] a", "./work spin 100").await;
    browser.click(".recording .tabs a", "Overview").await;
    browser.find_text(".facts", "cpu-clock").await;

    for flags in ["--label=fleet=a&b/c", "--label=fleet=a&b/c --count=1000000"] {
        succeeds(
            pmuscope()
                .args(["record", "-e", "cpu-clock", "--upload", &server.url])
                .args(flags.split(' '))
                .args(["--", "./work", "spin", "100"])
                .current_dir(&bench.folder),
        );
    }
    browser.click("nav a", "Runs").await;
    browser.choose("select[name=Label]", "fleet=a&b/c").await;
    browser.click("a", "Open these 2 recordings merged").await;
    browser.click(".recording .tabs a", "Overview").await;
    assert!(
        browser
            .read(".facts", "Recordings")
            .await
            .contains("Recordings\n2\n")
    );
    browser.find(".filters .time input[placeholder=end]").await;
}

#[tokio::test]
async fn a_dropped_run_opens_with_no_server() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let [run, other] = ["x.pmurun", "other"].map(|name| folder.path().join(name));
    write_run(&run, "dropped here", "h", 3);
    fs::write(&other, "text").unwrap();
    browser
        .open(&format!("{}#/runs", static_host().await))
        .await;
    browser.find_text(".notice", "static host").await;
    browser.drop_files(".drop", &[&other]).await;
    browser
        .find_text(".error", "other: this is not a pmuscope run")
        .await;
    browser.drop_files(".drop", &[&run]).await;

    browser.find_text("h1", "dropped here").await;
    browser.find_text("[data-name=totals] tr", "6,021").await;
    let cycles = browser.read("[data-name=totals] tr", "cycles").await;
    assert!(
        cycles.contains("~6,000") && cycles.contains("~2,000"),
        "an estimate is marked, and so is its rate: {cycles}"
    );
    browser.click("button", "Save CSV").await;
    let saved = String::from_utf8(browser.downloaded("totals.csv").await).unwrap();
    assert!(
        saved.starts_with(
            "Event,Count,Count is an estimate,Unit,Per second,Per second is an estimate,"
        ),
        "{saved}"
    );
    assert!(
        saved.contains("\npage-faults,6021,false,,2007,false,")
            && saved.contains("\ncycles,6000,true,,2000,true,")
    );
    let stretches =
        "return document.querySelectorAll('.chart[data-name=cycles] [stroke=\"#020202\"]').length";
    browser
        .until("a gap where nothing was counted", async || {
            (browser.run(stretches, vec![]).await == 2).then_some(())
        })
        .await;
    browser.choose("select[name=Scope]", "CPU1").await;
    browser
        .find_text(".chart[data-name=page-faults]", "mean 7 /s")
        .await;
    browser.click(".tabs a", "By interval").await;
    browser.click("button", "Save CSV").await;
    assert_eq!(
        browser.downloaded("intervals.csv").await,
        b"Time (s),page-faults,cycles,cycles is an estimate\n1,7,1000,true\n2,7,,\n3,7,1000,true\n"
    );
}
