//! Processes, their threads and their use of CPU time.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use super::{Machine, value_of};
use crate::kernel::Place;

/// The kernel's `USER_HZ` is 100 on every architecture that has perf events but Alpha.
const NANOSECONDS_A_TICK: u64 = 10_000_000;

impl Place {
    /// Whether events can still be opened here, which is false only for a thread that has exited.
    pub fn is_alive(self, machine: &Machine) -> bool {
        !matches!(self, Place::Thread { tid: tid @ 1.., .. } if !machine.thread_runs(tid))
    }
}

impl Machine {
    /// The id of every process.
    pub fn processes(&self) -> Vec<i32> {
        numbered_entries(self.proc.clone())
    }

    /// The threads of a process. The list is empty if the process is gone.
    pub fn threads(&self, pid: i32) -> Vec<i32> {
        numbered_entries(self.proc.join(format!("{pid}/task")))
    }

    /// The process that a thread belongs to.
    pub fn process_of(&self, tid: i32) -> Option<i32> {
        value_of(&self.read_proc(&format!("{tid}/status"))?, "Tgid")?
            .parse()
            .ok()
    }

    /// The process's id inside its container, if it has a PID or mount namespace of its own.
    pub fn pid_in_container(&self, pid: u32) -> Option<u32> {
        let status = self.read_proc(&format!("{pid}/status"))?;
        let own_pid: u32 = value_of(&status, "NSpid")?
            .split_whitespace()
            .last()?
            .parse()
            .ok()?;
        let mounts = |process: &str| fs::read_link(self.proc.join(process).join("ns/mnt")).ok();
        (own_pid != pid || mounts(&pid.to_string())? != mounts("self")?).then_some(own_pid)
    }

    /// Whether a process has a thread that still runs. One whose first thread has ended is a zombie
    /// until all have.
    pub fn is_running(&self, pid: i32) -> bool {
        self.thread_runs(pid) || self.threads(pid).len() > 1
    }

    pub fn thread_runs(&self, tid: i32) -> bool {
        self.stat_fields(&tid.to_string())
            .is_some_and(|fields| fields.first().is_some_and(|state| state != "Z"))
    }

    /// The nanoseconds in user mode and in the kernel of a process and the children that it has
    /// waited for.
    pub fn process_times(&self, pid: i32) -> Option<[u64; 2]> {
        let [user, system, children_user, children_system] = self.stat_times(&pid.to_string())?;
        Some([user + children_user, system + children_system])
    }

    /// The nanoseconds in user mode and in the kernel of one thread.
    pub fn thread_times(&self, tid: i32) -> Option<[u64; 2]> {
        let [user, system, ..] = self.stat_times(&format!("{tid}/task/{tid}"))?;
        Some([user, system])
    }

    /// The four times of the `stat` file in this directory of /proc, in nanoseconds.
    fn stat_times(&self, directory: &str) -> Option<[u64; 4]> {
        let fields = self.stat_fields(directory)?;
        let time = |at: usize| Some(fields.get(at)?.parse::<u64>().ok()? * NANOSECONDS_A_TICK);
        Some([time(11)?, time(12)?, time(13)?, time(14)?])
    }

    /// The name of a thread or process, or nothing if it is gone.
    pub fn thread_name(&self, tid: i32) -> String {
        self.read_proc(&format!("{tid}/comm")).unwrap_or_default()
    }

    /// The processes that a thread has started, and that nobody has yet waited for.
    pub fn children(&self, pid: i32, tid: i32) -> Vec<i32> {
        let list = self
            .read_proc(&format!("{pid}/task/{tid}/children"))
            .unwrap_or_default();
        list.split_whitespace()
            .filter_map(|child| child.parse().ok())
            .collect()
    }

    /// [`Self::process_times`], summed over `pids` and their descendants. It is `None` if one of
    /// `pids` is gone. A parent is read before its children, so a child that exits meanwhile is
    /// missed in this reading instead of being counted twice.
    pub fn family_times(&self, pids: &[i32]) -> Option<[u64; 2]> {
        let mut unvisited = pids.to_vec();
        let mut seen = BTreeSet::from_iter(pids.iter().copied());
        let mut sum = [0; 2];

        while let Some(pid) = unvisited.pop() {
            let [user, system] = self
                .process_times(pid)
                .or((!pids.contains(&pid)).then_some([0; 2]))?;
            sum = [sum[0] + user, sum[1] + system];
            let children = self
                .threads(pid)
                .into_iter()
                .flat_map(|tid| self.children(pid, tid));
            unvisited.extend(children.filter(|&child| seen.insert(child)));
        }
        Some(sum)
    }

    /// The nanoseconds in user mode and in the kernel of each CPU.
    pub fn cpu_times(&self) -> BTreeMap<u32, [u64; 2]> {
        let times = |line: &str| {
            let (cpu, rest) = line.strip_prefix("cpu")?.split_once(' ')?;
            let ticks: Vec<u64> = rest
                .split(' ')
                .map_while(|ticks| ticks.parse().ok())
                .collect();
            let [user, nice, system, ..] = ticks[..] else {
                return None;
            };
            Some((
                cpu.parse().ok()?,
                [user + nice, system].map(|ticks| ticks * NANOSECONDS_A_TICK),
            ))
        };
        self.read_proc("stat")
            .unwrap_or_default()
            .lines()
            .filter_map(times)
            .collect()
    }

    /// The fields of /proc/PID/stat from the state on. The command name before them may contain
    /// spaces and parentheses, so the split is at the last `) `.
    fn stat_fields(&self, directory: &str) -> Option<Vec<String>> {
        let stat = self.read_proc(&format!("{directory}/stat"))?;
        Some(
            stat.rsplit_once(") ")?
                .1
                .split(' ')
                .map(String::from)
                .collect(),
        )
    }
}

fn numbered_entries(directory: PathBuf) -> Vec<i32> {
    let entries = fs::read_dir(directory).into_iter().flatten().flatten();
    entries
        .filter_map(|entry| entry.file_name().to_str()?.parse().ok())
        .collect()
}
