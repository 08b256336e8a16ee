//! The metrics that `-M` names.

use wildmatch::WildMatch;

use super::{Graph, MetricId};
use crate::counters::SelectError;
use crate::text;

impl Graph {
    /// The metrics in a comma-separated list of names, groups and `all`, each once and in the order
    /// given. Case is ignored. `PMU:` before one restricts it, and both parts may hold `*` and `?`.
    pub fn select(&self, list: &str) -> Result<Vec<MetricId>, SelectError> {
        let mut chosen = Vec::new();
        let mut is_chosen = vec![false; self.metrics.len()];
        for item in list
            .split(',')
            .map(str::trim)
            .filter(|item| !item.is_empty())
        {
            let (pmu, name) = item.split_once(':').unwrap_or(("*", item));
            let name = if name.eq_ignore_ascii_case("all") {
                "*"
            } else {
                name
            };
            let [pmus, names] = [pmu, name].map(WildMatch::new_case_insensitive);
            let fits = |id: &MetricId| {
                pmus.matches(&self[*id].pmu) && self.names_of(*id).any(|own| names.matches(own))
            };
            let found: Vec<MetricId> = self.metrics().filter(fits).collect();
            if found.is_empty() {
                let all = || self.metrics().flat_map(|id| self.names_of(id));
                let mut nearest = text::nearest(name, all());
                nearest.extend(
                    text::nearest(&format!("tma_{name}"), all())
                        .first()
                        .filter(|it| !nearest.contains(it)),
                );
                return Err(SelectError {
                    name: item.into(),
                    nearest: nearest.into_iter().map(String::from).collect(),
                });
            }
            chosen.extend(
                found
                    .into_iter()
                    .filter(|id| !std::mem::replace(&mut is_chosen[id.0], true)),
            );
        }
        Ok(chosen)
    }

    /// The metrics of the top-down trees, down to `level`.
    pub fn top_down(&self, level: u8) -> Vec<MetricId> {
        self.trees()
            .iter()
            .flat_map(|tree| &tree.nodes)
            .filter(|node| node.level <= level)
            .map(|node| node.metric)
            .collect()
    }

    fn names_of(&self, id: MetricId) -> impl Iterator<Item = &str> {
        std::iter::once(&self[id].name)
            .chain(&self[id].groups)
            .map(String::as_str)
    }
}
