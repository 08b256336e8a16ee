//! When the page's worker is loaded, and what becomes of the page when the worker fails.

mod recordings;

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn};
use axum::response::IntoResponse;
use pmuscope_tests::{Browser, root};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tower_http::services::ServeDir;

const EDGES: &str = "[data-name=edges] tbody tr";

/// The site, with a note of each file that is asked for.
#[derive(Default)]
struct Host {
    asked: Mutex<Vec<String>>,
    lacks_worker: AtomicBool,
}

struct Page {
    browser: Browser,
    host: Arc<Host>,
    recording: PathBuf,
    _folder: TempDir,
}

async fn open() -> Option<Page> {
    let browser = Browser::start().await?;
    let host = Arc::new(Host::default());
    let folder = TempDir::new().unwrap();
    let watched = host.clone();
    let watch = from_fn(move |request: Request, next: Next| {
        let path = request.uri().path().to_owned();
        let is_lacking =
            path.ends_with("worker_bg.wasm") && watched.lacks_worker.load(Ordering::Relaxed);
        watched.asked.lock().unwrap().push(path);
        async move {
            if is_lacking {
                StatusCode::NOT_FOUND.into_response()
            } else {
                next.run(request).await
            }
        }
    });
    let routes = axum::Router::new()
        .fallback_service(ServeDir::new(root().join("dist")))
        .layer(watch);
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/#/recording", listener.local_addr().unwrap());
    tokio::spawn(async { axum::serve(listener, routes).await });
    browser.open(&url).await;
    browser.find(".drop").await;
    let recording = folder.path().join("perf.data");
    recordings::two_programs(&recording);
    Some(Page {
        browser,
        host,
        recording,
        _folder: folder,
    })
}

/// Spoils the next message to a worker, which panics on it.
const SPOIL: &str = "const post = Worker.prototype.postMessage;
    Worker.prototype.postMessage = function () { Worker.prototype.postMessage = post; post.call(this, ['spoilt']) }";

#[tokio::test]
async fn its_code_is_fetched_only_for_a_recording() {
    let Some(Page {
        browser,
        host,
        recording,
        _folder,
    }) = open().await
    else {
        return;
    };
    let is_fetched = || {
        host.asked
            .lock()
            .unwrap()
            .iter()
            .any(|path| path.contains("worker"))
    };
    browser.click("header a", "Catalog").await;
    browser.find("tbody tr").await;
    browser.click("header a", "Profiles").await;
    browser.find(".welcome").await;
    assert!(!is_fetched(), "{:?}", host.asked);
    browser.drop_files(".drop", &[&recording]).await;
    browser.find(EDGES).await;
    assert!(is_fetched());
}

#[tokio::test]
async fn a_failed_load_is_told_and_can_be_tried_again() {
    let Some(Page {
        browser,
        host,
        recording,
        _folder,
    }) = open().await
    else {
        return;
    };
    host.lacks_worker.store(true, Ordering::Relaxed);
    browser.drop_files(".drop", &[&recording]).await;
    browser
        .find_text(".notice.error", "could not be loaded")
        .await;
    host.lacks_worker.store(false, Ordering::Relaxed);
    browser.click(".notice.error button", "Read again").await;
    browser.find_text(EDGES, "3,000").await;
}

#[tokio::test]
async fn a_panic_is_told_and_the_next_file_opens() {
    let Some(Page {
        browser,
        recording,
        _folder,
        ..
    }) = open().await
    else {
        return;
    };
    browser.run(SPOIL, vec![]).await;
    browser.drop_files(".drop", &[&recording]).await;
    browser
        .find_text(".notice.error", "a fault of its own")
        .await;
    browser.drop_files("main", &[&recording, &recording]).await;
    browser.find_text(EDGES, "6,000").await;

    // Also while it answers.
    browser.run(SPOIL, vec![]).await;
    browser.click(".recording .tabs a", "Functions").await;
    browser.click(".notice.error button", "Read again").await;
    browser
        .find_text("[data-name=functions] tbody tr", "code_0x1180")
        .await;
}
