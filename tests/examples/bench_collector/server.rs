//! A server to measure.

#![allow(dead_code, reason = "each benchmark uses a part")]

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use pmuscope_tests::{Background, Seaweed, pmuscope};

const TOKEN: &str = "bench";

pub struct Server {
    process: Background,
    base: String,
}

impl Server {
    pub fn start(data: &Path) -> Self {
        Server::of(data, None)
    }

    /// With a `bucket`, `data` is the cache.
    pub fn of(data: &Path, bucket: Option<&Seaweed>) -> Self {
        let mut serve = pmuscope();
        serve
            .args(["serve", "--listen", "0", "--hide-token", "--data"])
            .arg(data)
            .env("PMUSCOPE_TOKEN", TOKEN);
        if let Some(bucket) = bucket {
            bucket.configure(serve.args(["--store", &bucket.url()]));
        }
        let (process, base) = Background::start_slowly(serve.stderr(Stdio::null()));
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

    /// Uploads a run without starting a process. `query` has its labels.
    pub fn post(&self, query: &str, bytes: &[u8]) {
        let request = ureq::post(format!("{}api/runs?{query}", self.base));
        let request = request.header("authorization", format!("Bearer {TOKEN}"));
        request.send(bytes).expect("it is stored");
    }

    /// The JSON that a route of the API gives.
    pub fn get(&self, route: &str) -> String {
        let request = ureq::get(format!("{}api/{route}", self.base))
            .header("authorization", format!("Bearer {TOKEN}"));
        let mut response = request.call().expect("an answer");
        let body = response.body_mut().with_config();
        body.read_to_string().expect("JSON")
    }

    /// The JSON of the runs that match `query`.
    pub fn list(&self, query: &str) -> String {
        self.get(&format!("runs?{query}"))
    }

    /// The most memory that it has had resident.
    pub fn peak(&self) -> String {
        peak_of(self.process.id())
    }
}

/// The most memory that a running process has had resident.
pub fn peak_of(pid: u32) -> String {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).expect("it runs");
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes = line.and_then(|it| it.trim_end_matches("kB").trim().parse::<u64>().ok());
    pmuscope_shared::text::bytes(kibibytes.expect("the kernel tells") << 10)
}
