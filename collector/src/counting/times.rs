//! `duration_time`, `user_time` and `system_time`, which no PMU counts.

use std::ops::Range;

use pmuscope_shared::counters::Tool;
use pmuscope_shared::run::{Reading, Sum};

use super::scopes::Scopes;
use crate::machine::Machine;
use crate::target::Target;

/// The times that a run wants, and their values at the last reading.
pub struct Times {
    wanted: Vec<(Tool, Range<usize>)>,
    columns: usize,
    /// The measured CPUs of each scope.
    cpus: Vec<Vec<u32>>,
    /// The process id of the command, once it runs.
    pub command: Option<i32>,
    last_end: u64,
    last: Vec<Option<[u64; 2]>>,
}

impl Times {
    pub fn new(target: &Target, scopes: &Scopes, columns: usize) -> Self {
        let mut cpus = vec![Vec::new(); scopes.list.len()];
        for &cpu in target.whole_cpus().unwrap_or_default() {
            scopes
                .of(Some(cpu), 0)
                .into_iter()
                .for_each(|scope| cpus[scope].push(cpu));
        }
        Times {
            wanted: Vec::new(),
            columns,
            last: vec![None; cpus.len()],
            cpus,
            command: None,
            last_end: 0,
        }
    }

    pub fn add(&mut self, tool: Tool, columns: Range<usize>) {
        self.wanted.push((tool, columns));
    }

    pub fn start(&mut self, machine: &Machine, target: &Target) {
        self.last = self.used(machine, target);
    }

    /// Adds the times of the interval that ends at `end` to `sums`.
    pub fn read(&mut self, machine: &Machine, target: &Target, end: u64, sums: &mut [Sum]) {
        let duration = end - std::mem::replace(&mut self.last_end, end);
        let used = self.used(machine, target);
        for ((now, last), sums) in used
            .into_iter()
            .zip(&mut self.last)
            .zip(sums.chunks_mut(self.columns))
        {
            let change = |mode: usize| Some(now?[mode].saturating_sub((*last)?[mode]));
            for (tool, columns) in &self.wanted {
                let time = match tool {
                    Tool::Duration => Some(duration),
                    Tool::User => change(0),
                    Tool::System => change(1),
                };
                // A process that has ended takes its times with it.
                let reading = time.map_or(Reading::unknown(duration), |time| {
                    Reading::new(time, duration, duration)
                });
                sums[columns.clone()]
                    .iter_mut()
                    .for_each(|sum| sum.add(reading));
            }
            // What was missed for once must not count again when it is back.
            *last =
                now.map(|now| [0, 1].map(|mode| now[mode].max(last.map_or(0, |last| last[mode]))));
        }
    }

    /// Each scope's nanoseconds so far in user mode and in the kernel, if they are wanted and can
    /// be known.
    fn used(&self, machine: &Machine, target: &Target) -> Vec<Option<[u64; 2]>> {
        let add = |sum: [u64; 2], times: Option<[u64; 2]>| {
            times.map(|times| [sum[0] + times[0], sum[1] + times[1]])
        };
        match target {
            _ if self.wanted.iter().all(|(tool, _)| *tool == Tool::Duration) => {
                vec![None; self.cpus.len()]
            }
            // Once the command is reaped, its times move from /proc to our children's.
            Target::Command => {
                vec![add(
                    children_times(),
                    self.command
                        .and_then(|pid| machine.family_times(&[pid]))
                        .or(Some([0; 2])),
                )]
            }
            Target::Processes(pids) => vec![machine.family_times(pids)],
            Target::Cpus { .. } => {
                let times = machine.cpu_times();
                self.cpus
                    .iter()
                    .map(|cpus| {
                        cpus.iter()
                            .map(|cpu| times.get(cpu).copied())
                            .try_fold([0; 2], add)
                    })
                    .collect()
            }
        }
    }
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
