//! Events and their counts.

mod counts;

pub use counts::{Count, CountedEvent, Counts, Row};
