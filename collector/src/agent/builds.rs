//! The files that give a recording its names, and where on this host they are.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use pmuscope_shared::perfdata::BuildId;
use pmuscope_shared::profile::Profile;
use pmuscope_shared::session::Module;
use serde::{Deserialize, Serialize};

use crate::binaries::{self, Places, vdso};
use crate::machine::Machine;
use crate::recorder::kernel_build_id;
use crate::store::FileKind;

/// So many of the busiest processes are asked for their view of the files.
const MAX_PROCESSES: usize = 64;

/// A file that a server should have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BuildFile {
    pub id: BuildId,
    pub kind: FileKind,
    /// Where it was when the recording was made. The kernel's symbols and the vDSO are in no file.
    pub path: PathBuf,
}

/// The files of the modules in `profile`, as far as they can be found.
pub fn of_profile(machine: &Machine, profile: &Profile) -> Vec<BuildFile> {
    let processes = profile.summary.processes.iter().take(MAX_PROCESSES);
    let processes = Vec::from_iter(processes.map(|it| machine.proc.join(it.pid.to_string())));
    let mut namespaces = HashSet::new();
    let others = processes
        .iter()
        .filter(|it| namespaces.insert(fs::read_link(it.join("ns/mnt")).ok()));
    let mut roots = vec![PathBuf::from("/")];
    roots.extend(others.map(|process| process.join("root")));

    let of_module =
        |module: &Module| files_of(module, module.build_id.as_ref()?, &roots, &processes);
    profile
        .modules
        .iter()
        .filter_map(of_module)
        .flatten()
        .collect()
}

fn files_of(
    module: &Module,
    id: &BuildId,
    roots: &[PathBuf],
    processes: &[PathBuf],
) -> Option<Vec<BuildFile>> {
    let file = |kind, path| BuildFile {
        id: id.clone(),
        kind,
        path,
    };
    if module.anchor.is_some() {
        return Some(vec![file(FileKind::Kallsyms, "kallsyms".into())]);
    }
    if module.path == vdso::NAME {
        return Some(vec![file(FileKind::Executable, vdso::NAME.into())]);
    }

    let has_id = |path: &PathBuf| open_build(path, id).is_some();
    let inside = module
        .file_path()
        .strip_prefix('/')
        .filter(|_| module.is_file())?;
    // A program that an upgrade has replaced is still within reach through its process.
    let running = processes.iter().map(|process| process.join("exe"));
    let mut programs = roots.iter().map(|root| root.join(inside)).chain(running);
    let mut debug_files = roots
        .iter()
        .filter_map(|root| Places::below(root).installed(Some(id)));

    let mut files = vec![file(FileKind::Executable, programs.find(has_id)?)];
    files.extend(
        debug_files
            .find(has_id)
            .map(|path| file(FileKind::Debuginfo, path)),
    );
    Some(files)
}

/// Opens the file at `path`, if it is of the build `id`.
fn open_build(path: &Path, id: &BuildId) -> Option<File> {
    let mut file = binaries::open_regular(path).ok()?;
    binaries::build_id_of(&file).filter(|own| own.matches(id))?;
    file.rewind().ok()?;
    Some(file)
}

impl BuildFile {
    /// `None` if it has been replaced or removed since. What is in no file is written to an unnamed
    /// one in `scratch`.
    pub fn open(&self, machine: &Machine, scratch: &Path) -> io::Result<Option<File>> {
        if self.kind != FileKind::Kallsyms && self.path != Path::new(vdso::NAME) {
            return Ok(open_build(&self.path, &self.id));
        }
        let mut file = tempfile::tempfile_in(scratch)?;
        let is_same_build = if self.kind == FileKind::Kallsyms {
            let is_same_kernel = kernel_build_id(machine).is_some_and(|id| id.matches(&self.id));
            is_same_kernel && write_kernel_functions(machine, &file)?
        } else {
            file.write_all(&vdso::read().map_err(io::Error::other)?)?;
            binaries::build_id_of(&file).is_some_and(|id| id.matches(&self.id))
        };
        file.rewind()?;
        Ok(is_same_build.then_some(file))
    }
}

/// Copies the functions of the kernel itself, which every boot of one build has at the same
/// distances from each other. Its modules' are elsewhere each time. Gives `false` if the addresses
/// are hidden.
fn write_kernel_functions(machine: &Machine, out: &File) -> io::Result<bool> {
    let mut out = BufWriter::new(out);
    let mut has_addresses = false;
    for line in BufReader::new(File::open(machine.proc.join("kallsyms"))?).lines() {
        let line = line?;
        let mut words = line.split_whitespace();
        if let (Some(address), Some("t" | "T" | "w" | "W"), Some(_), None) =
            (words.next(), words.next(), words.next(), words.next())
        {
            has_addresses |= address.bytes().any(|digit| digit != b'0');
            writeln!(out, "{line}")?;
        }
    }
    out.flush()?;
    Ok(has_addresses)
}
