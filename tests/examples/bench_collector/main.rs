//! The collector's cost beside perf's, and the server and the dashboard at scale and at ten times
//! that.
//!
//! Arguments choose among `cost`, `run`, `store` and `uploads`.

mod cost;
mod large_run;
mod large_store;
mod rig;
mod server;

#[tokio::main(flavor = "current_thread")]
async fn main() {
    let wanted =
        |part: &str| std::env::args().len() == 1 || std::env::args().any(|word| word == part);
    if wanted("cost") {
        cost::measure();
    }
    for scale in [1, 10] {
        if wanted("run") {
            large_run::measure(3600 * scale).await;
        }
        if wanted("store") {
            large_store::measure(10_000 * scale, 1000 * scale).await;
        }
        if wanted("uploads") {
            large_store::uploads_at_once(50 * scale);
        }
    }
}
