//! Finding and opening the files that a recording names.

pub mod bundle;
mod companions;
pub mod debuginfod;
mod places;
mod search;
mod sources;
pub mod vdso;

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::rc::Rc;
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
pub use places::Places;
use pmuscope_shared::perfdata::BuildId;
use pmuscope_shared::perfdata::attachments::{self, Kind};
use pmuscope_shared::session::Offered;
use pmuscope_shared::symbols::{Binary, Bytes};
pub use search::Search;
pub use sources::{SourceMap, SourceSearch};

/// Maps a regular file, so that only what is touched of it is read.
pub fn map(path: &Path) -> Result<Mmap> {
    let file = open_regular(path)?;
    // SAFETY: the bytes are only read. A file that is cut short meanwhile ends the process, as it
    // does perf's.
    Ok(unsafe { Mmap::map(&file) }?)
}

pub fn open(path: &Path) -> Result<Rc<Binary>> {
    open_as(path, path.display().to_string())
}

/// Opens a file that is to be known by another `name`.
pub fn open_as(path: &Path, name: String) -> Result<Rc<Binary>> {
    let bytes: Bytes = if path == vdso::NAME {
        Rc::new(vdso::read()?)
    } else if path.ends_with("kallsyms") && path.is_file() {
        // Files in /proc claim to be empty, and can't be mapped.
        Rc::new(std::fs::read(path)?)
    } else {
        Rc::new(map(path)?)
    };
    Ok(Rc::new(Binary::parse(name, bytes)?))
}

/// The build id of an ELF file, for which only a few of its pages are read.
pub fn build_id_of(file: &File) -> Option<BuildId> {
    let file = object::ReadCache::new(file);
    let parsed = object::File::parse(&file).ok()?;
    BuildId::new(object::Object::build_id(&parsed).ok()??)
}

/// Opens a regular file. A recording can name anything, and opening a device or a FIFO can block or
/// have effects.
pub fn open_regular(path: &Path) -> Result<File> {
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let mut options = File::options();
    Ok(options
        .read(true)
        .custom_flags(libc::O_NONBLOCK)
        .open(path)?)
}

/// When a regular file was last written.
pub fn modified(path: &Path) -> Option<SystemTime> {
    path.metadata()
        .ok()
        .filter(|it| it.is_file())?
        .modified()
        .ok()
}

/// A file inside a mapped recording.
struct Packed(Rc<Mmap>, Range<usize>);

impl AsRef<[u8]> for Packed {
    fn as_ref(&self) -> &[u8] {
        &self.0[self.1.clone()]
    }
}

/// Offers the binaries that are packed into a recording.
pub fn add_packed(recording: &Path, offered: &mut Offered) -> Result<()> {
    if !recording.is_file() {
        return Ok(());
    }
    let whole = Rc::new(map(recording)?);
    for file in attachments::list(&whole)?
        .into_iter()
        .filter(|file| file.kind == Kind::Binary)
    {
        let bytes = Packed(
            whole.clone(),
            file.offset as usize..(file.offset + file.size) as usize,
        );
        let binary = Binary::parse(file.path.clone(), Rc::new(bytes)).context(file.path)?;
        offered.add_packed(Rc::new(binary));
    }
    Ok(())
}
