//! Looking for a module's files where perf and gdb do.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pmuscope_shared::branch::{Explorer, Image, Leniency, Mismatch, Module};
use pmuscope_shared::elf::Binary;
use pmuscope_shared::perfdata::{BuildId, Info};

use super::open;
use crate::machine::Machine;

/// Where to look for the files that the user did not name.
pub struct Search {
    /// What the recorded paths are below, if not this machine's root.
    symfs: Option<PathBuf>,
    /// perf's build-id cache.
    cache: Option<PathBuf>,
    /// What was found at each path that was tried, since many modules may want one file.
    opened: HashMap<PathBuf, Option<Rc<Binary>>>,
}

impl Search {
    pub fn new(symfs: Option<PathBuf>, cache: Option<PathBuf>) -> Self {
        Search {
            symfs,
            cache,
            opened: HashMap::new(),
        }
    }

    /// Gives each module that lacks them its program and its debug information, as far as they can be found.
    /// Returns the files that are where a module's should be, but are another build.
    pub fn complete(&mut self, explorer: &mut Explorer) -> Vec<(PathBuf, Mismatch)> {
        let (mut refused, is_local) = (
            Vec::new(),
            is_this_machine(&explorer.profile().summary.info),
        );
        for (module, index) in explorer.profile().modules.clone().iter().zip(0..) {
            let programs = self.programs(module, is_local);
            let mismatches =
                self.try_until(explorer, index, programs, |image| image.program.is_some());
            match &explorer.image(index).program {
                Some(program) => drop(self.try_until(
                    explorer,
                    index,
                    self.debug_files(module, program),
                    Image::has_lines,
                )),
                None => refused.extend(mismatches),
            }
        }
        refused
    }

    /// Tries `paths` for a module until it `is_done`, and gives those that were refused.
    fn try_until(
        &mut self,
        explorer: &mut Explorer,
        module: u32,
        paths: Vec<PathBuf>,
        is_done: impl Fn(&Image) -> bool,
    ) -> Vec<(PathBuf, Mismatch)> {
        let mut refused = Vec::new();
        for path in paths {
            if is_done(explorer.image(module)) {
                break;
            }
            let Some(binary) = self
                .opened
                .entry(path.clone())
                .or_insert_with(|| open(&path).ok())
            else {
                continue;
            };
            let added = explorer.add_binary(
                binary,
                Leniency {
                    module: Some(module),
                    force: false,
                },
            );
            refused.extend(added.err().map(|mismatch| (path, mismatch)));
        }
        refused
    }

    fn rooted(&self, path: &str) -> PathBuf {
        self.symfs
            .as_deref()
            .unwrap_or(Path::new("/"))
            .join(path.trim_start_matches('/'))
    }

    /// Where a distribution installs a build's debug information.
    fn installed(&self, id: Option<&BuildId>) -> Option<PathBuf> {
        Some(self.rooted(&format!("usr/lib/debug/{}.debug", by_build_id(id?))))
    }

    /// A file of perf's cache, which has a folder for each build.
    fn cached(&self, id: Option<&BuildId>, name: &str) -> Option<PathBuf> {
        Some(self.cache.as_ref()?.join(by_build_id(id?)).join(name))
    }

    fn programs(&self, module: &Module, is_local: bool) -> Vec<PathBuf> {
        let id = module.build_id.as_ref();
        let mut paths: Vec<_> = ["elf", "vdso"]
            .iter()
            .filter_map(|name| self.cached(id, name))
            .collect();
        if module.anchor.is_some() {
            paths.extend(self.installed(id));
            paths.extend(self.cached(id, "kallsyms"));
            paths.extend(is_local.then(|| "/proc/kallsyms".into()));
        } else if module.loaded_at.is_some() {
            paths = Vec::from_iter(is_local.then(|| "/proc/kallsyms".into()));
        } else if let Some(pid) = module
            .anonymous_of()
            .filter(|_| is_local || self.symfs.is_some())
        {
            paths.push(self.rooted(&format!("tmp/perf-{pid}.map")));
        } else if module.is_file() && (id.is_some() || is_local || self.symfs.is_some()) {
            // Without a build id, another machine's /usr/lib/libc.so.6 would pass for this one's.
            paths.insert(0, self.rooted(&module.path));
            paths.extend(self.symfs.as_ref().map(|symfs| symfs.join(module.name())));
        }
        paths
    }

    /// The places where gdb and perf look.
    fn debug_files(&self, module: &Module, program: &Binary) -> Vec<PathBuf> {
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

fn by_build_id(id: &BuildId) -> String {
    let hex = id.to_string();
    format!(".build-id/{}/{}", &hex[..2], &hex[2..])
}

fn is_this_machine(info: &Info) -> bool {
    let machine = Machine::this();
    info.host.is_some()
        && info.host == machine.sysctl("hostname")
        && info.kernel == machine.sysctl("osrelease")
}
