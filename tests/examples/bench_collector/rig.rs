//! A server and a page to measure.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use pmuscope_tests::{Background, Browser, pmuscope};

const TOKEN: &str = "bench";

pub struct Server {
    process: Background,
    base: String,
}

impl Server {
    pub fn start(data: &Path) -> Self {
        let mut serve = pmuscope();
        serve
            .args(["serve", "--listen", "0", "--hide-token", "--data"])
            .arg(data)
            .env("PMUSCOPE_TOKEN", TOKEN);
        let (process, base) =
            Background::start(serve.stderr(Stdio::null()), |line| Some(line.to_string()));
        Server { process, base }
    }

    /// The address of a page.
    pub fn url(&self, page: &str) -> String {
        format!("{}?token={TOKEN}#/{page}", self.base)
    }

    pub fn upload(&self, file: &Path) -> Command {
        let mut command = pmuscope();
        command
            .args(["upload", "--format", "json"])
            .arg(file)
            .arg(self.url(""));
        command
    }

    /// The JSON of the runs that match `query`.
    pub fn list(&self, query: &str) -> String {
        let request = ureq::get(format!("{}api/runs?{query}", self.base))
            .header("authorization", format!("Bearer {TOKEN}"));
        request
            .call()
            .expect("an answer")
            .body_mut()
            .with_config()
            .read_to_string()
            .expect("JSON")
    }

    /// The most memory that it has had resident.
    pub fn peak(&self) -> String {
        let status =
            fs::read_to_string(format!("/proc/{}/status", self.process.id())).expect("it runs");
        let kibibytes = status.lines().find_map(|line| {
            line.strip_prefix("VmHWM:")?
                .trim_end_matches("kB")
                .trim()
                .parse::<u64>()
                .ok()
        });
        pmuscope_shared::text::bytes(kibibytes.expect("the kernel tells") << 10)
    }
}

/// A page that notes how long it is kept from answering.
pub struct Page(pub Browser);

impl Page {
    pub async fn open(url: &str) -> Option<Self> {
        let browser = Browser::start().await?;
        browser.open(url).await;
        let observe = "window.longest = 0; new PerformanceObserver(tasks => {
            for (const task of tasks.getEntries()) longest = Math.max(longest, task.duration);
        }).observe({type: 'longtask'})";
        browser.find("main").await;
        browser.run(observe, vec![]).await;
        Some(Page(browser))
    }

    /// Prints how long `steps` take, which end by waiting for their result, and the longest task of the page meanwhile.
    pub async fn time(&self, what: &str, steps: impl AsyncFnOnce(&Browser)) {
        let start = Instant::now();
        steps(&self.0).await;
        let seconds = start.elapsed().as_secs_f64();
        let take = "const done = arguments[0]; requestAnimationFrame(() => setTimeout(() => { done(longest); longest = 0 }, 100))";
        let longest = self
            .0
            .client
            .execute_async(take, vec![])
            .await
            .expect("the page answers")
            .as_f64()
            .expect("a number");
        // The browser reports no shorter ones.
        let longest = if longest == 0.0 {
            "under 50".into()
        } else {
            format!("{longest:.0}")
        };
        println!("  {what}: {seconds:.2} s; longest task {longest} ms");
    }
}

/// Waits for an element that matches `css`, for longer than a test would. A message of failure ends the wait too.
pub async fn wait_long(browser: &Browser, css: &str) {
    let script = "return !document.querySelector(arguments[0] + ', .notice.error')";
    while browser.run(script, vec![css.into()]).await == true {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    browser.find(css).await;
}
