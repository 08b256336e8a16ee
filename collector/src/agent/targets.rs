//! What an agent measures. It is looked for anew in each period, since containers come and go.

use std::fs;
use std::path::Path;

use anyhow::Result;
use wildmatch::WildMatch;

use super::Agent;
use crate::machine::{Machine, Topology};
use crate::target::{Cgroup, Target};

/// Each takes a descriptor for every event on every CPU, and time at each context switch.
const MAX_CGROUPS: usize = 64;
/// Container runtimes name a cgroup by an id of 64 hexadecimal digits, and show its first 12.
const CONTAINER_ID: (usize, usize) = (64, 12);

pub enum Scope {
    Machine,
    /// Paths below the root of the cgroups, in which `*` and `?` are wildcards.
    Cgroups(Vec<String>),
    Process(i32),
}

impl Scope {
    /// `None` while no cgroup matches.
    pub(super) fn target(&self, agent: &Agent, topology: &Topology) -> Result<Option<Target>> {
        let machine = &agent.machine;
        let patterns = match self {
            Scope::Machine => return Target::cpus(topology, None, Vec::new()).map(Some),
            Scope::Process(pid) => return Target::processes(machine, &[*pid]).map(Some),
            Scope::Cgroups(patterns) => patterns,
        };

        let root = Cgroup::root(machine)?;
        let mut names = Vec::new();
        for pattern in patterns {
            let found = matching(&root, pattern);
            if found.is_empty() {
                agent.warn(format!("no cgroup matches {pattern} at present"));
            }
            names.extend(found);
        }
        names.sort();
        names.dedup();
        if names.len() > MAX_CGROUPS {
            agent.warn(format!(
                "more than {MAX_CGROUPS} cgroups match, so each period takes a random \
                 {MAX_CGROUPS}"
            ));
            fastrand::shuffle(&mut names);
            names.truncate(MAX_CGROUPS);
        }

        // One may have gone since it was listed.
        let cgroups = Vec::from_iter(names.iter().filter_map(|it| Cgroup::open(machine, it).ok()));
        let has_any = !cgroups.is_empty();
        has_any
            .then(|| Target::cpus(topology, None, cgroups))
            .transpose()
    }

    pub(super) fn has_ended(&self, machine: &Machine) -> bool {
        matches!(self, Scope::Process(pid) if !machine.is_running(*pid))
    }

    /// The cgroup of the one process that is measured, unless that is the root.
    pub(super) fn own_cgroup(&self, machine: &Machine) -> Option<String> {
        let Scope::Process(pid) = self else {
            return None;
        };
        let lines = machine.read_proc(&format!("{pid}/cgroup"))?;
        let path = lines.lines().find_map(|line| line.strip_prefix("0::/"))?;
        (!path.is_empty()).then(|| path.into())
    }
}

/// The paths below `root` of the folders that `pattern` matches.
fn matching(root: &Path, pattern: &str) -> Vec<String> {
    let pattern = Path::new(pattern);
    let pattern = pattern
        .strip_prefix(root)
        .unwrap_or(pattern)
        .to_string_lossy();
    let mut found = vec![String::new()];
    for part in pattern.split('/').filter(|part| !part.is_empty()) {
        let wanted = WildMatch::new(part);
        let mut children = Vec::new();
        for parent in found {
            for child in fs::read_dir(root.join(&parent))
                .into_iter()
                .flatten()
                .flatten()
            {
                let name = child.file_name().to_string_lossy().into_owned();
                if wanted.matches(&name) && child.file_type().is_ok_and(|it| it.is_dir()) {
                    children.push(format!("{parent}{name}/"));
                }
            }
        }
        found = children;
    }
    let name = |path: String| path.strip_suffix('/').unwrap_or("/").into();
    found.into_iter().map(name).collect()
}

/// The short id of the container that a cgroup is, or is in.
pub fn container_of(cgroup: &str) -> Option<String> {
    let (whole, short) = CONTAINER_ID;
    let mut words = cgroup.rsplit(|letter: char| !letter.is_ascii_hexdigit());
    words
        .find(|word| word.len() == whole)
        .map(|id| id[..short].into())
}

/// Which cgroup is recorded next. Only one is in each period, so the cost does not grow with their
/// number.
#[derive(Default)]
pub struct Turns {
    /// Those that have been recorded in this round.
    done: Vec<String>,
}

impl Turns {
    /// `None` if the target has no cgroups.
    pub fn next(&mut self, target: &Target) -> Option<String> {
        let names = || target.cgroups().iter().map(|cgroup| &cgroup.name);
        self.done.retain(|done| names().any(|name| name == done));
        if self.done.len() == target.cgroups().len() {
            self.done.clear();
        }
        let waiting = Vec::from_iter(names().filter(|name| !self.done.contains(name)));
        let chosen = fastrand::choice(waiting)?.clone();
        self.done.push(chosen.clone());
        Some(chosen)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_finds_cgroups_and_their_containers() {
        let root = tempfile::TempDir::new().unwrap();
        let docker = format!("system.slice/docker-{}.scope", "0123abcd".repeat(8));
        for folder in [
            &docker,
            "system.slice/db.service",
            "user.slice/docker-x.scope",
        ] {
            fs::create_dir_all(root.path().join(folder)).unwrap();
        }
        fs::write(root.path().join("system.slice/docker-file.scope"), "").unwrap();

        let whole_path = format!("{}/system.slice/docker-*.scope", root.path().display());
        for pattern in ["/system.slice/docker-*/", "s*/docker-*.scope", &whole_path] {
            assert_eq!(matching(root.path(), pattern), [&*docker], "{pattern}");
        }
        assert_eq!(matching(root.path(), "*/*").len(), 3);
        assert_eq!(matching(root.path(), "/"), ["/"]);
        assert_eq!(container_of(&docker).as_deref(), Some("0123abcd0123"));
        assert_eq!(container_of("system.slice/db.service"), None);
    }
}
