//! The measurement of `why`: counts, and a recording with its waits.

mod costs;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::{Context, Result};
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{Rate, Row, Selection};
use pmuscope_shared::run::{Ending, Interval, Writer};
use pmuscope_shared::text::sentence;
use pmuscope_shared::why::{Bottleneck, Facts, Kind, locating_events};

use crate::counting::{Counting, Grouping, Job};
use crate::machine::{Machine, Topology};
use crate::recorder::{CallGraph, OffCpu, Options, Recorder};
use crate::target::{Target, Watch};

/// Samples a second. Each copies 8 KiB of stack, so with the events of a PMU beside it the clock
/// gets fewer.
const FREQUENCY: u64 = 499;
const FREQUENCY_WITH_PMU: u64 = 251;
/// A fixed period, since a frequency would start by sampling every fault.
const TIMING_EVENTS: &str = "cpu-clock,page-faults/period=251/";
const COUNTED_EVENTS: &str = "task-clock,page-faults,user_time,system_time";
const NO_PMU: &str = "This machine has no hardware counters, so cache misses and mispredicted \
                      branches can't be told from other computing.";

pub struct Inquiry<'a> {
    pub machine: &'a Machine,
    pub target: &'a Target,
    pub catalog: Option<&'a Catalog>,
    /// The command line, for the recording's header.
    pub command: Vec<String>,
    /// Whether the command may run once to be counted, and again to be recorded.
    pub may_run_twice: bool,
}

/// What there is of a run beside its recording.
pub struct Measured {
    pub facts: Facts,
    /// The counts, as a stored run.
    pub run: Vec<u8>,
    pub exit_status: Option<u8>,
    pub notes: Vec<String>,
}

impl<'a> Inquiry<'a> {
    /// Counts and records into `path`.
    pub fn measure(&self, watch: &mut Watch, path: &Path) -> Result<Measured> {
        let mut notes = Vec::new();
        let mut counting = self.counting(&mut notes)?;
        let has_tree = counting.header.topdown.is_some();

        // With a second run, the first tells which one event that has to sample.
        let mut first = None;
        let mut candidates = if has_tree {
            locating_events()
        } else {
            Vec::new()
        };
        if has_tree && self.may_run_twice {
            let repeat = counting
                .run_once(watch, false)?
                .context("stopped in the first run")?;
            let bottleneck = bottleneck(&counting, &repeat.interval);
            candidates = Vec::from_iter(bottleneck.map(|it| (it.kind, it.events)));
            first = Some(repeat.interval);
        }
        let (recorder, locators) = self.recorder(candidates, &mut notes)?;

        let pid = match self.target {
            Target::Processes(pids) => pids.first().copied(),
            _ => None,
        };
        let throttling = costs::Throttling::start(self.machine, pid);
        let mut recorded = None;
        let record = || recorded = Some(recorder.record(watch, path, self.command.clone()));
        let interval = match first {
            Some(interval) => {
                record();
                interval
            }
            None => counting.measure(record)?,
        };
        let (summary, exit_status) = recorded.context("nothing was recorded")??;
        notes.extend(summary.notes.iter().map(|note| sentence(note)));

        let mut facts = Facts::default();
        facts.pid = pid.map(|pid| pid as u32);
        facts.cpus = costs::usable_cpus(pid);
        facts.throttled_nanoseconds = throttling.nanoseconds();
        facts.fault_nanoseconds = costs::fault_nanoseconds();
        facts.kernel_share = kernel_share(&counting, &row(&counting, &interval));
        facts.bottleneck = bottleneck(&counting, &interval);
        let kind = facts.bottleneck.as_ref().map(|it| it.kind);
        facts.locating_event = locators
            .into_iter()
            .find(|(own, _)| Some(*own) == kind)
            .map(|(_, event)| event);

        let mut writer = Writer::new(Vec::new(), &counting.header)?;
        writer.interval(&interval)?;
        writer.finish(&Ending { exit_status })?;
        Ok(Measured {
            facts,
            run: writer.output().clone(),
            exit_status,
            notes,
        })
    }

