//! Sampling through the kernel's ring buffers into a perf.data.

mod build_id;
mod call_graph;
mod containers;
mod describe;
pub mod maps;
mod metric_events;
mod options;
mod output;
pub mod query;
mod rings;
#[cfg(test)]
mod tests;
mod tracing;
mod trial;
mod waits;

use std::collections::BTreeSet;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
pub use build_id::of_kernel as kernel_build_id;
pub use call_graph::CallGraph;
pub use describe::Describer;
pub use options::{MAX_FREQUENCY, Options, branch_filter, frequency, ring_pages};
pub use output::{Output, Summary};
use pmuscope_shared::catalog::Catalog;
use rings::Rings;
use trial::Trial;
use waits::Looker;
pub use waits::OffCpu;

use crate::kernel::Place;
use crate::machine::{Machine, Sentinel, Topology};
use crate::target::{Target, Watch, ranges};

/// Buffers are emptied when half full, and at least this often, so that a mapped file is looked at
/// while its process lives.
const DRAIN_PERIOD: Duration = Duration::from_millis(100);

const NO_SWITCH_SAMPLES: &str = "context switches may not be sampled, so the stacks of short \
                                 waits are estimated: root, or kernel.perf_event_paranoid of 1 or \
                                 less, gets them all";
const NO_LOOKS: &str = "some waits have no stack or cause, since this user may not read the \
                        program's memory: see kernel.yama.ptrace_scope";

