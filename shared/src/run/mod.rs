//! What the collector stores and sends: a run of counts, and the messages of the server's API.
//!
//! A run holds raw counts and times, never metrics, so it can be evaluated again with any catalog.
//! `docs/run-format.md` gives the layout of its bytes.

pub mod api;
mod format;
mod header;
mod reading;
mod table;

pub use format::{Error, MAGIC, Reader, Writer, is_run};
pub use header::{Axis, Column, Ending, Header, Host, Scope};
pub use reading::{Interval, Reading, Sum};
pub use table::{Run, Scopes, View};

#[cfg(test)]
mod tests;
