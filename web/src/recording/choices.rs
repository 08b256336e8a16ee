//! What the user has chosen in the view of a recording. It is kept in the address, so that Back works.

use pmuscope_shared::branch::report::View;
use pmuscope_shared::branch::{Filter, TimeRange};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    /// `None` for the overview.
    pub view: Option<View>,
    pub module: Option<u32>,
    pub pid: Option<u32>,
    pub event: Option<String>,
    /// In seconds from the first sample.
    pub start: Option<f64>,
    pub end: Option<f64>,
}

impl Choices {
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
