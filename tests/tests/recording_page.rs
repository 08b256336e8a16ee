//! The branch view in Chromium, from a plain static host under a sub-path.

mod recordings;

use std::fs::File;
use std::os::unix::fs::FileExt;

use pmuscope_shared::text::thousands;
use pmuscope_tests::{Browser, json, pmuscope, static_host};
use tempfile::TempDir;

const EDGES: &str = "[data-name=edges] tbody tr";

async fn open() -> Option<(Browser, TempDir)> {
    let browser = Browser::start().await?;
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    Some((browser, TempDir::new().unwrap()))
}

fn words(text: String) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[tokio::test]
async fn a_dropped_recording_shows_its_edges() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let path = folder.path().join("perf.data");
    recordings::two_programs(&path);
    browser.drop_files(".drop", &[&path]).await;
    assert_eq!(
        words(browser.read(EDGES, "0x1234").await),
        "3,000 73.2% 33.3% 12 0x1234 app 0x1200 app"
    );
    browser
        .find_text(".dropped", "both addresses are zero")
        .await;

    browser
        .find_text(".arcs path.miss-3", "taken 3,000 times")
        .await;
    browser.find_text(".arcs .extent", "212 B").await;
    browser.click(".arcs button", "+").await;
    browser.find_text(".arcs .extent", "53 B").await;

    // The name stays text, in the page and in a spreadsheet.
    browser.click("[data-name=modules] tbody tr", "<b>").await;
    browser.find_text("h2", "Hot edges of =<b>\"tool\"").await;
    browser.find_text("[data-name=edges] .foot", "1 row").await;
    browser.click("[data-name=edges] button", "Save CSV").await;
    assert!(
        String::from_utf8(browser.downloaded("edges.csv").await)
            .unwrap()
            .contains(",\"'=<b>\"\"tool\"\"\",")
    );

    browser.client.back().await.unwrap();
    browser.find_text("h2", "Hot edges of app").await;
    browser.choose("select[name=Process]", "20").await;
    assert!(
        browser
            .read(".dropped li", "outside the filter")
            .await
            .contains("1,000")
    );
    assert_eq!(
        browser
            .run("return document.activeElement.name", vec![])
            .await,
        "Process"
    );
}

#[tokio::test]
async fn records_past_4_gib_are_read_as_the_command_reads_them() {
    const FAR: u64 = 5 << 30;
    // Where the header has the data's offset, and the bits of the sections that follow the data.
    let data_start = 40;
    let features = 72;
    let Some((browser, folder)) = open().await else {
        return;
    };
    let path = folder.path().join("perf.data");
    recordings::two_programs(&path);
    let bytes = std::fs::read(&path).unwrap();
    let file = File::create(&path).unwrap();
    let start = u64::from_le_bytes(*bytes[data_start..].first_chunk().unwrap()) as usize;
    let parts = [
        (&bytes[..start], 0),
        (&FAR.to_le_bytes(), data_start as u64),
        (&[0; 32], features),
        (&bytes[start..], FAR),
    ];
    for (part, at) in parts {
        file.write_all_at(part, at).unwrap();
    }
    assert_eq!(
        json(
            pmuscope()
                .arg("branches")
                .arg(&path)
                .args(["--format", "json"])
        )["edges"][1]["count"],
        3000
    );
    browser.drop_files(".drop", &[&path]).await;
    assert!(browser.read(EDGES, "0x1234").await.starts_with("3,000"));
}

#[tokio::test]
async fn another_kind_of_file_leaves_the_page_usable() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let [notes, first, second] =
        ["notes.txt", "a.data", "b.data"].map(|name| folder.path().join(name));
    std::fs::write(&notes, "not a recording").unwrap();
    browser.drop_files(".drop", &[&notes]).await;
    browser
        .find_text(".notice.error", "notes.txt: this is not a perf.data file")
        .await;

    for path in [&first, &second].iter() {
        recordings::two_programs(path);
    }
    browser.drop_files(".drop", &[&first, &second]).await;
    assert!(browser.read(EDGES, "0x1234").await.starts_with("6,000"));
}

#[tokio::test]
async fn a_read_that_is_under_way_can_be_cancelled() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    // Links make gigabytes to read out of one small file. Only the first few are ever read.
    let paths: Vec<_> = (0..500)
        .map(|number| folder.path().join(format!("{number}.data")))
        .collect();
    recordings::random_walks(&paths[0], 100, 5 << 20);
    for link in &paths[1..] {
        std::fs::hard_link(&paths[0], link).unwrap();
    }

    // Clicks as soon as the worker has reported that it has read something.
    let cancel = "const watcher = new MutationObserver(() => {
            window.shareRead = document.querySelector('.reading progress')?.value;
            if (!(window.shareRead > 0)) return;
            watcher.disconnect();
            document.querySelector('.reading button').click();
        });
        watcher.observe(document.body, {attributes: true, childList: true, subtree: true})";
    browser.find(".drop").await;
    browser.run(cancel, vec![]).await;
    let dropped: Vec<_> = paths.iter().map(|path| path.as_path()).collect();
    browser.drop_files(".drop", &dropped).await;
    browser.find_text(".notice", "Reading was cancelled").await;
    let share = browser.run("return window.shareRead", vec![]).await;
    assert!(share.as_f64().unwrap() < 1.0, "{share}");

    // Nothing of the cancelled read is left in the next one.
    let small = folder.path().join("small.data");
    recordings::two_programs(&small);
    browser.drop_files(".drop", &[&small]).await;
    assert!(browser.read(EDGES, "0x1234").await.starts_with("3,000"));
}

#[tokio::test]
async fn reading_can_be_cancelled_and_begun_again() {
    let Some((browser, folder)) = open().await else {
        return;
    };
    let path = folder.path().join("perf.data");
    recordings::random_walks(&path, 100, 5 << 20);
    // Clicks as soon as the button is there, which is before the worker can have started.
    let cancel = "const watcher = new MutationObserver(() => {
            const button = document.querySelector('.reading button');
            if (button) { watcher.disconnect(); button.click(); }
        });
        watcher.observe(document.body, {childList: true, subtree: true})";
    browser.find(".drop").await;
    browser.run(cancel, vec![]).await;
    browser.drop_files(".drop", &[&path]).await;
    browser.click(".notice button", "Read again").await;
    let native = json(
        pmuscope()
            .arg("branches")
            .arg(&path)
            .args(["--format", "json"]),
    );
    browser
        .find_text(".facts", &thousands(native["branches"].as_u64().unwrap()))
        .await;
}
