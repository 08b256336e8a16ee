//! Agents, object stores, retention, and questions over many runs.

mod agent;
mod bucket;
mod faults;
#[path = "../programs/mod.rs"]
mod programs;
mod questions;
#[path = "../recordings/mod.rs"]
mod recordings;
mod retention;
mod service;
#[allow(dead_code, reason = "the tests of the collector use the rest")]
#[path = "../collect/support.rs"]
mod support;
mod trends;

use std::path::Path;
use std::process::Command;

use pmuscope_tests::{Seaweed, json, pmuscope};
use serde_json::Value;

use crate::support::{Server, upload, write_run};

/// pmuscope with these words, which have no spaces in them, against `server`. Its caches are in
/// `home`.
fn ask(server: &Server, home: &Path, words: &str) -> Command {
    let mut command = pmuscope();
    command
        .args(words.split(' '))
        .args(["--server", &server.url]);
    command
        .current_dir(home)
        .env("XDG_CACHE_HOME", home.join("cache"));
    command.env("PERF_BUILDID_DIR", home.join("cache/perf"));
    command
}

/// Uploads a made-up run of counts, and gives its id.
fn store_run(server: &Server, folder: &Path, name: &str, flags: &[&str]) -> String {
    let path = folder.join(name);
    write_run(&path, name, "db1", 3);
    text(&json(upload(server, &path).args(flags))["id"])
}

/// A server of `bucket` on `port`, which may be 0.
fn serve_bucket(bucket: &Seaweed, cache: &Path, port: u16, flags: &[&str]) -> Server {
    let mut serve = pmuscope();
    serve.args([
        "serve",
        "--listen",
        &port.to_string(),
        "--store",
        &bucket.url(),
    ]);
    Server::run(bucket.configure(serve.arg("--data").arg(cache).args(flags)))
}

/// The entries that match `query`, the last stored first. `None` if the server refuses.
fn entries(server: &Server, query: &str) -> Option<Vec<Value>> {
    let (_, listing) = server.call(&format!("GET api/runs?{query}"), Value::Null);
    listing["runs"].as_array().cloned()
}

#[track_caller]
fn text(value: &Value) -> String {
    value
        .as_str()
        .unwrap_or_else(|| panic!("{value} is no text"))
        .into()
}
