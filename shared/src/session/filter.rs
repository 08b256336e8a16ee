//! Choosing which samples count.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::spelling::is_name_of;
use crate::perfdata::Event;

/// What a sample must be to count. An empty list lets all through.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Filter {
    pub pids: Vec<u32>,
    /// Names of processes.
    pub commands: Vec<String>,
    /// Names of events, in any letter case, with or without their modifiers.
    pub events: Vec<String>,
    pub time: Option<TimeRange>,
}

impl Filter {
    pub(crate) fn admits_process(&self, pid: Option<u32>, name: Option<&str>) -> bool {
        (self.pids.is_empty() || pid.is_some_and(|pid| self.pids.contains(&pid)))
            && (self.commands.is_empty()
                || self
                    .commands
                    .iter()
                    .any(|command| Some(command.as_str()) == name))
    }

    /// Whether `event`, which is one of `all`, is wanted. A name that an event has exactly picks no
    /// other, so `cycles` leaves out `cycles:u` where a recording has both.
    pub(crate) fn admits_event(&self, event: &Event, all: &[Event]) -> bool {
        let picks = |wanted: &String| {
            let is_exact = |event: &Event| wanted.eq_ignore_ascii_case(&event.name);
            is_exact(event) || is_name_of(wanted, &event.name) && !all.iter().any(is_exact)
        };
        self.events.is_empty() || self.events.iter().any(picks)
    }

    #[inline]
    pub(crate) fn admits_time(&self, nanoseconds: u64) -> bool {
        self.time.is_none_or(|range| {
            let seconds = nanoseconds as f64 / 1e9;
            range.start.is_none_or(|start| start <= seconds)
                && range.end.is_none_or(|end| seconds <= end)
        })
    }
}

/// Seconds from a recording's first sample, both ends included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TimeRange {
    pub start: Option<f64>,
    pub end: Option<f64>,
}

/// Text that is not a [`TimeRange`].
#[derive(Debug, thiserror::Error)]
#[error("give START,END in seconds from the first sample, as in 1.5,4 (either may be left out)")]
pub struct BadTimeRange;

impl FromStr for TimeRange {
    type Err = BadTimeRange;

    fn from_str(text: &str) -> Result<Self, BadTimeRange> {
        let seconds = |text: &str| match text.trim() {
            "" => Ok(None),
            text => text
                .parse()
                .ok()
                .filter(|seconds| *seconds >= 0.0)
                .map(Some)
                .ok_or(BadTimeRange),
        };
        let (start, end) = text.split_once(',').ok_or(BadTimeRange)?;
        let range = TimeRange {
            start: seconds(start)?,
            end: seconds(end)?,
        };
        if range
            .start
            .zip(range.end)
            .is_some_and(|(start, end)| start > end)
        {
            Err(BadTimeRange)
        } else {
            Ok(range)
        }
    }
}
