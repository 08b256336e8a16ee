//! Why a value should be distrusted, and why it is unknown.

use std::fmt;

use serde::{Serialize, Serializer};

use super::{Analysis, Values, liberties};
use crate::counters::{Count, Row};
use crate::metric::graph::Node;
use crate::metric::{MetricId, Parameter};
use crate::text::percent;

/// A multiplexed count that ran for less than this share of the time has seen too few of the
/// program's phases to be trusted.
const LITTLE_SHARE: f64 = 0.1;
/// The kernel rotates groups every 1 to 4 ms, so a count that ran for less than this was scheduled
/// only a few times.
const LITTLE_SECONDS: f64 = 0.01;
/// How far rounding can put a percentage outside its range.
const ROUNDING: f64 = 1e-6;

/// A reason to distrust a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Flag {
    /// The value is a share, but lies below 0 or above 100%.
    OutOfRange,
    /// The metric and its siblings add up to `sum` instead of `whole`.
    LevelSum { sum: f64, whole: f64 },
    /// A count behind it ran for only this share of the time.
    LittleRunning(f64),
    /// Its events were multiplexed in different groups.
    SplitGroups,
    /// The vendor's mean stands in for this retire latency.
    MeanLatency(String),
    /// The formula gives a default because the counts lack its events.
    NoCounts,
    /// The formula is in doubt, or was not given quite the counts that it names.
    Caveat(&'static str),
}

/// A reason why a value is unknown.
#[derive(Clone, Debug, PartialEq)]
pub enum Missing {
    /// The counts lack this event.
    Event(String),
    NotCounted(String),
    NotSupported(String),
    /// This event's count is in a unit whose scale is not known.
    Scale(String),
    Parameter(Parameter),
    /// The formula, or one that it refers to, has a [`Problem`](crate::metric::Problem).
    Formula,
    /// The formula divides by zero.
    ZeroDivisor,
}

impl Flag {
    /// Whether the value cannot be right, as opposed to being rough.
    pub fn is_impossible(&self) -> bool {
        matches!(self, Flag::OutOfRange | Flag::LevelSum { .. })
    }

    /// A word or two for a table.
    pub fn label(&self) -> &'static str {
        match self {
            Flag::OutOfRange => "out of range",
            Flag::LevelSum { .. } => "does not sum",
            Flag::LittleRunning(_) => "ran little",
            Flag::SplitGroups => "split groups",
            Flag::MeanLatency(_) => "mean latency",
            Flag::NoCounts => "no counts",
            Flag::Caveat(why) => liberties::label(why).unwrap_or("doubtful formula"),
        }
    }
}

impl fmt::Display for Flag {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Flag::OutOfRange => write!(out, "a share cannot be outside 0 to 100%"),
            Flag::LevelSum { sum, whole } => {
                write!(
                    out,
                    "this level sums to {}, not to {}",
                    percent(*sum),
                    percent(*whole)
                )
            }
            Flag::LittleRunning(share) => {
                write!(
                    out,
                    "a count behind it ran little, for {} of the time",
                    percent(*share)
                )
            }
            Flag::SplitGroups => write!(
                out,
                "its events were counted at different times, in different groups"
            ),
            Flag::MeanLatency(event) => write!(
                out,
                "the vendor's mean stands in for {event}, which was not measured"
            ),
            Flag::NoCounts => write!(
                out,
                "this is the formula's default, since the counts lack its events"
            ),
            Flag::Caveat(why) => out.write_str(why),
        }
    }
}

impl fmt::Display for Missing {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Missing::Event(event) => write!(out, "no count of {event}"),
            Missing::NotCounted(event) => write!(out, "{event} never ran"),
            Missing::NotSupported(event) => write!(out, "{event} is not supported"),
            Missing::Scale(event) => write!(out, "{event} is in a unit of unknown scale"),
            Missing::Parameter(parameter) => write!(out, "needs {parameter}"),
            Missing::Formula => write!(out, "a formula is at fault"),
            Missing::ZeroDivisor => write!(out, "divides by a count of zero"),
        }
    }
}

impl Serialize for Flag {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map([
            ("kind", self.label().replace(' ', "_")),
            ("message", self.to_string()),
        ])
    }
}

impl Serialize for Missing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl Analysis {
    /// The reasons to distrust a metric's value. An unknown value has none.
    pub fn flags(&self, id: MetricId, values: &Values) -> Vec<Flag> {
        let metric = &self.graph[id];
        let bound = &self.bound[id.0];
        let result = self.value(id, values);
        let Some(value) = result.value else {
            return Vec::new();
        };

        let running = result.running.unwrap_or(1.0);
        let in_tree = || {
            self.graph
                .trees()
                .iter()
                .any(|it| it.stand_in.is_none() && it.nodes.iter().any(|node| node.metric == id))
        };
        let max = if bound.is_percent { 100.0 } else { 1.0 };
        let out_of_range =
            !(-ROUNDING..=max + ROUNDING).contains(&value) && (bound.is_percent || in_tree());
        let ran_little = running < LITTLE_SHARE
            || values
                .duration
                .is_some_and(|seconds| seconds * running < LITTLE_SECONDS);

        let flags = [
            out_of_range.then_some(Flag::OutOfRange),
            (running < 1.0 && ran_little).then_some(Flag::LittleRunning(running)),
            (running < 1.0 && bound.split).then_some(Flag::SplitGroups),
            bound.empty.then_some(Flag::NoCounts),
            metric.caveat.map(Flag::Caveat),
        ];
        let latencies = bound
            .mean_latencies
            .iter()
            .map(|&event| Flag::MeanLatency(self.graph.events[event].spelling.clone()));
        let caveats = bound.caveats.iter().copied().map(Flag::Caveat);
        flags
            .into_iter()
            .flatten()
            .chain(caveats)
            .chain(latencies)
            .collect()
    }

    /// Why a metric's value in `row` is unknown. A known value lacks nothing.
    pub fn missing(&self, id: MetricId, row: &Row, values: &Values) -> Vec<Missing> {
        if self.value(id, values).value.is_some() {
            return Vec::new();
        }

        let bound = &self.bound[id.0];
        if bound
            .slots
            .keys()
            .any(|&node| self.graph.nodes[node] == Node::Broken)
        {
            return vec![Missing::Formula];
        }

        let mut missing: Vec<Missing> =
            bound.open.iter().cloned().map(Missing::Parameter).collect();
        // While parameters are open, it is not known which side of a condition applies. The events
        // of a covered metric are therefore reported only once the parameters are given.
        if !bound.covered || missing.is_empty() {
            for &(_, event, column) in bound
                .events
                .iter()
                .filter(|(node, ..)| values.get(bound.slots[node]).is_none())
            {
                let event = self.graph.events[event].spelling.clone();
                missing.push(match column.and_then(|column| row.counts.get(column)) {
                    None | Some(Count::Absent) => Missing::Event(event),
                    Some(Count::NotCounted) => Missing::NotCounted(event),
                    Some(Count::NotSupported) => Missing::NotSupported(event),
                    Some(Count::Counted { .. }) => Missing::Scale(event),
                });
            }
        }

        if missing.is_empty() {
            vec![Missing::ZeroDivisor]
        } else {
            missing
        }
    }
}
