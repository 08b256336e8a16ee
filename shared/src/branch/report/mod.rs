//! The questions that can be asked of a profile, each answered by a [`Table`].

mod arcs;
mod raw;
mod table;

pub use arcs::Arc;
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
    Modules: "modules", modules_table, "Modules", "The programs and libraries that ran.";
    Processes: "processes", processes_table, "Processes", "The processes that were sampled, before any filter.";
    Dropped: "dropped", dropped_table, "Left out", "What was not counted, and why.";
    Edges: "edges", edges_table, "Edges", "Taken branches. Cycles are those since the branch before.";
    Ranges: "ranges", ranges_table, "Ranges", "Code that ran straight through, from one taken branch to the next.";
    Addresses: "addresses", addresses_table, "Addresses", "The instructions at which samples were taken.";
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
