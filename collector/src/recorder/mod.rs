//! Sampling through the kernel's ring buffers into a perf.data.

mod build_id;
mod call_graph;
mod describe;
pub mod maps;
mod options;
mod output;
mod query;
mod rings;
#[cfg(test)]
mod tests;
mod tracing;
mod trial;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use call_graph::CallGraph;
pub use describe::Describer;
pub use options::{Options, branch_filter};
pub use output::{Output, Summary};
use pmuscope_shared::catalog::Catalog;
use pmuscope_shared::counters::{CatalogTable, Encoder};
use rings::Rings;
use trial::Trial;

use crate::kernel::Place;
use crate::machine::{Machine, Topology};
use crate::target::{Target, Watch};

/// Buffers are emptied when half full, and at least this often, so that a mapped file is looked at while its process lives.
const DRAIN_PERIOD: Duration = Duration::from_millis(100);

/// Events that are open and ready to sample.
pub struct Recorder<'a> {
    machine: &'a Machine,
    target: &'a Target,
    rings: Rings,
    data: bool,
    /// The formats of the tracepoints.
    tracing: Vec<u8>,
    /// What the user should be warned of before it starts.
    pub notes: Vec<String>,
}

impl<'a> Recorder<'a> {
    pub fn open(
        machine: &'a Machine,
        target: &'a Target,
        catalog: Option<&Catalog>,
        options: &Options,
    ) -> Result<Self> {
        let online = Topology::read(&machine.sys)?.cpus();
        // A ring buffer belongs to a CPU, so a thread needs an event on each.
        let on_cpus = |places: &[(Place, usize)]| -> Vec<Place> {
            let spread = |&(place, _): &(Place, usize)| match place {
                Place::Thread { tid, .. } => online
                    .iter()
                    .map(|&cpu| Place::Thread {
                        tid,
                        cpu: Some(cpu),
                    })
                    .collect(),
                _ => vec![place],
            };
            places.iter().flat_map(spread).collect()
        };
        let mut places = on_cpus(&target.places(machine));
        places.retain(|place| place.is_alive(machine));
        let table = CatalogTable::for_id(catalog, &machine.host(None).cpu_id);
        let mut trial = Trial {
            machine,
            options,
            places: &places,
            notes: Vec::new(),
        };
        let mut events = trial.events(&Encoder::new(&machine.sys, &table))?;
        let tracing = tracing::data(
            machine,
            events
                .iter()
                .filter_map(|event| event.tracepoint.as_deref()),
        )?;
        events.push(trial.tracker());
        let (rings, missed) = target.open_all(machine, |places| {
            let places = on_cpus(places);
            // A process may map a file on one CPU, or in one cgroup, and then run in another.
            let everywhere = target.whole_cpus().map(|_| {
                online
                    .iter()
                    .map(|&cpu| Place::Cpu(cpu))
                    .collect::<Vec<_>>()
            });
            Rings::open(
                machine,
                target,
                &events,
                (&places, everywhere.as_ref().unwrap_or(&places)),
                options.pages,
            )
        })?;
        let mut notes = trial.notes;
        notes.dedup();
        notes.extend(missed);
        Ok(Recorder {
            machine,
            target,
            rings,
            data: options.maps_data(),
            tracing,
            notes,
        })
    }

    /// The names of the events that are sampled.
    pub fn event_names(&self) -> Vec<&str> {
        self.rings
            .sampled()
            .iter()
            .map(|event| event.name.as_str())
            .collect()
    }

    /// Records until `watch` ends, and gives the command's exit status too. `command` is the recorder's command line.
    pub fn record(
        mut self,
        watch: &mut Watch,
        path: &Path,
        command: Vec<String>,
    ) -> Result<(Summary, Option<u8>)> {
        let mut output = Output::create(
            self.machine,
            path,
            self.rings.descriptions(),
            self.rings.encoder(),
            self.data,
        )?;
        output.tracing = std::mem::take(&mut self.tracing);
        if self.rings.samples_kernel() {
            output.describe_kernel()?;
        }
        // From here on the kernel reports every change, so nothing falls between it and what /proc shows.
        self.rings.start_tracking()?;
        let running = match self.target {
            Target::Command => Vec::new(),
            Target::Processes(pids) => pids.clone(),
            Target::Cpus { .. } => self.machine.processes(),
        };
        running
            .into_iter()
            .try_for_each(|pid| output.describe_process(pid))?;
        self.rings.set_sampling(true)?;
        watch.start()?;
        let fds = self.rings.fds();
        while !watch.wait(
            self.machine,
            self.target,
            Some(Instant::now() + DRAIN_PERIOD),
            &fds,
        )? {
            self.rings.drain(&mut output)?;
        }
        self.rings.set_sampling(false)?;
        self.rings.drain(&mut output)?;
        self.rings.report_lost(&mut output)?;
        Ok((output.finish(command)?, watch.finish()?))
    }
}
