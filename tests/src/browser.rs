//! A headless browser, through WebDriver.

use std::path::Path;
use std::time::{Duration, Instant};

use fantoccini::actions::{InputSource, MOUSE_BUTTON_LEFT, MouseActions, PointerAction};
use fantoccini::elements::Element;
use fantoccini::error::CmdError;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::Value;
use tempfile::TempDir;

use crate::{Background, drivers};

/// How long a page may take to show something. It is generous because a test never measures time.
const PATIENCE: Duration = Duration::from_secs(60);

/// Defines `atRest`, which waits until Yew has no work left.
///
/// Once Yew has worked for 16 ms, it leaves the rest to a timer without delay. A command that
/// waited for the busy page comes before that timer, and would find its effects not yet run.
const AT_REST: &str = "const atRest = async () => {
    // A timer that was set without delay fires before this one, even if it is nested.
    const tick = () => new Promise(done => window.setTimeout(done, 5));
    if (window.pauses === undefined) {
        const later = window.setTimeout;
        window.pauses = 0;
        window.setTimeout = (task, delay) => {
            if (delay !== 0) return later(task, delay);
            window.pauses += 1;
            return later(() => { window.pauses -= 1; task(); }, 0);
        };
        await tick();
    }
    // On a slow machine, a live chart may never rest.
    const deadline = performance.now() + 1000;
    while (window.pauses > 0 && performance.now() < deadline) await tick();
};";

/// A browser with one tab. Each step waits until the page is ready for it, and panics with the
/// page's text if it never is.
pub struct Browser {
    /// For steps that have no method here.
    pub client: Client,
    _driver: Background,
    folder: TempDir,
}

impl Browser {
    /// `None` if the test has to be skipped.
    pub async fn start() -> Option<Self> {
        let folder = TempDir::new().expect("a temporary folder");
        let driver = drivers::start(folder.path())?;
        let (name, options) = driver.options;
        let client = ClientBuilder::new(HttpConnector::new())
            .capabilities([(name.to_owned(), options)].into_iter().collect())
            .connect(&format!("http://127.0.0.1:{}", driver.port))
            .await;
        Some(Browser {
            client: client.expect("the browser starts"),
            _driver: driver.process,
            folder,
        })
    }

    /// Goes to `url`.
    pub async fn open(&self, url: &str) {
        self.client.goto(url).await.expect("the page loads");
    }

    /// The first element that matches `css`.
    pub async fn find(&self, css: &str) -> Element {
        self.find_text(css, "").await
    }

    /// The first element that matches `css` and holds `text`.
    pub async fn find_text(&self, css: &str, text: &str) -> Element {
        let script = "return [...document.querySelectorAll(arguments[0])]
            .findIndex(element => (element.innerText ?? element.textContent).includes(arguments[1]))";
        let attempt = async || {
            let at = self
                .try_run(script, vec![css.into(), text.into()])
                .await
                .ok()?
                .as_u64()?;
            self.client
                .find_all(Locator::Css(css))
                .await
                .ok()?
                .into_iter()
                .nth(at as usize)
        };
        self.until(&format!("`{css}` with \"{text}\""), attempt)
            .await
    }

    /// The whole text of the first element that matches `css` and holds `text`.
    pub async fn read(&self, css: &str, text: &str) -> String {
        self.until(css, async || {
            self.find_text(css, text).await.text().await.ok()
        })
        .await
    }

    /// Clicks the first element that matches `css` and holds `text`.
    pub async fn click(&self, css: &str, text: &str) {
        self.until(&format!("a click on `{css}`"), async || {
            let element = self.find_text(css, text).await;
            let holder = Locator::XPath("ancestor::tbody | ancestor::*[local-name() = 'svg']");
            if drivers::is_firefox() && element.find(holder).await.is_ok() {
                return self.point_and_click(element).await;
            }
            element.click().await.ok()
        })
        .await;
    }

    /// Firefox's driver refuses to click a row or a group of shapes, which their parts cover, or a
    /// link whose middle is cut off.
    async fn point_and_click(&self, element: Element) -> Option<()> {
        let script = "const [element] = arguments;
            element.scrollIntoView({block: 'nearest', inline: 'nearest'});
            const own = element.getBoundingClientRect();
            const right = Math.min(own.right, element.parentElement.getBoundingClientRect().right);
            return [(own.left + right) / 2, (own.top + own.bottom) / 2].map(Math.round)";
        let argument = serde_json::to_value(&element).ok()?;
        let middle = self.client.execute(script, vec![argument]).await.ok()?;

        let button = MOUSE_BUTTON_LEFT;
        let steps = MouseActions::new("mouse".into())
            .then(PointerAction::MoveTo {
                duration: None,
                x: middle[0].as_f64()?,
                y: middle[1].as_f64()?,
            })
            .then(PointerAction::Down { button })
            .then(PointerAction::Up { button });
        self.client.perform_actions(steps).await.ok()
    }

