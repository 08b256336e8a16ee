//! What a user asks to have counted.

use serde::{Deserialize, Serialize};

use super::{Encoder, Error, Wants};

const DEFAULT_EVENTS: &str =
    "context-switches,cpu-migrations,page-faults,{cycles,instructions},{branches,branch-misses}";

/// Events and metrics, as the command line and the live page name them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    /// Lists of events, as `-e` takes them.
    pub events: Vec<String>,
}

impl Selection {
    /// The events to count. With nothing selected, a few that suit any program.
    pub fn wants(&self, encoder: &Encoder, whole_cpus: bool, watchdog: bool) -> Result<Wants, Error> {
        let mut wants = Wants { watchdog, ..Wants::default() };
        if self.events.is_empty() {
            wants.add_list(encoder, if whole_cpus { "cpu-clock" } else { "task-clock" })?;
            wants.add_list(encoder, DEFAULT_EVENTS)?;
        }
        self.events.iter().try_for_each(|list| wants.add_list(encoder, list))?;
        Ok(wants)
    }
}
