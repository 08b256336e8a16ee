//! What the end-to-end tests and the benchmarks share. They run the binary and the site that
//! `make build` leaves.

mod browser;
mod cost;
mod drivers;
mod process;
mod seaweed;
mod static_host;

pub use browser::Browser;
pub use cost::{Cost, best_of, capped, median, seconds};
pub use drivers::is_firefox;
pub use process::{
    Background, binary, cargo, fails, have, json, pmuscope, root, skipped, succeeds,
};
pub use seaweed::{Seaweed, lasting_port};
pub use static_host::static_host;
