//! Call stacks in the formats of other viewers.

use std::io::{self, Write};

use serde::{Deserialize, Serialize};

use super::{firefox, flame_svg, folded, pprof};
use crate::address::ModuleId;
use crate::report::Symbolized;
use crate::report::stacks::FunctionKey;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StackFormat {
    /// A line for each stack, which `flamegraph.pl`, inferno and speedscope read.
    Folded,
    /// A flame graph.
    Svg,
    /// For `go tool pprof`.
    Pprof,
    /// For the Firefox Profiler. The pass must have kept [each
    /// sample](crate::profile::PassOptions::log).
    Firefox,
}

/// Which stacks to export.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StackExport {
    /// Only the samples that were taken in this module.
    pub module: Option<ModuleId>,
    /// In folded stacks and flame graphs, start at this function.
    pub focus: Option<FunctionKey>,
    /// In folded stacks and flame graphs, go from callees to callers.
    pub inverted: bool,
}

/// Writes the stacks of the event that is shown. Returns what a reader of the result should know.
pub fn write_stacks(
    symbolized: &Symbolized,
    format: StackFormat,
    export: StackExport,
    out: &mut dyn Write,
) -> io::Result<Option<String>> {
    match format {
        StackFormat::Folded => folded::write(symbolized, export, out).map(|()| None),
        StackFormat::Svg => flame_svg::write(symbolized, export, out).map(|()| None),
        StackFormat::Pprof => pprof::write(symbolized, export.module, out).map(|()| None),
        StackFormat::Firefox => firefox::write(symbolized, export.module, out),
    }
}
