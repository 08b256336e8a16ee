//! Which CPUs there are, and which core, die and socket each belongs to.

use std::collections::BTreeSet;

use anyhow::Context;
use pmuscope_shared::counters::{Sysfs, cpu_list};

/// Where a CPU is. The numbers are the kernel's; a core's is unique only within its die.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub socket: u32,
    pub die: u32,
    pub core: u32,
    pub cpu: u32,
}

/// The CPUs that are online, in order of their numbers.
pub struct Topology(pub Vec<Location>);

impl Topology {
    pub fn read(sys: &dyn Sysfs) -> anyhow::Result<Self> {
        let online = sys
            .read("devices/system/cpu/online")
            .context("/sys/devices/system/cpu is missing: mount sysfs")?;
        let locate = |cpu| {
            // An architecture that lacks a level leaves its file out, or writes -1.
            let id = |file| {
                sys.read(&format!("devices/system/cpu/cpu{cpu}/topology/{file}"))?
                    .parse()
                    .ok()
            };
            let (socket, die) = (
                id("physical_package_id").unwrap_or(0),
                id("die_id").unwrap_or(0),
            );
            Location {
                socket,
                die,
                core: id("core_id").unwrap_or(cpu),
                cpu,
            }
        };
        Ok(Topology(
            cpu_list(&online)?.into_iter().map(locate).collect(),
        ))
    }

    pub fn cpus(&self) -> Vec<u32> {
        self.0.iter().map(|location| location.cpu).collect()
    }

    pub fn locate(&self, cpu: u32) -> Option<Location> {
        self.0
            .binary_search_by_key(&cpu, |location| location.cpu)
            .ok()
            .map(|at| self.0[at])
    }

    pub fn sockets(&self) -> usize {
        self.distinct(|at| at.socket)
    }

    pub fn dies(&self) -> usize {
        self.distinct(|at| (at.socket, at.die))
    }

    pub fn cores(&self) -> usize {
        self.distinct(|at| (at.socket, at.die, at.core))
    }

    /// Whether `cpus`, which ascend, has every hardware thread of each core that it touches.
    pub fn has_whole_cores(&self, cpus: &[u32]) -> bool {
        let core = |at: &Location| (at.socket, at.die, at.core);
        let (inside, outside): (Vec<&Location>, Vec<_>) = self
            .0
            .iter()
            .partition(|at| cpus.binary_search(&at.cpu).is_ok());
        let touched: BTreeSet<_> = inside.into_iter().map(core).collect();
        !outside.into_iter().any(|at| touched.contains(&core(at)))
    }

    fn distinct<T: Ord>(&self, key: impl Fn(&Location) -> T) -> usize {
        self.0.iter().map(key).collect::<BTreeSet<_>>().len()
    }
}
