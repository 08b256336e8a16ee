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

const RUN_TABS: &str = "[aria-label='Views of the run'] a";

/// A server with its live page open.
struct Page {
    browser: Browser,
    server: Server,
    bench: Bench,
}

impl Page {
    async fn open() -> Option<Self> {
        let browser = Browser::start().await.filter(|_| can("Whole machine"))?;
        let bench = Bench::new();
        let server = Server::start(&bench.path("data"), &[]);
        browser.open(&format!("{}#/live", server.url)).await;
        browser.choose("select[name=Every]", "100").await;
        Some(Page {
            browser,
            server,
            bench,
        })
    }

    /// Starts what the form says, and waits for its first counts.
    async fn start(&self) {
        self.browser.click("button", "Start").await;
        self.browser.find_text(".badge", "counting").await;
        self.browser.find(RUN_TABS).await;
    }

    fn collection(&self) -> Value {
        self.server.call("GET api/live", Value::Null).1["collection"].take()
    }

    /// Has the page's requests whose address ends with `end` fail, until this is called with
    /// `None`.
    async fn fail_requests(&self, end: Option<&str>) {
        let script = "window.realFetch ??= window.fetch;
            window.fetch = (request, ...rest) => arguments[0] && request.url.endsWith(arguments[0])
                ? Promise.reject(new TypeError('no network')) : realFetch(request, ...rest)";
        self.browser.run(script, vec![json!(end)]).await;
    }

    async fn has(&self, css: &str) -> bool {
        let script = "return !!document.querySelector(arguments[0])";
        self.browser.run(script, vec![css.into()]).await == true
    }

    async fn until_gone(&self, css: &str) {
        let is_gone = async || (!self.has(css).await).then_some(());
        self.browser.until(&format!("`{css}` to go"), is_gone).await;
    }
}

/// When the page is busy, the browser hands it the waiting keystrokes before it is drawn again.
#[tokio::test]
async fn a_form_sends_what_was_typed_a_moment_before_and_only_once() {
    let Some(page) = Page::open().await else {
        return;
    };
    let browser = &page.browser;
    let type_and_submit_twice = async |fields: Value| {
        let script = "let field;
            for (const [name, value] of Object.entries(arguments[0])) {
                field = Object.assign(document.querySelector(`input[name=${name}]`), {value});
                field.dispatchEvent(new InputEvent('input', {bubbles: true}));
            }
            field.form.requestSubmit();
            field.form.requestSubmit()";
        browser.run(script, vec![fields]).await;
    };

    let count_posts = "const realFetch = window.fetch;
        window.posts = 0;
        window.fetch = request => (window.posts += request.method == 'POST', realFetch(request))";
    browser.run(count_posts, vec![]).await;
    type_and_submit_twice(json!({"events": "minor-faults", "metrics": "cs_per_second"})).await;
    browser.find(RUN_TABS).await;
    assert_eq!(browser.run("return window.posts", vec![]).await, 1);
    let request = &page.collection()["request"];
    assert_eq!(request["events"], json!(["minor-faults"]));
    assert_eq!(request["metrics"], json!(["cs_per_second"]));

    browser.click("button", "Stop").await;
    browser.find_text("button", "Keep this run").await;
    type_and_submit_twice(json!({"name": "first"})).await;
    browser.find_text("h1", "first").await;
    browser.click("button", "Rename").await;
    browser.find("input[aria-label=Name]").await;
    type_and_submit_twice(json!({"name": "second"})).await;
    browser.find_text("h1", "second").await;
}

#[tokio::test]
async fn a_collection_that_was_not_kept_is_replaced_only_after_asking() {
    let Some(page) = Page::open().await else {
        return;
    };
    let browser = &page.browser;
    page.start().await;
    let serial = page.collection()["serial"].take();

    // The second click of a double click finds Start where Stop was.
    browser.click("button", "Stop").await;
    browser.find_text("button", "Keep this run").await;
    let second_click = "document.querySelector('.live button.primary')
        .dispatchEvent(new MouseEvent('click', {detail: 2, bubbles: true, cancelable: true}))";
    browser.run(second_click, vec![]).await;
    assert!(!page.has(".question").await);

    browser.click("button", "Start").await;
    browser.click(".question button", "Cancel").await;
    page.until_gone(".question").await;
    assert_eq!(page.collection()["serial"], serial);

    browser.click("button", "Start").await;
    browser.click(".question button", "Discard").await;
    browser.find_text(".badge", "counting").await;
    assert_ne!(page.collection()["serial"], serial);

    // Once it is kept there is nothing to ask, even after a reload.
    browser.find(RUN_TABS).await;
    browser.click("button", "Stop").await;
    browser.paste("input[name=name]", "second").await;
    browser.click("button", "Keep this run").await;
    browser.find_text("h1", "second").await;
    browser.click("nav a", "Live").await;
    browser.client.refresh().await.unwrap();
    browser.find(".kept a").await;
    page.start().await;
}

