//! `duration_time`, `user_time` and `system_time`, which no PMU counts.

use std::ops::Range;

use pmuscope_shared::counters::Tool;
use pmuscope_shared::run::{Reading, ReadingSum};

use super::scopes::Scopes;
use crate::kernel::Place;
use crate::machine::Machine;
use crate::target::Target;

/// Nanoseconds in user mode and in the kernel, if they can be known.
type Used = Option<[u64; 2]>;

/// The times that a run wants, and their values.
pub struct Times {
    wanted: Vec<(Tool, Range<usize>)>,
    columns: usize,
    /// The measured CPUs of each scope.
    cpus: Vec<Vec<u32>>,
    /// The thread of each scope, if they are threads.
    threads: Vec<i32>,
    /// The process id of the command, once it runs.
    pub command: Option<i32>,
    /// Each scope's times at the start of this interval, and at the latest reading.
    before: Vec<Used>,
    latest: Vec<Used>,
}

impl Times {
    pub fn new(target: &Target, scopes: &Scopes, columns: usize) -> Self {
        let mut cpus = vec![Vec::new(); scopes.list.len()];
        for &cpu in target.whole_cpus().unwrap_or_default() {
            if let Some(scope) = scopes.of(Place::Cpu(cpu), 0) {
                cpus[scope].push(cpu);
            }
        }
        Times {
            wanted: Vec::new(),
            columns,
            before: vec![None; cpus.len()],
            latest: vec![None; cpus.len()],
            cpus,
            threads: scopes.threads.clone(),
            command: None,
        }
    }

    pub fn add(&mut self, tool: Tool, columns: Range<usize>) {
        self.wanted.push((tool, columns));
    }

    pub fn refresh(&mut self, machine: &Machine, target: &Target) {
        if self.wanted.iter().any(|(tool, _)| *tool != Tool::Duration) {
            self.latest = self.used(machine, target);
        }
    }

    /// Adds the times of this interval, which has lasted `duration` nanoseconds, to `sums`.
    pub fn add_to(&self, sums: &mut [ReadingSum], duration: u64) {
        for (scope, sums) in sums.chunks_mut(self.columns).enumerate() {
            let change = |mode: usize| {
                Some(self.latest[scope]?[mode].saturating_sub(self.before[scope]?[mode]))
            };
            for (tool, columns) in &self.wanted {
                let time = match tool {
                    Tool::Duration => Some(duration),
                    Tool::User => change(0),
                    Tool::System => change(1),
                };
                // The times of a process that has exited can no longer be read, so they are
                // unknown.
                let reading = match time {
                    Some(time) => Reading::new(time, duration, duration),
                    None => Reading::unknown(duration),
                };
                for sum in &mut sums[columns.clone()] {
                    sum.add(reading);
                }
            }
        }
    }

    /// Begins the next interval at the latest reading.
    pub fn advance(&mut self) {
        for (before, latest) in self.before.iter_mut().zip(&self.latest) {
            // A child that one reading missed must not be counted again when the next reading
            // includes it, so the baseline never decreases.
            let floor = before.unwrap_or_default();
            *before = latest.map(|latest| [0, 1].map(|mode| latest[mode].max(floor[mode])));
        }
    }

    /// Each scope's times so far.
    fn used(&self, machine: &Machine, target: &Target) -> Vec<Used> {
        let of_thread = |&tid: &i32| machine.thread_times(tid);
        match target {
            _ if !self.threads.is_empty() => self.threads.iter().map(of_thread).collect(),
            // Once the command is reaped, its times move from /proc to our children's.
            Target::Command => {
                let running = self.command.and_then(|pid| machine.family_times(&[pid]));
                vec![sum([Some(children_times()), running.or(Some([0; 2]))])]
            }
            Target::Processes(pids) => vec![machine.family_times(pids)],
            Target::Threads(tids) => vec![sum(tids.iter().map(of_thread))],
            Target::Cpus { .. } => {
                let times = machine.cpu_times();
                let of_cpus = |cpus: &Vec<u32>| sum(cpus.iter().map(|cpu| times.get(cpu).copied()));
                self.cpus.iter().map(of_cpus).collect()
            }
        }
    }
}

fn sum(parts: impl IntoIterator<Item = Used>) -> Used {
    let add = |[user, system]: [u64; 2], part: Used| Some([user + part?[0], system + part?[1]]);
    parts.into_iter().try_fold([0; 2], add)
}

fn children_times() -> [u64; 2] {
    // SAFETY: zeros are a valid `rusage`, and the call writes no more than one.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        usage
    };
    [usage.ru_utime, usage.ru_stime]
        .map(|time| time.tv_sec as u64 * 1_000_000_000 + time.tv_usec as u64 * 1000)
}
