//! The paths at which perf and gdb look for a module's files.

use std::fs;
use std::path::{Path, PathBuf};

use pmuscope_shared::perfdata::{BuildId, Info};
use pmuscope_shared::session::Module;
use pmuscope_shared::symbols::Binary;

use super::vdso;
use crate::client::Client;
use crate::machine::Machine;

const KALLSYMS: &str = "/proc/kallsyms";

#[derive(Clone)]
pub struct Places {
    /// What the recorded paths are below, if not this machine's root.
    pub symfs: Option<PathBuf>,
    /// perf's build-id cache.
    pub cache: Option<PathBuf>,
    /// The server that the recordings come from.
    pub server: Option<Client>,
}

/// The machine that made a recording.
pub struct Origin {
    /// It is this one, with the same kernel.
    pub is_local: bool,
    kernel_release: Option<String>,
}

impl Places {
    /// Only the files below `root`.
    pub fn below(root: &Path) -> Self {
        Places {
            symfs: Some(root.into()),
            cache: None,
            server: None,
        }
    }

    pub fn origin(&self, info: &Info) -> Origin {
        let machine = Machine::this();
        let is_this_machine = info.host.is_some()
            && info.host == machine.sysctl("hostname")
            && info.kernel == machine.sysctl("osrelease");
        Origin {
            // A server's recording has lost its file's time, which would tell what was rebuilt
            // since.
            is_local: is_this_machine && self.server.is_none(),
            kernel_release: info.kernel.clone(),
        }
    }

    pub fn rooted(&self, path: &str) -> PathBuf {
        self.symfs
            .as_deref()
            .unwrap_or(Path::new("/"))
            .join(path.trim_start_matches('/'))
    }

    /// Where a distribution installs a build's debug information.
    pub fn installed(&self, id: Option<&BuildId>) -> Option<PathBuf> {
        Some(self.rooted(&format!("usr/lib/debug/{}.debug", by_build_id(id?))))
    }

    /// A file of perf's cache, which has a folder for each build.
    fn cached(&self, id: Option<&BuildId>, name: &str) -> Option<PathBuf> {
        Some(self.cache.as_ref()?.join(by_build_id(id?)).join(name))
    }

    /// Where the module's code or its list of symbols may be, the best place first.
    pub fn programs(&self, module: &Module, origin: &Origin) -> Vec<PathBuf> {
        let id = module.build_id.as_ref();
        // Without a build id, another machine's /usr/lib/libc.so.6 would pass for this one's.
        let trusts_paths = origin.is_local || self.symfs.is_some();
        let kallsyms = origin.is_local.then(|| KALLSYMS.into());

        let mut paths = Vec::new();
        if module.is_file() && (id.is_some() || trusts_paths) {
            paths.push(self.rooted(&module.path));
            paths.extend(self.symfs.as_ref().map(|symfs| symfs.join(module.name())));
        }
        paths.extend(
            ["elf", "vdso"]
                .iter()
                .filter_map(|name| self.cached(id, name)),
        );

        if module.anchor.is_some() {
            paths.extend(self.installed(id));
            paths.extend(self.cached(id, "kallsyms"));
            paths.extend(kallsyms);
        } else if module.loaded_at.is_some() {
            // A file without a build id to hold it against may be newer than the loaded module.
            let file = self.kernel_module(module, origin);
            paths.extend(file.clone().filter(|_| id.is_some()));
            paths.extend(kallsyms);
            paths.extend(file.filter(|_| id.is_none() && trusts_paths));
        } else if module.jit_dump_of().is_some() {
            // An unfinished recording does not name its machine. A dump's name and inode must do.
            paths.push(self.rooted(&module.path));
        } else if let Some(pid) = module.anonymous_of().filter(|_| trusts_paths) {
            paths.extend(origin.is_local.then(|| map_in_container(pid)).flatten());
            paths.push(self.rooted(&format!("tmp/perf-{pid}.map")));
        } else if module.path == vdso::NAME && (id.is_some() || origin.is_local) {
            paths.push(vdso::NAME.into());
        }
        paths
    }

    /// The `.ko` file of a kernel module: at its recorded path, or where `depmod` lists it.
    fn kernel_module(&self, module: &Module, origin: &Origin) -> Option<PathBuf> {
        if module.path.starts_with('/') {
            return Some(self.rooted(&module.path));
        }
        let folder = self.rooted(&format!("lib/modules/{}", origin.kernel_release.as_ref()?));
        let list = fs::read_to_string(folder.join("modules.dep")).ok()?;
        let wanted = module.kernel_name();
        let is_it =
            |path: &&str| Module::kernel_name_of(path.rsplit('/').next().unwrap_or(path)) == wanted;
        let mut paths = list
            .lines()
            .filter_map(|line| Some(line.split_once(':')?.0));
        paths.find(is_it).map(|path| folder.join(path))
    }

    pub fn debug_files(&self, module: &Module, program: &Binary) -> Vec<PathBuf> {
        let id = program.build_id.as_ref();
        let mut paths = Vec::from_iter(self.installed(id));
        paths.extend(self.cached(id, "debug"));

        if let Some((link, folder)) = program
            .debug_link
            .as_ref()
            .zip(Path::new(&program.name).parent())
        {
            let recorded_folder = module
                .path
                .rsplit_once('/')
                .map_or("", |(folder, _)| folder);
            let installed = self.rooted(&format!("usr/lib/debug{recorded_folder}"));
            paths.extend([
                folder.join(link),
                folder.join(".debug").join(link),
                installed.join(link),
            ]);
        }
        paths
    }
}

/// The JIT map of a running process that has a /tmp or a pid of its own.
fn map_in_container(pid: u32) -> Option<PathBuf> {
    let machine = Machine::this();
    let own_pid = machine.pid_in_container(pid)?;
    Some(
        machine
            .proc
            .join(format!("{pid}/root/tmp/perf-{own_pid}.map")),
    )
}

fn by_build_id(id: &BuildId) -> String {
    let hex = id.to_string();
    format!(".build-id/{}/{}", &hex[..2], &hex[2..])
}
