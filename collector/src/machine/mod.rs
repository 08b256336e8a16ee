//! A machine as /sys and /proc describe it.

mod cpu;
mod events;
mod hotplug;
mod process;
mod refusal;
#[cfg(test)]
pub mod simulated;
mod topology;

use std::fs;
use std::path::{Path, PathBuf};

use pmuscope_shared::counters::{Class, Pmu, Sysfs};

pub use events::Tables;
pub use hotplug::Sentinel;
pub use refusal::Refusal;
pub use topology::{Location, Topology};

use crate::kernel::{Kernel, Linux};

/// A directory that stands for `/sys`.
pub struct SysDirectory(pub PathBuf);

impl Sysfs for SysDirectory {
    fn read(&self, path: &str) -> Option<String> {
        read(&self.0.join(path))
    }

    fn list(&self, directory: &str) -> Vec<String> {
        let entries = fs::read_dir(self.0.join(directory))
            .into_iter()
            .flatten()
            .flatten();
        let mut names: Vec<_> = entries
            .filter_map(|entry| entry.file_name().into_string().ok())
            .collect();
        names.sort();
        names
    }
}

fn read(path: &Path) -> Option<String> {
    Some(
        String::from_utf8_lossy(&fs::read(path).ok()?)
            .trim_end()
            .into(),
    )
}

/// A machine: its kernel, and the files in which the kernel describes it.
pub struct Machine {
    pub kernel: Box<dyn Kernel>,
    pub sys: SysDirectory,
    /// The directory that stands for `/proc`.
    pub proc: PathBuf,
}

impl Machine {
    /// The machine that this process runs on.
    pub fn this() -> Self {
        Machine::at(Path::new("/"), Box::new(Linux))
    }

    /// The machine whose `sys` and `proc` are in `root`.
    pub fn at(root: &Path, kernel: Box<dyn Kernel>) -> Self {
        Machine {
            kernel,
            sys: SysDirectory(root.join("sys")),
            proc: root.join("proc"),
        }
    }

    /// A file of /proc, without its line end.
    pub fn read_proc(&self, path: &str) -> Option<String> {
        read(&self.proc.join(path))
    }

    /// The value of `kernel.NAME`.
    pub fn sysctl(&self, name: &str) -> Option<String> {
        self.read_proc(&format!("sys/kernel/{name}"))
    }

    pub fn paranoid(&self) -> Option<i32> {
        self.sysctl("perf_event_paranoid")?.parse().ok()
    }

    /// Whether the NMI watchdog is on, and so holds a counter of each core.
    pub fn watchdog(&self) -> bool {
        self.sysctl("nmi_watchdog")
            .is_some_and(|value| value != "0")
    }

    /// A field of this process's `status`.
    pub fn own_status(&self, field: &str) -> Option<String> {
        value_of(&self.read_proc("self/status")?, field).map(String::from)
    }

    /// Whether this process is exempt from perf_event_paranoid. A capability counts only in the
    /// initial user namespace.
    pub fn is_privileged(&self) -> bool {
        const SYS_ADMIN: u64 = 1 << 21;
        const PERFMON: u64 = 1 << 38;
        let enough = if self.admits_only_administrators() {
            SYS_ADMIN
        } else {
            SYS_ADMIN | PERFMON
        };

        let capabilities = self
            .own_status("CapEff")
            .and_then(|set| u64::from_str_radix(&set, 16).ok());
        let first_namespace = self
            .read_proc("self/uid_map")
            .is_none_or(|map| map.ends_with("4294967295"));
        first_namespace && capabilities.is_some_and(|set| set & enough != 0)
    }

    /// Whether perf_event_paranoid has the level that Debian's and Ubuntu's kernels add. That one
    /// is lifted by CAP_SYS_ADMIN alone.
    pub fn admits_only_administrators(&self) -> bool {
        self.paranoid().is_some_and(|level| level > 2)
    }

    pub fn has_core_pmu(&self) -> bool {
        Pmu::all(&self.sys)
            .iter()
            .any(|pmu| pmu.class == Class::Core)
    }

    /// What to tell a user who asks for a hardware event where there is no PMU.
    pub fn why_no_core_pmu(&self) -> &'static str {
        if self.hypervisor().is_some() {
            "this virtual machine has no hardware counters: turn on the hypervisor's virtual PMU \
             (QEMU: `-cpu host`), or choose a cloud instance type that has one"
        } else {
            "the kernel has no driver for this CPU's counters: see `dmesg | grep -i -e pmu -e \
             'performance events'`"
        }
    }

    /// The hypervisor's vendor, if this machine identifies itself as virtual.
    pub fn hypervisor(&self) -> Option<String> {
        let maker = self
            .sys
            .read("hypervisor/type")
            .or_else(|| self.sys.read("class/dmi/id/sys_vendor"));
        let board = self
            .sys
            .read("firmware/devicetree/base/compatible")
            .filter(|board| board.contains("dummy-virt"));

        // On x86, a CPU flag settles the question. Elsewhere the vendor's name is only a guess,
        // since Google and Microsoft make laptops too.
        let flagged = value_of(&self.cpuinfo(), "flags").map(|flags| flags.contains("hypervisor"));
        let known = |maker: &str| {
            ["xen", "QEMU", "VMware", "Google", "Microsoft", "Parallels"]
                .iter()
                .any(|it| maker.contains(it))
        };
        flagged
            .unwrap_or(board.is_some() || maker.as_deref().is_some_and(known))
            .then(|| maker.unwrap_or("unnamed hypervisor".into()))
    }
}

/// The value of the first line `name: value`.
fn value_of<'a>(text: &'a str, name: &str) -> Option<&'a str> {
    text.lines()
        .filter_map(|line| line.split_once(':'))
        .find(|(key, _)| key.trim() == name)
        .map(|(_, value)| value.trim())
}
