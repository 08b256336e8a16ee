//! What is measured, and for how long.

mod program;
mod signals;
mod usage;
mod watch;

use std::collections::HashSet;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use perf_event_open_sys::bindings::perf_event_attr;
pub use program::check_program;
pub use usage::Usage;
pub use watch::{Stopper, Watch};

use crate::kernel::Place;
use crate::machine::{Machine, Topology};

/// What is measured.
pub enum Target {
    /// The command that the calling thread starts next, and its children.
    ///
    /// Events are opened on the caller, switched off. The command inherits them, and its `exec`
    /// switches them on. So nothing of the collector is counted, and the command needs no pause
    /// between its fork and its exec.
    Command,
    /// Processes that already run, with their threads and the children that they start from now on.
    Processes(Vec<i32>),
    /// Threads that already run, with the threads and children that they start from now on.
    Threads(Vec<i32>),
    /// All that runs on these CPUs or, if there are cgroups, the tasks of each.
    Cpus {
        cpus: Vec<u32>,
        cgroups: Vec<Cgroup>,
    },
}

/// A control group.
pub struct Cgroup {
    pub name: String,
    directory: File,
}

impl Cgroup {
    /// The root of the hierarchy that perf events follow.
    pub fn root(machine: &Machine) -> anyhow::Result<PathBuf> {
        let mounts = machine.read_proc("mounts").unwrap_or_default();
        let mounts: Vec<Vec<&str>> = mounts
            .lines()
            .map(|line| line.split(' ').collect())
            .collect();
        let legacy = mounts.iter().find(
            |it| matches!(it[..], [_, _, "cgroup", options, ..] if options.contains("perf_event")),
        );
        let mount = legacy.or_else(|| mounts.iter().find(|it| it.get(2) == Some(&"cgroup2")));
        let mount =
            mount.context("no cgroup file system with the perf_event controller is mounted")?;
        Ok(mount[1].into())
    }

    /// Opens the cgroup at `name` below the root, or at that full path.
    pub fn open(machine: &Machine, name: &str) -> anyhow::Result<Self> {
        let root = Cgroup::root(machine)?;
        let path = if Path::new(name).starts_with(&root) {
            name.into()
        } else {
            root.join(name.trim_start_matches('/'))
        };
        let directory = File::open(&path)
            .with_context(|| format!("can't open the cgroup {}", path.display()))?;
        Ok(Cgroup {
            name: name.into(),
            directory,
        })
    }
}

impl Target {
    /// The processes that `ids` are, or are threads of.
    pub fn processes(machine: &Machine, ids: &[i32]) -> anyhow::Result<Self> {
        let process = |&id: &i32| {
            machine
                .process_of(id)
                .filter(|&pid| machine.is_running(pid))
                .with_context(|| format!("there is no process {id}"))
        };
        let mut pids = ids
            .iter()
            .map(process)
            .collect::<anyhow::Result<Vec<_>>>()?;
        pids.sort();
        pids.dedup();
        Ok(Target::Processes(pids))
    }

    /// The threads with these ids.
    pub fn threads(machine: &Machine, ids: &[i32]) -> anyhow::Result<Self> {
        if let Some(tid) = ids.iter().find(|&&tid| !machine.thread_runs(tid)) {
            bail!("there is no thread {tid}");
        }
        let mut tids = ids.to_vec();
        tids.sort();
        tids.dedup();
        Ok(Target::Threads(tids))
    }

    /// Whether the target consists of tasks that were already running, and that can exit during the
    /// measurement.
    pub fn is_attached(&self) -> bool {
        matches!(self, Target::Processes(_) | Target::Threads(_))
    }

    /// Whether all the processes or threads that were attached to have ended.
    pub fn has_ended(&self, machine: &Machine) -> bool {
        match self {
            Target::Processes(pids) => !pids.iter().any(|&pid| machine.is_running(pid)),
            Target::Threads(_) => {
                let places = self.places(machine);
                !places.iter().any(|(place, _)| place.is_alive(machine))
            }
            Target::Command | Target::Cpus { .. } => false,
        }
    }

    /// The `chosen` CPUs, or all that are online.
    pub fn cpus(
        topology: &Topology,
        chosen: Option<Vec<u32>>,
        cgroups: Vec<Cgroup>,
    ) -> anyhow::Result<Self> {
        let cpus = chosen.unwrap_or_else(|| topology.cpus());
        if let Some(cpu) = cpus.iter().find(|&&cpu| topology.locate(cpu).is_none()) {
            bail!("CPU {cpu} is not online: /sys/devices/system/cpu/online lists those that are");
        }
        Ok(Target::Cpus { cpus, cgroups })
    }

