//! The events that `record -M` samples.

use anyhow::{Result, ensure};
use pmuscope_shared::counters::Encoder;
use pmuscope_shared::metric::{Facts, Graph};

use crate::machine::{Machine, Tables, Topology};

/// The events of `metrics` as one group, so that all have their counters at the same times. `None`
/// if there are no metrics.
pub fn group(
    machine: &Machine,
    tables: &Tables,
    encoder: &Encoder,
    metrics: &[String],
) -> Result<Option<String>> {
    if metrics.is_empty() {
        return Ok(None);
    }
    let graph = match tables.main.catalog {
        Some(catalog) => Graph::of_model(catalog, tables.main.model)?,
        None => Graph::generic(),
    };
    let chosen = graph.select(&metrics.join(","))?;
    let has_event = |pmu: &str, name: &str| Some(encoder.encode_for_metric(pmu, name).is_ok());
    let facts = Facts {
        constants: &machine.constants(&Topology::read(&machine.sys)?, None),
        cpu_id: Some(&machine.host(None).cpu_id),
        has_event: &has_event,
    };

    let mut events = Vec::new();
    for (&id, needs) in chosen.iter().zip(graph.needs(&chosen, &facts)) {
        for event in needs.events {
            // The kernel derives Intel's topdown-* events from one register, which can't overflow
            // for them.
            ensure!(
                !event.contains("_time") && !event.contains("topdown-"),
                "{} needs {event}, which can be counted but not sampled: `pmuscope why` or `stat \
                 -M` gives it for the whole program",
                graph[id].name
            );
            if !events.contains(&event) {
                events.push(event);
            }
        }
    }
    Ok(Some(format!("{{{}}}", events.join(","))))
}
