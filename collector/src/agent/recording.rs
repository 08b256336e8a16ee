//! One short recording.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use pmuscope_shared::counters::Rate;
use pmuscope_shared::perfdata::layout::branch;
use pmuscope_shared::profile::Profile;
use pmuscope_shared::run::api;
use pmuscope_shared::session::Image;

use super::spool::Manifest;
use super::{Agent, Labels, Scope, Stop, builds, label_value};
use crate::binaries;
use crate::counting::now_ms;
use crate::machine::{Machine, Topology};
use crate::recorder::{CallGraph, Options, Recorder};
use crate::store::{self, Timing};
use crate::target::{Cgroup, Target};

/// A ring buffer is locked memory on each CPU. At the agent's rates this much is never full.
const RING_PAGES: usize = 16;
const RING_PAGES_FOR_STACK_COPIES: usize = 128;

/// How to record.
pub struct Sampling {
    pub length: Duration,
    /// `None` for cycles, or without them a timer.
    pub event: Option<String>,
    pub frequency: u64,
    pub call_graph: CallGraph,
    /// Record branch stacks too, if the hardware has them.
    pub branches: bool,
    /// Get them by looking ahead instead.
    pub step: bool,
    pub sends_binaries: bool,
}

impl Sampling {
    /// What to try, the most telling first.
    fn attempts(&self) -> Vec<Options> {
        // The timer would sample idle CPUs too, where cycles stand still.
        let events = match &self.event {
            Some(event) => vec![event.as_str()],
            None => vec!["cycles:P", "cpu-clock:I"],
        };
        let plain = |event: &str| Options {
            events: vec![event.into()],
            rate: Some(Rate::Frequency(self.frequency)),
            call_graph: Some(self.call_graph),
            pages: Some(match self.call_graph {
                CallGraph::Dwarf { .. } => RING_PAGES_FOR_STACK_COPIES,
                _ => RING_PAGES,
            }),
            ..Options::default()
        };
        // The CPU has one set of branch records, and call stacks by LBR take it.
        let wants_branches = self.branches && self.call_graph != CallGraph::Lbr;
        let with_branches = wants_branches.then(|| Options {
            branches: Some(branch::ANY),
            ..plain(events[0])
        });
        with_branches
            .into_iter()
            .chain(events.into_iter().map(plain))
            .collect()
    }
}

impl Agent {
    /// Records `cgroup`, or else the whole target, and spools that. Gives the labels of the program
    /// that ran most.
    pub(super) fn record(
        &self,
        sampling: &Sampling,
        topology: &Topology,
        cgroup: Option<&str>,
        stop: &Stop,
    ) -> Result<Labels> {
        let machine = &self.machine;
        let target = match (&self.plan.scope, cgroup) {
            (Scope::Process(pid), _) => Target::processes(machine, &[*pid])?,
            (_, Some(name)) => Target::cpus(topology, None, vec![Cgroup::open(machine, name)?])?,
            (_, None) => Target::cpus(topology, None, Vec::new())?,
        };
        let name = api::shortened(&target.describe(machine, topology));
        let draft = self.spool.draft()?;
        let timing = match self.plan.scope {
            Scope::Process(pid) if sampling.step => {
                step(pid, sampling.length, &draft.data(), stop)?
            }
            _ => self.sample(sampling, &target, &draft.data(), stop)?,
        };

        let profile = store::read_profile(&draft.data(), Box::new(|module, _| Image::of(module)))?;
        let mut program = program_labels(machine, &profile);
        program.retain(|key, _| !self.plan.labels.contains_key(key));
        let mut labels = self.labels(cgroup);
        labels.extend(program.clone());
        let catalog = self.catalog.as_ref().and_then(|it| it.kernel_version());
        let manifest = Manifest {
            name: Some(name),
            catalog: catalog.map(String::from),
            labels,
            timing: Some(timing),
            builds: match sampling.sends_binaries {
                true => builds::of_profile(machine, &profile),
                false => Vec::new(),
            },
            ..Manifest::default()
        };
        self.spool.add(draft, &manifest)?;
        Ok(program)
    }

