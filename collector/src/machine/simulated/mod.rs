//! A made-up machine for tests: its /sys and /proc in a temporary directory, and a PMU that is
//! simulated behind [`Kernel`](crate::kernel::Kernel).

mod kernel;
mod ring;

use std::fs;

use kernel::Simulated;
pub use kernel::{Opened, Rules};
use pmuscope_shared::catalog::{self, Catalog, Codec, Import};
pub use ring::sample;
use tempfile::TempDir;

use super::Machine;

/// A simulated machine.
pub struct Stage {
    pub machine: Machine,
    kernel: Simulated,
    root: TempDir,
}

impl Stage {
    /// A machine with two sockets of two cores of two threads each. The user is unprivileged, and
    /// there is no PMU yet.
    pub fn new(rules: Rules) -> Self {
        let root = TempDir::new().unwrap();
        let kernel = Simulated::new(rules);
        let stage = Stage {
            machine: Machine::at(root.path(), Box::new(kernel.clone())),
            kernel,
            root,
        };

        for cpu in 0..8 {
            let topology = format!("sys/devices/system/cpu/cpu{cpu}/topology");
            stage.write(
                &format!("{topology}/physical_package_id"),
                &(cpu / 4).to_string(),
            );
            stage.write(&format!("{topology}/core_id"), &(cpu / 2 % 2).to_string());
        }

        stage.write("sys/devices/system/cpu/online", "0-7");
        stage.write("proc/sys/kernel/perf_event_paranoid", "2");
        stage.write(
            "proc/cpuinfo",
            "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 255\nmodel name : Simulated @ 2.50GHz",
        );
        stage
    }

    pub fn write(&self, path: &str, text: &str) {
        let path = self.root.path().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }

    /// Adds a PMU with an `event` and a `umask`, and more `files`, each as `name=text`.
    pub fn with_pmu(self, name: &str, files: &str) -> Self {
        for file in files
            .split(' ')
            .chain(["format/event=config:0-7", "format/umask=config:8-15"])
        {
            let (file, text) = file.split_once('=').unwrap();
            self.write(&format!("sys/bus/event_source/devices/{name}/{file}"), text);
        }
        self
    }

    /// Every event that was opened, the trials included.
    pub fn opened(&self) -> Vec<Opened> {
        self.kernel.opened()
    }

    pub fn set_online(&self, cpu: u32, is_online: bool) {
        self.kernel.set_online(cpu, is_online);
    }
}

/// A catalog of made-up event data, given each file's path and text.
pub fn catalog(files: &[(&str, String)]) -> Catalog {
    let file = |(path, text): &(&str, String)| (path.to_string(), text.clone().into_bytes());
    let import = Import {
        files: &files.iter().map(file).collect(),
        architectures: &[],
        kernel_version: None,
        codec: Codec::None,
    };
    Catalog::open(catalog::import(&import).unwrap()).unwrap()
}
