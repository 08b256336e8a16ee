//! Which metrics and events a metric refers to, and which metrics refer to an event.

use foldhash::HashSet;

use super::{Compiled, Graph, MetricId, Node, Piece, Target};

impl Graph {
    /// The metrics that a metric's formula names, each once.
    pub fn refers_to(&self, id: MetricId) -> Vec<MetricId> {
        self.named_metrics(&self.metrics[id.0].value)
    }

    /// The metrics that a metric's threshold names, each once.
    pub fn threshold_refers_to(&self, id: MetricId) -> Vec<MetricId> {
        self.metrics[id.0]
            .threshold
            .as_ref()
            .map(|threshold| self.named_metrics(threshold))
            .unwrap_or_default()
    }

    /// The events that a metric's own formula names, each once.
    pub fn names_events(&self, id: MetricId) -> Vec<Piece> {
        let mut events = self.formula(id);
        let mut seen = HashSet::default();
        events.retain(|piece| {
            matches!(piece.target, Some(Target::Event(_))) && seen.insert(piece.text.clone())
        });
        events
    }

    /// Whether a metric's own formula names the catalog's event `name` of `pmu`.
    pub fn names_listed_event(&self, id: MetricId, pmu: &str, name: &str) -> bool {
        self.formula(id).iter().any(|piece| match &piece.target {
            Some(Target::Event(Some((its_pmu, its_name)))) => its_pmu == pmu && its_name == name,
            _ => false,
        })
    }

    /// A metric and all that it refers to, directly or not, each before those that it refers to.
    pub fn dependencies(&self, id: MetricId) -> Vec<MetricId> {
        let mut found = vec![id];
        let mut seen = HashSet::default();
        seen.insert(id.0);
        let mut next = 0;
        while let Some(&metric) = found.get(next) {
            let named = self.refers_to(metric).into_iter();
            found.extend(named.filter(|other| seen.insert(other.0)));
            next += 1;
        }
        // A formula's root comes after the roots that it refers to.
        found.sort_by_key(|metric| std::cmp::Reverse(self.metrics[metric.0].value.root));
        found
    }

    /// The metrics that need the catalog's event `name` of `pmu`, directly or through other
    /// metrics.
    pub fn users_of_event(&self, pmu: &str, name: &str) -> Vec<MetricId> {
        let is_it = |event: usize| {
            self.events[event]
                .listed
                .as_ref()
                .is_some_and(|it| it.pmu == pmu && it.name == name)
        };
        let mut uses: Vec<bool> = Vec::with_capacity(self.nodes.len());
        for node in &self.nodes {
            uses.push(
                matches!(*node, Node::Event(event) if is_it(event))
                    || node.operands().any(|operand| uses[operand]),
            );
        }
        self.metrics()
            .filter(|id| uses[self.metrics[id.0].value.root])
            .collect()
    }

    fn named_metrics(&self, formula: &Compiled) -> Vec<MetricId> {
        let mut found = Vec::new();
        let mut seen = HashSet::default();
        for (_, node) in &formula.names {
            if let Node::Metric(id, _) | Node::Result(id) = self.nodes[*node]
                && seen.insert(id.0)
            {
                found.push(id);
            }
        }
        found
    }
}
