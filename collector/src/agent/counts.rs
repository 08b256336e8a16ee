//! One period's counts, as a run for each cgroup.

use std::fs::File;
use std::io::{BufWriter, Write};

use anyhow::Result;
use pmuscope_shared::run::{Ending, Header, Interval, Writer};

use super::spool::Manifest;
use super::{Agent, Labels};
use crate::counting::{Counting, Grouping, Job, Sink};
use crate::machine::Topology;
use crate::target::Target;

/// The counts of one cgroup, or of the whole target.
pub struct CountedRun {
    pub cgroup: Option<String>,
    header: Header,
    intervals: Vec<Interval>,
}

/// A period has a few dozen intervals, so they are kept until its recording has told the labels.
struct Intervals<'a>(&'a Agent, Vec<Interval>);

impl Sink for Intervals<'_> {
    fn begin(&mut self, header: &Header) -> Result<()> {
        for note in &header.notes {
            self.0.warn(note.clone());
        }
        Ok(())
    }

    fn interval(&mut self, _: &Header, interval: &Interval) -> Result<()> {
        self.1.push(interval.clone());
        Ok(())
    }
}

impl Agent {
    /// Counts for one period, or until the agent is stopped.
    pub(super) fn count(&self, topology: &Topology, target: &Target) -> Result<Vec<CountedRun>> {
        let job = Job {
            target,
            grouping: Grouping::All,
            selection: &self.plan.selection,
            catalog: self.catalog.as_ref(),
            sheet: None,
        };
        let mut counting = Counting::select(&self.machine, topology, job)?;
        counting.header.interval_ms = Some(self.plan.interval_ms);
        let mut sink = Intervals(self, Vec::new());
        let (mut watch, _stopper) = self.stop.watch(self.plan.period)?;
        counting.run(&mut watch, &mut sink)?;

        let header = counting.header;
        let width = header.columns.len();
        let of_scope = |scope: usize| {
            let own = |interval: &Interval| Interval {
                end: interval.end,
                cells: interval.cells[scope * width..][..width].into(),
            };
            let cgroup = target.cgroups().get(scope).map(|it| it.name.clone());
            CountedRun {
                header: Header {
                    target: cgroup
                        .as_ref()
                        .map_or(header.target.clone(), |it| format!("cgroup {it}")),
                    scopes: vec![header.scopes[scope].clone()],
                    ..header.clone()
                },
                cgroup,
                intervals: sink.1.iter().map(own).collect(),
            }
        };
        Ok((0..header.scopes.len()).map(of_scope).collect())
    }

    pub(super) fn spool_counts(&self, mut run: CountedRun, labels: Labels) -> Result<()> {
        run.header.labels = labels;
        let draft = self.spool.draft()?;
        let mut file = BufWriter::new(File::create(draft.data())?);
        let mut writer = Writer::new(&mut file, &run.header)?;
        for interval in &run.intervals {
            writer.interval(interval)?;
        }
        writer.finish(&Ending::default())?;
        file.flush()?;
        self.spool.add(draft, &Manifest::default())
    }
}
