//! All of pmuscope's analysis. Bytes go in and values come out: nothing here touches a file, a clock or the network,
//! so the command line and the page run the same code and show the same numbers.

#![forbid(unsafe_code)]

pub mod branch;
pub mod catalog;
pub mod counters;
pub mod elf;
pub mod layout;
pub mod metric;
pub mod perfdata;
pub mod perfstat;
pub mod run;
pub mod text;
