//! What differs between two definitions, and between two CPUs.

use std::collections::BTreeMap;

use super::{Catalog, CatalogError, Hit, Kind, Model, is_core_pmu};

/// A field in which two definitions of one name differ.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    /// `encoding`, `counters`, `formula`, `description` and so on.
    pub field: &'static str,
    pub before: String,
    pub after: String,
}

/// An event or a metric that two CPUs do not share as it is.
#[derive(Clone)]
pub struct Change<'a> {
    /// `None` if it was added.
    pub before: Option<Hit<'a>>,
    /// `None` if it was removed.
    pub after: Option<Hit<'a>>,
    /// Empty unless both have it.
    pub differences: Vec<Difference>,
}

impl<'a> Change<'a> {
    /// The later of the two definitions.
    pub fn hit(&self) -> Hit<'a> {
        self.after
            .or(self.before)
            .expect("one of the two CPUs has it")
    }
}

impl Hit<'_> {
    /// The fields in which `other` differs. The description comes last: it often changes when
    /// nothing else does.
    pub fn differences(&self, other: &Hit) -> Result<Vec<Difference>, CatalogError> {
        let pairs = self.fields()?.into_iter().zip(other.fields()?);
        let differing = pairs.filter(|((_, before), (_, after))| before != after);
        Ok(differing
            .map(|((field, before), (_, after))| Difference {
                field,
                before,
                after,
            })
            .collect())
    }

    /// The fields that definitions are compared by, each with its text.
    pub fn fields(&self) -> Result<Vec<(&'static str, String)>, CatalogError> {
        let yes_no = |flag| if flag { "yes" } else { "no" }.to_owned();
        Ok(match self {
            Hit::Event(event) => vec![
                ("encoding", event.encoding().into()),
                ("counters", event.counters.clone()),
                ("errata", event.errata.clone()),
                ("deprecated", yes_no(event.deprecated)),
                (
                    "description",
                    [event.summary()?, &event.description()?]
                        .join(" ")
                        .trim()
                        .into(),
                ),
            ],
            Hit::Metric(metric) => vec![
                ("formula", metric.formula().into()),
                ("threshold", metric.threshold.clone()),
                ("unit", metric.scale_unit.clone()),
                (
                    "description",
                    [metric.summary()?, &metric.description()?]
                        .join(" ")
                        .trim()
                        .into(),
                ),
            ],
        })
    }
}

/// The events and metrics that `after` adds to `before`, removes or changes, in order of kind and
/// name.
///
/// If only one of the two is hybrid, its P-cores stand against the other's cores.
pub fn compare<'a>(
    catalog: &'a Catalog,
    before: &Model,
    after: &Model,
) -> Result<Vec<Change<'a>>, CatalogError> {
    let mut pairs = BTreeMap::<_, [Option<Hit>; 2]>::new();
    for (side, model) in [before, after].into_iter().enumerate() {
        let events = catalog.events(Some(model))?.into_iter().map(Hit::Event);
        for hit in events.chain(catalog.metrics(Some(model))?.into_iter().map(Hit::Metric)) {
            let pmu = if hit.pmu() == "cpu_core" {
                "cpu"
            } else {
                hit.pmu()
            };
            let key = (
                hit.kind() == Kind::Metric,
                hit.name().to_ascii_lowercase(),
                !is_core_pmu(pmu),
                pmu,
            );
            let pair = pairs.entry(key).or_default();
            // A hybrid CPU has metrics both for `cpu_core` and for the whole of it.
            pair[side] = pair[side]
                .filter(|known| known.pmu() == "cpu_core")
                .or(Some(hit));
        }
    }

    let mut changes = Vec::new();
    for [before, after] in pairs.into_values() {
        let differences = before
            .zip(after)
            .map(|(before, after)| before.differences(&after))
            .transpose()?;
        if differences
            .as_ref()
            .is_none_or(|differences| !differences.is_empty())
        {
            changes.push(Change {
                before,
                after,
                differences: differences.unwrap_or_default(),
            });
        }
    }
    Ok(changes)
}
