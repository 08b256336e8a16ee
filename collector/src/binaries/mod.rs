//! Finding and opening the files that a recording names.

mod search;

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use pmuscope_shared::elf::Binary;
use pmuscope_shared::perfdata::attachments::{self, Kind};
pub use search::Search;

/// Maps a regular file, so that only what is touched of it is read.
pub fn map(path: &Path) -> Result<Mmap> {
    // A recording can name anything, and opening a device or a FIFO can block or have effects.
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let file = File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?;
    // SAFETY: the bytes are only read. A file that is cut short meanwhile ends the process, as it does perf's.
    Ok(unsafe { Mmap::map(&file) }?)
}

pub fn open(path: &Path) -> Result<Rc<Binary>> {
    let name = path.display().to_string();
    // Files in /proc claim to be empty, and can't be mapped.
    Ok(Rc::new(
        match path.ends_with("kallsyms") && path.is_file() {
            true => Binary::parse(name, Rc::new(std::fs::read(path)?))?,
            false => Binary::parse(name, Rc::new(map(path)?))?,
        },
    ))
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
    let binaries = attachments::list(&whole)?
        .into_iter()
        .filter(|file| file.kind == Kind::Binary)
        .map(|file| {
            let bytes = Packed(
                whole.clone(),
                file.offset as usize..(file.offset + file.size) as usize,
            );
            Ok(Rc::new(
                Binary::parse(file.path.clone(), Rc::new(bytes)).context(file.path)?,
            ))
        });
    binaries.collect()
}
