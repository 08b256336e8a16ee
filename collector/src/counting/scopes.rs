//! Which row of a run each CPU and cgroup is summed into.

use std::collections::BTreeMap;

use pmuscope_shared::run::Scope;

use crate::machine::{Location, Topology};
use crate::target::Target;

/// Which CPUs are summed together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Grouping {
    #[default]
    All,
    Socket,
    Die,
    Core,
    Cpu,
}

impl Grouping {
    /// What the CPUs of one scope have in common, in the order of the scopes.
    fn key(self, at: Location) -> [u32; 3] {
        match self {
            Grouping::All => [0; 3],
            Grouping::Socket => [at.socket, 0, 0],
            Grouping::Die => [at.socket, at.die, 0],
            Grouping::Core => [at.socket, at.die, at.core],
            Grouping::Cpu => [at.cpu, 0, 0],
        }
    }

    /// The name that perf gives the scope.
    fn name(self, [first, die, core]: [u32; 3]) -> Option<String> {
        match self {
            Grouping::All => None,
            Grouping::Socket => Some(format!("S{first}")),
            Grouping::Die => Some(format!("S{first}-D{die}")),
            Grouping::Core => Some(format!("S{first}-D{die}-C{core}")),
            Grouping::Cpu => Some(format!("CPU{first}")),
        }
    }
}

/// The scopes of a run: for each cgroup, each group of CPUs.
pub struct Scopes {
    pub list: Vec<Scope>,
    /// The group of each CPU that is online and falls in one, be it measured or not: an uncore unit
    /// is read from any.
    of_cpu: BTreeMap<u32, usize>,
    groups: usize,
}

impl Scopes {
    pub fn new(topology: &Topology, target: &Target, grouping: Grouping) -> Self {
        let Some(cpus) = target.whole_cpus() else {
            return Scopes {
                list: vec![Scope::default()],
                of_cpu: topology.0.iter().map(|at| (at.cpu, 0)).collect(),
                groups: 1,
            };
        };
        let mut sizes = BTreeMap::new();
        for at in cpus.iter().filter_map(|&cpu| topology.locate(cpu)) {
            *sizes.entry(grouping.key(at)).or_insert(0) += 1;
        }
        let keys: Vec<_> = sizes.keys().copied().collect();
        let of_cpu = topology
            .0
            .iter()
            .filter_map(|&at| Some((at.cpu, keys.binary_search(&grouping.key(at)).ok()?)))
            .collect();
        let mut cgroups: Vec<_> = target
            .cgroups()
            .iter()
            .map(|cgroup| Some(cgroup.name.clone()))
            .collect();
        cgroups.resize(cgroups.len().max(1), None);
        let scope = |cgroup: &Option<String>, key, cpus| {
            let name = grouping
                .name(key)
                .into_iter()
                .chain(cgroup.clone())
                .reduce(|group, cgroup| format!("{group} {cgroup}"));
            Scope {
                name,
                cpus: Some(cpus),
            }
        };
        let list = cgroups
            .iter()
            .flat_map(|cgroup| {
                sizes
                    .iter()
                    .map(move |(&key, &cpus)| scope(cgroup, key, cpus))
            })
            .collect();
        Scopes {
            list,
            of_cpu,
            groups: keys.len(),
        }
    }

    /// The index of the scope for counts of the cgroup at this index on `cpu`.
    pub fn of(&self, cpu: Option<u32>, cgroup: usize) -> Option<usize> {
        Some(cgroup * self.groups + cpu.map_or(Some(&0), |cpu| self.of_cpu.get(&cpu))?)
    }
}
