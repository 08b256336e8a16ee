//! The JIT maps and jitdumps of processes in containers. They are in the container's own file
//! system, which may be gone by the time that the recording is read, so they are packed into it.

use std::collections::BTreeMap;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::path::Path;

use anyhow::Result;
use pmuscope_shared::session::Module;

use crate::binaries::{self, bundle::Bundle};
use crate::machine::Machine;

/// More processes than this with JIT output would take too many descriptors.
const MAX_FOLDERS: usize = 256;

/// A file in a folder that is held open, which keeps it within reach after its process has ended.
struct Held {
    folder: File,
    name: String,
}

#[derive(Default)]
pub struct ContainerFiles {
    /// By the path under which each is packed. `None` if its process is in no container.
    files: BTreeMap<String, Option<Held>>,
    held: usize,
}

impl ContainerFiles {
    /// Takes note that process `pid` has mapped `path` as code.
    pub fn note_mapping(&mut self, machine: &Machine, pid: u32, path: &str) {
        let is_dump = Module::is_jit_dump_path(path);
        if !is_dump && !Module::is_anonymous_path(path) {
            return;
        }
        let packed_as = if is_dump {
            path.into()
        } else {
            format!("/tmp/perf-{pid}.map")
        };
        let hold = || {
            let own_pid = machine
                .pid_in_container(pid)
                .filter(|_| self.held < MAX_FOLDERS)?;
            let own_path = if is_dump {
                path.into()
            } else {
                format!("/tmp/perf-{own_pid}.map")
            };
            let (folder, name) = own_path.rsplit_once('/')?;
            let folder = File::open(machine.proc.join(format!("{pid}/root{folder}/."))).ok()?;
            self.held += 1;
            Some(Held {
                folder,
                name: name.into(),
            })
        };
        self.files.entry(packed_as).or_insert_with(hold);
    }

    /// Appends the files that exist to a finished `recording`. Gives a note on them, if there are
    /// any.
    pub fn pack(&self, recording: &mut File) -> Result<Option<String>> {
        let mut bundle = Bundle::new(recording);
        for (packed_as, held) in &self.files {
            let Some(Held { folder, name }) = held else {
                continue;
            };
            let path = format!("/proc/self/fd/{}/{name}", folder.as_raw_fd());
            // A link in a container could lead to any of this machine's files.
            let is_plain = Path::new(&path)
                .symlink_metadata()
                .is_ok_and(|it| it.is_file());
            if let Some(file) = binaries::open_as(path.as_ref(), packed_as.clone())
                .ok()
                .filter(|_| is_plain)
            {
                bundle.add_symbols(packed_as, file.content())?;
            }
        }
        if bundle.is_empty() {
            return Ok(None);
        }
        let (amount, list) = bundle.finish()?;
        Ok(Some(format!(
            "packed {amount} of JIT symbols from containers{list}"
        )))
    }
}
