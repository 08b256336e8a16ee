//! Finding the files that a recording names.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use pmuscope_shared::branch::{Explorer, Leniency, Mismatch, Module};
use pmuscope_shared::elf::Binary;
use pmuscope_shared::perfdata::attachments::{self, Kind};
use pmuscope_shared::perfdata::{BuildId, Info};

use crate::machine::Machine;

/// Maps a regular file, so that only what is touched of it is read.
pub fn map(path: &Path) -> Result<Mmap> {
    // A recording can name anything, and opening a device or a FIFO can block or have effects.
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    // SAFETY: the bytes are only read. A file that is cut short meanwhile ends the process, as it does perf's.
    Ok(unsafe { Mmap::map(&file) }?)
}

pub fn open(path: &Path) -> Result<Rc<Binary>> {
    let name = path.display().to_string();
    // Files in /proc claim to be empty, and can't be mapped.
    Ok(Rc::new(match path.ends_with("kallsyms") && path.is_file() {
        true => Binary::parse(name, Rc::new(std::fs::read(path)?))?,
        false => Binary::parse(name, Rc::new(map(path)?))?,
    }))
}

/// A file inside a mapped recording.
struct Packed(Rc<Mmap>, Range<usize>);

impl AsRef<[u8]> for Packed {
    fn as_ref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

/// The binaries that are packed into a recording.
pub fn packed(recording: &Path) -> Result<Vec<Rc<Binary>>> {
    if !recording.is_file() {
        return Ok(Vec::new());
    }
    let whole = Rc::new(map(recording)?);
    let binaries = attachments::list(&whole)?.into_iter().filter(|file| file.kind == Kind::Binary).map(|file| {
        let bytes = Packed(whole.clone(), file.offset as usize..(file.offset + file.size) as usize);
        Ok(Rc::new(Binary::parse(file.path.clone(), Rc::new(bytes)).context(file.path)?))
    });
    binaries.collect()
}

/// Where to look for the files that the user did not name.
pub struct Search {
    /// What the recorded paths are below, if not this machine's root.
    pub symfs: Option<PathBuf>,
    /// perf's build-id cache.
    pub cache: Option<PathBuf>,
}

impl Search {
    /// Gives each module that lacks them its program and its debug information, as far as they can be found.
    /// Returns the files that are where a module's should be, but are another build.
    pub fn complete(&self, explorer: &mut Explorer) -> Vec<(PathBuf, Mismatch)> {
        let (mut refused, is_local) = (Vec::new(), is_this_machine(&explorer.profile().summary.info));
        for (module, index) in explorer.profile().modules.clone().iter().zip(0..) {
            let mut try_all = |explorer: &mut Explorer, paths: Vec<PathBuf>, is_done: &dyn Fn(&Explorer) -> bool| {
                for path in paths {
                    let Some(Ok(binary)) = (!is_done(explorer)).then(|| open(&path)) else { continue };
                    let added = explorer.add_binary(&binary, Leniency { module: Some(index), force: false });
                    refused.extend(added.err().map(|mismatch| (index, path, mismatch)));
                }
            };
            try_all(explorer, self.programs(module, is_local), &|explorer| explorer.image(index).program.is_some());
            let paths = explorer.image(index).program.as_ref().map(|program| self.debug_files(module, program));
            try_all(explorer, paths.unwrap_or_default(), &|explorer| explorer.image(index).has_lines());
        }
        refused.retain(|(module, ..)| explorer.image(*module).program.is_none());
        refused.into_iter().map(|(_, path, mismatch)| (path, mismatch)).collect()
    }

    fn rooted(&self, path: &str) -> PathBuf {
        self.symfs.as_deref().unwrap_or(Path::new("/")).join(path.trim_start_matches('/'))
    }

    /// A file of perf's cache, which has a folder for each build.
    fn cached(&self, id: Option<&BuildId>, name: &str) -> Option<PathBuf> {
        Some(self.cache.as_ref()?.join(by_build_id(id?)).join(name))
    }

    fn programs(&self, module: &Module, is_local: bool) -> Vec<PathBuf> {
        let id = module.build_id.as_ref();
        let mut paths: Vec<_> = ["elf", "vdso"].iter().filter_map(|name| self.cached(id, name)).collect();
        if module.anchor.is_some() {
            paths.extend(id.map(|id| self.rooted(&format!("usr/lib/debug/{}.debug", by_build_id(id)))));
            paths.extend(self.cached(id, "kallsyms"));
            paths.extend(is_local.then(|| "/proc/kallsyms".into()));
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
        let mut paths = Vec::from_iter(id.map(|id| self.rooted(&format!("usr/lib/debug/{}.debug", by_build_id(id)))));
        paths.extend(self.cached(id, "debug"));
        if let Some((link, folder)) = program.debug_link.as_ref().zip(Path::new(&program.name).parent()) {
            let recorded_folder = module.path.rsplit_once('/').map_or("", |(folder, _)| folder);
            let installed = self.rooted(&format!("usr/lib/debug{recorded_folder}"));
            paths.extend([folder.join(link), folder.join(".debug").join(link), installed.join(link)]);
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
    info.host.is_some() && info.host == machine.sysctl("hostname") && info.kernel == machine.sysctl("osrelease")
}
