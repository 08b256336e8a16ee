//! What the collector stores and sends: a run of counts, and the messages of the server's API.
//!
//! A run holds raw counts and times, never metrics, so it can be evaluated again with any catalog.
//! It is written as it is counted, so what was written before a crash can be read.
//! `docs/run-format.md` gives the layout of its bytes.

pub mod api;
mod cells;
mod error;
mod frame;
mod header;
mod loaded;
mod reader;
mod reading;
mod repeats;
mod rows;
mod writer;

pub use error::Error;
pub use frame::is_run;
pub use header::{Axis, Column, Ending, Header, Host, Scope};
pub use loaded::{Run, Scopes, View};
pub use reader::Reader;
pub use reading::{Interval, Reading, ReadingSum};
pub use repeats::RepeatSum;
pub use writer::Writer;

#[deprecated(note = "renamed to `ReadingSum`")]
pub type Sum = ReadingSum;

#[cfg(test)]
mod tests;
