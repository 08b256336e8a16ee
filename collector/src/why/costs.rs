//! What the machine costs a program: its CPUs, its cgroup's quota, and a page fault.

use std::path::Path;
use std::time::Instant;

use memmap2::{Advice, MmapMut};
use pmuscope_shared::counters::Sysfs;

use crate::kernel::page_size;
use crate::machine::Machine;

/// Enough to outweigh the cost of mapping them.
const TIMED_PAGES: usize = 1024;

/// How many CPUs a process may run on. Without a `pid`, that is for a command that we start.
pub fn usable_cpus(pid: Option<i32>) -> Option<usize> {
    // SAFETY: zeros are an empty set, and the call writes no more than the size that it is given.
    unsafe {
        let mut set: libc::cpu_set_t = std::mem::zeroed();
        let status = libc::sched_getaffinity(pid.unwrap_or(0), size_of_val(&set), &mut set);
        (status == 0).then(|| libc::CPU_COUNT(&set) as usize)
    }
}

/// What it takes to touch a fresh page and to give it back. It differs tenfold between machines.
pub fn fault_nanoseconds() -> Option<f64> {
    let start = Instant::now();
    let mut pages = MmapMut::map_anon(TIMED_PAGES * page_size()).ok()?;
    // A kernel without huge pages refuses the advice, and needs none.
    let _ = pages.advise(Advice::NoHugePage);
    for page in pages.chunks_mut(page_size()) {
        page[0] = 1;
    }
    drop(std::hint::black_box(pages));
    Some(start.elapsed().as_nanos() as f64 / TIMED_PAGES as f64)
}

/// The time for which quotas have held a process's cgroup, or one above it, from its CPUs.
pub struct Throttling<'a> {
    machine: &'a Machine,
    /// Each `cpu.stat` below /sys, with what it told at the start.
    files: Vec<(String, f64)>,
}

impl<'a> Throttling<'a> {
    /// Without a `pid`, it is of a command that we start.
    pub fn start(machine: &'a Machine, pid: Option<i32>) -> Self {
        let process = pid.map_or("self".into(), |pid| pid.to_string());
        let memberships = machine
            .read_proc(&format!("{process}/cgroup"))
            .unwrap_or_default();
        let mut files = Vec::new();
        for line in memberships.lines() {
            let [_, controllers, path] = line.splitn(3, ':').collect::<Vec<_>>()[..] else {
                continue;
            };
            let root = match controllers {
                "" => "fs/cgroup",
                _ if controllers.split(',').any(|name| name == "cpu") => "fs/cgroup/cpu",
                _ => continue,
            };
            for group in Path::new(path).ancestors() {
                let file = format!("{root}{}/cpu.stat", group.display());
                files.extend(throttled(machine, &file).map(|time| (file, time)));
            }
        }
        Throttling { machine, files }
    }

    /// Since the start, summed over the CPUs.
    pub fn nanoseconds(&self) -> f64 {
        let since = |(file, start): &(String, f64)| Some(throttled(self.machine, file)? - start);
        self.files.iter().filter_map(since).fold(0.0, f64::max)
    }
}

fn throttled(machine: &Machine, file: &str) -> Option<f64> {
    machine
        .sys
        .read(file)?
        .lines()
        .find_map(|line| match line.split_once(' ')? {
            ("throttled_usec", time) => Some(time.parse::<f64>().ok()? * 1e3),
            ("throttled_time", time) => time.parse().ok(),
            _ => None,
        })
}
