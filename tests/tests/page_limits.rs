//! Files that are too large for the page are refused unread, and the page goes on.

mod recordings;

use std::fs;
use std::path::{Path, PathBuf};

use pmuscope_tests::{Background, Browser, pmuscope, root, static_host};
use serde_json::json;
use tempfile::TempDir;

/// A file that starts with `start` and is a byte past `limit`. The rest is a hole, which takes no
/// room.
fn past(limit: u64, start: &[u8], path: PathBuf) -> PathBuf {
    fs::write(&path, start).unwrap();
    fs::File::options()
        .write(true)
        .open(&path)
        .unwrap()
        .set_len(limit + 1)
        .unwrap();
    path
}

#[tokio::test]
async fn counts_sheets_and_runs() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let site = static_host().await;
    let counts = root().join("static/sample-counts.txt");
    let sheet = root().join("shared/src/metric/sheet/made-up.csv");
    let run = folder.path().join("small.pmurun");
    fs::write(
        &run,
        b"PMUSCRUN\x01\0\0\0H\x1e\0\0\0{\"scopes\":[{}],\"columns\":[{}]}",
    )
    .unwrap();
    let pages = [
        (
            "counts",
            &counts,
            64 << 20,
            "the page's limit of 64 MiB",
            "[name=CPU]",
        ),
        (
            "sheet",
            &sheet,
            8 << 20,
            "the page's limit of 8 MiB",
            "[name=CPU]",
        ),
        ("runs", &run, 2 << 30, "2 GiB", ".facts"),
    ];
    for (page, small, limit, refusal, shown) in pages {
        let large = past(limit, &fs::read(small).unwrap(), folder.path().join(page));
        browser.open("about:blank").await;
        browser.open(&format!("{site}#/{page}")).await;
        browser.drop_files(".drop", &[&large]).await;
        browser.find_text(".notice.error", refusal).await;
        browser.drop_files(".drop", &[small]).await;
        browser.find(shown).await;
    }
}

#[tokio::test]
async fn binaries_and_source() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let folder = TempDir::new().unwrap();
    let recording = folder.path().join("perf.data");
    recordings::two_programs(&recording);
    let binary = past(3 << 29, b"\x7fELF", folder.path().join("app"));
    let source = past(
        4 << 20,
        "int x;\n".repeat(1000).as_bytes(),
        folder.path().join("app.c"),
    );
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    browser
        .drop_files(".drop", &[&recording, &binary, &source])
        .await;
    browser
        .find_text(
            ".notice.warning",
            "app is not used: the page takes binaries of up to 1.50 GiB",
        )
        .await;
    browser
        .find_text(".notice.warning", "source text of at most 4 MiB")
        .await;
    browser
        .find_text("[data-name=edges] tbody tr", "3,000")
        .await;
}

/// Lists a run in a store. It has no data, so a page that fetched it would fail in another way.
fn list(data: &Path, number: u64, kind: &str, bytes: u64) -> String {
    let id = format!("{number:024x}");
    let folder = data.join("runs").join(&id);
    fs::create_dir_all(&folder).unwrap();
    fs::write(
        folder.join("entry.json"),
        json!({"version": 1, "name": "x", "kind": kind, "bytes": bytes}).to_string(),
    )
    .unwrap();
    id
}

#[tokio::test]
async fn stored_runs() {
    let Some(browser) = Browser::start().await else {
        return;
    };
    let data = TempDir::new().unwrap();
    let large = list(data.path(), 0, "counts", (2 << 30) + 1);
    for number in 1..=10_001 {
        drop(list(data.path(), number, "recording", 1));
    }
    let mut serve = pmuscope();
    serve
        .args(["serve", "--listen", "0", "--data"])
        .arg(data.path());
    let (_server, url) = Background::start(&mut serve, |line| Some(line.to_owned()));
    browser.open(&format!("{url}#/runs/{large}")).await;
    browser.find_text(".notice.error", "2 GiB").await;
    browser.find_text("button", "Delete").await;
    browser.click("nav a", "Runs").await;
    browser.click("a", "10,001 recordings merged").await;
    browser
        .find_text(".notice.error", "The page merges up to 10,000 recordings")
        .await;
}