    fn sample(
        &self,
        sampling: &Sampling,
        target: &Target,
        path: &Path,
        stop: &Stop,
    ) -> Result<Timing> {
        let open = |options| Recorder::open(&self.machine, target, self.catalog.as_ref(), options);
        let attempts = sampling.attempts();
        let (last, better) = attempts.split_last().expect("there is always an event");
        let recorder = match better.iter().find_map(|options| open(options).ok()) {
            Some(recorder) => recorder,
            None => open(last)?,
        };
        for note in &recorder.notes {
            self.warn(note.clone());
        }

        let started_ms = now_ms();
        let (mut watch, _stopper) = stop.watch(sampling.length)?;
        // The real command line may hold a token.
        let command = vec!["pmuscope".into(), "agent".into()];
        let (summary, _) = recorder.record(&mut watch, path, command)?;
        for note in summary.notes {
            self.warn(note);
        }
        Ok(Timing {
            started_ms,
            seconds: summary.sampled_for.as_secs_f64(),
        })
    }
}

/// Stepping changes how its process is scheduled and takes signals, so it gets a process of its
/// own.
fn step(pid: i32, length: Duration, path: &Path, stop: &Stop) -> Result<Timing> {
    let started_ms = now_ms();
    let start = Instant::now();
    let mut child = Command::new("/proc/self/exe")
        .args(["record", "--step", "-g", "--pid", &pid.to_string()])
        .args(["--duration", &length.as_secs_f64().to_string(), "--output"])
        .arg(path)
        .stdin(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .context("can't start `pmuscope record --step`")?;
    while child.try_wait()?.is_none() && start.elapsed() < 2 * length && !stop.is_asked() {
        stop.sleep(Duration::from_millis(20));
    }
    if child.try_wait()?.is_none() {
        // SAFETY: `kill` takes no pointer. The child is not reaped, so the id is still its own.
        unsafe { libc::kill(child.id() as i32, libc::SIGTERM) };
    }

    let seconds = start.elapsed().min(length).as_secs_f64();
    let output = child.wait_with_output()?;
    ensure!(
        output.status.success(),
        "stepping failed: {}",
        String::from_utf8_lossy(&output.stderr).trim()
    );
    Ok(Timing {
        started_ms,
        seconds,
    })
}

/// The name and the build id of the busiest process's program. An interpreter's own file may have
/// no samples at all. If that process has ended, it is the program with the most samples in its own
/// code.
fn program_labels(machine: &Machine, profile: &Profile) -> Labels {
    let running = || {
        let pid = profile.summary.processes.first()?.pid;
        let link = machine.proc.join(format!("{pid}/exe"));
        let name = link
            .read_link()
            .ok()?
            .file_name()?
            .to_string_lossy()
            .into_owned();
        Some((
            name,
            binaries::build_id_of(&binaries::open_regular(&link).ok()?),
        ))
    };
    let sampled = || {
        let programs = profile.modules.iter().filter(|module| module.is_program());
        let program = programs.max_by_key(|module| module.samples)?;
        Some((program.name().into(), program.build_id.clone()))
    };
    let Some((name, id)) = running().or_else(sampled) else {
        return Labels::new();
    };

    let name = name.trim_end_matches(" (deleted)");
    let mut labels = Labels::from([("program".into(), label_value("program", name))]);
    labels.extend(id.map(|id| ("build_id".into(), label_value("build_id", &id.to_string()))));
    labels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn branch_stacks_are_tried_first_and_the_timer_last() {
        let mut sampling = Sampling {
            length: Duration::from_secs(1),
            event: None,
            frequency: 99,
            call_graph: CallGraph::FramePointers,
            branches: true,
            step: false,
            sends_binaries: true,
        };
        let tried = |sampling: &Sampling| {
            let text = |it: Options| format!("{} {}", it.events[0], it.branches.is_some());
            Vec::from_iter(sampling.attempts().into_iter().map(text))
        };
        assert_eq!(
            tried(&sampling),
            ["cycles:P true", "cycles:P false", "cpu-clock:I false"]
        );
        sampling.call_graph = CallGraph::Lbr;
        sampling.event = Some("instructions".into());
        assert_eq!(tried(&sampling), ["instructions false"]);
    }
}
