//! Turns a [`Selection`] into the metrics that it names and the events that those need.

use super::{Facts, Graph, MetricId};
use crate::counters::{Encoder, Error, EventTable, Selection, Situation, Tie, Wants};

impl Selection {
    /// What to tell a user who asks for the top-down tree where `graph` has none.
    pub fn lacks_tree(&self, graph: &Graph) -> Option<&'static str> {
        let lacks = self
            .topdown
            .is_some_and(|level| graph.top_down(level).is_empty());
        lacks.then_some("there is no top-down tree for this CPU: `pmuscope list` shows its metrics")
    }

    /// The metrics that were asked for, each once.
    pub fn chosen(&self, graph: &Graph) -> Result<Vec<MetricId>, Error> {
        let mut chosen = self
            .topdown
            .map(|level| graph.top_down(level))
            .unwrap_or_default();
        let named = graph.select(&self.metrics.join(","))?;
        chosen.extend(
            named
                .into_iter()
                .filter(|id| !chosen.contains(id))
                .collect::<Vec<_>>(),
        );
        Ok(chosen)
    }

    /// The events to count.
    pub fn wants(
        &self,
        encoder: &Encoder,
        graph: &Graph,
        situation: &Situation,
    ) -> Result<Wants, Error> {
        let Situation {
            constants,
            cpu_id,
            watchdog,
        } = *situation;
        let is_set = |constant| constants.get(constant).is_some_and(|&value| value != 0.0);
        let mut wants = Wants {
            watchdog,
            ..Wants::default()
        };
        if self.is_empty() {
            wants.add_list(encoder, &Selection::default_events(is_set("target_cpu")))?;
        }
        self.events
            .iter()
            .try_for_each(|list| wants.add_list(encoder, list))?;

        let mut metrics = self.chosen(graph)?;
        let has_threshold = |id: &MetricId| {
            !(self.no_thresholds || (watchdog && graph[*id].constraint == "NO_THRESHOLD_AND_NMI"))
        };
        for id in metrics
            .clone()
            .into_iter()
            .filter(has_threshold)
            .flat_map(|id| graph.threshold_refers_to(id))
        {
            if !metrics.contains(&id) {
                metrics.push(id);
            }
        }

        let has_event = |pmu: &str, name: &str| Some(encoder.encode_for_metric(pmu, name).is_ok());
        for (&id, needs) in metrics.iter().zip(graph.needs(
            &metrics,
            &Facts {
                constants,
                cpu_id,
                has_event: &has_event,
            },
        )) {
            let metric = &graph[id];
            let apart = match metric.constraint.as_str() {
                "NO_GROUP_EVENTS" => true,
                "NO_GROUP_EVENTS_NMI" | "NO_NMI_WATCHDOG" => watchdog,
                "NO_GROUP_EVENTS_SMT" => is_set("smt_on"),
                _ => false,
            };
            let tie = if apart { Tie::Apart } else { Tie::Together };
            wants.add_metric(
                encoder,
                (&metric.pmu, &metric.qualified_name()),
                needs.events.iter().map(String::as_str),
                tie,
            );
        }
        Ok(wants)
    }

    /// The events to count for a program on another machine's CPU. That machine is assumed to have
    /// the usual setup, with SMT and the NMI watchdog on.
    pub fn assumed_wants(&self, table: &dyn EventTable, graph: &Graph) -> Result<Wants, Error> {
        let constants = [
            ("smt_on", 1.0),
            ("core_wide", 0.0),
            ("target_cpu", 0.0),
            ("has_pmem", 0.0),
        ];
        let constants = constants.map(|(name, value)| (name.into(), value)).into();
        self.wants(
            &Encoder::assumed(table),
            graph,
            &Situation {
                constants: &constants,
                cpu_id: None,
                watchdog: true,
            },
        )
    }
}