    /// The CPUs, if they are what is measured.
    pub fn whole_cpus(&self) -> Option<&[u32]> {
        match self {
            Target::Cpus { cpus, .. } => Some(cpus),
            Target::Command | Target::Processes(_) | Target::Threads(_) => None,
        }
    }

    pub fn cgroups(&self) -> &[Cgroup] {
        match self {
            Target::Cpus { cgroups, .. } => cgroups,
            Target::Command | Target::Processes(_) | Target::Threads(_) => &[],
        }
    }

    /// The places where an event must be opened now, each with the index of its cgroup. A thread's
    /// place has no CPU.
    pub fn places(&self, machine: &Machine) -> Vec<(Place, usize)> {
        let thread = |tid| (Place::Thread { tid, cpu: None }, 0);
        match self {
            Target::Command => vec![thread(0)],
            Target::Threads(tids) => tids.iter().copied().map(thread).collect(),
            Target::Processes(pids) => pids
                .iter()
                .flat_map(|&pid| machine.threads(pid))
                .map(thread)
                .collect(),
            Target::Cpus { cpus, cgroups } if cgroups.is_empty() => {
                cpus.iter().map(|&cpu| (Place::Cpu(cpu), 0)).collect()
            }
            Target::Cpus { cpus, cgroups } => (cgroups
                .iter()
                .map(|cgroup| cgroup.directory.as_raw_fd())
                .enumerate())
            .flat_map(|(at, directory)| {
                cpus.iter()
                    .map(move |&cpu| (Place::Cgroup { directory, cpu }, at))
            })
            .collect(),
        }
    }

    /// Calls `open` with the target's places. A thread that starts meanwhile may or may not have
    /// inherited the events, so in that case this starts over. It returns a note for the user if
    /// threads may still have been missed.
    pub fn open_all<T>(
        &self,
        machine: &Machine,
        mut open: impl FnMut(&[(Place, usize)]) -> anyhow::Result<T>,
    ) -> anyhow::Result<(T, Option<String>)> {
        let mut tries = 0;
        loop {
            let places = self.places(machine);
            let opened = open(&places)?;
            let known: HashSet<_> = places.into_iter().collect();
            let grew = matches!(self, Target::Processes(_))
                && self.places(machine).iter().any(|it| !known.contains(it));
            tries += 1;
            if !grew || tries == 5 {
                let note = "the process kept starting threads while its events were opened: some \
                            may be left out";
                return Ok((opened, grew.then(|| note.into())));
            }
        }
    }

    /// Sets how an event at `place` follows the target. A leader starts disabled, which holds back
    /// its whole group.
    pub fn follow(&self, attr: &mut perf_event_attr, place: Place, leads: bool) {
        attr.set_disabled(leads.into());
        attr.set_inherit(matches!(place, Place::Thread { .. }).into());
        attr.set_enable_on_exec((leads && self.starts_on_exec(place)).into());
    }

    /// Whether events at `place` are switched on by the command's `exec`, not by the collector.
    pub fn starts_on_exec(&self, place: Place) -> bool {
        matches!((self, place), (Target::Command, Place::Thread { .. }))
    }

    /// What is measured, in a few words.
    pub fn describe(&self, machine: &Machine, topology: &Topology) -> String {
        let tasks = |kind: &str, ids: &[i32]| {
            let task = |&id: &i32| format!("{} ({kind} {id})", machine.thread_name(id));
            ids.iter().map(task).collect::<Vec<_>>().join(", ")
        };
        match self {
            Target::Command => "the command and its children".into(),
            Target::Processes(pids) => tasks("process", pids),
            Target::Threads(tids) => tasks("thread", tids),
            Target::Cpus { cgroups, .. } if !cgroups.is_empty() => {
                format!(
                    "cgroup {}",
                    cgroups
                        .iter()
                        .map(|cgroup| cgroup.name.as_str())
                        .collect::<Vec<_>>()
                        .join(", ")
                )
            }
            Target::Cpus { cpus, .. } if cpus.len() == topology.0.len() => "all CPUs".into(),
            Target::Cpus { cpus, .. } => format!("CPU {}", ranges(cpus)),
        }
    }
}

/// Formats ascending numbers in the kernel's form, `0,2-5`.
pub fn ranges(cpus: &[u32]) -> String {
    let range = |run: &[u32]| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    };
    cpus.chunk_by(|a, b| a + 1 == *b)
        .map(range)
        .collect::<Vec<_>>()
        .join(",")
}
