//! The CPU's identity, and the constants that formulas ask for.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader};

use pmuscope_shared::catalog::{Catalog, cpu_ids};
use pmuscope_shared::counters::syntax::number;
use pmuscope_shared::counters::{Class, Pmu, Sysfs, cpu_list};
use pmuscope_shared::run::Host;

use super::{Machine, Topology, value_of};

impl Machine {
    /// The part of /proc/cpuinfo about the first CPU. The rest is not read because the kernel is
    /// slow to produce it.
    pub(super) fn cpuinfo(&self) -> String {
        let lines = File::open(self.proc.join("cpuinfo"))
            .into_iter()
            .flat_map(|file| BufReader::new(file).lines());
        lines
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .map(|line| line + "\n")
            .collect()
    }

    /// The facts about this machine that are stored with every run.
    pub fn host(&self, catalog: Option<&Catalog>) -> Host {
        let info = self.cpuinfo();
        let cpu_id = cpu_ids(&info).into_iter().next().unwrap_or_default();
        let title = || Some(catalog?.model_for_id(&cpu_id).ok()?.title());
        Host {
            hostname: self.sysctl("hostname").unwrap_or_default(),
            cpu: value_of(&info, "model name")
                .map(String::from)
                .or_else(title)
                .unwrap_or_default(),
            arch: std::env::consts::ARCH.into(),
            kernel: self.sysctl("osrelease").unwrap_or_default(),
            catalog: catalog
                .and_then(Catalog::kernel_version)
                .unwrap_or_default()
                .into(),
            cpu_id,
        }
    }

    /// The `#constants` of formulas, for counts that are taken on whole `cpus` or else on threads.
    pub fn constants(&self, topology: &Topology, cpus: Option<&[u32]>) -> BTreeMap<String, f64> {
        let cpu_file = |name| self.sys.read(&format!("devices/system/cpu/{name}"));
        let count = |count: usize| Some(count as f64);
        let flag = |flag: bool| Some(f64::from(u8::from(flag)));

        let present = cpu_file("present").and_then(|list| cpu_list(&list).ok());
        let smt = cpu_file("smt/active")
            .map_or(topology.cores() < topology.0.len(), |active| active == "1");
        let mut cores = Pmu::all(&self.sys)
            .into_iter()
            .filter(|pmu| pmu.class == Class::Core);
        let slots = cores
            .find_map(|pmu| number(&pmu.read("caps/slots")?))
            .filter(|&slots| slots > 0);

        let constants = [
            ("smt_on", flag(smt)),
            (
                "core_wide",
                flag(cpus.is_some_and(|cpus| topology.has_whole_cores(cpus))),
            ),
            ("target_cpu", flag(cpus.is_some())),
            (
                "has_pmem",
                flag(self.sys.0.join("firmware/acpi/tables/NFIT").exists()),
            ),
            ("num_packages", count(topology.sockets())),
            ("num_dies", count(topology.dies())),
            ("num_cores", count(topology.cores())),
            (
                "num_cpus",
                count(present.map_or(topology.0.len(), |present| present.len())),
            ),
            ("num_cpus_online", count(topology.0.len())),
            ("slots", slots.map(|slots| slots as f64)),
            ("system_tsc_freq", self.tsc_hertz()),
        ];
        constants
            .into_iter()
            .filter_map(|(name, value)| Some((name.into(), value?)))
            .collect()
    }

    /// The rate of one CPU's time-stamp counter: from CPUID, or else from the `@ 2.10GHz` of an
    /// Intel model name.
    fn tsc_hertz(&self) -> Option<f64> {
        #[cfg(target_arch = "x86_64")]
        {
            use std::arch::x86_64::__cpuid;
            let ratio = (__cpuid(0).eax >= 0x15).then(|| __cpuid(0x15));
            if let Some(leaf) = ratio.filter(|leaf| leaf.eax != 0 && leaf.ebx != 0 && leaf.ecx != 0)
            {
                return Some(f64::from(leaf.ecx) * f64::from(leaf.ebx) / f64::from(leaf.eax));
            }
        }

        let info = self.cpuinfo();
        let gigahertz = value_of(&info, "model name")?
            .rsplit_once('@')?
            .1
            .trim()
            .strip_suffix("GHz")?;
        Some(gigahertz.parse::<f64>().ok()? * 1e9)
    }
}
