//! Removing the oldest runs, and then the binaries that no run needs.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pmuscope_shared::text::{bytes, counted};

use super::binaries::{BuildKey, StoredBinary};
use super::{Error, Record, Store};
use crate::counting::now_ms;
use crate::terminal;

const PERIOD: Duration = Duration::from_secs(30);
/// Looking for leftovers lists every object.
const SWEEP_PERIOD: Duration = Duration::from_secs(24 * 3600);
/// An agent sends a binary before the run that needs it.
const BINARY_GRACE_MS: u64 = 3_600_000;

/// How much a store may hold.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Retention {
    /// For how long after it was stored a run is kept.
    pub keep: Option<Duration>,
    /// The bytes of all runs, summaries and binaries.
    pub quota: Option<u64>,
}

/// The runs to remove, oldest first.
struct Plan {
    runs: Vec<Arc<Record>>,
    /// The bytes that are left then, without the binaries that no run needs.
    kept_bytes: u64,
}

impl Retention {
    fn plan(self, mut runs: Vec<Arc<Record>>, binaries: &[StoredBinary], now_ms: u64) -> Plan {
        let mut sizes = HashMap::<BuildKey, u64>::new();
        for binary in binaries {
            *sizes.entry(binary.name.build).or_default() += binary.bytes;
        }
        let mut users = HashMap::<BuildKey, usize>::new();
        for build in runs.iter().flat_map(|run| &run.extras.builds) {
            *users.entry(*build).or_default() += 1;
        }
        let size_of = |build: &BuildKey| sizes.get(build).copied().unwrap_or(0);
        let of_runs: u64 = runs.iter().map(|run| run.bytes()).sum();
        let mut plan = Plan {
            runs: Vec::new(),
            kept_bytes: of_runs + users.keys().map(size_of).sum::<u64>(),
        };

        runs.retain(|run| !run.extras.pinned);
        runs.sort_unstable_by(|a, b| {
            (a.entry.received_ms, a.id()).cmp(&(b.entry.received_ms, b.id()))
        });
        for run in runs {
            let age = Duration::from_millis(now_ms.saturating_sub(run.entry.received_ms));
            let is_expired = self.keep.is_some_and(|keep| age > keep);
            if !is_expired && self.quota.is_none_or(|quota| plan.kept_bytes <= quota) {
                break;
            }
            plan.kept_bytes -= run.bytes();
            for build in &run.extras.builds {
                let users = users.entry(*build).or_default();
                *users -= 1;
                if *users == 0 {
                    plan.kept_bytes -= size_of(build);
                }
            }
            plan.runs.push(run);
        }
        plan
    }
}

impl Store {
    /// Applies `retention` again and again, for as long as the process lives.
    pub fn retain_for_ever(&self, retention: Retention) -> ! {
        let mut last_warning = None;
        let mut swept: Option<Instant> = None;
        loop {
            // An index that is out of date would make needed binaries look unused.
            if !self.backend.is_verified() || self.check_health().is_err() {
                std::thread::sleep(Duration::from_millis(200));
                continue;
            }

            let mut outcome = self.retain(retention);
            if outcome.is_ok() && swept.is_none_or(|time| time.elapsed() > SWEEP_PERIOD) {
                swept = Some(Instant::now());
                outcome = self.backend.sweep().and(outcome);
            }
            let warning = outcome.unwrap_or_else(|error| Some(format!("retention: {error}")));
            if warning != last_warning {
                if let Some(warning) = &warning {
                    terminal::warn(warning);
                }
                last_warning = warning;
            }
            std::thread::sleep(PERIOD);
        }
    }

    /// Gives a warning if the quota can't be met.
    fn retain(&self, retention: Retention) -> Result<Option<String>, Error> {
        let index = self.backend.index();
        let binaries = self.backend.binaries()?;
        let plan = retention.plan(index.all(), &binaries, now_ms());

        let mut freed = 0;
        let mut removed_runs = 0;
        for run in &plan.runs {
            match self.backend.delete(run.id(), true) {
                Ok(true) => {
                    freed += run.bytes();
                    removed_runs += 1;
                }
                // It has just been pinned, or another server was quicker.
                Ok(false) | Err(Error::NoSuchRun(_)) => {}
                Err(error) => return Err(error),
            }
        }

        self.check_health()?;
        let runs = index.all();
        let needed: HashSet<_> = runs.iter().flat_map(|run| &run.extras.builds).collect();
        let mut removed_binaries = 0;
        for binary in binaries {
            let is_new = now_ms().saturating_sub(binary.stored_ms) < BINARY_GRACE_MS;
            if !is_new && !needed.contains(&binary.name.build) {
                self.backend.delete_binary(binary.name)?;
                freed += binary.bytes;
                removed_binaries += 1;
            }
        }

        if removed_runs + removed_binaries > 0 {
            terminal::note(format_args!(
                "retention removed {} and {} ({})",
                counted(removed_runs, "run"),
                counted(removed_binaries, "binary file"),
                bytes(freed)
            ));
        }
        let missed = retention.quota.filter(|&quota| plan.kept_bytes > quota);
        Ok(missed.map(|quota| {
            format!(
                "the pinned runs alone take more than the quota of {}, so every other run is \
                 removed",
                bytes(quota)
            )
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::super::{BinaryName, FileKind};
    use super::*;

    /// Five runs of 100 bytes, a second apart. The second is pinned, and a binary of 1,000 bytes is
    /// needed by the first and the third.
    fn removed(keep: Option<u64>, quota: Option<u64>) -> (String, u64) {
        let name = BinaryName::new(&"ab".parse().unwrap(), FileKind::Executable);
        let run = |number: u64| {
            let mut record = Record::default();
            record.entry.id = number.to_string();
            record.entry.received_ms = number * 1000;
            record.entry.bytes = 90;
            record.extras.summary_bytes = 10;
            record.extras.pinned = number == 2;
            record.extras.builds = Vec::from_iter([1, 3].contains(&number).then_some(name.build));
            Arc::new(record)
        };
        let binary = StoredBinary {
            name,
            bytes: 1000,
            stored_ms: 0,
        };
        let retention = Retention {
            keep: keep.map(Duration::from_millis),
            quota,
        };
        let plan = retention.plan([4, 1, 5, 3, 2].map(run).into(), &[binary], 6000);
        (
            plan.runs.iter().map(|run| run.id()).collect(),
            plan.kept_bytes,
        )
    }

    #[test]
    fn the_oldest_runs_go_first_and_a_binary_goes_with_its_last_run() {
        assert_eq!(removed(None, None), ("".into(), 1500));
        assert_eq!(removed(Some(2500), None), ("13".into(), 300));
        assert_eq!(removed(None, Some(1500)), ("".into(), 1500));
        assert_eq!(removed(None, Some(1499)), ("1".into(), 1400));
        assert_eq!(removed(None, Some(1000)), ("13".into(), 300));
        assert_eq!(removed(Some(4500), Some(50)), ("1345".into(), 100));
    }
}
