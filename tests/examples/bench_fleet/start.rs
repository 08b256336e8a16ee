//! A server's start on a bucket of many runs.

use std::time::Instant;

use pmuscope_shared::text::counted;
use pmuscope_tests::{Seaweed, seconds};
use serde_json::json;

use crate::server::Server;

/// An entry as an agent's recording has it, with its labels and the builds that ran.
fn entry(number: u64) -> String {
    let host = format!("host{}", number % 1000);
    let entry = json!({
        "version": 1, "kind": "recording", "name": "all CPUs", "bytes": 300_000, "copy": format!("{number:016x}"),
        "received_ms": 1_790_000_000_000 + number, "started_ms": 1_790_000_000_000 + number, "seconds": 10,
        "host": {"hostname": host, "cpu": "Intel(R) Xeon(R) Platinum 8480+", "cpu_id": "GenuineIntel-6-8F-8", "arch": "x86_64", "kernel": "6.8.0", "catalog": "7.3"},
        "labels": {"agent": "0.1.0", "host": host, "service": "api", "program": "api", "build_id": format!("{:040x}", number / 5000)},
        "builds": Vec::from_iter((0..20).map(|build| format!("{build:016x}"))),
    });
    entry.to_string()
}

pub fn measure(count: u64) {
    let Some(bucket) = Seaweed::start() else {
        return;
    };
    crate::each_at_once(count, |number| {
        bucket.put(
            &format!("entries/{number:024x}.json"),
            entry(number).as_bytes(),
        );
    });

    println!("{} in SeaweedFS:", counted(count as usize, "run"));
    let cache = tempfile::TempDir::new().expect("a temporary folder");
    for state in ["with no cache", "from its cache"] {
        let start = Instant::now();
        let server = Server::of(cache.path(), Some(&bucket));
        let started = start.elapsed().as_secs_f64();
        let mut listing = String::new();
        let listed = seconds(|| listing = server.list(""));
        assert_eq!(listing.matches("\"received_ms\"").count() as u64, count);
        println!(
            "  {state}, the server starts in {started:.2} s and lists them all in {listed:.2} s; its peak is {}",
            server.peak()
        );
    }
}
