//! The processes that are sampled, with all that they start, as /proc tells of them.

use std::collections::BTreeMap;

use crate::machine::Machine;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thread {
    pub pid: i32,
    pub tid: i32,
}

/// What we use of a thread's `stat`.
#[derive(Clone, Copy)]
pub struct Stat {
    is_running: bool,
    /// With the pid, this names a process: pids are used again.
    start_time: u64,
    /// Where the code and the stack start, which changes with every exec.
    pub image: [u64; 3],
    pub ignores_traps: bool,
    pub cpu: usize,
}

impl Thread {
    pub fn stat(self, machine: &Machine) -> Option<Stat> {
        let stat = self.read(machine, "stat")?;
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        // By their numbers in proc(5), where the state is the third.
        let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
        Some(Stat {
            is_running: fields[0] == "R",
            start_time: field(22)?,
            image: [field(26)?, field(27)?, field(28)?],
            ignores_traps: field(33)? >> (libc::SIGTRAP - 1) & 1 == 1,
            cpu: field(39)? as usize,
        })
    }

    /// Whether it is on a CPU, or waiting for one.
    pub fn is_running(self, machine: &Machine) -> bool {
        self.stat(machine).is_some_and(|stat| stat.is_running)
    }

    /// Whether a signal was sent to this very thread and has not been taken.
    pub fn has_pending(self, machine: &Machine, signal: i32) -> bool {
        let status = self.read(machine, "status").unwrap_or_default();
        let mask = status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix("SigPnd:")?.trim(), 16).ok());
        mask.is_some_and(|mask| mask >> (signal - 1) & 1 == 1)
    }

    fn read(self, machine: &Machine, file: &str) -> Option<String> {
        let bytes = std::fs::read(
            machine
                .proc
                .join(format!("{}/task/{}/{file}", self.pid, self.tid)),
        )
        .ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

/// Processes, each with its start time once that has been seen. One that its parent leaves behind
/// stays a member.
pub struct Family(BTreeMap<i32, Option<u64>>);

impl Family {
    pub fn of(pids: impl IntoIterator<Item = i32>) -> Self {
        Family(pids.into_iter().map(|pid| (pid, None)).collect())
    }

    pub fn has(&self, pid: i32) -> bool {
        self.0.contains_key(&pid)
    }

    /// Takes in new children, forgets the processes that have ended, and gives the threads that are
    /// running.
    pub fn running_threads(&mut self, machine: &Machine) -> Vec<Thread> {
        let (mut unvisited, mut running): (Vec<i32>, _) =
            (self.0.keys().copied().collect(), Vec::new());
        while let Some(pid) = unvisited.pop() {
            let start_time = Thread { pid, tid: pid }
                .stat(machine)
                .map(|stat| stat.start_time);
            let known = self.0.insert(pid, start_time).flatten();
            if start_time.is_none() || known.is_some_and(|known| Some(known) != start_time) {
                self.0.remove(&pid);
                continue;
            }
            for thread in machine
                .threads(pid)
                .into_iter()
                .map(|tid| Thread { pid, tid })
            {
                running.extend(thread.is_running(machine).then_some(thread));
                unvisited.extend(
                    machine
                        .children(pid, thread.tid)
                        .into_iter()
                        .filter(|&child| !self.has(child)),
                );
            }
        }
        running
    }
}