#[tokio::test]
async fn a_page_that_is_behind_neither_keeps_nor_replaces_another_collection() {
    let Some(page) = Page::open().await else {
        return;
    };
    let browser = &page.browser;
    page.start().await;
    browser.click("button", "Stop").await;
    browser.find_text("button", "Keep this run").await;

    page.fail_requests(Some("api/live")).await;
    browser.find_text(".error", "can't be reached").await;
    assert_eq!(page.server.call("POST api/live", json!({})).0, 200);
    assert_eq!(page.server.call("DELETE api/live", Value::Null).0, 200);
    let other = page.collection();

    browser.click("button", "Keep this run").await;
    browser.find_text(".error", "has been replaced").await;
    browser.click("button", "Start").await;
    browser.click(".question button", "Discard").await;
    browser.find_text(".error", "has not been kept").await;
    assert_eq!(page.collection(), other);
    assert!(page.server.names("").is_empty());
}

#[tokio::test]
async fn a_failed_poll_leaves_the_form_as_it_is() {
    let Some(page) = Page::open().await else {
        return;
    };
    let browser = &page.browser;
    browser.paste("input[name=events]", "minor-faults").await;
    page.fail_requests(Some("api/live")).await;
    browser.find_text(".error", "can't be reached").await;

    page.fail_requests(None).await;
    page.until_gone(".error").await;
    page.start().await;
    let request = &page.collection()["request"];
    assert_eq!(request["events"], json!(["minor-faults"]));
    assert_eq!(request["interval_ms"], 100);
}

#[tokio::test]
async fn a_recording_that_ends_leaves_the_user_on_their_page() {
    let Some(page) = Page::open().await else {
        return;
    };
    let browser = &page.browser;
    // The answer is held back until the user has left.
    let hold = "const realFetch = window.fetch, gate = new Promise(open => window.release = open);
        window.fetch = async request => {
            const response = await realFetch(request);
            if (!request.url.endsWith('api/record')) return response;
            const text = await response.text();
            await gate;
            response.text = async () => (setTimeout(() => window.answered = true), text);
            return response;
        }";
    browser.run(hold, vec![]).await;
    browser.choose("select[name='Or record']", "false").await;
    browser.choose("select[name=for]", "1").await;
    browser.click("button", "Record").await;
    browser.click("nav a", "Metrics").await;
    browser.find("[name=counts]").await;

    browser.run("release()", vec![]).await;
    let answered = async || {
        browser
            .run("return window.answered", vec![])
            .await
            .as_bool()
    };
    browser.until("the recording", answered).await;
    assert_eq!(
        browser.run("return location.hash", vec![]).await,
        "#/counts"
    );
    assert_eq!(page.server.names(""), ["all CPUs for 1 s"]);
}

#[tokio::test]
async fn the_page_says_that_the_process_has_ended() {
    let Some(page) = Page::open().await else {
        return;
    };
    let browser = &page.browser;
    let mut work = page.bench.start(["threads", "1000"]);
    let pid = work.id().to_string();
    browser.choose("select[name=Measure]", &pid).await;
    page.start().await;
    browser.click("button", "Stop").await;
    browser.find_text("button", "Keep this run").await;
    let (_, stopped) = page.server.call("GET api/live", Value::Null);
    assert_eq!(stopped["process_ended"], false);

    browser.click("button", "Start").await;
    browser.click(".question button", "Discard").await;
    browser.find_text(".badge", "counting").await;
    drop(work.stdin.take());
    work.wait().unwrap();
    let ended = format!("Process {pid} has ended");
    browser.find_text(".notice", &ended).await;
}

#[tokio::test]
async fn the_whole_machine_shows_its_load_and_no_metric_without_counts() {
    let Some(page) = Page::open().await else {
        return;
    };
    let browser = &page.browser;
    let events = browser.find("input[name=events]").await;
    let suggested = events.attr("placeholder").await.unwrap().unwrap();
    assert!(!suggested.contains("clock"), "{suggested}");

    page.start().await;
    browser.find(".chart[data-name=user_time]").await;
    browser.find_text(".notice", "show the load").await;

    browser.click("button", "Stop").await;
    browser.find_text("button", "Keep this run").await;
    browser.paste("input[name=events]", "cpu-clock,cs").await;
    browser.click("button", "Start").await;
    browser.click(".question button", "Discard").await;
    browser.find_text(".badge", "counting").await;
    browser.click(RUN_TABS, "Metrics").await;
    let metrics = browser.read(".analysis", "cs_per_second").await;
    assert!(!metrics.contains("tma_info_system_smt"), "{metrics}");
}

#[test]
fn a_collection_of_a_process_ends_with_it() {
    if !can("Your programs") {
        return;
    }
    let bench = Bench::new();
    let server = Server::start(&bench.path("data"), &[]);
    let mut work = bench.start(["threads", "1000"]);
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
