//! The sum of many stored recordings, from their summaries.

use std::collections::BTreeMap;
use std::sync::Arc;

use pmuscope_shared::fleet::RunSummary;
use pmuscope_shared::profile::{Merger, Profile};
use pmuscope_shared::text::counted;

use super::{Error, Record, Store};
use crate::threads::share_out;

/// So many summaries are fetched from an object store at a time.
pub const PREFETCHED: usize = 256;
/// Warnings can name counts and offsets, so thousands of recordings may have as many different
/// ones.
const MAX_WARNINGS: usize = 10;

/// Some recordings, summed.
#[derive(Default)]
struct MergedRecordings {
    /// By the name of the recordings' first event.
    by_event: BTreeMap<String, Merger>,
    /// How many recordings have each warning.
    warnings: BTreeMap<String, usize>,
    /// How many are left out for each reason.
    left_out: BTreeMap<String, usize>,
}

impl MergedRecordings {
    fn add(&mut self, summary: RunSummary) -> Result<(), Error> {
        let mut profile = match summary {
            RunSummary::Profile(profile) => *profile,
            RunSummary::Refused(why) => {
                *self.left_out.entry(why).or_default() += 1;
                return Ok(());
            }
            _ => return Ok(()),
        };
        for warning in profile.summary.warnings.drain(..) {
            *self.warnings.entry(warning).or_default() += 1;
        }
        let event = profile.events.first().map(|event| event.name.clone());
        let sum = self.by_event.entry(event.unwrap_or_default()).or_default();
        Ok(sum.add(profile)?)
    }

    /// Moves the remarks of `other` here, and gives its profiles.
    fn take_remarks(&mut self, other: MergedRecordings) -> BTreeMap<String, Merger> {
        for (warning, count) in other.warnings {
            *self.warnings.entry(warning).or_default() += count;
        }
        for (why, count) in other.left_out {
            *self.left_out.entry(why).or_default() += count;
        }
        other.by_event
    }

    fn remarks(&self) -> Vec<String> {
        let recordings = |count: usize| counted(count, "recording");
        let left_out = self.left_out.iter();
        let left_out = left_out.map(|(why, &it)| format!("left out {}: {why}", recordings(it)));
        let mut remarks = Vec::from_iter(left_out);
        for (warning, &count) in self.warnings.iter().take(MAX_WARNINGS) {
            remarks.push(format!("in {}: {warning}", recordings(count)));
        }
        if let Some(more @ 1..) = self.warnings.len().checked_sub(MAX_WARNINGS) {
            remarks.push(format!(
                "the recordings have {}",
                counted(more, "other warning")
            ));
        }
        remarks
    }
}

impl Store {
    /// MergedRecordings `recordings` in at most so many batches, which follow each other in time.
    /// The first has the warnings of all, and there is one even if no recording could be read.
    ///
    /// With `one_event`, the recordings of other events than the commonest are left out, so that a
    /// batch's weight over its number of recordings is their mean.
    pub fn merged(
        &self,
        mut recordings: Vec<Arc<Record>>,
        batches: usize,
        one_event: bool,
    ) -> Result<Vec<Profile>, Error> {
        recordings.sort_by(|a, b| (a.entry.time_ms(), a.id()).cmp(&(b.entry.time_ms(), b.id())));
        let count = recordings.len();
        let batches = batches.min(count);
        let mut all = MergedRecordings::default();
        let mut sums = Vec::new();
        for batch in 0..batches {
            let own = &recordings[batch * count / batches..(batch + 1) * count / batches];
            sums.push(self.sum_by_event(own, &mut all)?);
        }

        let mut by_event = BTreeMap::<String, usize>::new();
        for (event, profile) in sums.iter().flatten() {
            *by_event.entry(event.clone()).or_default() += profile.summary.recordings as usize;
        }
        let commonest = by_event.iter().max_by_key(|&(_, count)| count);
        if let Some((kept, _)) = commonest.filter(|_| one_event) {
            for (event, &count) in by_event.iter().filter(|(event, _)| *event != kept) {
                let why = format!("the event is {event}, and most are of {kept}");
                all.left_out.insert(why, count);
            }
            for sum in sums.iter_mut() {
                sum.retain(|event, _| event == kept);
            }
        }

        let mut profiles = Vec::new();
        for sum in sums.into_iter().filter(|sum| !sum.is_empty()) {
            // A report is of the first event, which should be that of most recordings.
            let mut parts = Vec::from_iter(sum.into_values());
            parts.sort_by_key(|part| std::cmp::Reverse(part.summary.recordings));
            let mut whole = Merger::default();
            parts.into_iter().try_for_each(|part| whole.add(part))?;
            profiles.push(whole.finish());
        }
        profiles.resize_with(profiles.len().max(1), Profile::default);
        profiles[0].summary.warnings = all.remarks();
        Ok(profiles)
    }

    /// The remarks go to `all`.
    fn sum_by_event(
        &self,
        recordings: &[Arc<Record>],
        all: &mut MergedRecordings,
    ) -> Result<BTreeMap<String, Profile>, Error> {
        let shares = share_out(recordings, |share| {
            let mut sums = MergedRecordings::default();
            for some in share.chunks(PREFETCHED) {
                self.backend.prefetch(some)?;
                for record in some {
                    sums.add(self.summary(record, RunSummary::parse)?)?;
                }
            }
            Ok::<_, Error>(sums)
        });

        let mut sums = BTreeMap::<String, Merger>::new();
        for share in shares {
            for (event, part) in all.take_remarks(share?) {
                sums.entry(event).or_default().add(part.finish())?;
            }
        }
        let profiles = sums.into_iter().map(|(event, sum)| (event, sum.finish()));
        Ok(profiles.collect())
    }
}
