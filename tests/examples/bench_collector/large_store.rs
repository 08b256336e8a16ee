//! A store of many runs, and many uploads at once.

use std::fs;
use std::io;
use std::path::Path;
use std::process::Stdio;
use std::time::Instant;

use pmuscope_shared::text::{bytes, counted, thousands};
use pmuscope_tests::{pmuscope, seconds, succeeds};
use serde_json::json;

use crate::large_run;
use crate::rig::{Page, wait_long};
use crate::server::Server;

/// Lays out `runs` runs, each with a label of its own. The first `recordings` are links to one
/// short recording.
fn fill(data: &Path, runs: u64, recordings: u64) -> io::Result<()> {
    let recording = data.join("perf.data");
    succeeds(
        pmuscope()
            .args(["record", "-e", "cpu-clock:u", "-F", "20000", "-o"])
            .arg(&recording)
            .args(["ls", "/"]),
    );
    for number in 0..runs {
        let folder = data.join(format!("runs/{number:024x}"));
        let entry = json!({
            "version": 1, "name": format!("run {number}"), "received_ms": 1_790_000_000_000 + number,
            "kind": if number < recordings { "recording" } else { "counts" },
            "host": {"hostname": format!("host{}", number % 500), "cpu": "Intel(R) Xeon(R) Platinum 8480+", "kernel": "6.8.0"},
            "labels": {"env": "prod", "build": number.to_string()},
        });
        fs::create_dir_all(&folder)?;
        fs::write(folder.join("entry.json"), entry.to_string())?;
        if number < recordings {
            fs::hard_link(&recording, folder.join("data"))?;
        }
    }
    Ok(())
}

pub async fn measure(runs: u64, recordings: u64) {
    let data = tempfile::TempDir::new().expect("a temporary folder");
    fill(data.path(), runs, recordings).expect("temporary files");
    let start = Instant::now();
    let server = Server::start(data.path());
    let started = start.elapsed().as_secs_f64();
    let [listed, found] = ["", "q=run+9999"]
        .map(|query| seconds(|| assert!(server.list(query).contains("run 9999"))));
    println!("{} stored runs:", thousands(runs));
    println!(
        "  the server starts in {started:.2} s, lists them in {listed:.3} s and searches in {found:.3} s; its peak is {}",
        server.peak()
    );

    let Some(page) = Page::open(&server.url("")).await else {
        return;
    };
    page.time("the list", async |browser| {
        browser.click("nav a", "Runs").await;
        browser
            .find_text(".foot", &counted(runs as usize, "row"))
            .await;
    })
    .await;
    page.time("typing a search of 15 keys", async |browser| {
        browser
            .type_into("input[type=search]", "prod build=9999")
            .await;
        browser
            .find_text(".foot", if runs > 10_000 { "11 rows" } else { "1 row" })
            .await;
    })
    .await;
    page.0.click("nav a", "Runs").await;
    let size = bytes(
        data.path()
            .join("perf.data")
            .metadata()
            .expect("it was recorded")
            .len(),
    );
    page.time(
        &format!(
            "merging {} of {size}",
            counted(recordings as usize, "recording")
        ),
        async |browser| {
            browser.click("a", "merged").await;
            wait_long(browser, ".recording .tabs").await;
            browser.click(".recording .tabs a", "Overview").await;
            browser.find_text(".facts", &thousands(recordings)).await;
        },
    )
    .await;
}

pub fn uploads_at_once(count: u64) {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let server = Server::start(&folder.path().join("data"));
    let path = |number: u64| folder.path().join(number.to_string());
    for number in 0..count {
        large_run::write(&path(number), &format!("upload {number}"), 16, 600);
    }
    let taken = seconds(|| {
        let start = |number| {
            server
                .upload(&path(number))
                .stdout(Stdio::null())
                .spawn()
                .expect("it starts")
        };
        for mut upload in (0..count).map(start).collect::<Vec<_>>() {
            assert!(upload.wait().expect("it ends").success());
        }
    });
    let kept = server.list("").matches("\"upload ").count();
    let size = bytes(path(0).metadata().expect("it was written").len());
    println!(
        "{count} uploads of {size} at once: {kept} are stored in {taken:.2} s; the server's peak is {}",
        server.peak()
    );
}
