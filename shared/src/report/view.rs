//! The questions that can be asked of a profile, each answered by a [`Table`].

use serde::{Deserialize, Serialize};

use super::branches::{functions, hot_code, outcomes, raw};
use super::{Comparison, Symbolized, Table, compare};
use crate::address::ModuleId;

macro_rules! views {
    ($($view:ident: $name:literal, $title:literal, $about:literal;)*) => {
        /// A table that can be asked for.
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        pub enum View {
            $(#[doc = $about] #[serde(rename = $name)] $view,)*
        }

        impl View {
            pub const ALL: &[View] = &[$(View::$view),*];

            /// As it is typed.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            /// As a heading.
            pub fn title(self) -> &'static str {
                [$($title),*][self as usize]
            }

            /// What it shows, in a sentence.
            pub fn about(self) -> &'static str {
                [$($about),*][self as usize]
            }
        }

        };
}

views! {
    Functions: "functions", "Functions",
        "By the instructions that they executed in the branch stacks, or without those by their samples.";
    Lines: "lines", "Lines",
        "Source lines, with inlined code under its own. This needs a binary with debug information.";
    Mispredicts: "mispredicts", "Mispredicts",
        "The most mispredicted branches. Only taken branches are recorded, so the rate is among those.";
    Odds: "odds", "Odds",
        "Conditional branches, and how often each was taken.";
    Blocks: "blocks", "Blocks",
        "The slowest blocks, or without cycles the hottest. A range's cycles are shared among its blocks by their instructions.";
    Loops: "loops", "Loops",
        "Hot loops. An outer loop includes its inner ones, but not what it calls.";
    Indirect: "indirect", "Indirect",
        "The targets of each indirect call and jump.";
    Pages: "pages", "Pages",
        "How many 4 KiB and 2 MiB pages the code with 99% of each module's instructions is scattered over.";
    Startup: "startup", "Start-up",
        "Functions in the order in which they were first seen to run.";
    FunctionChanges: "function-changes", "Function changes",
        "Each function's share beside its share in the baseline. Shares are of instructions if both have ranges, and else of samples.";
    EdgeChanges: "edge-changes", "Edge changes",
        "Each edge's share beside its share in the baseline. Edges are paired by symbol and offset.";
    Symbols: "symbols", "Symbols",
        "The function, source line and inlined frames of each address in the profile.";
    Binaries: "binaries", "Binaries",
        "The file that is used for each module. Stray ranges leave their function and are not counted; many mean a wrong file.";
    Modules: "modules", "Modules",
        "The programs and libraries that ran.";
    Processes: "processes", "Processes",
        "The processes that were sampled, before any filter.";
    Dropped: "dropped", "Left out",
        "What was not counted, and why.";
    Edges: "edges", "Edges",
        "Taken branches. Cycles are those since the branch before.";
    Ranges: "ranges", "Ranges",
        "Code that ran straight through, from one taken branch to the next.";
    Addresses: "addresses", "Addresses",
        "The instructions at which samples were taken.";
}

impl View {
    /// What the table needs in order to have rows.
    pub fn why_empty(self) -> &'static str {
        match self {
            View::Lines => "There are none. They need the program's file, built with -g.",
            View::Symbols => "There are none. They need the program's file.",
            View::Mispredicts => "None were recorded. They need branch stacks from the hardware.",
            View::Odds | View::Blocks | View::Loops | View::Pages | View::Ranges => {
                "None were seen. They need stacks of every taken branch."
            }
            View::FunctionChanges => {
                "There are none. They need ranges, or else sampled addresses, in both recordings."
            }
            View::EdgeChanges => "There are none. They need branch stacks in both recordings.",
            _ => "None were seen.",
        }
    }
}

/// How much of the profile a table covers.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// `None` for all.
    pub module: Option<ModuleId>,
    /// The most rows to give.
    pub limit: usize,
}

impl Scope {
    pub(super) fn holds(&self, module: ModuleId) -> bool {
        self.module.is_none_or(|chosen| chosen == module)
    }
}

/// Answers a question. The tables of changes are empty without a `comparison`.
pub(crate) fn table(
    view: View,
    symbolized: &Symbolized,
    comparison: Option<Comparison>,
    scope: Scope,
) -> Table {
    match view {
        View::Functions => functions::functions_table(symbolized, scope),
        View::Lines => functions::lines_table(symbolized, scope),
        View::Mispredicts => outcomes::mispredicts_table(symbolized, scope),
        View::Odds => outcomes::odds_table(symbolized, scope),
        View::Blocks => hot_code::blocks_table(symbolized, scope),
        View::Loops => hot_code::loops_table(symbolized, scope),
        View::Indirect => outcomes::indirect_table(symbolized, scope),
        View::Pages => hot_code::pages_table(symbolized, scope),
        View::Startup => functions::startup_table(symbolized, scope),
        View::FunctionChanges => compare::function_changes_table(comparison, scope),
        View::EdgeChanges => compare::edge_changes_table(comparison, scope),
        View::Symbols => functions::symbols_table(symbolized, scope),
        View::Binaries => functions::binaries_table(symbolized, scope),
        View::Modules => raw::modules_table(symbolized, scope),
        View::Processes => raw::processes_table(symbolized, scope),
        View::Dropped => raw::dropped_table(symbolized, scope),
        View::Edges => raw::edges_table(symbolized, scope),
        View::Ranges => raw::ranges_table(symbolized, scope),
        View::Addresses => raw::addresses_table(symbolized, scope),
    }
}
