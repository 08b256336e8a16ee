//! A run of 256 CPUs, from its upload to every view of the dashboard.

use std::fs::File;
use std::io::BufWriter;
use std::path::Path;

use pmuscope_shared::run::{Column, Ending, Header, Host, Interval, Reading, Scope, Writer};
use pmuscope_shared::text::{bytes, thousands};
use pmuscope_tests::{json, seconds};

use crate::rig::{Page, wait_long};
use crate::server::Server;

const SECOND: u64 = 1_000_000_000;
/// Sapphire Rapids' first level of top-down and a few more, with their millions a second on one
/// CPU.
const EVENTS: [(&str, u64); 10] = [
    ("TOPDOWN.SLOTS", 12_000),
    ("topdown-retiring", 3000),
    ("topdown-bad-spec", 1000),
    ("topdown-fe-bound", 2000),
    ("topdown-be-bound", 6000),
    ("INT_MISC.UOP_DROPPING", 10),
    ("CPU_CLK_UNHALTED.THREAD", 2000),
    ("INST_RETIRED.ANY", 2600),
    ("BR_INST_RETIRED.ALL_BRANCHES", 500),
    ("BR_MISP_RETIRED.ALL_BRANCHES", 5),
];

/// Every event runs half of the time, which gives the largest cells.
pub fn write(path: &Path, name: &str, cpus: u64, intervals: u64) {
    let header = Header {
        name: Some(name.into()),
        host: Host {
            cpu_id: "GenuineIntel-6-8F-8".into(),
            ..Host::default()
        },
        interval_ms: Some(1000),
        columns: EVENTS
            .map(|(name, _)| Column {
                name: name.into(),
                group: Some(0),
                sources: 1,
                ..Column::default()
            })
            .into(),
        scopes: (0..cpus)
            .map(|cpu| Scope {
                name: Some(format!("CPU{cpu}")),
                cpus: Some(1),
            })
            .collect(),
        ..Header::default()
    };
    let write = || {
        let mut writer = Writer::new(BufWriter::new(File::create(path)?), &header)?;
        for second in 1..=intervals {
            let cells = |cpu| {
                EVENTS.map(|(_, millions)| {
                    Reading::new(
                        millions * (400_000 + second % 97 * 1000 + cpu),
                        SECOND + cpu,
                        SECOND / 2,
                    )
                })
            };
            writer.interval(&Interval {
                end: second * SECOND,
                cells: (0..cpus).flat_map(cells).map(Some).collect(),
            })?;
        }
        writer.finish(&Ending::default())
    };
    write().expect("a temporary file");
}

pub async fn measure(intervals: u64) {
    let folder = tempfile::TempDir::new().expect("a temporary folder");
    let path = folder.path().join("run");
    let server = Server::start(&folder.path().join("data"));
    write(&path, "large", 256, intervals);
    let size = bytes(path.metadata().expect("it was written").len());
    let count = thousands(intervals);
    println!("a run of 256 CPUs by {count} intervals by 10 multiplexed events, {size}:");
    let uploaded = seconds(|| drop(json(&mut server.upload(&path))));
    println!(
        "  upload: {uploaded:.2} s; the server's peak is {}",
        server.peak()
    );

    let Some(page) = Page::open(&server.url("runs")).await else {
        return;
    };
    page.0.find("[data-name=runs] a").await;
    page.time("from the list to its charts", async |browser| {
        browser.click("[data-name=runs] a", "large").await;
        wait_long(browser, ".chart svg").await;
    })
    .await;
    let views = [
        ("Metrics", ".over-time svg"),
        ("By scope", "[data-name=scopes] td"),
        ("By interval", "[data-name=intervals] td"),
    ];
    for (tab, css) in views {
        page.time(tab, async |browser| {
            browser.click("main .tabs a", tab).await;
            browser.find(css).await;
        })
        .await;
    }
    page.time("the last CPU alone", async |browser| {
        let summed = browser.read("[data-name=intervals] tbody tr", "").await;
        browser.choose("select[name=Scope]", "CPU255").await;
        browser
            .until("its counts", async || {
                (browser.read("[data-name=intervals] tbody tr", "").await != summed).then_some(())
            })
            .await;
    })
    .await;
    page.time("saving that table", async |browser| {
        browser.click("button", "Save CSV").await;
        assert_eq!(
            browser
                .downloaded("intervals.csv")
                .await
                .iter()
                .filter(|&&byte| byte == b'\n')
                .count() as u64,
            intervals + 1
        );
    })
    .await;
}
