//! An event or a metric, as a search finds it.

use crate::catalog::{CatalogError, Event, KernelEvent, Metric, Model};

/// What a hit is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Event,
    Metric,
}

/// An event or a metric.
#[derive(Clone, Copy)]
pub enum Hit<'a> {
    Event(Event<'a>),
    Metric(Metric<'a>),
}

impl<'a> Hit<'a> {
    pub fn kind(&self) -> Kind {
        if matches!(self, Hit::Event(_)) {
            Kind::Event
        } else {
            Kind::Metric
        }
    }

    pub fn name(&self) -> &'a str {
        match self {
            Hit::Event(event) => event.name,
            Hit::Metric(metric) => metric.name,
        }
    }

    pub fn pmu(&self) -> &'a str {
        match self {
            Hit::Event(event) => &event.details().pmu,
            Hit::Metric(metric) => &metric.details().pmu,
        }
    }

    /// An event's topic, or a metric's groups separated by `;`.
    pub fn topics(&self) -> &'a str {
        match self {
            Hit::Event(event) => &event.details().topic,
            Hit::Metric(metric) => &metric.details().groups,
        }
    }

    pub fn summary(&self) -> Result<&'a str, CatalogError> {
        match self {
            Hit::Event(event) => event.summary(),
            Hit::Metric(metric) => metric.summary(),
        }
    }

    /// The models that define it this way.
    pub fn models(&self) -> Vec<&'a Model> {
        match self {
            Hit::Event(event) => event.models().collect(),
            Hit::Metric(metric) => metric.models().collect(),
        }
    }

    /// What the kernel makes of it, if it is one of the kernel's own events.
    pub fn kernel(&self) -> Option<&'a KernelEvent> {
        match self {
            Hit::Event(event) => event.kernel,
            Hit::Metric(_) => None,
        }
    }

    pub(super) fn has_topic(&self, topic: &str) -> bool {
        self.topics()
            .split(';')
            .any(|own| own.trim().eq_ignore_ascii_case(topic))
    }
}
