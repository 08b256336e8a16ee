//! The page's side.

use std::fs;
use std::path::Path;

use pmuscope_tests::{Browser, static_host};

use crate::recordings;

/// Gives the seconds from the drop to the first edge, and the longest time for which the page could
/// not have reacted.
const WATCH: &str = "window.timing = new Promise(done => addEventListener('drop', () => {
        let start = performance.now(), last = start, pause = 0;
        const timer = setInterval(() => {
            const now = performance.now();
            [pause, last] = [Math.max(pause, now - last), now];
            if (document.querySelector('[data-name=edges]')) { clearInterval(timer); done([(now - start) / 1000, pause]); }
        }, 10);
    }, true))";

/// Of one opening of a recording.
pub struct Opening {
    pub seconds: f64,
    pub longest_pause: f64,
    /// The most that any of the browser's renderers, where the worker lives, had resident.
    pub mebibytes: u64,
    /// The page's text.
    pub text: String,
}

/// The fastest of `runs` openings.
pub async fn open(path: &Path, runs: usize) -> Option<Opening> {
    let browser = Browser::start().await?;
    let mut openings = Vec::new();
    let patience = fantoccini::wd::TimeoutConfiguration::new(
        Some(std::time::Duration::from_secs(600)),
        None,
        None,
    );
    browser.client.update_timeouts(patience).await.ok()?;
    for _ in 0..runs {
        browser
            .open(&format!("{}#/recording", static_host().await))
            .await;
        browser.run(WATCH, vec![]).await;
        browser.drop_files(".drop", &[path]).await;
        let (seconds, longest_pause) =
            serde_json::from_value(browser.run("return timing", vec![]).await).ok()?;
        let mebibytes = renderers_peak(std::process::id());
        let text = browser.read("main", "").await;
        openings.push(Opening {
            seconds,
            longest_pause,
            mebibytes,
            text,
        });
    }
    openings
        .into_iter()
        .min_by(|a, b| a.seconds.total_cmp(&b.seconds))
}

/// Among a process and all that it has started.
fn renderers_peak(pid: u32) -> u64 {
    let read = |file: &str| fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap_or_default();
    let status = if read("cmdline").contains("--type=renderer") {
        read("status")
    } else {
        String::new()
    };
    let own = status.lines().find_map(|line| {
        line.strip_prefix("VmHWM:")?
            .split_whitespace()
            .next()?
            .parse::<u64>()
            .ok()
    });
    let threads = fs::read_dir(format!("/proc/{pid}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    children
        .split_whitespace()
        .flat_map(str::parse)
        .map(renderers_peak)
        .fold(own.unwrap_or(0) >> 10, u64::max)
}

/// From the click on the tab to the frame that shows a function of at least 500 blocks.
pub async fn large_graph(path: &Path) -> Option<()> {
    const CLICK: &str = "const start = performance.now();
        [...document.querySelectorAll('.recording .tabs a')].find(tab => tab.innerText == 'Graph').click();
        return new Promise(done => (function look() {
            const blocks = document.querySelectorAll('.canvas .block:not(.cold)').length;
            requestAnimationFrame(blocks ? () => setTimeout(() => done([blocks, performance.now() - start])) : look);
        })())";
    let mut recording = recordings::Recording::create(path);
    recording.run(1, "/opt/interpreter");
    // Each block can skip the next, or go a little or a long way back.
    for block in 0..550_u64 {
        let from = block * 24 + 22;
        for target in [
            block + 2,
            block.saturating_sub(if block % 25 == 0 { 200 } else { block % 7 }),
        ] {
            recording.sample(
                1,
                &[
                    recordings::jump(from, target * 24),
                    recordings::jump(0, block.saturating_sub(1) * 24),
                ],
            );
        }
    }
    recording.finish();
    let browser = Browser::start().await?;
    browser
        .open(&format!("{}#/recording", static_host().await))
        .await;
    browser.drop_files(".drop", &[path]).await;
    browser.find(".arcs").await;
    let (blocks, milliseconds): (u64, f64) =
        serde_json::from_value(browser.run(CLICK, vec![]).await).ok()?;
    println!("a graph of {blocks} hot blocks in Chromium: {milliseconds:.0} ms");
    Some(())
}