    /// Types `text`, key by key.
    pub async fn type_into(&self, css: &str, text: &str) {
        self.find(css)
            .await
            .send_keys(text)
            .await
            .expect("the element takes keys");
    }

    /// Replaces a field's text at once, as pasting does.
    pub async fn paste(&self, css: &str, text: &str) {
        // The field is found and filled in one script, since the page may replace it at any moment.
        let script = "const field = document.querySelector(arguments[0]);
            if (!field) return false;
            field.focus(); field.select(); document.execCommand('insertText', false, arguments[1]);
            return true";
        let attempt = async || {
            let is_filled = self.try_run(script, vec![css.into(), text.into()]).await;
            (is_filled.ok()? == true).then_some(())
        };
        self.until(&format!("the field `{css}`"), attempt).await;
    }

    /// Chooses `value` in a drop-down list.
    pub async fn choose(&self, css: &str, value: &str) {
        self.until(value, async || {
            let list = self.find(css).await;
            list.select_by_value(value).await.ok()?;
            // Firefox's driver takes the focus away again, as a user's choice does not.
            if drivers::is_firefox() {
                let list = serde_json::to_value(&list).ok()?;
                let _ = self
                    .client
                    .execute("arguments[0].focus()", vec![list])
                    .await;
            }
            Some(())
        })
        .await;
    }

    /// Drops files on the first element that matches `css`.
    pub async fn drop_files(&self, css: &str, files: &[&Path]) {
        self.find(css).await;
        // Only a file input can turn a path into a `File`.
        let carrier = "document.head.after(Object.assign(document.createElement('input'), {type: 'file', id: 'carrier', multiple: true}))";
        self.run(carrier, vec![]).await;
        let paths: Vec<_> = files.iter().map(|path| path.to_string_lossy()).collect();
        self.type_into("#carrier", &paths.join("\n")).await;
        let script = "const carrier = document.getElementById('carrier'), dataTransfer = new DataTransfer();
            for (const file of carrier.files) dataTransfer.items.add(file);
            carrier.remove();
            document.querySelector(arguments[0]).dispatchEvent(new DragEvent('drop', {dataTransfer, bubbles: true, cancelable: true}))";
        self.run(script, vec![css.into()]).await;
    }

    /// The content of a file that the page has saved.
    pub async fn downloaded(&self, name: &str) -> Vec<u8> {
        let read = async || {
            std::fs::read(self.folder.path().join(name))
                .ok()
                .filter(|bytes| !bytes.is_empty())
        };
        self.until(&format!("the download of {name}"), read).await
    }

    /// The bytes that have come over the network for this page. Firefox counts a cached file whole,
    /// even if the server has only confirmed it.
    pub async fn transferred(&self) -> u64 {
        let script = "return performance.getEntries().reduce((sum, entry) => sum + (entry.transferSize ?? 0), 0)";
        self.run(script, vec![])
            .await
            .as_u64()
            .expect("it is a count")
    }

    /// Has the page pause between drawing and running its effects, until it is reloaded. The steps
    /// do not wait for these pauses, so they act in them, as a user on a slow machine can.
    pub async fn delay_effects(&self) {
        let script = "const now = Date.now, later = window.setTimeout;
            let ahead = 0;
            window.Date.now = () => now() + (ahead += 17);
            window.setTimeout = (task, delay) => later(task, delay || 100)";
        self.run(script, vec![]).await;
    }

    /// Runs a script once the page is at rest, and gives what it returns.
    pub async fn run(&self, script: &str, arguments: Vec<Value>) -> Value {
        let result = self.try_run(script, arguments).await;
        result.expect("the script runs")
    }

    async fn try_run(&self, script: &str, arguments: Vec<Value>) -> Result<Value, CmdError> {
        let script = format!("{AT_REST} return atRest().then(() => {{ {script}\n}})");
        self.client.execute(&script, arguments).await
    }

    /// Repeats `attempt` until it gives something.
    pub async fn until<T>(&self, what: &str, attempt: impl AsyncFn() -> Option<T>) -> T {
        let deadline = Instant::now() + PATIENCE;
        while Instant::now() < deadline {
            if let Some(found) = attempt().await {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(30)).await;
        }
        let page = self.run("return document.body.innerText", vec![]).await;
        panic!(
            "gave up waiting for {what}. The page says:\n{}",
            page.as_str().unwrap_or_default()
        );
    }
}
