//! The questions that can be asked of a profile, each answered by a [`Table`].

mod answers;
mod arcs;
mod compare;
mod detail;
mod functions;
mod raw;
mod table;

pub use arcs::Arc;
pub use detail::{Detail, Line};
use serde::{Deserialize, Serialize};
pub use table::{Cell, Row, Spot, Style, Table};

use super::Explorer;

macro_rules! views {
    ($($view:ident: $name:literal, $method:ident, $title:literal, $about:literal;)*) => {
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

        impl Explorer {
            /// Answers a question.
            pub fn table(&self, view: View, scope: Scope) -> Table {
                match view {
                    $(View::$view => self.$method(scope),)*
                }
            }
        }
    };
}

views! {
    Functions: "functions", functions_table, "Functions", "By the instructions that they executed in the branch stacks, or without those by their samples.";
    Lines: "lines", lines_table, "Lines", "Source lines, with inlined code under its own. This needs a binary with debug information.";
    Mispredicts: "mispredicts", mispredicts_table, "Mispredicts", "The most mispredicted branches. Only taken branches are recorded, so the rate is among those.";
    Odds: "odds", odds_table, "Odds", "Conditional branches, and how often each was taken.";
    Blocks: "blocks", blocks_table, "Blocks", "The slowest blocks, or without cycles the hottest. A range's cycles are shared among its blocks by their instructions.";
    Loops: "loops", loops_table, "Loops", "Hot loops. An outer loop includes its inner ones, but not what it calls.";
    Indirect: "indirect", indirect_table, "Indirect", "The targets of each indirect call and jump.";
    Pages: "pages", pages_table, "Pages", "How many 4 KiB and 2 MiB pages the code with 99% of each module's instructions is scattered over.";
    Startup: "startup", startup_table, "Start-up", "Functions in the order in which they were first seen to run.";
    FunctionChanges: "function-changes", function_changes_table, "Function changes", "Each function's share beside its share in the baseline. Shares are of instructions if both have ranges, and else of samples.";
    EdgeChanges: "edge-changes", edge_changes_table, "Edge changes", "Each edge's share beside its share in the baseline. Edges are paired by symbol and offset.";
    Symbols: "symbols", symbols_table, "Symbols", "The function, source line and inlined frames of each address in the profile.";
    Binaries: "binaries", binaries_table, "Binaries", "The file that is used for each module. Stray ranges leave their function and are not counted; many mean a wrong file.";
    Modules: "modules", modules_table, "Modules", "The programs and libraries that ran.";
    Processes: "processes", processes_table, "Processes", "The processes that were sampled, before any filter.";
    Dropped: "dropped", dropped_table, "Left out", "What was not counted, and why.";
    Edges: "edges", edges_table, "Edges", "Taken branches. Cycles are those since the branch before.";
    Ranges: "ranges", ranges_table, "Ranges", "Code that ran straight through, from one taken branch to the next.";
    Addresses: "addresses", addresses_table, "Addresses", "The instructions at which samples were taken.";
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
    pub module: Option<u32>,
    /// The most rows to give.
    pub limit: usize,
}

impl Scope {
    fn holds(&self, module: u32) -> bool {
        self.module.is_none_or(|chosen| chosen == module)
    }
}

/// `part` over `whole`, unknown if there is no whole.
fn share(part: u64, whole: u64) -> Cell {
    (part as f64 / whole as f64).into()
}
