//! What one row of counts says about a top-down tree.

use super::{Analysis, Flag, MetricId, Tree, Values};

/// By how much a level may miss its whole, as a share of all slots, before it is flagged.
/// Multiplexing alone costs a little.
const SUM_TOLERANCE: f64 = 0.03;

/// A tree with the values of one row. The vectors have one item for each of [`Tree::nodes`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Verdict {
    /// Each node's value as a share from 0 to 1, if it is sound. Stand-ins that are no percentages
    /// have none.
    pub shares: Vec<Option<f64>>,
    /// Each node's own flags, and that of a level that does not sum.
    pub flags: Vec<Vec<Flag>>,
    /// The nodes from a root down to the main bottleneck. Empty if nothing stands out.
    pub path: Vec<usize>,
    /// Whether the value of some sibling of a node on the path is unknown.
    pub partial: bool,
}

impl Analysis {
    /// Evaluates `tree` with `values`, and finds its main bottleneck.
    pub fn verdict(&self, tree: &Tree, values: &Values) -> Verdict {
        let mut verdict = Verdict {
            shares: (0..tree.nodes.len())
                .map(|at| self.share(tree, at, values))
                .collect(),
            flags: tree
                .nodes
                .iter()
                .map(|node| self.flags(node.metric, values))
                .collect(),
            ..Verdict::default()
        };
        for (at, flag) in self.unsummed(tree, values) {
            verdict.flags[at].push(flag);
        }
        if tree.stand_in.is_none() {
            self.follow_bottleneck(tree, values, &mut verdict);
        }
        verdict
    }

    /// The nodes whose counts would say the most next, and what to call them: the first level on
    /// the way to the bottleneck, or just below it, that the counts do not cover.
    pub fn next_to_count(&self, tree: &Tree, verdict: &Verdict) -> Option<(String, Vec<MetricId>)> {
        std::iter::once(None)
            .chain(verdict.path.iter().copied().map(Some))
            .find_map(|parent| {
                let level: Vec<MetricId> = tree
                    .children(parent)
                    .map(|at| tree.nodes[at].metric)
                    .collect();
                let what = parent.map_or("the first level".into(), |at| {
                    format!(
                        "the level below {}",
                        self.graph()[tree.nodes[at].metric].name
                    )
                });
                level
                    .iter()
                    .any(|&id| !self.covers(id))
                    .then_some((what, level))
            })
    }

    /// The nodes to stack over time: those below `selected` or beside it if all of them are known,
    /// else the first level.
    pub fn layers(
        &self,
        tree: &Tree,
        values: &Values,
        selected: Option<MetricId>,
    ) -> Vec<MetricId> {
        let at = tree
            .nodes
            .iter()
            .position(|node| Some(node.metric) == selected);
        let level = |parent| -> Vec<MetricId> {
            tree.children(parent)
                .map(|at| tree.nodes[at].metric)
                .collect()
        };
        let mut levels = [at, at.and_then(|at| tree.nodes[at].parent), None]
            .into_iter()
            .map(level);
        let is_whole = |level: &Vec<MetricId>| {
            tree.stand_in.is_none()
                && !level.is_empty()
                && level
                    .iter()
                    .all(|&id| self.value(id, values).value.is_some())
        };
        levels.find(is_whole).unwrap_or_default()
    }

    fn share(&self, tree: &Tree, at: usize, values: &Values) -> Option<f64> {
        let metric = tree.nodes[at].metric;
        let value = self.value(metric, values).value?;
        if self.graph()[metric].is_percent() {
            Some(value / 100.0)
        } else {
            tree.stand_in.is_none().then_some(value)
        }
    }

    /// The nodes of each level whose shares do not add up to their parent's. Only the first two
    /// levels are checked: deeper nodes overlap, and many count cycles where their parents count
    /// slots.
    pub(super) fn unsummed(&self, tree: &Tree, values: &Values) -> Vec<(usize, Flag)> {
        let mut flagged = Vec::new();
        for parent in std::iter::once(None)
            .chain(tree.children(None).map(Some))
            .filter(|_| tree.stand_in.is_none())
        {
            let divides = |&at: &usize| {
                let metric = &self.graph()[tree.nodes[at].metric];
                // Tremont has a second breakdown of the back end beside the first.
                let is_second = metric.name.to_ascii_lowercase().ends_with("_aux");
                let has_stated_parent = metric.place.is_some()
                    || metric.groups.iter().any(|group| group.ends_with("_group"));
                !is_second && (parent.is_none() || has_stated_parent)
            };

            let parts: Vec<usize> = tree.children(parent).filter(divides).collect();
            let sum: Option<f64> = parts.iter().map(|&at| self.share(tree, at, values)).sum();
            let whole = parent.map_or(Some(1.0), |at| self.share(tree, at, values));
            let missed = sum
                .zip(whole)
                .filter(|(sum, whole)| parts.len() > 1 && (sum - whole).abs() > SUM_TOLERANCE);
            if let Some((sum, whole)) = missed {
                flagged.extend(
                    parts
                        .into_iter()
                        .map(|at| (at, Flag::LevelSum { sum, whole })),
                );
            }
        }
        flagged
    }

    /// Follows the bottleneck down the tree. At each level it takes the largest node that is not
    /// known to be under its threshold. It stops where the known nodes leave enough over for an
    /// unknown one to be the largest.
    fn follow_bottleneck(&self, tree: &Tree, values: &Values, verdict: &mut Verdict) {
        loop {
            let level: Vec<usize> = tree.children(verdict.path.last().copied()).collect();
            let rank = |&at: &usize| {
                let metric = tree.nodes[at].metric;
                let over = self.value(metric, values).over_threshold;
                // Retiring is useful work. It is a bottleneck only when its threshold says so and
                // nothing else is one.
                let is_loss = !(verdict.path.is_empty()
                    && self.graph()[metric]
                        .name
                        .to_ascii_lowercase()
                        .contains("retir"));
                let share =
                    verdict.shares[at].filter(|&share| share > 0.0 && over.unwrap_or(is_loss))?;
                Some((is_loss, share, at))
            };

            let best = level
                .iter()
                .filter_map(rank)
                .max_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
            let Some((_, share, best)) = best else { return };

            if level.iter().any(|&at| verdict.shares[at].is_none()) {
                let parent = verdict.path.last().filter(|_| !tree.nodes[best].of_parent);
                let whole = parent.and_then(|&at| verdict.shares[at]).unwrap_or(1.0);
                if share
                    < whole
                        - level
                            .iter()
                            .filter_map(|&at| verdict.shares[at])
                            .sum::<f64>()
                {
                    return;
                }
                verdict.partial = true;
            }
            verdict.path.push(best);
        }
    }
}
