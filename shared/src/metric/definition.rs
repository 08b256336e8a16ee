//! A metric as its source gives it, before its formula is parsed.

use super::generic::CACHE_GROUP;
use crate::catalog::{CatalogError, Metric, scale_and_unit};
use crate::counters::is_arm_core;

/// The group of the metrics over generic events that every graph has.
pub const GENERIC_GROUP: &str = "Generic";

/// One metric. Text that the source lacks is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Definition {
    pub name: String,
    /// The kernel's name for its PMU. Names in its formula refer to metrics of the same one.
    pub pmu: String,
    pub formula: String,
    /// A formula that is true when the value deserves attention.
    pub threshold: String,
    /// A factor and a unit, as in `100%`.
    pub scale_unit: String,
    pub groups: Vec<String>,
    pub description: String,
    /// When its events may not share a group, as in `NO_GROUP_EVENTS_SMT`.
    pub constraint: String,
    /// The events whose samples show where in the code it arises.
    pub sample_with: Vec<String>,
    /// Its place in the top-down tree, if the source states that. Else the place follows from its
    /// groups.
    pub place: Option<TreePosition>,
    /// Whether the metric is only an intermediate step of other formulas.
    pub auxiliary: bool,
    /// A reason to distrust the formula itself.
    pub caveat: Option<&'static str>,
}

/// A place in the top-down tree.
#[derive(Clone, Debug, PartialEq)]
pub struct TreePosition {
    /// The depth in the tree, which is 1 for the roots.
    pub level: u8,
    pub parent: Option<String>,
}

impl Definition {
    /// What the formula's value is multiplied by.
    pub fn scale(&self) -> f64 {
        scale_and_unit(&self.scale_unit).0
    }

    /// The unit after scaling.
    pub fn unit(&self) -> &str {
        scale_and_unit(&self.scale_unit).1
    }

    /// Whether the scaled value is a percentage.
    pub fn is_percent(&self) -> bool {
        self.unit().starts_with('%') || self.unit().starts_with("percent")
    }

    /// Whether it is one of the metrics over generic events, and so is not in the catalog.
    pub fn is_generic(&self) -> bool {
        self.groups == [GENERIC_GROUP] || self.groups == [CACHE_GROUP]
    }

    /// Its name as `-M` takes it: with its PMU on a hybrid CPU.
    pub fn qualified_name(&self) -> String {
        if self.pmu.starts_with("cpu_") || is_arm_core(&self.pmu) {
            format!("{}:{}", self.pmu, self.name)
        } else {
            self.name.clone()
        }
    }

    /// The one group to list it under. Some groups only link metrics to each other, and mean
    /// nothing to a reader.
    pub fn main_group(&self) -> &str {
        let is_link = |group: &str| {
            ["tma_", "Tma", "Bv", "Default"]
                .iter()
                .any(|start| group.starts_with(start))
        };
        let by_name = self
            .name
            .starts_with("tma_bottleneck_")
            .then_some("Bottlenecks");
        by_name
            .or(self
                .groups
                .iter()
                .map(String::as_str)
                .find(|group| !is_link(group)))
            .unwrap_or("Other")
    }

    /// The description's first sentence.
    pub fn summary(&self) -> &str {
        let ends = self
            .description
            .match_indices(". ")
            .map(|(at, _)| &self.description[..at]);
        let whole = |sentence: &&str| {
            ![" i.e", " e.g", "(e.g", "(i.e", " vs"]
                .iter()
                .any(|end| sentence.ends_with(end))
        };
        ends.into_iter()
            .find(whole)
            .unwrap_or(self.description.trim_end_matches('.'))
    }

    pub(super) fn from_catalog(metric: &Metric) -> Result<Self, CatalogError> {
        let summary = metric.summary()?;
        let long = metric.description()?;
        let text = match long.get(..summary.len().min(20)) {
            _ if long.is_empty() => summary.into(),
            Some(start) if summary.starts_with(start) => long.into_owned(),
            _ => format!("{}. {long}", summary.trim_end_matches('.')),
        };

        let (description, events) = text.split_once(" Sample with: ").unwrap_or((&text, ""));
        let (events, related) = events.split_once(". ").unwrap_or((events, ""));
        // `_PS` marks the precise form of an event, and is no part of its name.
        let events = events
            .split([',', ';'])
            .map(|event| event.trim().trim_end_matches('.').trim_end_matches("_PS"));

        Ok(Definition {
            name: metric.name.into(),
            pmu: metric.pmu.clone(),
            formula: metric.formula().into(),
            threshold: metric.threshold.clone(),
            scale_unit: metric.scale_unit.clone(),
            groups: metric.groups().map(String::from).collect(),
            description: [description, related].join(" ").trim().into(),
            constraint: metric.constraint.clone(),
            sample_with: events
                .filter(|event| !event.is_empty())
                .map(String::from)
                .collect(),
            place: None,
            auxiliary: false,
            caveat: None,
        })
    }
}