/// Events that are open and ready to sample.
pub struct Recorder<'a> {
    machine: &'a Machine,
    target: &'a Target,
    rings: Rings,
    data: bool,
    /// The formats of the tracepoints.
    tracing: Vec<u8>,
    /// With `--off-cpu`, what looks at blocked threads, and whether it has to find every wait or
    /// only those that are under way at the start and at the end.
    looker: Option<(Looker<'a>, bool)>,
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

        let tables = machine.tables(catalog);
        let encoder = machine.encoder(&tables);
        let mut options = options.clone();
        options.events.extend(metric_events::group(
            machine,
            &tables,
            &encoder,
            &options.metrics,
        )?);
        let options = &options;

        let mut trial = Trial {
            machine,
            options,
            places: &places,
            notes: Vec::new(),
        };
        let mut events = trial.events(&encoder)?;

        // Where the scheduler's events can't be sampled, the stacks of waiting threads are looked
        // at instead.
        let mut must_look = options.off_cpu.is_some();
        if options.off_cpu == Some(OffCpu::Exact) {
            let of_waits = trial.wait_events(&encoder);
            must_look = of_waits.is_empty();
            if must_look {
                trial.notes.push(NO_SWITCH_SAMPLES.into());
            }
            events.extend(of_waits);
        }

        let tracepoints = events
            .iter()
            .filter_map(|event| event.tracepoint.as_deref());
        let tracing = tracing::data(machine, tracepoints)?;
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
            looker: options.off_cpu.map(|_| (Looker::new(machine), must_look)),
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

    /// Records until `watch` ends, and gives the command's exit status too. `command` is the
    /// recorder's command line.
    pub fn record(
        mut self,
        watch: &mut Watch,
        path: &Path,
        command: Vec<String>,
    ) -> Result<(Summary, Option<u8>)> {
        let mut output = self.start(path)?;
        let start = Instant::now();
        let sentinels = self.sentinels();
        watch.start()?;

        let drained = self
            .drain_until_over(watch, &mut output)
            .and_then(|()| self.look_at_all(&mut output));
        self.rings.set_sampling(false)?;
        output.summary.sampled_for = start.elapsed();
        if let Err(error) = &drained {
            watch.spare_command(self.machine, self.target, error);
        }
        drained?;

        let went_offline = sentinels
            .iter()
            .filter(|(_, sentinel)| sentinel.saw_offline());
        let cpus: Vec<u32> = went_offline.map(|(cpu, _)| *cpu).collect();
        if !cpus.is_empty() {
            output.summary.notes.push(format!(
                "CPU {} went offline, as in a suspend, and has no samples from then on",
                ranges(&cpus)
            ));
        }
        Ok((self.finish(output, command)?, watch.finish()?))
    }

    /// Records while `work` runs. What does not fit in the ring buffers is lost.
    pub fn record_during(mut self, path: &Path, work: impl FnOnce()) -> Result<Summary> {
        let output = self.start(path)?;
        work();
        self.rings.set_sampling(false)?;
        self.finish(output, Vec::new())
    }

    /// Creates the file, describes what runs already, and switches the events on.
    fn start(&mut self, path: &Path) -> Result<Output<'a>> {
        let machine = self.machine;
        let mut events = self.rings.descriptions();
        events.extend(self.looker.as_ref().map(|_| Looker::event()));
        let mut output = Output::create(machine, path, events, self.rings.encoder(), self.data)?;
        output.tracing = std::mem::take(&mut self.tracing);
        // A program may begin its longest wait before the buffers are first emptied.
        if matches!(self.looker, Some((_, true))) {
            output.switches = Some(Vec::new());
        }
        if self.rings.samples_kernel() {
            output.describe_kernel()?;
        }

        // From here on the kernel reports every change, so nothing falls between it and what /proc
        // shows.
        self.rings.start_tracking()?;
        let running: BTreeSet<i32> = match self.target {
            Target::Command => BTreeSet::new(),
            Target::Processes(pids) => pids.iter().copied().collect(),
            Target::Threads(tids) => tids
                .iter()
                .filter_map(|&tid| machine.process_of(tid))
                .collect(),
            Target::Cpus { .. } => machine.processes().into_iter().collect(),
        };
        for pid in running {
            output.describe_process(pid)?;
        }
        output.end_round()?;
        self.rings.set_sampling(true)?;
        self.look_at_all(&mut output)?;
        Ok(output)
    }

    /// A thread that is blocked at the start, or at the end, has no switch there to tell of it.
    fn look_at_all(&mut self, output: &mut Output) -> Result<()> {
        let Some((looker, _)) = self.looker.as_mut().filter(|_| self.target.is_attached()) else {
            return Ok(());
        };
        for (place, _) in self.target.places(self.machine) {
            if let Place::Thread { tid, .. } = place
                && let Some(pid) = self.machine.process_of(tid)
            {
                looker.look(pid as u32, tid as u32, output)?;
            }
        }
        Ok(())
    }

    /// One for each CPU that is measured as a whole. A thread's events outlast any CPU.
    fn sentinels(&self) -> Vec<(u32, Sentinel)> {
        let post = |&cpu: &u32| Some((cpu, Sentinel::post(self.machine, cpu).ok()?));
        let cpus = self.target.whole_cpus().unwrap_or_default();
        cpus.iter().filter_map(post).collect()
    }

    fn drain_until_over(&mut self, watch: &mut Watch, output: &mut Output) -> Result<()> {
        let fds = self.rings.fds();
        loop {
            let looker = self
                .looker
                .as_mut()
                .filter(|(_, must_look)| *must_look)
                .map(|(looker, _)| looker);
            let due = looker
                .as_ref()
                .map_or(Instant::now() + DRAIN_PERIOD, |looker| looker.next());
            if watch.wait(self.machine, self.target, Some(due), &fds)? {
                return Ok(());
            }
            self.rings.drain(output)?;
            if let Some(looker) = looker {
                looker.follow(output)?;
            }
        }
    }

    fn finish(mut self, mut output: Output, command: Vec<String>) -> Result<Summary> {
        self.rings.drain(&mut output)?;
        self.rings.report_lost(&mut output)?;
        if self.looker.is_some_and(|(looker, _)| looker.was_denied) {
            output.summary.notes.push(NO_LOOKS.into());
        }
        output.finish(command)
    }
}
