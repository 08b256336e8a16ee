//! The build ids of the kernel and of mapped files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use object::NativeEndian;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;
use pmuscope_shared::perfdata::BuildId;

use crate::binaries;
use crate::machine::Machine;

pub fn of_kernel(machine: &Machine) -> Option<BuildId> {
    let notes = fs::read(machine.sys.0.join("kernel/notes")).ok()?;
    let mut notes = NoteIterator::<FileHeader64<NativeEndian>>::new(NativeEndian, 4, &notes)
        .ok()?
        .map_while(Result::ok);
    BuildId::new(
        notes
            .find(|note| {
                note.name() == ELF_NOTE_GNU && note.n_type(NativeEndian) == NT_GNU_BUILD_ID
            })?
            .desc(),
    )
}

/// Reads the file at the absolute `path` as the process sees it, in its container. `map_files`
/// reaches even a file that was deleted, but only for root.
pub fn of_mapping(
    machine: &Machine,
    pid: u32,
    start: u64,
    size: u64,
    path: &[u8],
) -> Option<BuildId> {
    let process = machine.proc.join(pid.to_string());
    let ways = [
        process.join(format!(
            "map_files/{start:x}-{:x}",
            start.wrapping_add(size)
        )),
        process
            .join("root")
            .join(OsStr::from_bytes(path.strip_prefix(b"/")?)),
    ];
    let file = ways.iter().find_map(|way| binaries::open_regular(way).ok());
    binaries::build_id_of(&file?)
}
