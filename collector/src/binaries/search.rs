//! Looking for a module's files where perf and gdb do.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pmuscope_shared::Explorer;
use pmuscope_shared::perfdata::{BuildId, Info};
use pmuscope_shared::session::{Image, Leniency, Mismatch, Module};
use pmuscope_shared::symbols::Binary;

use super::{open, vdso};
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
        let profile = explorer.symbolized().profile();
        let is_local = is_this_machine(&profile.summary.info);

        let mut refused = Vec::new();
        for (module, index) in profile.modules.clone().iter().zip(0..) {
            let image = explorer.image(index).clone();
            refused.extend(self.complete_module(module, is_local, image, |binary| {
                explorer.add_binary(
                    binary,
                    Leniency {
                        module: Some(index),
                        force: false,
                    },
                )?;
                Ok(explorer.image(index).clone())
            }));
        }
        refused
    }

    /// The same for the image of one module, of the recording that `info` describes.
    pub fn complete_image(&mut self, module: &Module, info: &Info, image: &mut Image) {
        self.complete_module(module, is_this_machine(info), image.clone(), |binary| {
            image.offer(
                module,
                binary,
                Leniency {
                    module: Some(0),
                    force: false,
                },
            )?;
            Ok(image.clone())
        });
    }

    /// Offers files to `add`, which gives the module's new image, until that has all it needs. If no program is
    /// found, returns the files that were refused.
    fn complete_module(
        &mut self,
        module: &Module,
        is_local: bool,
        mut image: Image,
        mut add: impl FnMut(&Rc<Binary>) -> Result<Image, Mismatch>,
    ) -> Vec<(PathBuf, Mismatch)> {
        let mut refused = Vec::new();
        for path in self.programs(module, is_local) {
            if image.program.is_some() {
                break;
            }
            match self.open(&path).map(&mut add) {
                Some(Ok(new)) => image = new,
                // Nobody expects another machine's vDSO to be this one's.
                Some(Err(mismatch)) if path != Path::new(vdso::NAME) => {
                    refused.push((path, mismatch))
                }
                _ => {}
            }
        }
        let Some(program) = image.program.clone() else {
            return refused;
        };

        for path in self.debug_files(module, &program) {
            if image.has_lines() {
                break;
            }
            if let Some(Ok(new)) = self.open(&path).map(&mut add) {
                image = new;
            }
        }
        Vec::new()
    }

    fn open(&mut self, path: &Path) -> Option<&Rc<Binary>> {
        self.opened
            .entry(path.into())
            .or_insert_with(|| open(path).ok())
            .as_ref()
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
        } else if module.path == vdso::NAME && (id.is_some() || is_local) {
            paths.push(vdso::NAME.into());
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
