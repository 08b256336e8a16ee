//! The analysis behind pmuscope: CPU event tables, metrics, `perf.data` profiles and comparisons.
//!
//! The crate does no I/O. Callers pass bytes in and get values back, and a reader that needs
//! another file or byte range asks its caller for it. The command line and the web app therefore
//! run the same code and show the same numbers.
//!
//! # Computing a metric from `perf stat` output
//!
//! [`perfstat`] parses the text into counts. A [`metric::Graph`] holds formulas, and a
//! [`metric::Analysis`] evaluates them on the counts. The generic metrics used here need no
//! catalog; [`metric::Graph::of_model`] gives those of a particular CPU.
//!
//! ```
//! use pmuscope_shared::metric::{Analysis, Graph};
//! use pmuscope_shared::perfstat;
//!
//! let runs = perfstat::parse("3,000,000  instructions\n2,000,000  cycles\n")?;
//! let counts = &runs[0].counts;
//! let row = &counts.rows[0];
//!
//! let analysis = Analysis::new(Graph::generic().into(), counts);
//! let values = analysis.evaluate(row);
//!
//! let ipc = analysis.graph().named("insn_per_cycle").ok_or("no such metric")?;
//! assert_eq!(analysis.report(ipc, row, &values).value, Some(1.5));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Folding the call stacks of a `perf.data`
//!
//! A [`profile::Pass`] sums a recording's samples by address. An [`Explorer`] joins that profile
//! with the binaries that name the addresses, and [`export`] writes it for other tools. For a
//! recording that does not fit in memory, call [`profile::Pass::feed`] with one piece at a time.
//!
//! ```
//! use pmuscope_shared::Explorer;
//! use pmuscope_shared::export::{StackExport, StackFormat, write_stacks};
//! use pmuscope_shared::profile::{Pass, PassOptions};
//! use pmuscope_shared::session::Filter;
//!
//! # let recording = include_bytes!("../../static/sample/words.data");
//! let profile = Pass::read_all(recording, PassOptions::new(Filter::default()))?;
//! let explorer = Explorer::of(profile);
//!
//! let mut folded = Vec::new();
//! write_stacks(explorer.symbolized(), StackFormat::Folded, StackExport::default(), &mut folded)?;
//!
//! // Until `Explorer::add_binary` supplies symbols, a frame is named after its module.
//! assert!(String::from_utf8(folded)?.contains("[words]"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | look up a CPU's events and metrics | [`catalog`] |
//! | parse and encode events, and plan their groups | [`counters`] |
//! | read counts from `perf stat` or from a saved run | [`perfstat`], [`run`] |
//! | evaluate metrics and the top-down tree | [`metric`] |
//! | read or write the records of a `perf.data` | [`perfdata`] |
//! | track processes and mappings, and sum samples, stacks and branches | [`session`], [`profile`] |
//! | resolve addresses to functions, source lines and instructions | [`symbols`], [`address`] |
//! | build tables, graphs and exports from a profile | [`Explorer`], [`report`], [`export`], [`render`] |
//! | tell a real change from noise | [`compare`], [`statistics`] |
//! | find the causes of a slow run | [`why`] |
//! | format numbers and escape untrusted names | [`text`] |
//!
//! [`branch`], [`elf`] and [`layout`] are the first release's paths, which remain for its callers.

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
