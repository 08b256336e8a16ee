//! The Compare view, in Chromium.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use pmuscope_tests::{Background, Browser, json, static_host, succeeds};

use super::{Folder, paste};

const BEFORE: &str = ".side[data-side=Before]";
const AFTER: &str = ".side[data-side=After]";

async fn open(route: &str) -> Option<Browser> {
    let browser = Browser::start().await?;
    browser
        .open(&format!("{}#/{route}", static_host().await))
        .await;
    Some(browser)
}

async fn give(browser: &Browser, side: &str, files: &[PathBuf]) {
    let files = Vec::from_iter(files.iter().map(PathBuf::as_path));
    browser.drop_files(&format!("{side} .drop"), &files).await;
}

fn make_older(path: &Path) {
    let file = File::options().write(true).open(path).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600))
        .unwrap();
}

#[tokio::test]
async fn the_older_file_is_before_and_the_sides_can_be_swapped_and_removed() {
    let Some(browser) = open("compare").await else {
        return;
    };
    let folder = Folder::new();
    let new = folder.write("a-new.txt", &paste(1));
    let old = folder.write("z-old.txt", &paste(4));
    make_older(&old);
    browser.drop_files("main", &[&new, &old]).await;

    browser.find_text(BEFORE, "z-old.txt").await;
    browser
        .find_text(".headline", "75% less time (74 to 76%)")
        .await;
    let row = browser
        .read("[data-name=comparison] tbody tr", "instructions")
        .await;
    assert!(
        row.contains("4,000,000,000") && row.contains("lower"),
        "{row}"
    );
    browser.find(".interval.lower .range").await;

    browser.click("button", "Swap sides").await;
    browser.find_text(".headline", "300% slower").await;
    browser.click(&format!("{AFTER} button"), "Remove").await;
    browser.find_text("p", "Only repeats tell").await;
    browser.client.back().await.unwrap();
    browser.find_text(".headline", "300% slower").await;
}

#[tokio::test]
async fn on_the_metrics_page_a_scope_or_an_interval_is_never_held_against_a_whole_run() {
    let Some(browser) = open("counts").await else {
        return;
    };
    let folder = Folder::new();
    let lines = (1..4).flat_map(|second| {
        [0, 1].map(|cpu| {
            format!("{second}.000000000,CPU{cpu},1000.00,msec,cpu-clock,1000000000,100.00,,\n")
        })
    });
    let text = lines.collect::<String>();
    browser
        .drop_files("main", &[&folder.write("first.csv", &text)])
        .await;
    browser.find("[name=Scope]").await;
    browser
        .drop_files("main", &[&folder.write("second.csv", &text)])
        .await;
    browser.find_text(".headline", "Before: 1. first.csv").await;

    browser.choose("[name=Scope]", "CPU1").await;
    browser.run("location.hash += '&interval=2'", vec![]).await;
    browser
        .find_text(".changes .notice", "This compares the whole runs")
        .await;
    let row = browser
        .read("[data-name=comparison] tbody tr", "cpu-clock")
        .await;
    let cells = row.split_whitespace().collect::<String>();
    assert!(
        cells.starts_with("cpu-clock0%") && cells.ends_with("33stime"),
        "{row}"
    );
}

#[tokio::test]
async fn recordings_have_their_own_binaries_and_sources_and_a_process_holds_for_both() {
    let Some(browser) = open("compare").await else {
        return;
    };
    let folder = Folder::new();
    let old = folder.record_build("old", 1);
    let new = folder.record_build("new", 6);
    give(&browser, BEFORE, &old[..1]).await;
    browser.find_text(BEFORE, "perf.data").await;
    give(&browser, AFTER, &new).await;
    browser
        .find_text(".notice.warning", "its build before is missing")
        .await;

    give(&browser, BEFORE, &old[1..]).await;
    browser
        .find_text(
            "[data-name='changed functions'] tbody tr:nth-child(1)",
            "parse",
        )
        .await;
    browser
        .find_text(".hot-lines[data-side=Before]", "the old parser")
        .await;
    browser
        .find_text(".hot-lines[data-side=After]", "the new parser")
        .await;

    browser.run("location.hash += '&process=app'", vec![]).await;
    browser
        .find_text("[name=Process] option:checked", "app")
        .await;
    browser.click(".changes .tabs a", "Flame graph").await;
    browser.click(".change-flame button", "parse").await;
    browser.find_text(".zoomed", "parse in app").await;
    browser.click("button", "Save SVG").await;
    assert!(browser.downloaded("change.svg").await.starts_with(b"<?xml"));
}

#[tokio::test]
async fn stored_runs_have_an_address_and_are_offered_with_their_labels() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = Folder::new();
    let mut serve = folder.run("serve --listen 127.0.0.1:0 --data store");
    let (_server, url) = Background::start(&mut serve, |line| {
        line.starts_with("http").then(|| line.to_owned())
    });
    let ids = [("old", 2000), ("new", 3000)].map(|(build, pages)| {
        succeeds(&mut folder.run(&format!(
            "stat -q -r 3 --label build={build} -o {build} ./phases 0 0 {pages}"
        )));
        let receipt = json(&mut folder.run(&format!("upload --format json {build} {url}")));
        receipt["id"].as_str().unwrap().to_owned()
    });

    browser
        .open(&format!("{url}#/compare?after={}", ids[1]))
        .await;
    browser.find_text(AFTER, "build=new").await;
    browser
        .find_text(&format!("{BEFORE} option"), "all with build=old")
        .await;
    browser
        .choose(&format!("{BEFORE} select"), "label:build=old")
        .await;
    browser.find_text(".headline", "page-faults").await;

    browser.client.refresh().await.unwrap();
    let row = browser
        .read("[data-name=comparison] tbody tr", "page-faults")
        .await;
    assert!(row.contains("+49%") && row.contains("higher"), "{row}");
}
