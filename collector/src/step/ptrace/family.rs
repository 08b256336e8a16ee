//! The processes that are sampled, with all that they start, as /proc tells of them.

use std::collections::{BTreeMap, HashMap};
use std::io::Read;
use std::time::{Duration, Instant};

use super::super::process::Thread;
use crate::machine::Machine;

/// The unit of the times in /proc.
const TICK: Duration = Duration::from_millis(10);
/// A thread that was in the kernel this recently is left alone, as it may well be there again.
const WARINESS: Duration = Duration::from_millis(20);

/// What we use of a thread's `stat`.
#[derive(Clone, Copy)]
pub struct Stat {
    /// It is on a CPU, or waiting for one.
    is_running: bool,
    user_ticks: u64,
    system_ticks: u64,
    /// With the pid, this names a process: pids are used again.
    start_time: u64,
    /// Where the code and the stack start, which changes with every exec.
    pub image: [u64; 3],
}

pub fn stat(machine: &Machine, thread: Thread) -> Option<Stat> {
    let mut bytes = Vec::new();
    thread
        .open(&machine.proc, "stat")
        .ok()?
        .read_to_end(&mut bytes)
        .ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let fields: Vec<&str> = text.rsplit_once(") ")?.1.split(' ').collect();

    // By their numbers in proc(5), where the state is the third.
    let field = |number: usize| fields.get(number - 3)?.parse::<u64>().ok();
    Some(Stat {
        is_running: fields[0] == "R",
        user_ticks: field(14)?,
        system_ticks: field(15)?,
        start_time: field(22)?,
        image: [field(26)?, field(27)?, field(28)?],
    })
}

/// A thread's CPU time, and how much of it has had no sample yet.
struct Account {
    last: Stat,
    unsampled: Duration,
    last_in_kernel: Option<Instant>,
}

impl Account {
    /// Whether the thread should be sampled now.
    fn is_due(&mut self, now: Stat, period: Duration) -> bool {
        let ticks = now.user_ticks.saturating_sub(self.last.user_ticks) as u32;
        self.unsampled = (self.unsampled + TICK * ticks).min(2 * period + TICK);
        if now.system_ticks != self.last.system_ticks {
            self.last_in_kernel = Some(Instant::now());
        }
        self.last = now;

        let is_safe = self
            .last_in_kernel
            .is_none_or(|then| then.elapsed() > WARINESS);
        let is_due = now.is_running && is_safe && self.unsampled >= period;
        if is_due {
            self.unsampled -= period;
        }
        is_due
    }
}

pub struct Family {
    /// Each with its start time, once that has been seen. One that its parent leaves behind stays.
    processes: BTreeMap<i32, Option<u64>>,
    accounts: HashMap<Thread, Account>,
}

impl Family {
    pub fn of(pids: impl IntoIterator<Item = i32>) -> Self {
        Family {
            processes: pids.into_iter().map(|pid| (pid, None)).collect(),
            accounts: HashMap::new(),
        }
    }

    pub fn has(&self, pid: i32) -> bool {
        self.processes.contains_key(&pid)
    }

    /// The threads that run, and have spent `period` in user mode since their last sample.
    pub fn due_threads(&mut self, machine: &Machine, period: Duration) -> Vec<Thread> {
        let mut old_accounts = std::mem::take(&mut self.accounts);
        let mut due = Vec::new();
        for thread in self.threads(machine) {
            let Some(now) = stat(machine, thread) else {
                continue;
            };
            let mut account = old_accounts.remove(&thread).unwrap_or(Account {
                last: now,
                unsampled: Duration::ZERO,
                last_in_kernel: None,
            });
            if account.is_due(now, period) {
                due.push(thread);
            }
            self.accounts.insert(thread, account);
        }
        due
    }

    /// Takes in new children, forgets the processes that have ended, and lists all threads.
    fn threads(&mut self, machine: &Machine) -> Vec<Thread> {
        let mut unvisited: Vec<i32> = self.processes.keys().copied().collect();
        let mut threads = Vec::new();
        while let Some(pid) = unvisited.pop() {
            let start_time = stat(machine, Thread { pid, tid: pid }).map(|stat| stat.start_time);
            let known = self.processes.insert(pid, start_time).flatten();
            if start_time.is_none() || known.is_some_and(|known| Some(known) != start_time) {
                self.processes.remove(&pid);
                continue;
            }
            for tid in machine.threads(pid) {
                threads.push(Thread { pid, tid });
                let children = machine.children(pid, tid);
                unvisited.extend(children.into_iter().filter(|&child| !self.has(child)));
            }
        }
        threads
    }
}
