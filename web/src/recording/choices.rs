//! What the user has chosen in the view of a recording. It is kept in the address, so that Back
//! works.

use pmuscope_shared::address::{FileOffset, ModuleId, Spot};
use pmuscope_shared::counters::cpu_list;
use pmuscope_shared::profile::PassOptions;
use pmuscope_shared::report::stacks::{FunctionKey, StackView};
use pmuscope_shared::report::{AnyView, View};
use pmuscope_shared::session::{Filter, TimeRange};
use serde::{Deserialize, Serialize};

use super::protocol::Opened;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// Open the sample.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sample: bool,
    /// Open what `report --open` serves.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub served: bool,
    /// When the user opened the files, in milliseconds since 1970, which tells them from others.
    pub opened: Option<u64>,
    /// A table of branches. With neither this, a `table` nor a `page`, the recording's first tab is
    /// shown.
    pub view: Option<View>,
    pub table: Option<StackView>,
    pub page: Option<Page>,
    /// The module and the offset of a spot in the function whose code is shown.
    pub of: Option<u32>,
    pub at: Option<FileOffset>,
    /// The path of that module, where its number is not known.
    pub within: Option<String>,
    /// The offsets of the instructions that are chosen in it, in hexadecimal, with dots between.
    pub chosen: Option<String>,
    /// The path of the source file that is shown.
    pub file: Option<String>,
    /// The share of the hottest block below which the graph folds the others.
    pub fold: Option<f64>,
    /// The order of each table that was sorted, as `functions.Self.down`, with semicolons between.
    pub sort: Option<String>,
    pub module: Option<ModuleId>,
    pub pid: Option<u32>,
    pub tid: Option<u32>,
    /// As `0-3,8`.
    pub cpus: Option<String>,
    pub event: Option<String>,
    /// In seconds from the first sample.
    pub start: Option<f64>,
    pub end: Option<f64>,
    /// Whether the flame graph starts at the sampled functions.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub inverted: bool,
    /// The keys of the functions on the path that it is zoomed into, with dots between.
    pub zoom: Option<String>,
    /// What is searched for in it.
    pub find: Option<String>,
    /// Whether metrics are of lines, the function or line that is chosen among them, and the metric
    /// that is explained.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub by_line: bool,
    pub place: Option<String>,
    pub metric: Option<String>,
}

/// A tab that is not one table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Page {
    Overview,
    Flame,
    /// One function's code.
    Graph,
    Export,
    /// Those of `why`.
    Findings,
    /// The counts that `why` took.
    Counts,
    /// Those of each function.
    Metrics,
}

/// What fills the page below the tabs.
#[derive(Clone, Copy, PartialEq)]
pub enum Destination {
    Page(Page),
    Table(AnyView),
}

impl Destination {
    /// Whether it shows the samples' call stacks.
    pub fn is_of_stacks(self) -> bool {
        matches!(
            self,
            Destination::Page(Page::Flame) | Destination::Table(AnyView::Stacks(_))
        )
    }
}

impl Choices {
    pub fn destination(&self, opened: &Opened) -> Destination {
        let first = if opened.diagnosis.is_some() {
            Page::Findings
        } else if opened.has_branch_stacks {
            Page::Overview
        } else {
            Page::Flame
        };
        let view = self
            .view
            .map(AnyView::Branches)
            .or(self.table.map(AnyView::Stacks));
        view.map_or(
            Destination::Page(self.page.unwrap_or(first)),
            Destination::Table,
        )
    }

    pub fn go(&mut self, destination: Destination) {
        self.view = None;
        self.table = None;
        self.page = None;
        match destination {
            Destination::Page(page) => self.page = Some(page),
            Destination::Table(AnyView::Branches(view)) => self.view = Some(view),
            Destination::Table(AnyView::Stacks(view)) => self.table = Some(view),
        }
    }

    /// No choices but the files that these are for.
    pub fn of_same_files(&self) -> Choices {
        Choices {
            sample: self.sample,
            served: self.served,
            opened: self.opened,
            ..Choices::default()
        }
    }

    /// Whether only some of the threads or of the time are chosen.
    pub fn is_filtered(&self) -> bool {
        self.pid.or(self.tid).or(self.module).is_some()
            || self.start.or(self.end).is_some()
            || self.cpus.is_some()
    }

    pub fn spot(&self, opened: &Opened) -> Option<Spot> {
        let by_path = || {
            Some(
                opened
                    .module_paths
                    .iter()
                    .position(|path| Some(path) == self.within.as_ref())? as u32,
            )
        };
        Some(Spot {
            module: self.of.or_else(by_path)?,
            offset: self.at?,
        })
    }

    /// Goes to the function at `spot`.
    pub fn show(&mut self, spot: Spot) {
        self.go(Destination::Page(Page::Graph));
        self.of = Some(spot.module);
        self.at = Some(spot.offset);
        self.chosen = None;
        self.file = None;
    }

    pub fn choose_module(&mut self, module: Option<ModuleId>) {
        self.module = module;
        self.of = None;
        self.within = None;
        self.at = None;
        self.chosen = None;
        self.file = None;
    }

    /// The title of the column that `table` is sorted by, and whether it descends.
    pub fn order_of(&self, table: &str) -> Option<(&str, bool)> {
        self.sort.as_ref()?.split(';').find_map(|order| {
            let order = order.strip_prefix(table)?.strip_prefix('.')?;
            let (title, direction) = order.rsplit_once('.')?;
            Some((title, direction == "down"))
        })
    }

    pub fn sort_by(&mut self, table: &str, title: &str, descends: bool) {
        let direction = if descends { "down" } else { "up" };
        let mut orders = format!("{table}.{title}.{direction}");
        for order in self.sort.iter().flat_map(|sort| sort.split(';')) {
            if order.split('.').next() != Some(table) {
                orders = orders + ";" + order;
            }
        }
        self.sort = Some(orders);
    }

    pub fn zoom_path(&self) -> Vec<FunctionKey> {
        let keys = self.zoom.iter().flat_map(|path| path.split('.'));
        keys.map_while(|key| key.parse().ok()).collect()
    }

    pub fn zoom_to(&mut self, path: &[FunctionKey]) {
        let keys: Vec<String> = path.iter().map(ToString::to_string).collect();
        self.zoom = (!keys.is_empty()).then(|| keys.join("."));
    }

    /// The CPUs that are chosen, or why what was typed names none.
    pub fn cpu_list(&self) -> Result<Vec<u32>, String> {
        let typed = self.cpus.as_deref().unwrap_or_default().trim();
        cpu_list(typed).map_err(|_| {
            format!(
                "The samples of all CPUs are shown, since “{typed}” is not a list such as 0-3,8."
            )
        })
    }

    /// A pass that gives all that the page can show, of the samples that are chosen.
    pub fn pass(&self) -> PassOptions {
        let Choices { start, end, .. } = *self;
        let mut options = PassOptions::new(Filter {
            pids: self.pid.into_iter().collect(),
            events: self.event.iter().cloned().collect(),
            time: start.or(end).map(|_| TimeRange { start, end }),
            ..Filter::default()
        });
        options.tids = self.tid.into_iter().collect();
        options.cpus = self.cpu_list().unwrap_or_default();
        options.timeline = true;
        options.waits = true;
        options
    }
}
