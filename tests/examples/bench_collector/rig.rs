//! A page to measure.

use std::time::{Duration, Instant};

use pmuscope_tests::Browser;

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

    /// Prints how long `steps` take, which end by waiting for their result, and the longest task of
    /// the page meanwhile.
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

/// Waits for an element that matches `css`, for longer than a test would. A message of failure ends
/// the wait too.
pub async fn wait_long(browser: &Browser, css: &str) {
    let script = "return !document.querySelector(arguments[0] + ', .notice.error')";
    let deadline = Instant::now() + Duration::from_secs(300);
    while Instant::now() < deadline && browser.run(script, vec![css.into()]).await == true {
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    browser.find(css).await;
}
