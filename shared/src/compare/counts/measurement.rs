//! One run or one paste, reduced to a row for each repeat.

use crate::counters::{Counts, Spread};
use crate::perfstat::{Paste, StatRun};
use crate::run::{Run, Scopes, View};

/// The label that two runs have the same value of if their repeats were made in turns.
pub const INTERLEAVED_LABEL: &str = "interleaved";

/// What one command of `stat` or `perf stat` counted.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// A row for each repeat. Intervals are summed, since they are not independent repeats.
    pub counts: Counts,
    /// If there is a spread, the one row is the mean of repeats that are lost.
    pub(super) spread: Option<Spread>,
    /// The command that ran.
    pub(super) command: Option<String>,
    /// What kind of thing was measured: `a command`, `all CPUs`.
    pub(super) target: Option<String>,
    pub(super) cpu: Option<String>,
    pub(super) interleaving: Option<String>,
    pub(super) exit_status: Option<u8>,
    pub(super) is_cut_short: bool,
}

/// Why counts can't be compared.
#[derive(Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum MeasurementError {
    #[error("the run has no counts")]
    Empty,
    #[error("it has no counts of `{wanted}`. {known}")]
    NoSuchScope { wanted: String, known: String },
}

impl MeasurementError {
    fn no_such_scope<'a>(wanted: &str, scopes: impl Iterator<Item = &'a str>) -> Self {
        let scopes = std::collections::BTreeSet::from_iter(scopes);
        let known = match Vec::from_iter(scopes.into_iter().take(8)).join(", ") {
            none if none.is_empty() => "It keeps no CPUs, threads or cgroups apart".into(),
            some => format!("Its scopes include {some}"),
        };
        MeasurementError::NoSuchScope {
            wanted: wanted.into(),
            known,
        }
    }
}

impl Measurement {
    /// The counts of `scope` in a stored run, or the sum of all scopes.
    pub fn of_run(run: &Run, scope: Option<&str>) -> Result<Self, MeasurementError> {
        let header = &run.header;
        let names = || header.scopes.iter().map(|scope| scope.name.as_deref());
        let scopes = match scope {
            None => Scopes::All,
            Some(wanted) => names()
                .position(|name| name.is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
                .map(Scopes::One)
                .ok_or_else(|| MeasurementError::no_such_scope(wanted, names().flatten()))?,
        };

        let mut rows = Vec::from_iter(run.repeats(scopes).flatten());
        if rows.is_empty() {
            rows.extend(run.rows(View {
                over_time: false,
                scopes,
            }));
        }
        if rows.is_empty() {
            return Err(MeasurementError::Empty);
        }

        let host = &header.host;
        let cpu = [&host.cpu, &host.cpu_id]
            .into_iter()
            .find(|it| !it.is_empty());
        Ok(Measurement {
            counts: Counts {
                rows,
                ..header.counts()
            },
            spread: None,
            command: header.command.clone(),
            target: Some(target_kind(&header.target)),
            cpu: cpu.cloned(),
            interleaving: header.labels.get(INTERLEAVED_LABEL).cloned(),
            exit_status: run.ending.as_ref().and_then(|ending| ending.exit_status),
            is_cut_short: run.ending.is_none(),
        })
    }

    /// One for each run of a paste.
    pub fn of_paste(paste: &Paste, scope: Option<&str>) -> Result<Vec<Self>, MeasurementError> {
        let spreads = paste
            .spreads
            .iter()
            .map(Option::as_ref)
            .chain(std::iter::repeat(None));
        let runs = paste.runs.iter().zip(spreads);
        runs.map(|(run, spread)| Measurement::of_pasted_run(run, spread, scope))
            .collect()
    }

    /// The counts of `scope` in one run of a paste, or the sum of all scopes.
    pub fn of_pasted_run(
        run: &StatRun,
        spread: Option<&Spread>,
        scope: Option<&str>,
    ) -> Result<Self, MeasurementError> {
        let all = &run.counts;
        let is_wanted = |&row: &usize| {
            let own = all.rows[row].scope.as_deref();
            scope.is_none_or(|wanted| own.is_some_and(|own| own.eq_ignore_ascii_case(wanted)))
        };
        let wanted = Vec::from_iter((0..all.rows.len()).filter(is_wanted));
        if wanted.is_empty() {
            let scopes = all.rows.iter().filter_map(|row| row.scope.as_deref());
            return Err(scope.map_or(MeasurementError::Empty, |wanted| {
                MeasurementError::no_such_scope(wanted, scopes)
            }));
        }

        let counts = match wanted.first().filter(|_| scope.is_some()) {
            Some(&first) => all.over_time(all.rows[first].scope.as_deref()).total(),
            None => all.total(),
        };
        let target = run.subject.as_deref().map(target_kind);
        Ok(Measurement {
            counts,
            spread: spread.map(|spread| spread.of_sum(all, wanted.iter().copied())),
            command: run
                .subject
                .clone()
                .filter(|_| target.as_deref() == Some(COMMAND)),
            target,
            ..Measurement::default()
        })
    }

    /// Whether its command is known to have failed.
    pub fn has_failed(&self) -> bool {
        self.exit_status.is_some_and(|status| status != 0)
    }

    /// How many repeats it is of. `None` if perf's output does not tell.
    pub fn repeats(&self) -> Option<usize> {
        self.spread
            .as_ref()
            .map_or(Some(self.counts.rows.len()), |spread| spread.repeats)
    }
}

const COMMAND: &str = "a command";

/// What kind of thing a target is, whether perf or pmuscope has described it.
fn target_kind(described: &str) -> String {
    let has = |words: [&str; 2]| described.contains(words[0]) || described.starts_with(words[1]);
    match described {
        "system wide" | "all CPUs" => "all CPUs".into(),
        _ if has(["(process ", "process id "]) => "a running process".into(),
        _ if has(["(thread ", "thread id "]) => "running threads".into(),
        _ if described.starts_with("CPU(s) ") => described.replacen("(s)", "", 1),
        _ if described.starts_with("CPU ") || described.starts_with("cgroup ") => described.into(),
        _ => COMMAND.into(),
    }
}
