//! The tables of `pmuscope report`.

use serde::{Deserialize, Serialize};

use super::{lines, states, tables, threads};
use crate::address::ModuleId;
use crate::profile::SampleSum;
use crate::report::{Style, Symbolized, Table};

/// A table of samples and call stacks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum StackView {
    Functions,
    Tree,
    Inverted,
    Lines,
    Modules,
    Processes,
    Threads,
    Events,
    Incomplete,
    States,
}

/// How a view is presented to the user.
struct Description {
    name: &'static str,
    title: &'static str,
    about: &'static str,
}

impl StackView {
    pub const ALL: &[StackView] = &[
        StackView::Functions,
        StackView::Tree,
        StackView::Inverted,
        StackView::Lines,
        StackView::Modules,
        StackView::Processes,
        StackView::Threads,
        StackView::States,
        StackView::Events,
        StackView::Incomplete,
    ];

    fn description(self) -> Description {
        match self {
            StackView::Functions => Description {
                name: "functions",
                title: "Functions",
                about: "Self is the weight that was sampled in a function. Total adds what it \
                        called, and counts a sample once.",
            },
            StackView::Tree => Description {
                name: "tree",
                title: "Call tree",
                about: "From the start of each thread to what it called.",
            },
            StackView::Inverted => Description {
                name: "inverted",
                title: "Inverted tree",
                about: "From the sampled functions to their callers.",
            },
            StackView::Lines => Description {
                name: "lines",
                title: "Lines",
                about: "Source lines. This needs binaries with debug information.",
            },
            StackView::Modules => Description {
                name: "modules",
                title: "Modules",
                about: "The programs and libraries that ran.",
            },
            StackView::Processes => Description {
                name: "processes",
                title: "Processes",
                about: "The processes that were sampled.",
            },
            StackView::Threads => Description {
                name: "threads",
                title: "Threads",
                about: "The threads that were sampled.",
            },
            StackView::States => Description {
                name: "states",
                title: "Thread states",
                about: "How much of its time each thread ran, waited for a CPU, or was blocked.",
            },
            StackView::Events => Description {
                name: "events",
                title: "Events",
                about: "Each event's samples, and the sum of their periods.",
            },
            StackView::Incomplete => Description {
                name: "incomplete",
                title: "Incomplete stacks",
                about: "The stacks that do not reach the start of their thread, by cause.",
            },
        }
    }

    /// The view's name, as the user types it.
    pub fn name(self) -> &'static str {
        self.description().name
    }

    /// The view's heading.
    pub fn title(self) -> &'static str {
        self.description().title
    }

    /// A sentence that says what the view shows.
    pub fn about(self) -> &'static str {
        self.description().about
    }

    /// What the table needs in order to have rows.
    pub fn why_empty(self) -> &'static str {
        match self {
            StackView::Lines => "There are none. They need the program's file, built with -g.",
            StackView::States => {
                "They need one recording that has context switches, as `record --off-cpu` makes."
            }
            StackView::Incomplete => "No stack is known to end early.",
            _ => "No sample is left to show.",
        }
    }
}

/// How much of the profile a table covers, and in what order.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StackScope {
    /// `None` for all.
    pub module: Option<ModuleId>,
    /// The most rows to give.
    pub limit: usize,
    /// Rank by total weight, and not by self weight.
    pub by_total: bool,
}

impl StackScope {
    pub fn new(module: Option<ModuleId>, limit: usize) -> Self {
        StackScope {
            module,
            limit,
            by_total: false,
        }
    }

    pub(super) fn holds(self, module: Option<ModuleId>) -> bool {
        self.module.is_none() || self.module == module
    }

    pub(super) fn rank(self, own: SampleSum, total: SampleSum) -> (u64, u64) {
        if self.by_total {
            (total.period, own.period)
        } else {
            (own.period, total.period)
        }
    }

    /// Without call stacks a total lacks what was called, so people are not shown it.
    pub(super) fn total_style(self, symbolized: &Symbolized) -> Style {
        if symbolized.has_call_stacks() {
            Style::Share
        } else {
            Style::Key
        }
    }
}

/// Answers a question. The profile must have been read with its stacks.
pub fn table(symbolized: &Symbolized, view: StackView, scope: StackScope) -> Table {
    match view {
        StackView::Functions => tables::functions_table(symbolized, scope),
        StackView::Tree => tables::tree_table(symbolized, scope, false),
        StackView::Inverted => tables::tree_table(symbolized, scope, true),
        StackView::Lines => lines::lines_table(symbolized, scope),
        StackView::Modules => tables::modules_table(symbolized, scope),
        StackView::Processes => threads::processes_table(symbolized, scope),
        StackView::Threads => threads::threads_table(symbolized, scope),
        StackView::States => states::states_table(symbolized, scope),
        StackView::Events => tables::events_table(symbolized, scope),
        StackView::Incomplete => tables::incomplete_table(symbolized, scope),
    }
}
