//! All of pmuscope's analysis. Bytes go in and values come out: nothing here touches a file, a clock or the network,
//! so the command line and the page run the same code and show the same numbers.

#![forbid(unsafe_code)]

pub mod address;
pub mod branch;
pub mod catalog;
pub mod compare;
pub mod counters;
mod explorer;
pub mod export;
pub mod fleet;
pub mod metric;
pub mod perfdata;
pub mod perfstat;
pub mod profile;
pub mod render;
pub mod report;
pub mod run;
pub mod session;
pub mod statistics;
pub mod symbols;
pub mod text;
pub mod why;

pub use explorer::Explorer;
// The first release had these two folders under other names.
pub use {render::layout, symbols as elf};
