//! Telling from a mapping record which module it shows, and which part.

use foldhash::HashMap;

use super::{Anchor, Mapping, Module};
use crate::address::{BuildId, FileOffset, ModuleId, RuntimeAddress};
use crate::perfdata::{FileId, Mmap};

const KERNEL: &str = "[kernel.kallsyms]";

/// The modules that have been mapped. Two builds at one path are two modules.
#[derive(Default)]
pub(crate) struct Modules {
    pub list: Vec<Module>,
    /// The size of all their paths.
    pub path_bytes: usize,
    index: HashMap<(String, Option<BuildId>), ModuleId>,
}

impl Modules {
    /// The mapping that a record stands for.
    pub fn mapping(&mut self, mmap: Mmap) -> Mapping {
        let Mmap {
            pid,
            mut start,
            size,
            mut offset,
            build_id,
            ..
        } = mmap;
        let end = RuntimeAddress(start.0.saturating_add(size));
        let mut path = String::from_utf8_lossy(mmap.path).into_owned();
        let mut anchor = None;
        let mut loaded_at = None;

        match (pid, path.strip_prefix(KERNEL)) {
            (None, Some(symbol)) => {
                // Old versions of perf start the kernel near 0, where it would claim every stray
                // user address.
                if start.0 < 1 << 31 && (start.0..end.0).contains(&offset.0) {
                    start = RuntimeAddress(offset.0 & !0xfff);
                }
                anchor = Some(Anchor {
                    symbol: symbol.into(),
                    address: offset,
                });
                path = KERNEL.into();
                offset = FileOffset(start.0);
            }
            (None, None) => loaded_at = Some(RuntimeAddress(start.0.wrapping_sub(offset.0))),
            (Some(pid), _) if is_anonymous(&path) || is_jit_memfd(&path, build_id.as_ref()) => {
                path = format!("{}{pid}", Module::ANONYMOUS);
                offset = FileOffset(start.0);
            }
            // Old kernels give its address as its offset.
            (Some(_), _) if path == "[vdso]" => offset = FileOffset(0),
            _ => {}
        }

        let module = *self
            .index
            .entry((path, build_id))
            .or_insert_with_key(|(path, build_id)| {
                self.path_bytes += path.len();
                self.list.push(Module {
                    path: path.clone(),
                    build_id: build_id.clone(),
                    anchor,
                    loaded_at,
                    ..Module::default()
                });
                self.list.len() as u32 - 1
            });

        Mapping {
            start,
            end,
            offset,
            module,
        }
    }

    /// The modules, with the build ids that the recording lists apart from its mappings.
    pub fn finish(mut self, files: &[FileId]) -> Vec<Module> {
        let by_path: HashMap<_, _> = files
            .iter()
            .map(|file| (module_path(file), &file.build_id))
            .collect();
        for module in self
            .list
            .iter_mut()
            .filter(|module| module.build_id.is_none())
        {
            module.build_id = by_path.get(module.path.as_str()).copied().cloned();
        }
        self.list
    }
}

impl Module {
    /// Whether a mapping with this path may hold a JIT compiler's output.
    pub fn is_anonymous_path(path: &str) -> bool {
        is_anonymous(path) || is_jit_memfd(path, None)
    }

    pub fn is_jit_dump_path(path: &str) -> bool {
        crate::symbols::jitdump::pid_in_name(path).is_some()
    }

    /// The module, with the build id that `files` have for it if its mapping had none.
    pub(crate) fn with_build_id_from(&self, files: &[FileId]) -> Module {
        let listed = || files.iter().rfind(|file| module_path(file) == self.path);
        let build_id = self
            .build_id
            .clone()
            .or_else(|| Some(listed()?.build_id.clone()));
        Module {
            build_id,
            ..self.clone()
        }
    }
}

/// The path of the module that a build id is listed for. The kernel's may be listed under its
/// image.
fn module_path(file: &FileId) -> &str {
    let is_kernel_image = file.kernel && !file.path.starts_with('[') && !file.path.contains(".ko");
    if is_kernel_image { KERNEL } else { &file.path }
}

/// Whether the name is one that the kernel gives to memory that has no file, and so is a process's
/// own.
fn is_anonymous(path: &str) -> bool {
    path.is_empty()
        || [
            "//anon",
            "/dev/zero",
            "/anon_hugepage",
            "[anon",
            "[heap]",
            "[stack",
        ]
        .iter()
        .any(|name| path.starts_with(name))
}

/// Whether it is a file in memory that holds no program. JIT compilers map one twice, so that no
/// page is both writable and executable.
fn is_jit_memfd(path: &str, build_id: Option<&BuildId>) -> bool {
    path.starts_with("/memfd:") && build_id.is_none()
}
