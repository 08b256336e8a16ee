//! Which CPUs there are, and which core, die and socket each belongs to.

use std::collections::BTreeSet;

use anyhow::Context;
use pmuscope_shared::counters::{Sysfs, cpu_list};

/// Where a CPU is. The numbers are the kernel's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub socket: u32,
    pub die: u32,
    /// The cluster, which is set only on machines that number their cores anew in each cluster, as
    /// many Arm machines do.
    pub cluster: Option<u32>,
    /// The core's number, which is unique within its cluster, or else within its die.
    pub core: u32,
    /// Its NUMA node.
    pub node: u32,
    pub cpu: u32,
}

impl Location {
    /// What the hardware threads of one core have in common.
    fn core_key(&self) -> (u32, u32, Option<u32>, u32) {
        (self.socket, self.die, self.cluster, self.core)
    }
}

/// The CPUs that are online, in order of their numbers.
#[derive(Clone)]
pub struct Topology(pub Vec<Location>);

impl Topology {
    pub fn read(sys: &dyn Sysfs) -> anyhow::Result<Self> {
        let nodes = nodes(sys);
        let locate = |cpu| {
            // An architecture that lacks a level leaves its file out, or writes -1.
            let id = |file| cpu_number(sys, cpu, &format!("topology/{file}"));
            let node = nodes
                .iter()
                .find(|(_, cpus)| cpus.binary_search(&cpu).is_ok());
            Location {
                socket: id("physical_package_id").unwrap_or(0),
                die: id("die_id").unwrap_or(0),
                cluster: id("cluster_id"),
                core: id("core_id").unwrap_or(cpu),
                node: node.map_or(0, |(node, _)| *node),
                cpu,
            }
        };
        let mut topology = Topology(Self::online(sys)?.into_iter().map(locate).collect());

        if topology.cores() == topology.distinct(|at| (at.socket, at.die, at.core)) {
            for location in &mut topology.0 {
                location.cluster = None;
            }
        }
        Ok(topology)
    }

    /// The CPUs that are online now.
    pub fn online(sys: &dyn Sysfs) -> anyhow::Result<Vec<u32>> {
        let list = sys
            .read("devices/system/cpu/online")
            .context("/sys/devices/system/cpu is missing: mount sysfs")?;
        Ok(cpu_list(&list)?)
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
        self.distinct(Location::core_key)
    }

    /// Whether `cpus`, which ascend, has every hardware thread of each core that it touches.
    pub fn has_whole_cores(&self, cpus: &[u32]) -> bool {
        let (inside, outside): (Vec<&Location>, Vec<_>) = self
            .0
            .iter()
            .partition(|at| cpus.binary_search(&at.cpu).is_ok());
        let touched: BTreeSet<_> = inside.into_iter().map(Location::core_key).collect();
        !outside.iter().any(|at| touched.contains(&at.core_key()))
    }

    /// The one of `candidates` that shares the most with `cpu`: its core, or else its last-level
    /// cache, its die, its node or its socket.
    pub fn nearest(&self, sys: &dyn Sysfs, cpu: u32, candidates: &[u32]) -> Option<u32> {
        let own = self.locate(cpu)?;
        let cache_sharers = sys
            .read(&format!(
                "devices/system/cpu/cpu{cpu}/cache/index3/shared_cpu_list"
            ))
            .and_then(|list| cpu_list(&list).ok())
            .unwrap_or_default();

        let closeness = |other: &Location| {
            [
                other.cpu == own.cpu,
                other.core_key() == own.core_key(),
                cache_sharers.contains(&other.cpu),
                (other.socket, other.die) == (own.socket, own.die),
                other.node == own.node && other.socket == own.socket,
                other.socket == own.socket,
            ]
        };
        let located = candidates.iter().filter_map(|&cpu| self.locate(cpu));
        located.max_by_key(closeness).map(|nearest| nearest.cpu)
    }

    fn distinct<T: Ord>(&self, key: impl Fn(&Location) -> T) -> usize {
        self.0.iter().map(key).collect::<BTreeSet<_>>().len()
    }
}

fn cpu_number(sys: &dyn Sysfs, cpu: u32, file: &str) -> Option<u32> {
    let text = sys.read(&format!("devices/system/cpu/cpu{cpu}/{file}"))?;
    text.parse().ok()
}

/// Each NUMA node's number and CPUs. A kernel without NUMA lists none.
fn nodes(sys: &dyn Sysfs) -> Vec<(u32, Vec<u32>)> {
    let node = |name: String| {
        let number = name.strip_prefix("node")?.parse().ok()?;
        let list = sys.read(&format!("devices/system/node/{name}/cpulist"))?;
        Some((number, cpu_list(&list).ok()?))
    };
    let names = sys.list("devices/system/node");
    names.into_iter().filter_map(node).collect()
}
