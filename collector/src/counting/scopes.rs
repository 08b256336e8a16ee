//! Which row of a run each CPU, cgroup or thread is summed into.

use std::collections::BTreeMap;

use pmuscope_shared::run::Scope;

use crate::kernel::Place;
use crate::machine::{Location, Machine, Topology};
use crate::target::Target;

/// What is summed together.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Grouping {
    #[default]
    All,
    Node,
    Socket,
    Die,
    Core,
    Cpu,
    /// Each thread of a target that already runs.
    Thread,
}

impl Grouping {
    /// What the CPUs of one scope have in common, in the order of the scopes.
    fn key(self, at: Location) -> [u32; 4] {
        match self {
            Grouping::All | Grouping::Thread => [0; 4],
            Grouping::Node => [at.node, 0, 0, 0],
            Grouping::Socket => [at.socket, 0, 0, 0],
            Grouping::Die => [at.socket, at.die, 0, 0],
            Grouping::Core => [at.socket, at.die, at.cluster.unwrap_or(0), at.core],
            Grouping::Cpu => [at.cpu, 0, 0, 0],
        }
    }

    /// The name that perf gives the scope of a CPU.
    fn name(self, at: Location) -> Option<String> {
        let die = format!("S{}-D{}", at.socket, at.die);
        Some(match (self, at.cluster) {
            (Grouping::All | Grouping::Thread, _) => return None,
            (Grouping::Node, _) => format!("N{}", at.node),
            (Grouping::Socket, _) => format!("S{}", at.socket),
            (Grouping::Die, _) => die,
            (Grouping::Core, None) => format!("{die}-C{}", at.core),
            // perf leaves the cluster out, and so gives different cores one name.
            (Grouping::Core, Some(cluster)) => format!("{die}-CLS{cluster}-C{}", at.core),
            (Grouping::Cpu, _) => format!("CPU{}", at.cpu),
        })
    }
}

/// The scopes of a run: its threads or, for each cgroup, each group of CPUs.
pub struct Scopes {
    pub list: Vec<Scope>,
    /// The thread of each scope, if they are threads.
    pub threads: Vec<i32>,
    /// The group of each online CPU that belongs to one. CPUs that are not measured are included,
    /// because an uncore unit may be read from any of them.
    of_cpu: BTreeMap<u32, usize>,
    groups: usize,
}

impl Scopes {
    /// The scopes of `target`, whose places are `places`.
    pub fn new(
        machine: &Machine,
        topology: &Topology,
        target: &Target,
        places: &[(Place, usize)],
        grouping: Grouping,
    ) -> Self {
        match target.whole_cpus() {
            Some(cpus) => Scopes::of_cpus(topology, target, cpus, grouping),
            None if grouping == Grouping::Thread => Scopes::of_threads(machine, places),
            None => Scopes {
                list: vec![Scope::default()],
                threads: Vec::new(),
                of_cpu: topology.0.iter().map(|at| (at.cpu, 0)).collect(),
                groups: 1,
            },
        }
    }

    fn of_threads(machine: &Machine, places: &[(Place, usize)]) -> Self {
        let tid = |(place, _): &(Place, usize)| match *place {
            Place::Thread { tid, .. } => Some(tid),
            Place::Cpu(_) | Place::Cgroup { .. } => None,
        };
        let mut threads: Vec<i32> = places.iter().filter_map(tid).collect();
        threads.sort();
        let scope = |&tid: &i32| Scope {
            name: Some(format!("{}-{tid}", machine.thread_name(tid))),
            cpus: None,
        };
        Scopes {
            list: threads.iter().map(scope).collect(),
            threads,
            of_cpu: BTreeMap::new(),
            groups: 0,
        }
    }

    fn of_cpus(topology: &Topology, target: &Target, cpus: &[u32], grouping: Grouping) -> Self {
        let mut groups = BTreeMap::new();
        for at in cpus.iter().filter_map(|&cpu| topology.locate(cpu)) {
            let (_, size) = groups
                .entry(grouping.key(at))
                .or_insert((grouping.name(at), 0));
            *size += 1;
        }

        let keys: Vec<_> = groups.keys().copied().collect();
        let group_of = |&at: &Location| Some((at.cpu, keys.binary_search(&grouping.key(at)).ok()?));

        let mut cgroups: Vec<_> = target.cgroups().iter().map(|it| Some(&it.name)).collect();
        cgroups.resize(cgroups.len().max(1), None);
        let mut list = Vec::new();
        for cgroup in cgroups {
            for (group, size) in groups.values() {
                let name = match (group, cgroup) {
                    (Some(group), Some(cgroup)) => Some(format!("{group} {cgroup}")),
                    (group, cgroup) => group.as_ref().or(cgroup).cloned(),
                };
                list.push(Scope {
                    name,
                    cpus: Some(*size),
                });
            }
        }

        Scopes {
            list,
            threads: Vec::new(),
            of_cpu: topology.0.iter().filter_map(group_of).collect(),
            groups: keys.len(),
        }
    }

    /// The index of the scope for counts at `place`, of the cgroup at this index.
    pub fn of(&self, place: Place, cgroup: usize) -> Option<usize> {
        match place {
            Place::Thread { tid, .. } if !self.threads.is_empty() => {
                self.threads.binary_search(&tid).ok()
            }
            Place::Thread { .. } => Some(0),
            Place::Cpu(cpu) | Place::Cgroup { cpu, .. } => {
                Some(cgroup * self.groups + self.of_cpu.get(&cpu)?)
            }
        }
    }
}
