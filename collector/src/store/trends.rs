//! The trend of the runs that a filter finds, from their summaries.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use pmuscope_shared::fleet::{Observation, Per, RunSummary, Trend, TrendBuilder};
use pmuscope_shared::text::{counted, thousands};

use super::merging::PREFETCHED;
use super::summaries::files_of;
use super::{Error, Record, Store};
use crate::agent::AGENT_LABEL;

/// Each run's weights are held until all are read, and take some kilobytes.
const MAX_RUNS: usize = 20_000;
/// The labels, and the keys of labels, that a page offers to choose from.
const MAX_OFFERED: usize = 200;

#[derive(Default)]
pub struct TrendRequest {
    /// The key or the name of the quantity whose points are wanted.
    pub of: Option<String>,
    /// The key of the label to go by, in place of time.
    pub by: Option<String>,
    pub per: Option<Per>,
}

impl Store {
    pub fn trend(
        &self,
        mut runs: Vec<Arc<Record>>,
        request: &TrendRequest,
    ) -> Result<Trend, Error> {
        let (label_keys, labels) = labels_of(&runs);

        // An agent measures for a time that says nothing of the work, so only its rates compare.
        let is_of_agent = |run: &Arc<Record>| run.entry.labels.contains_key(AGENT_LABEL);
        let per = match request.per {
            Some(per) => per,
            None if runs.iter().any(is_of_agent) => Per::Second,
            None => Per::Run,
        };
        let failure = RefCell::new(None);
        let mut builder = TrendBuilder::new(per, |id| {
            let files = files_of(&*self.backend, id);
            files
                .map_err(|error| failure.replace(Some(error)))
                .unwrap_or_default()
        });

        if let Some(key) = &request.by {
            runs.retain(|run| {
                let has_label = run.entry.labels.contains_key(key);
                if !has_label {
                    builder.leave_out(format!("no label {key}"));
                }
                has_label
            });
        }
        let thinned = thin_out(&mut runs);
        for some in runs.chunks(PREFETCHED) {
            self.backend.prefetch(some)?;
            for run in some {
                let entry = &run.entry;
                let label = request.by.as_ref().map(|key| entry.labels[key].clone());
                builder.add(
                    Observation::new(entry.id.clone(), entry.time_ms(), label),
                    self.summary(run, RunSummary::parse_overview)?,
                );
            }
            failure.take().map_or(Ok(()), Err)?;
        }

        let mut trend = builder.finish(request.of.as_deref());
        trend.label_keys = label_keys;
        trend.labels = labels;
        trend.notes.extend(thinned);
        Ok(trend)
    }
}

/// Leaves at most [`MAX_RUNS`], and gives a note if that is not all.
fn thin_out(runs: &mut Vec<Arc<Record>>) -> Option<String> {
    let found = runs.len();
    // An id is a hash, so the lowest are a random choice that stays the same from one visit to the
    // next.
    (found > MAX_RUNS).then(|| {
        runs.select_nth_unstable_by(MAX_RUNS, |a, b| a.id().cmp(b.id()));
        runs.truncate(MAX_RUNS);
        format!(
            "The filter finds {}, and a random {} of them are read.",
            counted(found, "run"),
            thousands(MAX_RUNS as u64)
        )
    })
}

/// The keys of the runs' labels, and the commonest of the labels that only some runs have.
fn labels_of(runs: &[Arc<Record>]) -> (Vec<String>, Vec<String>) {
    let mut counts = BTreeMap::<_, usize>::new();
    for label in runs.iter().flat_map(|run| &run.entry.labels) {
        *counts.entry(label).or_default() += 1;
    }
    let keys = BTreeSet::from_iter(counts.keys().map(|&(key, _)| key));
    let keys = keys.into_iter().take(MAX_OFFERED).cloned().collect();

    let mut partial = Vec::from_iter(counts.into_iter().filter(|&(_, count)| count < runs.len()));
    partial.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    partial.truncate(MAX_OFFERED);
    partial.sort();
    let text = |((key, value), _)| format!("{key}={value}");
    (keys, partial.into_iter().map(text).collect())
}