    /// The top-down tree if this machine can count one, and else only times.
    fn counting(&self, notes: &mut Vec<String>) -> Result<Counting<'a>> {
        let topology = Topology::read(&self.machine.sys)?;
        let select = |topdown| {
            let selection = Selection {
                events: vec![COUNTED_EVENTS.into()],
                topdown,
                ..Selection::default()
            };
            let job = Job {
                target: self.target,
                grouping: Grouping::All,
                selection: &selection,
                catalog: self.catalog,
                sheet: None,
            };
            Counting::select(self.machine, &topology, job)
        };

        if !self.machine.has_core_pmu() {
            notes.push(NO_PMU.into());
            return select(None);
        }
        // A run that only counts has the counters to itself, and room for another level.
        let with_tree = select(Some(if self.may_run_twice { 3 } else { 2 }))?;
        let analysis = &with_tree.formulas.analysis;
        let mut trees = analysis
            .graph()
            .trees()
            .iter()
            .filter(|tree| tree.stand_in.is_none());
        if trees.any(|tree| {
            tree.children(None)
                .any(|at| analysis.covers(tree.nodes[at].metric))
        }) {
            return Ok(with_tree);
        }
        notes.push(
            "No top-down tree can be counted on this CPU, so computing is not divided further. \
             `pmuscope doctor` tells why."
                .into(),
        );
        select(None)
    }

    /// A recorder that also samples the first event of each of the `candidates` that this CPU has.
    fn recorder(
        &self,
        candidates: Vec<(Kind, Vec<String>)>,
        notes: &mut Vec<String>,
    ) -> Result<(Recorder<'a>, Vec<(Kind, String)>)> {
        let tables = self.machine.tables(self.catalog);
        let encoder = self.machine.encoder(&tables);
        let exists = |event: &String| encoder.encode_for_metric("", event).is_ok();
        let first_known = |(kind, events): (Kind, Vec<String>)| {
            // Older sheets mark the precise form of an event by its name.
            let mut events = events
                .iter()
                .map(|event| event.trim_end_matches("_PS").to_owned());
            Some((kind, events.find(exists)?))
        };
        let locators = Vec::from_iter(candidates.into_iter().filter_map(first_known));

        let open = |locators: &[(Kind, String)]| {
            let precise = locators.iter().map(|(_, event)| format!("{event}:P"));
            let options = Options {
                events: [TIMING_EVENTS.into()].into_iter().chain(precise).collect(),
                rate: Some(Rate::Frequency(if locators.is_empty() {
                    FREQUENCY
                } else {
                    FREQUENCY_WITH_PMU
                })),
                call_graph: Some(CallGraph::best()),
                off_cpu: Some(OffCpu::Looked),
                ..Options::default()
            };
            Recorder::open(self.machine, self.target, self.catalog, &options)
        };
        match open(&locators) {
            Err(error) if !locators.is_empty() => {
                notes.push(sentence(&format!(
                    "{error:#}. A bottleneck is put where the time is"
                )));
                Ok((open(&[])?, Vec::new()))
            }
            opened => Ok((opened?, locators)),
        }
    }
}

fn row(counting: &Counting, interval: &Interval) -> Row {
    counting.header.rows(0, interval).swap_remove(0)
}

fn bottleneck(counting: &Counting, interval: &Interval) -> Option<Bottleneck> {
    Bottleneck::find(&counting.formulas.analysis, &row(counting, interval))
}

fn kernel_share(counting: &Counting, row: &Row) -> Option<f64> {
    let time = |name: &str| {
        let column = counting
            .header
            .columns
            .iter()
            .position(|it| it.name == name)?;
        row.counts[column].value()
    };
    let system = time("system_time")?;
    Some(system / (system + time("user_time")?)).filter(|share| share.is_finite())
}
