//! What the user has chosen in the view of a recording. It is kept in the address, so that Back works.

use pmuscope_shared::branch::report::{Spot, View};
use pmuscope_shared::branch::{Filter, TimeRange};
use pmuscope_shared::perfdata::FileOffset;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// Open the sample.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub sample: bool,
    /// With neither this nor a `page`, the overview is shown.
    pub view: Option<View>,
    pub page: Option<Page>,
    /// The module and the offset of a spot in the function that the graph is of.
    pub of: Option<u32>,
    pub at: Option<FileOffset>,
    pub module: Option<u32>,
    pub pid: Option<u32>,
    pub event: Option<String>,
    /// In seconds from the first sample.
    pub start: Option<f64>,
    pub end: Option<f64>,
}

/// A tab that is not one table.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Page {
    Graph,
    Export,
}

impl Choices {
    pub fn spot(&self) -> Option<Spot> {
        Some(Spot {
            module: self.of?,
            offset: self.at?,
        })
    }

    /// Goes to the function at `spot`.
    pub fn show(&mut self, spot: Spot) {
        (self.view, self.page, self.of, self.at) = (
            None,
            Some(Page::Graph),
            Some(spot.module),
            Some(spot.offset),
        );
    }

    pub fn choose_module(&mut self, module: Option<u32>) {
        (self.module, self.of, self.at) = (module, None, None);
    }

    pub fn filter(&self) -> Filter {
        let Choices { start, end, .. } = *self;
        let time = start.or(end).map(|_| TimeRange { start, end });
        Filter {
            pids: self.pid.into_iter().collect(),
            events: self.event.iter().cloned().collect(),
            time,
            ..Filter::default()
        }
    }
}
